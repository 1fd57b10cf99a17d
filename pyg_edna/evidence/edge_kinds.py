"""Direction, weight and type of an edge as one small integer, shared by both graphs."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data import Graph
from pyg_edna.data.segments import shared_ids

WEIGHT_BINS = {False: 6, True: 4}  # by direction: a directed edge has a bin each way
MAX_KINDS = 2048  # the consensus learns a table of kinds by kinds
MISMATCH = 0.1  # first guess at the odds that an edge changes type or direction
WEIGHT_DRIFT = 0.3  # first guess at how far an edge's weight quantile moves between the graphs


@dataclass(frozen=True, eq=False)
class EdgeKinds:
    """The kinds of edge in two graphs.

    Attributes:
    source: The kind of each entry of the source's ``links``, seen from its row; likewise ``target``.
    likeness: A first guess at how readily each kind turns into each other kind.
    """

    source: Tensor
    target: Tensor
    likeness: Tensor

    @classmethod
    def of(cls, source: Graph, target: Graph) -> "EdgeKinds":
        directed, graphs = source.directed or target.directed, (source, target)
        if not (directed or source.weighted or source.edge_type is not None):
            return cls(source.links.col * 0, target.links.col * 0, source.links.value.new_ones(1, 1))

        bins = WEIGHT_BINS[directed] if source.weighted else 1
        types = shared_ids(*(g.adj.col * 0 if g.edge_type is None else g.edge_type for g in graphs))
        outgoing, incoming = [], []
        for graph, edge_type in zip(graphs, types, strict=True):
            # Label 0 is "no edge", which makes type 0 a type of its own.
            labels = graph.adj.with_value((edge_type + 1) * bins + (quantiles(graph.adj.value) * bins).long())
            outgoing.append(kernels.lookup(labels, graph.links.row, graph.links.col))
            incoming.append(kernels.lookup(labels, graph.links.col, graph.links.row))
        width = (len(source.adj.col) + len(target.adj.col) + 1) * bins
        codes, kind = (torch.cat(outgoing) * width + torch.cat(incoming)).unique(return_inverse=True)
        if len(codes) > MAX_KINDS:
            raise ValueError(
                f"edge_type, with direction and weight, makes {len(codes):,} kinds of edge, "
                f"and the limit is {MAX_KINDS:,}: merge the rare types"
            )
        likeness = _likeness(codes // width, bins) * (_likeness(codes % width, bins) if directed else 1)
        likeness = likeness if len(codes) else likeness.new_ones(1, 1)
        return cls(kind[: len(outgoing[0])], kind[len(outgoing[0]) :], likeness)


def quantiles(values: Tensor) -> Tensor:
    """Each value's rank as a share in (0, 1), with ties at their middle, so that scale is irrelevant."""
    _, place, counts = values.unique(return_inverse=True, return_counts=True)
    return ((counts.cumsum(0) - counts / 2).double() / len(values)).float().clamp(max=1 - 1e-6)[place]


def _likeness(label: Tensor, bins: int) -> Tensor:
    edge_type, level = label // bins, (label % bins).float() / bins
    closeness = torch.exp(-0.5 * ((level[:, None] - level) / WEIGHT_DRIFT) ** 2)
    return MISMATCH + closeness * (edge_type[:, None] == edge_type)
