"""The least or greatest few of some floats."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import compiled


@compiled
def _bisected(bits: Array, k: int, slack: int) -> tuple[int, int]:
    """A bar that at least ``k`` floats do not exceed, and how many. That is up to ``slack`` more, or ties.

    The floats' ``bits`` become integers in the same order. Counting vectorises, and mispredicts no branch.
    """
    lowest, top = np.int32(2**31 - 1), np.int32(-(2**31))
    for j in range(len(bits)):
        bits[j] ^= (bits[j] >> np.int32(31)) & np.int32(2**31 - 1)
        lowest, top = min(lowest, bits[j]), max(top, bits[j])
    low, high, count = int(np.int64(lowest)) - 1, int(np.int64(top)), len(bits)
    while count > k + slack and high - low > 1:
        middle, below = np.int32((low + high) >> 1), np.int32(0)
        for j in range(len(bits)):
            below = np.int32(below + np.int32(bits[j] <= middle))
        if below < k:
            low = int(np.int64(middle))
        else:
            high, count = int(np.int64(middle)), int(np.int64(below))
    return high, count


@compiled
def select(keys: Array, shift: int, scratch: Array, out: Array) -> None:
    """The places of the least ``keys``, in order. Few pass a bar, and each of those is ranked by a count."""
    k, bits = min(len(out), len(keys)), keys.view(np.int32)
    high, _ = _bisected(bits, k, k // 2 + 2)
    end, ties = 0, k
    for j in range(len(bits)):
        if bits[j] <= high and (bits[j] < high or ties > 0):
            scratch[end], ties, end = (np.int64(bits[j]) << 32) + j, ties - (bits[j] == high), end + 1
    for place in range(end):
        rank = 0
        for other in range(end):
            rank += scratch[other] < scratch[place]
        if rank < k:
            out[rank] = shift + (scratch[place] & 0xFFFFFFFF)


@compiled
def kth_largest(values: Array, count: int, k: int) -> float:
    """Of the first ``count`` float32 ``values``, counting from 0. It overwrites them."""
    bits = values[:count].view(np.int32)
    bar, _ = _bisected(bits, count - k, 0)
    nearest = np.int32(-(2**31))
    for j in range(count):
        nearest = max(nearest, bits[j] if bits[j] <= bar else np.int32(-(2**31)))
    bits[0] = nearest ^ (nearest >> np.int32(31)) & np.int32(2**31 - 1)
    return values[0]
