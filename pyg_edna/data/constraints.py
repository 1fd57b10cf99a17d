"""Hard limits on which nodes may pair up."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna.sparse import Csr, kernels


@dataclass(frozen=True, eq=False)
class Constraints:
    """A pair is barred if it is ``forbidden``, or if one of its nodes is ``bound`` and it is not ``allowed``.

    Attributes:
        bound: For each side, the mask of the nodes that have a list. Only one side has any.
    """

    forbidden: Csr
    allowed: Csr
    bound: tuple[Tensor, Tensor]

    @classmethod
    def of(cls, forbidden: Tensor, allowed: Tensor, shape: tuple[int, int]) -> Constraints:
        """From pairs ``[2, K]``. The sources in ``allowed`` are bound."""
        barred, listed = (Csr.indicator(pairs[0], pairs[1], shape) for pairs in (forbidden, allowed))
        return cls(barred, listed, (listed.counts > 0, allowed.new_zeros(shape[1], dtype=torch.bool)))

    def flipped(self) -> Constraints:
        return Constraints(self.forbidden.T, self.allowed.T, (self.bound[1], self.bound[0]))

    def submatrix(self, rows: Tensor, cols: Tensor) -> Constraints:
        forbidden, allowed = (pairs.submatrix(rows, cols) for pairs in (self.forbidden, self.allowed))
        return Constraints(forbidden, allowed, (self.bound[0][rows], self.bound[1][cols]))

    def bars(self, rows: Tensor, cols: Tensor) -> Tensor:
        """The mask of the barred pairs."""
        is_unlisted = (self.bound[0][rows] | self.bound[1][cols]) & (
            kernels.find(self.allowed, rows, cols) < 0
        )
        return (cols >= 0) & (is_unlisted | (kernels.find(self.forbidden, rows, cols) >= 0))
