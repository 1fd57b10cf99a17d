"""Full matrices of weights, cut to the entries that tell nodes apart."""

from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.data import Graph, Problem
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import offsets, segment_sum

NEARLY_COMPLETE = 0.9


def thinned(problem: Problem) -> Problem:
    """Where both graphs are weighted and nearly complete, only each node's strongest edges.

    That an edge is there says nothing then, and the many weak weights drown the few that mark a node.
    """
    if (
        not problem.source.weighted
        or not (pairs := _is_full(problem.source) & _is_full(problem.target)).any()
    ):
        return problem
    return replace(
        problem, source=_strongest(problem.source, pairs), target=_strongest(problem.target, pairs)
    )


def _is_full(graph: Graph) -> Tensor:
    sizes = graph.sizes
    volume = segment_sum(graph.adj.counts, graph.batch, len(sizes))
    return (volume >= NEARLY_COMPLETE * sizes * (sizes - 1)) & (sizes > 2 * SETTINGS.width)


def _strongest(graph: Graph, pairs: Tensor) -> Graph:
    """A kept edge is weighed by its ranks at its two ends, which no node's own scale changes."""
    adj = graph.adj
    ranks = torch.stack([_stronger(adj.value, end) for end in (adj.row, adj.col)])
    is_thinned = pairs[graph.batch[adj.row]]
    is_kept = ~is_thinned | (ranks.amin(0) < SETTINGS.width)
    adj = adj.with_value(adj.value.where(~is_thinned, -ranks.sum(0).double())).keep(is_kept)
    return replace(graph, adj=adj, edge_type=None if graph.edge_type is None else graph.edge_type[is_kept])


def _stronger(weight: Tensor, node: Tensor) -> Tensor:
    """For each edge, how many of its node's are strictly heavier."""
    distinct, rank = weight.neg().unique(return_inverse=True)
    _, place, counts = (node * len(distinct) + rank).unique(return_inverse=True, return_counts=True)
    return offsets(counts)[place] - offsets(node.bincount())[node]
