"""Distances, and the nearest points."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import compiled
from pyg_edna.sparse.kernels.loops.selection import select


@compiled
def distances(first: int, last: int, source: Array, target: Array, index: Array, out: Array) -> None:
    for i in range(first, last):
        for slot in range(index.shape[1]):
            j, total = max(index[i, slot], 0), np.float32(0)
            for c in range(source.shape[1]):
                total += (source[i, c] - target[j, c]) * (source[i, c] - target[j, c])
            out[i, slot] = np.sqrt(total)


@compiled
def nearest(
    first: int, last: int, source: Array, columns: Array, low: Array, high: Array, out: Array
) -> None:
    """``columns`` is the transposed target, so that the innermost loop vectorises at any width."""
    total, best = np.empty(columns.shape[1], np.float32), np.empty(columns.shape[1] + 1, np.int64)
    for i in range(first, last):
        count = high[i] - low[i]
        for j in range(count):
            total[j] = 0
        for c in range(source.shape[1]):
            value, column = source[i, c], columns[c, low[i] : high[i]]
            for j in range(count):
                total[j] += (value - column[j]) * (value - column[j])
        select(total[:count], low[i], best, out[i])


@compiled
def nearest_among(source: Array, cells: Array, chosen: Array, out: Array) -> None:
    width, total, best = (
        cells.shape[2],
        np.empty(chosen.shape[1] * cells.shape[2], np.float32),
        np.empty(chosen.shape[1] * cells.shape[2] + 1, np.int64),
    )
    for i in range(len(source)):
        total[:] = 0
        for turn in range(chosen.shape[1]):
            cell, first = chosen[i, turn], np.uint64(turn * width)
            for c in range(source.shape[1]):
                value = source[i, c]
                for j in range(np.uint64(width)):
                    total[first + j] += (value - cells[cell, c, j]) * (value - cells[cell, c, j])
        select(total, 0, best, out[i])
        for slot in range(out.shape[1]):
            out[i, slot] = chosen[i, out[i, slot] // width] * width + out[i, slot] % width


@compiled
def smallest(keys: Array, shift: int, low: Array, high: Array, out: Array) -> None:
    """``keys`` starts at the column ``shift``."""
    best = np.empty(keys.shape[1] + 1, np.int64)
    for i in range(len(keys)):
        select(keys[i, low[i] - shift : high[i] - shift], low[i], best, out[i])
