"""Heat from known pairs, and how well it finds them again when each in turn is left out."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna.aligners.soft.regions import Regions, hellinger
from pyg_edna.aligners.soft.transport import Landmarks
from pyg_edna.data import Random
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import segment_sum

NUM_HELD = 64  # known pairs with a channel of their own, which can be switched off


@dataclass(frozen=True, eq=False)
class Known:
    """Both ends of a known pair put a unit of heat in one channel. Beyond those held, neighbours share one.

    Attributes:
        amounts: For each side, ``[regions, channels]``.
        held: The regions ``[2, K]`` of the pairs that the first channels belong to.
    """

    sides: list[Regions]
    amounts: list[Tensor]
    held: Tensor
    count: int

    @classmethod
    def of(cls, pairs: Tensor, sides: list[Regions], landmarks: Landmarks, random: Random) -> Known | None:
        ends = torch.stack([side.of_node[ids] for side, ids in zip(sides, pairs, strict=True)])
        ends = ends[:, (ends >= 0).all(0)]
        if not (count := ends.size(1)):
            return None
        ends, own = ends[:, random.permutation(count)], torch.arange(count, device=ends.device)
        used, channel = own.where(own < NUM_HELD, NUM_HELD + landmarks.of_region[ends[0]]).unique(
            return_inverse=True
        )
        amounts = [
            segment_sum(side.mass.new_ones(count), ids * len(used) + channel, len(side) * len(used)).view(
                len(side), -1
            )
            for side, ids in zip(sides, ends, strict=True)
        ]
        return cls(sides, amounts, ends[:, :NUM_HELD], count)

    @property
    def parts(self) -> float:
        """How finely so many pairs can divide the graph."""
        return max(SETTINGS.parts / 2, self.count**0.5)

    def heat(self, taus: Tensor) -> list[Tensor]:
        return [side.diffuse(own, tau) for side, own, tau in zip(self.sides, self.amounts, taus, strict=True)]

    def ranks(self, taus: Tensor, shape: list[Tensor] | None = None) -> Tensor:
        """For each held pair, the share of the nodes that are nearer to one end than the other end is.

        Args:
            shape: Further coordinates of each side's regions.
        """
        roots, own, shares = (
            [*map(hellinger, self.heat(taus))],
            torch.arange(self.held.size(1)).to(self.held),
            [],
        )
        for mine, theirs in (0, 1), (1, 0):
            queries, pool = (
                roots[mine][self.held[mine]].index_put((own, own), roots[mine].new_zeros(())),
                roots[theirs],
            )
            lengths = (pool.square().sum(1) - pool[:, : len(own)].T.square()).clamp(min=1e-6).sqrt()
            distance = -2 * torch.nn.functional.normalize(queries) @ pool.T / lengths
            distance += (
                0 if shape is None else torch.cdist(shape[mine][self.held[mine]], shape[theirs]).square()
            )
            lead = distance[own, self.held[theirs], None] - distance
            shares.append((lead.sign() + 1) / 2 @ self.sides[theirs].mass)
        return (shares[0] + shares[1]) / 2

    def is_informative(self, taus: Tensor) -> bool:
        """Whether the ranks beat uniform ones, at a level of 1%."""
        ranks = self.ranks(taus)
        return bool((1 / 2 - ranks.mean()) * (12 * len(ranks)) ** 0.5 > 2.33)

    def presence(self, heat: Tensor) -> Tensor:
        """For each source region, the chance that the target has its kind, by the known pairs near it.

        Their number is Poisson, at the usual rate if the kind is shared and at a twentieth of it if not.
        """
        usual, leak = self.count / self.parts, 1 / SETTINGS.pseudo_count
        nearby = heat.relu().sum(1) / self.parts
        return (
            (SETTINGS.soft_odds * (-(1 - leak) * usual - nearby * heat.new_tensor(leak).log()).exp())
            .log()
            .sigmoid()
        )
