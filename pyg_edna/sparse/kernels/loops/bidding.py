"""The one-to-one rule, for beliefs and for a matching."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import CACHED_COLUMNS, compiled, prefetch
from pyg_edna.sparse.kernels.space import FLOOR

FAINT = 1e-7  # of a row's best offer, below which one is not worth a bid


@compiled
def sweep(
    first: int, last: int, index: Array, weight: Array, none: Array, size: Array, capacity: Array,
    room: Array, demand: Array, bids: Array, live: Array, parts: Array,
) -> None:  # fmt: skip
    """``first`` and ``last`` count parts, each a run of rows with its own row of ``parts``.

    The first sweep has no ``demand`` yet. It counts the slots up to each row's last ``live`` one.
    """
    (num_rows, width), offer = index.shape, np.empty(index.shape[1])
    for part in range(first, last):
        parts[part] = 0
        for i in range(num_rows * part // len(parts), num_rows * (part + 1) // len(parts)):
            if not len(demand):
                best, count = np.float32(0), 0
                for slot in range(width):
                    offer[slot], bids[i, slot] = np.float64(weight[i, slot]) * room[i, slot], 0
                    best = max(best, weight[i, slot] * room[i, slot])
                for slot in range(width):
                    count = slot + 1 if offer[slot] > FAINT * best else count
                live[i] = count
            elif len(demand) > CACHED_COLUMNS:
                coming = min(i + 3, num_rows - 1)
                for slot in range(live[coming]):
                    prefetch(demand, index[coming, slot])
                    prefetch(capacity, index[coming, slot])
                    prefetch(parts, part * len(demand) + index[coming, slot])
            total = np.float64(none[i])
            for slot in range(live[i]):
                j = np.uint64(max(index[i, slot], 0))
                if len(demand):
                    offer[slot] = weight[i, slot] / (1 + max(demand[j] - bids[i, slot], demand[j] * FLOOR))
                total += capacity[j] * offer[slot]
            for slot in range(live[i]):
                bids[i, slot] = weight[i, slot] / max(total - offer[slot], total * FLOOR)
            for slot in range(live[i]):  # as rounded, so that a row can take its own bid out again
                parts[part, np.uint64(max(index[i, slot], 0))] += np.float64(size[i]) * bids[i, slot]


@compiled
def sweep_all(
    sweeps: int, index: Array, weight: Array, none: Array, size: Array, capacity: Array,
    room: Array, reserved: Array, bids: Array, live: Array,
) -> Array:  # fmt: skip
    demand, parts = reserved[:0], np.empty((1, len(reserved)))
    for _ in range(sweeps):
        sweep(0, 1, index, weight, none, size, capacity, room, demand, bids, live, parts)
        demand = parts[0] + reserved
    return demand


@compiled
def close(
    first: int, last: int, index: Array, weight: Array, none: Array, size: Array, capacity: Array,
    demand: Array, belief: Array, bids: Array, best: Array, odds: Array, claim: Array,
) -> None:  # fmt: skip
    """The room takes the place of the ``bids``."""
    width, share = index.shape[1], np.empty(index.shape[1])
    for i in range(first, last):
        for slot in range(width if len(demand) > CACHED_COLUMNS else 0):
            prefetch(demand, index[min(i + 2, last - 1), slot])
            prefetch(capacity, index[min(i + 2, last - 1), slot])
        for slot in range(width):
            j = np.uint64(max(index[i, slot], 0))
            room = 1 / (1 + max(demand[j] - bids[i, slot], demand[j] * FLOOR))
            share[slot], bids[i, slot] = capacity[j] * room * weight[i, slot], room
        top, rest = 0, np.float64(none[i])
        for slot in range(width):
            top = slot if share[slot] > share[top] else top
        for slot in range(width):
            rest += share[slot] * (slot != top)
        total = rest + share[top]
        for slot in range(width):
            belief[i, slot] = share[slot] / total
        others = total - share[top] / capacity[max(index[i, top], 0)]
        best[i, 0], odds[i], claim[i] = (
            top,
            share[top] / rest,
            size[i] * (weight[i, top] / max(others, total * FLOOR)),
        )


@compiled
def greedy(row: Array, col: Array, supply: Array, capacity: Array, out: Array) -> None:
    for e in range(len(row)):
        out[e] = min(supply[row[e]], capacity[col[e]])
        supply[row[e]] -= out[e]
        capacity[col[e]] -= out[e]
