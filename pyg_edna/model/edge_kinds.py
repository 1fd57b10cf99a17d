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

MAX_KINDS = 4096  # the edge term learns a table of kinds by kinds

_known: WeakKeyDictionary[Problem, "EdgeKinds"] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class EdgeKinds:
    """The kinds of edge in two graphs.

    Attributes:
        source: The kind of each entry of the source's ``links``, seen from its row; likewise ``target``.
        likeness: A first guess at how readily each kind turns into each other kind.
        credit: How many edges are conserved when a link of one kind falls on one of another. Two directions
            are two edges, an unlike weight is over half of one, and another type or direction next to none.
    """

    source: Tensor
    target: Tensor
    likeness: Tensor
    credit: Tensor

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
        one = source.links.value.new_ones(1, 1)
        if not (directed or source.weighted or source.edge_type is not None):
            return cls(source.links.col * 0, target.links.col * 0, one, one)

        bins = SETTINGS.weight_bins if source.weighted else 1
        types = shared_ids(*(g.adj.col * 0 if g.edge_type is None else g.edge_type for g in graphs))
        outgoing, incoming = [], []
        for graph, edge_type in zip(graphs, types, strict=True):
            # Label 0 is "no edge", which makes type 0 a type of its own.
            # Heavy edges say most, so their bins are narrower.
            labels = graph.adj.with_value(
                (edge_type + 1) * bins
                + (quantiles(graph.adj.value, graph.batch[graph.adj.row]).square() * bins).long()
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
        ways = [_closeness(label, bins) for label in (codes // width, codes % width)[: 1 + directed]]
        likeness = torch.stack([SETTINGS.drift**2 + close for close, _ in ways]).prod(0)
        credit = torch.stack([(1 + close) / 2 * is_same for close, is_same in ways]).sum(0)
        tables = (likeness, credit.clamp(min=SETTINGS.min_belief)) if len(codes) else (one, one)
        return cls(kind[: len(outgoing[0])], kind[len(outgoing[0]) :], *tables)


def _closeness(label: Tensor, bins: int) -> tuple[Tensor, Tensor]:
    """How near the weights are of every two labels of one type, and whether both are edges of one type."""
    edge_type, level = label // bins, (label % bins).float() / bins
    is_same = edge_type[:, None] == edge_type
    return torch.exp(-0.5 * ((level[:, None] - level) / SETTINGS.drift) ** 2) * is_same, is_same & (label > 0)
