"""Which nodes belong together so far. A node is in one group, so matches cannot contradict each other."""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_edna.joint.consensus import Consensus
from pyg_edna.joint.family import Family
from pyg_edna.joint.placing import Placement
from pyg_edna.sparse.segments import rank_within, segment_max


class Groups:
    """Nodes that known pairs tie form a unit, which moves as one.

    Attributes:
        label: The group of each node.
        confidence: That a node belongs with the rest of its group.
        fit: The same up to a symmetry, when the node was last placed.
    """

    def __init__(self, family: Family, soft_anchors: bool) -> None:
        self.family = family
        self.unit = (
            torch.arange(len(family.known), device=family.known.device) if soft_anchors else family.known
        )
        if (pairs := family.clashes(self.unit)).numel():
            raise ValueError(
                f"anchors tie {' to '.join(map(family.describe, pairs[:, 0].tolist()))}, but they "
                "are in one graph, differ in node_type, or are ruled out by forbidden or allowed"
            )
        self.is_tied = self.unit.bincount()[self.unit] > 1
        self.label, self.confidence = self.unit.clone(), self.is_tied.float()
        self.fit = torch.ones_like(self.confidence)

    @property
    def size(self) -> Tensor:
        """Of each node's group."""
        return self.label.bincount()[self.label]

    def cohere(self) -> None:
        """A node is no surer of its group than half of the other members are."""
        rank, size = rank_within(self.label, self.confidence), self.size
        middle = segment_max(self.confidence * (rank == size // 2), self.label, len(rank))[self.label]
        self.confidence = self.confidence.where(self.is_tied, self.confidence.minimum(middle))

    def shared(self, mask: Tensor) -> Tensor:
        """Those nodes of the mask that share their group with another of them, from another graph."""
        count, owner = int(self.label.max()) + 1, self.family.owner[mask]
        last, first = (segment_max(sign * owner, self.label[mask], count) for sign in (1, -1))
        return mask & (last > -first)[self.label]

    def join(self, consensus: Consensus, solutions: dict[int, Placement]) -> None:
        """Move the nodes of those graphs to the groups that they were matched to."""
        if not solutions:
            return
        label, confidence, alone = (
            self.label.clone(),
            self.confidence.clone(),
            self.unit + self.label.max() + 1,
        )
        is_mover = self.family.mask([*solutions])
        for number, solution in solutions.items():
            span, is_matched = self.family.spans[number], solution.matching >= 0
            # A group that the consensus did not show was not refused.
            is_unseen = ~torch.isin(label[span], consensus.label) & (self.size[span] > 1)
            label[span] = consensus.label[solution.matching].where(
                is_matched, label[span].where(is_unseen, alone[span])
            )
            confidence[span] = solution.confidence.where(is_matched, confidence[span] * is_unseen)
            self.fit[span] = solution.fit
        is_first = rank_within(self.unit, confidence + is_mover) == 0
        label = torch.empty_like(label).index_put_((self.unit[is_first],), label[is_first])[self.unit]
        # A node that was alone is as sure as the first to join it.
        welcome = segment_max(confidence * is_mover, label, int(label.max()) + 1)[label]
        self.confidence = confidence.where(is_mover | (self.size > 1), welcome)
        self.label = label
        self.part(self.family.clashes)

    def part(self, clashes: Callable[[Tensor], Tensor]) -> None:
        """Of two nodes that must not share a group, the less sure one leaves it."""
        while (pairs := clashes(self.label)).numel():
            merit = (self.confidence + self.is_tied)[pairs]
            leaves = torch.isin(self.unit, self.unit[pairs[0].where(merit[0] < merit[1], pairs[1])])
            self.label = self.label.where(~leaves, self.unit + self.label.max() + 1)
            self.confidence = self.confidence.where(~leaves, self.is_tied.float())
        self.label = self.label.unique(return_inverse=True)[1]
