"""What every stage takes and returns: a few scored target nodes for each source node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.segments import rank_within

NEGLIGIBLE = 1e-7  # a probability that float32 loses beside 1


@dataclass(frozen=True, eq=False)
class Candidates:
    """For each source node, ``k`` target ids with a score; higher is better.

    Attributes:
        index: Target ids ``[num_sources, k]``, -1 in an empty slot.
        score: Scores ``[num_sources, k]``, 0 in an empty slot.
        num_targets: The number of target nodes.
    """

    index: Tensor
    score: Tensor
    num_targets: int

    @classmethod
    def from_csr(cls, matrix: Csr, k: int) -> Candidates:
        """The ``k`` highest entries of each row, best first."""
        return cls._from_entries(matrix.row, matrix.col, matrix.value, matrix.shape, k)

    @classmethod
    def _from_entries(
        cls, row: Tensor, col: Tensor, value: Tensor, shape: tuple[int, int], k: int
    ) -> Candidates:
        spare = shape[0] * k  # one slot past the end takes all that do not fit
        place = (rank := rank_within(row, value)).add(row, alpha=k).masked_fill_(rank >= k, spare)
        index = col.new_full((spare + 1,), -1).scatter_(0, place, col)[:-1]
        score = value.new_zeros(spare + 1).scatter(0, place, value)[:-1]
        return cls(index.view(-1, k), score.view(-1, k), shape[1])

    @classmethod
    def mix(cls, parts: Sequence[Candidates], weights: Tensor, k: int) -> Candidates:
        """The ``k`` best of a sum of probabilities, with ``weights`` ``[parts, num_sources]``."""
        scaled = [
            part.with_score(part.score * weight[:, None]) for part, weight in zip(parts, weights, strict=True)
        ]
        return cls.from_csr(Csr.sum_of([part.to_csr(part.score > NEGLIGIBLE) for part in scaled]), k)

    def to_csr(self, mask: Tensor | None = None) -> Csr:
        """As a matrix, with only the slots where ``mask`` holds."""
        place = ((self.index >= 0) if mask is None else mask & (self.index >= 0)).flatten().nonzero()[:, 0]
        shape = len(self.index), self.num_targets
        return Csr.from_sorted(
            place // self.index.size(1), self.index.take(place), self.score.take(place), shape
        )

    def take(self, rows: Tensor) -> Candidates:
        return Candidates(
            self.index.index_select(0, rows), self.score.index_select(0, rows), self.num_targets
        )

    def transpose(self, k: int, mask: Tensor | None = None) -> Candidates:
        """The ``k`` best sources of each target, from the slots where ``mask`` holds."""
        matrix = self.to_csr(mask)
        return self._from_entries(matrix.col, matrix.row, matrix.value, matrix.shape[::-1], k)

    def with_score(self, score: Tensor) -> Candidates:
        return Candidates(self.index, score.masked_fill(self.index < 0, 0), self.num_targets)

    def top(self, k: int) -> Candidates:
        """The ``k`` best of each row in order, padded with empty slots."""

        def ordered(index: Tensor, score: Tensor) -> tuple[Tensor, Tensor]:
            key = score.masked_fill(index < 0, -torch.inf)
            order = key.argsort(dim=1, descending=True, stable=True)[:, :k]
            padding = 0, k - order.size(1)
            return pad(index.gather(1, order), padding, value=-1), pad(score.gather(1, order), padding)

        index, score = by_blocks(ordered, self.index, self.score)
        return Candidates(index, score, self.num_targets)

    def best(self) -> tuple[Tensor, Tensor]:
        """Each row's best target and its score."""

        def first(index: Tensor, score: Tensor) -> tuple[Tensor, Tensor]:
            slot = score.masked_fill(index < 0, -torch.inf).argmax(1, keepdim=True)
            return index.gather(1, slot)[:, 0], score.gather(1, slot)[:, 0]

        index, score = by_blocks(first, self.index, self.score)
        return index, score

    def score_of(self, targets: Tensor) -> Tensor:
        """The score of one given target per row; 0 where it is not a candidate."""

        def found(index: Tensor, score: Tensor, target: Tensor) -> tuple[Tensor]:
            return ((score * (index == target[:, None])).sum(1),)

        return by_blocks(found, self.index, self.score, targets)[0]
