"""Entries by row and column. On the CPU a count of the rows is several times faster than a sort."""

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from pyg_edna.runtime import jit
from pyg_edna.runtime.jit import AHEAD, compiled, empty, prefetch, run

SHORT = 24  # entries that insertion sorts faster
PACKED = 31  # bits for an entry's place, which leaves 32 for its column


def sorted_entries(
    row: Tensor, col: Tensor, shape: tuple[int, int]
) -> tuple[Tensor, Tensor, Tensor, Tensor | bool]:
    """The row pointers, columns and old places of entries in stable order, and whether any repeat."""
    if not jit.is_plain(row) or max(shape[1] // 2, len(row)) > 2**PACKED:
        key, order = (row * max(shape[1], 1) + col).sort(stable=True)
        ptr = torch.searchsorted(row[order], torch.arange(shape[0] + 1, device=row.device))
        return ptr, col[order], order, (key.diff() == 0).any()
    ptr, out, order = row.new_zeros(shape[0] + 1), empty(row, len(row)), empty(row, len(row))
    return ptr, out, order, run(_sort, row, col, ptr, out, order)


@compiled
def _sort(row: Array, col: Array, ptr: Array, out: Array, order: Array) -> bool:
    """By counting the rows, and then within each by the column with the place packed beside it."""
    for e in range(len(row)):
        ptr[row[e] + 1] += 1
    ptr[:] = np.cumsum(ptr)
    free, last, repeats = ptr[:-1].copy(), len(row) - 1, False
    for e in range(len(row)):
        prefetch(free, row[min(e + 2 * AHEAD, last)])
        prefetch(order, free[row[min(e + AHEAD, last)]])
        order[free[row[e]]] = (col[e] << PACKED) + e
        free[row[e]] += 1
    for i in range(len(free)):
        low, high = ptr[i], ptr[i + 1]
        for e in range(low + 1, high):
            if order[e] < order[e - 1] and high - low > SHORT:
                order[low:high].sort()
                break
            key, place = order[e], e
            while place > low and order[place - 1] > key:
                order[place], place = order[place - 1], place - 1
            order[place] = key
        for e in range(low, high):
            out[e], order[e] = order[e] >> PACKED, order[e] & (2**PACKED - 1)
            repeats |= e > low and out[e] == out[e - 1]
    return repeats
