"""Relations whose names or ids differ between the graphs. Which is which is learnt from the matches."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pyg_edna.data import Graph, Problem, Random
from pyg_edna.data.overlay import images
from pyg_edna.model.potential import Coordinates
from pyg_edna.model.twins import Classes, link_types
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.segments import segment_sum, shared_ids


def has_relations(problem: Problem) -> bool:
    """Whether the edge types are too many for a table of kinds, or too unlike in frequency to be the same."""
    source, target = problem.source, problem.target
    if (
        source.triples is None
        or target.triples is None
        or source.edge_type is None
        or target.edge_type is None
    ):
        return False
    if len(torch.cat([link_types(source), link_types(target)]).unique()) > SETTINGS.max_types:
        return True
    if min(source.triples.size(1), target.triples.size(1)) < SETTINGS.sample * problem.num_pairs:
        return False
    ids = shared_ids(source.triples[2], target.triples[2])
    left, right = (own.bincount(minlength=int(torch.cat(ids).max()) + 1) / len(own) for own in ids)
    return bool(
        left.minimum(right).sum() < SETTINGS.agreement * left.sort().values.minimum(right.sort().values).sum()
    )


@dataclass(frozen=True, eq=False)
class Arcs:
    """Each triple from both of its ends, between classes of twins.

    Attributes:
        link: The entry of the classes' adjacency that each lies on, in order.
        kind: Twice the place of its relation in ``names``, plus one if it is seen from its tail.
        share: One over the number of arcs on its link.
    """

    link: Tensor
    kind: Tensor
    share: Tensor
    names: Tensor

    @classmethod
    def of(cls, graph: Graph, side: Classes) -> Arcs:
        assert graph.triples is not None
        (head, tail), (names, relation) = (
            side.of_node[graph.triples[:2]],
            graph.triples[2].unique(return_inverse=True),
        )
        # Each pair of a batch has its own vocabulary.
        used, relation = (side.batch[head] * len(names) + relation).unique(return_inverse=True)
        names = names[used % max(len(names), 1)]
        link, width = (
            kernels.find(side.adj, torch.cat([head, tail]), torch.cat([tail, head])),
            2 * max(len(names), 1),
        )
        key = (link * width + torch.cat([2 * relation, 2 * relation + 1])).unique()
        link = key // width
        return cls(link, key % width, 1 / link.bincount()[link].float(), names)

    @property
    def num_kinds(self) -> int:
        return 2 * max(len(self.names), 1)

    def by_link(self, num_links: int) -> Csr:
        return Csr.from_sorted(self.link, self.kind, self.share, (num_links, self.num_kinds))


@dataclass(frozen=True, eq=False)
class Relations:
    source: Arcs
    target: Arcs

    def counts(
        self, source: Classes, target: Classes, partner: Tensor, belief: Tensor
    ) -> tuple[Tensor, Tensor, Csr]:
        """If those partners are right: each kind's arcs seen and survived, and what they fell on."""
        arcs, adj = self.source, source.adj
        # Weak beliefs count for next to nothing.
        weight = belief.index_select(0, adj.row) * belief.index_select(0, adj.col)
        arc = (weight > SETTINGS.min_belief).index_select(0, arcs.link).nonzero()[:, 0]
        link, kind = arcs.link.index_select(0, arc), arcs.kind.index_select(0, arc)
        row, col = adj.row.index_select(0, link), adj.col.index_select(0, link)
        image = images(row, col, partner, target.adj)
        weight = (weight * adj.value).index_select(0, link) * source.size.index_select(0, row)
        weight *= (partner.index_select(0, row) != partner.index_select(0, col)) | (image >= 0)
        kept = (image >= 0).nonzero()[:, 0]
        fallen = self.target.by_link(len(target.adj.col)).take(image.index_select(0, kept))
        own = Csr.from_entries(
            kind[kept], torch.arange(len(kept), device=kept.device), weight[kept], (arcs.num_kinds, len(kept))
        )
        changes = Csr.sum_of([kernels.product(own, fallen)])
        return segment_sum(weight, kind, arcs.num_kinds), changes.sum(), changes

    def profiles(
        self, source: Classes, target: Classes, partner: Tensor, belief: Tensor, random: Random
    ) -> Coordinates:
        """Each node's relations in the target's vocabulary. They count even if no neighbour is matched."""
        _, survived, changes = self.counts(source, target, partner, belief)
        rarity = (
            len(target) / self.target.kind.bincount(minlength=self.target.num_kinds).clamp(min=1)
        ).log1p()
        words = rarity[:, None] * random.normal(self.target.num_kinds, SETTINGS.feature_dims)
        translated = changes.scaled(1 / (survived + SETTINGS.new_relation)[changes.row]) @ words
        left, right = (
            normalize(
                Csr.indicator(side.adj.row[arcs.link], arcs.kind, (len(side), arcs.num_kinds)) @ vectors
            )
            for side, arcs, vectors in ((source, self.source, translated), (target, self.target, words))
        )
        return left, right
