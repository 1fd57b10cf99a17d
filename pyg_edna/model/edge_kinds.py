"""Direction, weight, type and attributes of an edge as one small integer, shared by both graphs."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pyg_edna.data import Problem
from pyg_edna.model.edge_labels import edge_labels
from pyg_edna.model.relations import has_relations
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import segment_max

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
        varies: The mask of the pairs whose edges are of several kinds.
    """

    source: Tensor
    target: Tensor
    likeness: Tensor
    credit: Tensor
    varies: Tensor

    @cached_property
    def frequency(self) -> Tensor:
        """The share of each kind among the target's edges, never zero."""
        if len(self.likeness) == 1:
            return self.likeness.new_ones(1)
        counts = self.target.bincount(minlength=len(self.likeness)) + 1
        return counts.float() / counts.sum()

    @classmethod
    def of(cls, problem: Problem) -> "EdgeKinds":
        """Computed once while the problem lives."""
        if problem not in _known:
            _known[problem] = cls._of(problem)
        return _known[problem]

    @classmethod
    def _of(cls, problem: Problem) -> "EdgeKinds":
        source, target = graphs = problem.source, problem.target
        use_types, one = (
            source.edge_type is not None and not has_relations(problem),
            source.links.value.new_ones(1, 1),
        )
        directed = source.directed or target.directed or source.edge_attr is not None
        if not (directed or source.weighted or use_types):
            none = [source.batch.new_zeros(1).expand(len(graph.links.col)) for graph in graphs]
            return cls(none[0], none[1], one, one, source.sizes < 0)

        labels, label_type, places = edge_labels(graphs, use_types)
        outgoing, incoming, width = [], [], len(label_type)
        for graph, own in zip(graphs, labels, strict=True):
            outgoing.append(kernels.lookup(graph.adj.with_value(own), graph.links.row, graph.links.col))
            incoming.append(kernels.lookup(graph.adj.with_value(own), graph.links.col, graph.links.row))
        codes, kind = (torch.cat(outgoing) * width + torch.cat(incoming)).unique(return_inverse=True)
        if len(codes) > MAX_KINDS:
            raise ValueError(
                f"edge_type, with direction, weight and attributes, makes {len(codes):,} kinds of edge, "
                f"and the limit is {MAX_KINDS:,}: merge the rare types"
            )
        is_same = label_type[:, None] == label_type
        close = torch.exp(-0.5 * (torch.cdist(places, places) / SETTINGS.drift) ** 2) * is_same
        credit = (1 + close) / 2 * (is_same & (label_type >= 0))
        ways = (codes // width, codes % width)[: 1 + directed]
        likeness = torch.stack([SETTINGS.drift**2 + close[way][:, way] for way in ways]).prod(0)
        credit = torch.stack([credit[way][:, way] for way in ways]).sum(0)
        tables = (likeness, credit.clamp(min=SETTINGS.min_belief)) if len(codes) else (one, one)
        pair = torch.cat([graph.batch[graph.links.row] for graph in graphs])
        varies = segment_max(kind, pair, problem.num_pairs) > -segment_max(-kind, pair, problem.num_pairs)
        return cls(kind[: len(outgoing[0])], kind[len(outgoing[0]) :], *tables, varies)
