"""Full matrices of weights, cut to the entries that tell nodes apart, with first pairs from all entries."""

from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.data import Graph, Problem
from pyg_edna.model.evidence import node_groups
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import offsets, quantiles, segment_sum
from pyg_edna.starts.sinkhorn import likely
from pyg_edna.starts.softassign import assigned, shared_information, whitened

NEARLY_COMPLETE = 0.9
CEILINGS = (1.0, 0.3)  # of the singular values: fine structure may be shared, or may be noise


def thinned(problem: Problem) -> Problem:
    """Where both graphs are weighted and nearly complete, only each node's strongest edges.

    That an edge is there says nothing then, and the many weak weights drown the few that mark a node.
    Strength is measured in the view of the matrices under which they agree most.
    """
    graphs = problem.source, problem.target
    if not problem.source.weighted or not (pairs := _is_full(graphs[0]) & _is_full(graphs[1])).any():
        return problem
    weights, groups, hints = [graph.adj.value.clone() for graph in graphs], node_groups(problem), []
    firsts = [offsets(graph.sizes).tolist() for graph in graphs]
    is_small = 2 * torch.maximum(graphs[0].sizes, graphs[1].sizes) <= SETTINGS.dense_nodes
    for pair in (pairs & is_small).nonzero()[:, 0].tolist():
        nodes = [slice(*first[pair : pair + 2]) for first in firsts]
        blocks = [graph.adj.block(own) for graph, own in zip(graphs, nodes, strict=True)]
        logit = (groups[0][nodes[0], None] == groups[1][nodes[1]]).float().log()
        views, found = _best_view(_matrix(blocks[0]), _matrix(blocks[1]), logit)
        hints.append(found + found.new_tensor([[own.start] for own in nodes]))
        for graph, weight, own, block, view in zip(graphs, weights, nodes, blocks, views, strict=True):
            weight[graph.adj.ptr[own.start] : graph.adj.ptr[own.stop]] = view[block.row, block.col]
    source, target = (_strongest(graph, weight, pairs) for graph, weight in zip(graphs, weights, strict=True))
    row, col = torch.cat([problem.anchors[:, :0], *hints], dim=1)
    start = problem.start or (Csr.indicator(row, col, problem.shape) if len(row) else None)
    return replace(problem, source=source, target=target, start=start)


def _matrix(adj: Csr) -> Tensor:
    """The ranks of the weights, which no rising function changes. A missing entry has the middle one."""
    return adj.with_value(quantiles(adj.value, torch.zeros_like(adj.col)).logit()).to_dense()


def _best_view(source: Tensor, target: Tensor, logit: Tensor) -> tuple[tuple[Tensor, Tensor], Tensor]:
    views = [(source, target), *((whitened(source, c), whitened(target, c)) for c in CEILINGS)]
    guesses = [likely(assigned(*view, logit)) for view in views]
    return max(
        ((view, guess) for view in views for guess in guesses), key=lambda both: shared_information(*both)
    )


def _is_full(graph: Graph) -> Tensor:
    sizes = graph.sizes
    volume = segment_sum(graph.adj.counts, graph.batch, len(sizes))
    return (volume >= NEARLY_COMPLETE * sizes * (sizes - 1)) & (sizes > 2 * SETTINGS.width)


def _strongest(graph: Graph, weight: Tensor, pairs: Tensor) -> Graph:
    """A kept edge is weighed by its ranks at its two ends, which no node's own scale changes."""
    adj = graph.adj
    ranks = torch.stack([_stronger(weight, end) for end in (adj.row, adj.col)])
    is_thinned = pairs[graph.batch[adj.row]]
    is_kept = ~is_thinned | (ranks.amin(0) < SETTINGS.width)
    return replace(
        graph, adj=adj.with_value(adj.value.where(~is_thinned, -ranks.sum(0).double()))
    ).with_edges(is_kept)


def _stronger(weight: Tensor, node: Tensor) -> Tensor:
    """For each edge, how many of its node's are strictly heavier."""
    distinct, rank = weight.neg().unique(return_inverse=True)
    _, place, counts = (node * len(distinct) + rank).unique(return_inverse=True, return_counts=True)
    return offsets(counts)[place] - offsets(node.bincount())[node]
