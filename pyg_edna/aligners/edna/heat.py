"""Heat from anchor pairs, which gives each node a position that both graphs share."""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.model import Evidence
from pyg_edna.nn.heat_diffusion import HeatDiffusion
from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import segment_sum

FITNESS_CHANNELS = 2 * SETTINGS.width  # channels are independent draws, so a few rank τ as all would
NUM_RIVALS = SETTINGS.width // 2  # targets per training pair that could be nearer than its partner


class Heat:
    """The signals of Eq. 2 and 3, ready to diffuse: both ends of an anchor get the same random vector."""

    def __init__(
        self, diffusion: HeatDiffusion, evidence: Evidence, anchors: Tensor, channels: int, random: Random
    ) -> None:
        vectors = random.normal(anchors.size(1), channels)
        self.diffusion, sides = diffusion, (evidence.source, evidence.target)
        self.laplacians = share(
            lambda adj: diffusion.laplacian(torch.stack([adj.col, adj.row]), adj.value, adj.num_rows),
            [side.adj for side in sides],
        )
        self.signals = [
            segment_sum(vectors, ids, len(side)) / side.size[:, None]
            for side, ids in zip(sides, anchors, strict=True)
        ]

    def diffuse(self, tau: Tensor) -> tuple[Tensor, Tensor]:
        """The position of every source class and every target class."""
        source, target = share(self._diffuse, (0, 1), (tau, tau))
        return source, target

    def fitness(self, training: Tensor, tau: Tensor) -> Callable[[Tensor], Tensor]:
        """Eq. 5 for a whole population: the share of training pairs whose nearest target is the partner.

        The targets that compete are the partners and those nearest under ``tau``, which keeps the
        cost of a generation independent of the graph. The mean margin breaks ties.
        """
        rows, partner = training
        sources = self._population(0, rows)
        low, high = torch.zeros_like(rows), torch.full_like(rows, len(self.signals[1]))
        rivals = kernels.nearest(
            sources(tau[None])[0], self._diffuse(1, tau, FITNESS_CHANNELS), low, high, NUM_RIVALS
        )
        pool, place = torch.cat([partner, rivals[rivals >= 0]]).unique(return_inverse=True)
        targets, own = self._population(1, pool), place[: len(rows), None]

        def score(population: Tensor) -> Tensor:
            source, target = sources(population), targets(population)
            centre = target.mean(1, keepdim=True)  # Eq. 4 adds a constant that would cost precision
            distance, slot = (
                torch.cdist(source - centre, target - centre),
                own.expand(len(population), -1, -1),
            )
            right = distance.gather(2, slot)[..., 0]
            wrong = distance.scatter_(2, slot, torch.inf).amin(2)
            margin = ((wrong - right) / (wrong + right)).nan_to_num(0.0)
            return (right < wrong).float().mean(1) + margin.mean(1) / (2 * len(rows))

        return score

    def _diffuse(self, side: int, tau: Tensor, channels: int | None = None) -> Tensor:
        return self.diffusion.diffuse(self.signals[side][:, :channels], self.laplacians[side], tau)

    def _population(self, side: int, rows: Tensor) -> Callable[[Tensor], Tensor]:
        return self.diffusion.population(
            self.signals[side][:, :FITNESS_CHANNELS], self.laplacians[side], rows
        )
