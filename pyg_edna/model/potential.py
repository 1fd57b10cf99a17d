"""One view of how well two nodes fit, before any edge is matched."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from pyg_edna.sparse import Csr, kernels

Coordinates = tuple[Tensor, Tensor]


@dataclass(frozen=True, eq=False)
class Potential:
    """It adds ``weight`` times its value to the log-odds of a pair of nodes.

    Attributes:
        data: Coordinates for each side, where the value is minus the distance, or sparse values.
        weight: One number, or one for each pair of a batch.
        fit: Whether fitting may set the weight freely, only lower it, or not touch it. Beliefs echo a
            list of guessed pairs, so they cannot weigh one.
        first: The factor on the weight at the start of a run, and ``last`` at its end. What is drawn
            from the edges fades, or the same facts would count twice.
    """

    data: Coordinates | Csr
    weight: Tensor
    fit: Literal["free", "lower", "fixed"] = "free"
    first: Tensor | float = 1.0
    last: float = 1.0

    @classmethod
    def hint(cls, pairs: Csr, weight: Tensor) -> "Potential":
        """Guessed pairs, which help a run to start and then fade away."""
        return cls(pairs, weight, "fixed", last=0.0)

    def weight_at(self, fade: Tensor | float) -> Tensor:
        return self.weight * (self.first + (self.last - self.first) * fade)

    def values(self, rows: Tensor, index: Tensor) -> Tensor:
        """For the targets ``index`` of the sources ``rows``."""
        if isinstance(self.data, Csr):
            return kernels.lookup(self.data, rows[:, None], index)
        return -kernels.distances(self.data[0][rows], self.data[1], index)
