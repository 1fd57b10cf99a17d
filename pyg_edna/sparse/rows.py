"""What ``Csr`` does to all of its entries: as tensor operations, and for large ones on the CPU as loops.

The loops need no array of each entry's row, and no intermediate as long as the entries.
"""

from typing import Literal

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from pyg_edna.runtime import jit
from pyg_edna.runtime.jit import AHEAD, HUGE, compiled, empty, prefetch, run, run_rows
from pyg_edna.sparse.segments import expand, offsets


def entries_of(ptr: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The row pointers of the given rows alone, and the numbers of their entries."""
    if not jit.is_plain(ptr):
        counts = ptr[rows + 1] - ptr[rows]
        return offsets(counts), expand(ptr[rows], counts)[1]
    new_ptr = empty(ptr, len(rows) + 1)
    entry = empty(ptr, run(_count, ptr, rows, new_ptr))
    run(_list, ptr, rows, new_ptr, entry)
    return new_ptr, entry


def kept(ptr: Tensor, col: Tensor, value: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The three arrays with only the entries where ``mask`` holds."""
    if len(mask) < HUGE // 16 or value.dim() > 1 or value.element_size() == 2 or not jit.is_plain(value):
        entry = mask.nonzero()[:, 0]
        return torch.searchsorted(entry, ptr), col.index_select(0, entry), value.index_select(0, entry)
    entries, counts = (ptr, col, value, mask), torch.empty_like(ptr[1:])
    run_rows(_keep, len(counts), len(mask), *entries, counts, col[:0], value[:0])
    if (total := int((new_ptr := offsets(counts))[-1])) == len(mask):
        return ptr, col, value
    out = new_ptr, empty(col, total), empty(value, total)
    run_rows(_keep, len(counts) * bool(total), len(mask), *entries, *out)
    return out


def reduced(
    ptr: Tensor, col: Tensor | None, value: Tensor | None, x: Tensor, how: Literal["sum", "amin"] = "sum"
) -> Tensor:
    """Over each row's entries, of ``value * x[col]`` or what is given of that. A minimum includes ``x``."""
    if value is not None and value.dtype != x.dtype:
        value, x = (each.to(torch.result_type(value, x)) for each in (value, x))
    if (
        x.dim() == 1
        and x.dtype in (torch.float32, torch.int64)
        and jit.is_plain(x, x if value is None else value)
    ):
        out, terms = (
            empty(x, len(ptr) - 1),
            (ptr[:0] if col is None else col, x[:0] if value is None else value),
        )
        run_rows(_reduce, len(out), len(x if col is None else col) // 4, ptr, *terms, x, how == "amin", out)
        return out
    x, start = x if col is None else x.index_select(0, col), x
    row, x = torch.repeat_interleave(ptr.diff(), output_size=len(x)), x if value is None else value * x
    if how == "amin":
        return start.scatter_reduce(0, row, x, how)
    return x.new_zeros(len(ptr) - 1, *x.shape[1:]).index_add(0, row, x)


@compiled
def _count(ptr: Array, rows: Array, new_ptr: Array) -> int:
    new_ptr[0] = 0
    for place in range(len(rows)):
        new_ptr[place + 1] = new_ptr[place] + ptr[rows[place] + 1] - ptr[rows[place]]
    return new_ptr[-1]


@compiled
def _list(ptr: Array, rows: Array, new_ptr: Array, entry: Array) -> None:
    for place in range(len(rows)):
        shift = ptr[rows[place]] - new_ptr[place]
        for e in range(new_ptr[place], new_ptr[place + 1]):
            entry[e] = e + shift


@compiled
def _reduce(
    first: int, last: int, ptr: Array, col: Array, value: Array, x: Array, least: bool, out: Array
) -> None:
    for i in range(first, last):
        out[i] = x[i] if least else 0
        total = out[i]
        for e in range(np.uint64(ptr[i]), np.uint64(ptr[i + 1])):
            if len(col):
                prefetch(x, col[min(int(np.int64(e)) + AHEAD, len(col) - 1)])
            term = x[col[e]] if len(col) else x[e]
            total = min(total, term) if least else total + (term * value[e] if len(value) else term)
        out[i] = total


@compiled
def _keep(
    first: int, last: int, ptr: Array, col: Array, value: Array, mask: Array,
    new_ptr: Array, new_col: Array, new_value: Array,
) -> None:  # fmt: skip
    """Without room in ``new_col``, it only counts each row's entries into ``new_ptr``."""
    for i in range(first, last):
        end = new_ptr[i] if len(new_col) else 0
        for e in range(np.uint64(ptr[i]), np.uint64(ptr[i + 1])):
            if len(new_col) and mask[e]:
                new_col[end], new_value[end] = col[e], value[e]
            end += mask[e]
        if not len(new_col):
            new_ptr[i] = end
