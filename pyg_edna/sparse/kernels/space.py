"""What both forms of the kernels share."""

from typing import NamedTuple

from torch import Tensor

FLOOR = 1e-12  # rounding error swamps what is left of a sum below this share


class Space(NamedTuple):
    """Coordinates of both sides. A pair pays its Euclidean distance in each block of columns, times a weight.

    Attributes:
        bounds: Where each block of columns starts, and where the last one ends.
        weight: For each source and each block.
        source_group: Only nodes of the same group may pair up.
    """

    source: Tensor
    target: Tensor
    bounds: list[int]
    weight: Tensor
    source_group: Tensor
    target_group: Tensor
