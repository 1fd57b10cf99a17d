"""The log-likelihood of a matching, against that of unrelated graphs."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.data.overlay import Overlay
from pyg_edna.model.edges import EdgeTerm, against_chance, smoothed
from pyg_edna.model.evidence import Evidence
from pyg_edna.sparse.segments import segment_sum


@dataclass(frozen=True, eq=False)
class Score:
    """A matching's score in nats, by part. Each has an entry for each pair, unless it says otherwise.

    Survival and the affinities of kinds are those of the matching itself.
    """

    evidence: Evidence
    matching: Tensor
    edge_term: EdgeTerm | None = None

    @property
    def total(self) -> Tensor:
        """The model's objective. Among matchings of one size it is quadratic, and the finish maximises it."""
        return self.nodes + (self.edge_term or EdgeTerm()).worth(self.evidence) * self.credit - self.choices

    @property
    def odds(self) -> Tensor:
        """Against unrelated graphs with the same degrees."""
        return self.nodes + self.edges - self.choices

    @cached_property
    def credit(self) -> Tensor:
        """The number of conserved edges, where one that changes its kind counts in part."""
        kinds = self.evidence.kinds
        each = kinds.credit[kinds.source, self._image_kinds] if self._has_kinds else 1
        return self._by_pair(self._sum(each * self.kept)) / 2

    @cached_property
    def nodes(self) -> Tensor:
        """The node terms that do not come from the edges, against a partner drawn at random."""
        evidence, source = self.evidence, self.evidence.source
        if not evidence.given:
            return torch.zeros_like(source.num_nodes)
        given, partner = evidence.only(*evidence.given), evidence.target.of_node[self.matching, None]
        index, log_count = given.alternatives(source.of_node, partner, Random(0, partner.device))
        logits = given.logits(source.of_node, index)
        lead = logits[:, 0] - (logits + log_count.log_softmax(1)).logsumexp(1)
        return self._by_pair(lead.where(self.matching >= 0, 0))

    @cached_property
    def edges(self) -> Tensor:
        return self._by_pair(self.by_node)

    @cached_property
    def presence(self) -> Tensor:
        """``edges`` without what their kinds add."""
        return self._by_pair(self._edge_term(self._lift)) if self._has_kinds else self.edges

    @cached_property
    def choices(self) -> Tensor:
        """The log count of matchings with as many matches in each group: the cost of no partner."""
        source, target, groups = self.evidence.source, self.evidence.target, self.evidence.groups
        count, own = len(source) + len(target), groups[0]
        n, m = (
            segment_sum(side.size, group, count)[own].double()
            for side, group in zip((source, target), groups, strict=True)
        )
        k = segment_sum((self.matching >= 0).double(), own[source.of_node], count)[own]
        ways = (torch.stack([n, m, k, n - k, m - k], 1) + 1).lgamma() @ n.new_tensor([1, 1, -1, -1, -1])
        return source.total(ways / n).float()

    @property
    def surprise(self) -> Tensor:
        """Above 1, not even the best of all matchings of unrelated random graphs would fit the edges so."""
        return self.edges / self.choices.clamp(min=1)

    @cached_property
    def by_node(self) -> Tensor:
        """Each source node's part of ``edges``."""
        return self._edge_term(self._lift * self._affinity)

    @cached_property
    def local(self) -> Tensor:
        """For each source class, the edge term per edge.

        Chance goes by density here, as by degree it would favour the matching with the smaller targets.
        """
        target = self.evidence.target
        lift = against_chance(target.volume / target.num_nodes**2, target.room)[self._pair]
        return 2 * self._per_edge(self._edge_term(lift * self._affinity))

    @cached_property
    def kept(self) -> Tensor:
        """The mask of the source's ``links`` that are conserved."""
        return self._images >= 0

    @cached_property
    def conserved(self) -> Tensor:
        """For each source class, the share of its edges that is conserved."""
        return self._per_edge(self._sum(self.kept)).where(self.evidence.source.degree > 0, 1)

    @cached_property
    def survival(self) -> Tensor:
        """The share of the edges between matched nodes that is conserved."""
        return self._by_pair(self._sum(self.kept)) / self._by_pair(self._sum(self._seen)).clamp(min=1)

    @cached_property
    def is_isomorphism(self) -> Tensor:
        """Whether every edge of both graphs is conserved with its kind."""
        kinds, flaws = self.evidence.kinds, ~self.kept
        if self._has_kinds:
            flaws |= kinds.source != self._image_kinds
        return (self._by_pair(self._sum(flaws)) == 0) & (
            self.evidence.source.volume == self.evidence.target.volume
        )

    def _edge_term(self, lift: Tensor) -> Tensor:
        """For each source node, half of ``log(1 − s + s·lift)`` over its edges between matched nodes."""
        survival = self.survival.clamp(max=1 - 1e-6)[self._pair]
        return (
            self._sum((survival * lift.where(self.kept, 0).sub_(1)).log1p_().masked_fill_(~self._seen, 0)) / 2
        )

    @property
    def _has_kinds(self) -> bool:
        return len(self.evidence.kinds.likeness) > 1 and len(self.evidence.kinds.target) > 0

    @cached_property
    def _images(self) -> Tensor:
        return Overlay(self.evidence.problem.source, self.evidence.problem.target, self.matching).link_images

    @property
    def _image_kinds(self) -> Tensor:
        return self.evidence.kinds.target[self._images]

    @cached_property
    def _seen(self) -> Tensor:
        links, is_matched = self.evidence.problem.source.links, self.matching >= 0
        return is_matched.index_select(0, links.row) & is_matched.index_select(0, links.col)

    @property
    def _pair(self) -> Tensor:
        """The pair of each link, or for a lone pair what broadcasts as such."""
        source = self.evidence.problem.source
        return source.batch[source.links.row] if self.evidence.source.num_pairs > 1 else source.batch[:1]

    @property
    def _lift(self) -> Tensor:
        problem, target = self.evidence.problem, self.evidence.target
        reach = problem.target.links.counts[self.matching] / target.volume.sqrt()[problem.source.batch]
        ends = (reach.index_select(0, end) for end in (problem.source.links.row, problem.source.links.col))
        return against_chance(Tensor.mul_(*ends), target.room[self._pair])

    @cached_property
    def _affinity(self) -> Tensor | float:
        """How much likelier than chance each conserved edge's image's kind is, going by the other edges."""
        if not self._has_kinds:
            return 1.0
        kinds, target, image = self.evidence.kinds, self.evidence.problem.target, self._image_kinds
        num_kinds = len(kinds.likeness)
        counts = (target.batch[target.links.row] * num_kinds + kinds.target).bincount()
        chance = (
            counts[(self._pair * num_kinds + image).where(self.kept, 0)]
            / self.evidence.target.volume[self._pair]
        )

        def others(key: Tensor) -> Tensor:
            _, place, count = key.where(self.kept, -1).unique(return_inverse=True, return_counts=True)
            return (count[place] / 2 - 1).clamp(min=0)  # each edge is listed twice

        own = self._pair * num_kinds + kinds.source
        return smoothed(others(own * num_kinds + image), others(own), chance) / chance

    def _sum(self, by_link: Tensor) -> Tensor:
        return self.evidence.problem.source.links.with_value(by_link.float()).sum()

    def _by_pair(self, by_node: Tensor) -> Tensor:
        return segment_sum(
            by_node.double(), self.evidence.problem.source.batch, self.evidence.source.num_pairs
        ).float()

    def _per_edge(self, by_node: Tensor) -> Tensor:
        source = self.evidence.source
        return segment_sum(by_node, source.of_node, len(source)) / (source.size * source.degree.clamp(min=1))
