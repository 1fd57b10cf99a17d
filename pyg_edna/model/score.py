"""The log-likelihood of a matching, against that of unrelated graphs."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.data.overlay import Overlay
from pyg_edna.model.edges import against_chance, smoothed
from pyg_edna.model.evidence import Evidence
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import segment_sum


@dataclass(frozen=True, eq=False)
class Score:
    """A matching's score in nats, by part. The first five have an entry for each pair of a batch.

    Attributes:
        nodes: The node terms that do not come from the edges, against a partner drawn at random.
        edges: The edge term, and ``kinds`` the part of it that kinds of edge earn.
        choices: The log of the number of matchings with as many matches, which is the cost of no partner too.
        is_isomorphism: Whether every edge of both graphs is conserved with its kind.
        local: For each source class, its part of ``nodes`` and ``edges``, per edge.
        conserved: For each source class, the share of its edges that is conserved.
        kept: The mask of the source's ``links`` that are conserved.
    """

    nodes: Tensor
    edges: Tensor
    kinds: Tensor
    choices: Tensor
    is_isomorphism: Tensor
    local: Tensor
    conserved: Tensor
    kept: Tensor

    @property
    def total(self) -> Tensor:
        return self.nodes + self.edges - self.choices

    @property
    def surprise(self) -> Tensor:
        """Above 1, not even the best of all matchings of unrelated random graphs would fit the edges so."""
        return self.edges / self.choices.clamp(min=1)

    @classmethod
    def of(cls, evidence: Evidence, matching: Tensor) -> "Score":
        problem, source, target = evidence.problem, evidence.source, evidence.target
        links, count, degree = problem.source.links, source.num_pairs, problem.target.links.counts.float()
        image = Overlay(problem.source, problem.target, matching).link_images
        pair, kept, is_matched = problem.source.batch[links.row], image >= 0, matching >= 0
        is_seen = is_matched[links.row] & is_matched[links.col]

        def by_node(values: Tensor) -> Tensor:
            return links.with_value(values.float()).sum()

        def by_pair(values: Tensor) -> Tensor:
            return segment_sum(values.double(), problem.source.batch, count).float()

        kept_edges, seen_edges = by_node(kept), by_node(is_seen)
        survival = (by_pair(kept_edges) / by_pair(seen_edges).clamp(min=1)).clamp(max=1 - 1e-6)
        reach = degree[matching] / target.volume.sqrt()[problem.source.batch]
        lift = survival[pair] * against_chance(reach[links.row] * reach[links.col], target.room[pair])
        lift, lost = lift.where(kept, 0), (1 - survival[pair]).where(is_seen, 1)
        edges = plain = by_node((lost + lift).log())
        flaws = links.counts - kept_edges
        if len(evidence.kinds.likeness) > 1:
            kinds = evidence.kinds.source, evidence.kinds.target[image]
            edges = by_node((lost + lift * _affinity(evidence, *kinds, pair, kept)).log())
            flaws += by_node(kinds[0] != kinds[1])
        nodes = _node_terms(evidence, matching)
        per_class = [
            segment_sum(x, source.of_node, len(source)) / source.size for x in (edges / 2 + nodes, kept_edges)
        ]
        if SETTINGS.x_local == 1:
            per_class[0] = per_class[1] * 5
        if SETTINGS.x_local == 2:
            per_class[0] = segment_sum(edges / 2, source.of_node, len(source)) / source.size
        return cls(
            by_pair(nodes), by_pair(edges) / 2, by_pair(edges - plain) / 2, _choices(evidence, matching),
            (by_pair(flaws) == 0) & (source.volume == target.volume),
            2 * per_class[0] / source.degree.clamp(min=1), (per_class[1] / source.degree).nan_to_num(1.0), kept,
        )  # fmt: skip


def _affinity(evidence: Evidence, kind: Tensor, image: Tensor, pair: Tensor, kept: Tensor) -> Tensor:
    """For each conserved edge, how much likelier than chance its image's kind is, going by the other edges."""
    kinds, target = evidence.kinds, evidence.problem.target
    num_kinds, own = len(kinds.likeness), pair * len(kinds.likeness) + kind
    counts = (target.batch[target.links.row] * num_kinds + kinds.target).bincount()
    chance = counts[(pair * num_kinds + image).where(kept, 0)] / evidence.target.volume[pair]

    def others(key: Tensor) -> Tensor:
        _, place, count = key.where(kept, -1).unique(return_inverse=True, return_counts=True)
        return (count[place] - 1) / 2  # each edge is listed twice

    return (smoothed(others(own * num_kinds + image), others(own), chance) / chance).where(kept, 1)


def _node_terms(evidence: Evidence, matching: Tensor) -> Tensor:
    """For each source node, the log of how much likelier the given potentials make its match than chance."""
    if not evidence.given:
        return torch.zeros_like(matching, dtype=torch.float32)
    source, given = evidence.source, evidence.only(*evidence.given)
    partner, weights = (
        evidence.target.of_node[matching, None],
        given.weights()[source.batch[source.of_node], None],
    )
    index, log_count = given.alternatives(source.of_node, partner, Random(0, matching.device))
    logits = (given.values(source.of_node, index) * weights).sum(2)
    return (logits[:, 0] - (logits + log_count.log_softmax(1)).logsumexp(1)).where(matching >= 0, 0)


def _choices(evidence: Evidence, matching: Tensor) -> Tensor:
    """Group by group: which sources have a partner, and which target each has."""
    source, target, groups = evidence.source, evidence.target, evidence.groups
    count = len(source) + len(target)
    n, m = (
        segment_sum(side.size, group, count).double()
        for side, group in zip((source, target), groups, strict=True)
    )
    matched = segment_sum((matching >= 0).double(), groups[0][source.of_node], count)
    used = n.nonzero()[:, 0]
    n, m, matched = n[used], m[used], matched[used]
    ways = sum(
        sign * torch.lgamma(x + 1)
        for sign, x in ((1, n), (-1, matched), (-1, n - matched), (1, m), (-1, m - matched))
    )
    pair = torch.zeros_like(groups[0].new_empty(count)).index_copy_(0, groups[0], source.batch)[used]
    return segment_sum(torch.as_tensor(ways), pair, source.num_pairs).float()
