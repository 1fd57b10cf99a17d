"""A sparse matrix in compressed rows, made of plain tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from pyg_edna.sparse.rows import entries_of, kept, reduced
from pyg_edna.sparse.segments import expand, offsets, segment_sum
from pyg_edna.sparse.sorting import sorted_entries


@dataclass(frozen=True, eq=False)
class Csr:
    """Row ``i`` holds ``value[ptr[i]:ptr[i + 1]]`` in the columns ``col[ptr[i]:ptr[i + 1]]``.

    Unlike torch's own CSR layout, it takes integer values, copies and pickles, and never warns.
    """

    ptr: Tensor
    col: Tensor
    value: Tensor
    num_cols: int

    @classmethod
    def from_sorted(cls, row: Tensor, col: Tensor, value: Tensor, shape: tuple[int, int]) -> Csr:
        """From entries that are already in row order."""
        counts = row.new_zeros(shape[0]).scatter_add_(0, row, row.new_ones(1).expand(len(row)))
        matrix = cls(offsets(counts), col, value, shape[1])
        matrix.__dict__["row"] = row
        return matrix

    @classmethod
    def from_entries(cls, row: Tensor, col: Tensor, value: Tensor, shape: tuple[int, int]) -> Csr:
        """From entries in any order. Repeated entries are summed and each row's columns sorted."""
        ptr, col, order, repeats = sorted_entries(row, col, shape)
        matrix = cls(ptr, col, value.index_select(0, order), shape[1])
        if not repeats:
            return matrix
        is_first = matrix._firsts()
        merged = matrix.keep(is_first)
        return merged.with_value(segment_sum(matrix.value, is_first.cumsum(0) - 1, len(merged.col)))

    @classmethod
    def sum_of(cls, matrices: Sequence[Csr]) -> Csr:
        row, col, value = (
            torch.cat([getattr(m, name) for m in matrices]) for name in ("row", "col", "value")
        )
        return cls.from_entries(row, col, value, matrices[0].shape)

    @classmethod
    def stack(cls, matrices: Sequence[Csr]) -> Csr:
        """The rows of all the matrices, one matrix below the other."""
        counts, col, value = (
            torch.cat([getattr(m, name) for m in matrices]) for name in ("counts", "col", "value")
        )
        return cls(offsets(counts), col, value, matrices[0].num_cols)

    @classmethod
    def indicator(cls, row: Tensor, col: Tensor, shape: tuple[int, int]) -> Csr:
        """A one wherever an entry is named, however often."""
        ptr, col, _, repeats = sorted_entries(row, col, shape)
        matrix = cls(ptr, col, col, shape[1])
        matrix = matrix.keep(matrix._firsts()) if repeats else matrix
        return matrix.with_value(torch.ones_like(matrix.col, dtype=torch.float32))

    @classmethod
    def identity(cls, n: int, device: torch.device) -> Csr:
        ptr = torch.arange(n + 1, device=device)
        return cls(ptr, ptr[:-1], torch.ones(n, device=device, dtype=torch.float32), n)

    @property
    def num_rows(self) -> int:
        return len(self.ptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return self.num_rows, self.num_cols

    @cached_property
    def counts(self) -> Tensor:
        """The number of entries in each row."""
        return self.ptr.diff()

    @cached_property
    def row(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.counts, output_size=len(self.col))

    @cached_property
    def T(self) -> Csr:
        """The transpose, with sorted columns."""
        ptr, col, order, _ = sorted_entries(self.col, self.row, self.shape[::-1])
        return Csr(ptr, col, self.value.index_select(0, order), self.num_rows)

    def both_ways(self) -> Csr:
        """A one for each entry of a square matrix and for its mirror image."""
        return Csr.indicator(torch.cat([self.row, self.col]), torch.cat([self.col, self.row]), self.shape)

    def with_value(self, value: Tensor) -> Csr:
        """The same pattern with other values."""
        matrix = Csr(self.ptr, self.col, value, self.num_cols)
        matrix.__dict__.update({name: self.__dict__[name] for name in {"row", "counts"} & set(self.__dict__)})
        return matrix

    def keep(self, mask: Tensor) -> Csr:
        """Only the entries where ``mask`` holds."""
        return Csr(*kept(self.ptr, self.col, self.value, mask), self.num_cols)

    def scaled(self, factor: float | Tensor) -> Csr:
        return self.with_value(self.value * factor)

    def beside(self, other: Csr) -> Csr:
        """This matrix with the columns of ``other`` after its own."""
        ptr, places = (
            self.ptr + other.ptr,
            torch.arange(len(self.col) + len(other.col), device=self.col.device),
        )
        order = torch.cat(
            [
                places[: len(self.col)] + other.ptr[self.row],
                places[: len(other.col)] + self.ptr[other.row + 1],
            ]
        )
        col, value = torch.cat([self.col, other.col + self.num_cols]), torch.cat([self.value, other.value])
        return Csr(
            ptr, col.scatter(0, order, col), value.scatter(0, order, value), self.num_cols + other.num_cols
        )

    def entries_of(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The entries of the given rows, as (place in ``rows``, entry number)."""
        return expand(self.ptr[rows], self.counts[rows])

    def take(self, rows: Tensor) -> Csr:
        """The given rows, in that order."""
        ptr, entry = entries_of(self.ptr, rows)
        return Csr(ptr, self.col.index_select(0, entry), self.value.index_select(0, entry), self.num_cols)

    def submatrix(self, rows: Tensor, cols: Tensor) -> Csr:
        """The rows and columns where the two masks hold, renumbered."""
        part = self.take(rows.nonzero()[:, 0])
        part = part.keep(cols[part.col])
        return Csr(part.ptr, (cols.cumsum(0) - 1)[part.col], part.value, int(cols.sum()))

    def block(self, nodes: slice) -> Csr:
        """One block of a block-diagonal matrix, renumbered."""
        ptr = self.ptr[nodes.start : nodes.stop + 1]
        entries = slice(int(ptr[0]), int(ptr[-1]))
        return Csr(ptr - entries.start, self.col[entries] - nodes.start, self.value[entries], len(ptr) - 1)

    def sum(self) -> Tensor:
        """The sum of each row."""
        return reduced(self.ptr, None, None, self.value)

    def _firsts(self) -> Tensor:
        """The mask of the entries that do not repeat the one before."""
        is_first = torch.ones(len(self.col) + 1, dtype=torch.bool, device=self.col.device)
        is_first[1:-1] = self.col[1:] != self.col[:-1]
        return is_first.index_fill_(0, self.ptr, True)[:-1]

    def to_dense(self) -> Tensor:
        return self.value.new_zeros(self.shape).index_put_((self.row, self.col), self.value, accumulate=True)

    def __matmul__(self, x: Tensor) -> Tensor:
        """The product with a dense vector or matrix, differentiable in both."""
        if x.dim() == 1:
            return reduced(self.ptr, self.col, self.value, x)
        if self.value.requires_grad or not (x.requires_grad and torch.is_grad_enabled()):
            return _weighted_rows(self, x)
        return _FixedProduct.apply(x, self)


def _weighted_rows(matrix: Csr, x: Tensor) -> Tensor:
    # An embedding bag is a CSR product without an edges-by-channels intermediate, on any device.
    return torch.nn.functional.embedding_bag(
        matrix.col,
        x.contiguous(),
        matrix.ptr,
        mode="sum",
        per_sample_weights=matrix.value.to(x.dtype),
        include_last_offset=True,
    )


class _FixedProduct(torch.autograd.Function):
    """A product whose backward pass reuses one transpose instead of sorting the entries every time."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Csr) -> Tensor:
        ctx.matrix = matrix
        return _weighted_rows(matrix.with_value(matrix.value.detach()), x.detach())

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.T @ gradient, None
