"""Direction, weight and type of an edge as one small integer, shared by both graphs."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pyg_edna.data import Graph, Problem
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import quantiles, shared_ids

MAX_KINDS = 2048  # the edge term learns a table of kinds by kinds

_known: WeakKeyDictionary[Problem, "EdgeKinds"] = WeakKeyDictionary()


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

    @cached_property
    def frequency(self) -> Tensor:
        """The share of each kind among the target's edges, never zero."""
        counts = self.target.bincount(minlength=len(self.likeness)) + 1
        return counts.float() / counts.sum()

    @classmethod
    def of(cls, problem: Problem) -> "EdgeKinds":
        """Computed once while the problem lives."""
        if problem not in _known:
            _known[problem] = cls._of(problem.source, problem.target)
        return _known[problem]

    @classmethod
    def _of(cls, source: Graph, target: Graph) -> "EdgeKinds":
        directed, graphs = source.directed or target.directed, (source, target)
        if not (directed or source.weighted or source.edge_type is not None):
            return cls(source.links.col * 0, target.links.col * 0, source.links.value.new_ones(1, 1))

        bins = SETTINGS.weight_bins if source.weighted else 1
        types = shared_ids(*(g.adj.col * 0 if g.edge_type is None else g.edge_type for g in graphs))
        outgoing, incoming = [], []
        for graph, edge_type in zip(graphs, types, strict=True):
            # Label 0 is "no edge", which makes type 0 a type of its own.
            labels = graph.adj.with_value(
                (edge_type + 1) * bins
                + (quantiles(graph.adj.value, graph.batch[graph.adj.row]) * bins).long()
            )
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


def _likeness(label: Tensor, bins: int) -> Tensor:
    edge_type, level = label // bins, (label % bins).float() / bins
    closeness = torch.exp(-0.5 * ((level[:, None] - level) / SETTINGS.drift) ** 2)
    return SETTINGS.drift**2 + closeness * (edge_type[:, None] == edge_type)
