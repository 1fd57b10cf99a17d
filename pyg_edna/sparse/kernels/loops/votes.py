"""A step's hot loop: each row's best columns of a product that is never held."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import AHEAD, CACHED_COLUMNS, compiled, prefetch
from pyg_edna.sparse.kernels.loops.selection import kth_largest

EMPTY = np.float32(-1e30)  # the score of a slot that holds nothing yet
ONE = np.uint64(1)
LINE = 16  # floats in a cache line


@compiled
def best_first(first: int, last: int, ptr: Array, col: Array, value: Array, price: Array, reach: int) -> None:
    merit = np.empty(len(price), np.float32)
    for i in range(first, last):
        start, count = ptr[i], ptr[i + 1] - ptr[i]
        if count <= reach:
            continue
        for e in range(count):
            merit[e] = value[start + e] - price[col[start + e]]
        bar, end = kth_largest(merit, count, reach - 1), start
        for turn in range(2):  # those above the bar, and then those on it
            for e in range(end, start + count):
                own = value[e] - price[col[e]]
                if own > bar or (turn and own == bar):
                    col[end], col[e], value[end], value[e] = col[e], col[end], value[e], value[end]
                    end += 1


@compiled
def _vote(cells: Array, marks: Array, column: int, vote: float, mark: int, floor: float) -> np.uint64:
    """Add to a column's total without a branch, and return 1 if it is now to be queued.

    Its cell holds the total, the bonus from which each row starts, and the ``mark`` of the last row that
    touched it, plus one if that row has queued it.
    """
    before = marks[column, 2]
    total = cells[column, np.uint64(before < mark)] + vote
    was_queued, passes = np.uint32(before > mark), np.uint32(total > floor)
    cells[column, 0], marks[column, 2] = total, mark + (was_queued | passes)
    return np.uint64(passes > was_queued)


@compiled
def top_product(
    first: int, last: int, a_ptr: Array, a_col: Array, a_value: Array,
    b_ptr: Array, b_col: Array, b_value: Array, reach: int, own_ptr: Array, own_col: Array, own_value: Array,
    held: Array, held_bonus: Array, bonus: Array,
    source: Array, target: Array, bounds: Array, scale: Array, source_group: Array,
    target_group: Array, horizon: float, floor: Array, index: Array, score: Array, origin: Array,
) -> None:  # fmt: skip
    """A column joins the queue when its votes first lift it over the row's floor, so most are touched once.

    The held columns are ranked first, and set the bar that most of the queue then fails on votes alone.
    """
    k, num_held, width = index.shape[1], held.shape[1], target.shape[1]
    cells = np.zeros((len(bonus), 3), np.float32)
    cells[:, 1], marks = bonus, cells.view(np.uint32)
    best, place, size = np.empty(k, np.float32), np.empty(k, np.uint64), len(bonus) + num_held + 1
    queue, values, is_large = (
        np.empty(size, np.uint64),
        np.empty(size, np.float32),
        len(bonus) > 4 * CACHED_COLUMNS,
    )
    for i in range(first, last):
        row, count, mark, least = np.uint64(i), np.uint64(num_held), np.uint32(2 * (i + 1)), floor[i]
        for slot in range(num_held):
            queue[slot] = max(held[i, slot], 0)
            if held[i, slot] >= 0:
                cells[queue[slot], 0], marks[queue[slot], 2] = held_bonus[i, slot], mark + 1
            if len(bonus) > CACHED_COLUMNS:
                coming = held[min(i + 1, last - 1), slot]
                prefetch(cells, 3 * coming)
                prefetch(target_group, coming)
                for offset in range(0, width + LINE - 1, LINE):
                    prefetch(target, coming * width + offset)
        for e in range(a_ptr[i], a_ptr[i + 1]):
            prefetch(b_ptr, a_col[min(e + 8, len(a_col) - 1)])
            coming = b_ptr[a_col[min(e + 4, len(a_col) - 1)]]
            prefetch(b_col, coming)
            prefetch(b_col, coming + LINE // 2)
            prefetch(b_value, coming)
            if is_large:
                sender = a_col[min(e + 2, len(a_col) - 1)]
                for p in range(
                    np.uint64(b_ptr[sender]), np.uint64(min(b_ptr[sender + 1], b_ptr[sender] + reach))
                ):
                    prefetch(cells, 3 * b_col[p])
            low, weight = b_ptr[a_col[e]], a_value[e]
            # Unsigned indices spare numba's test for wraparound.
            for p in range(np.uint64(low), np.uint64(min(b_ptr[a_col[e] + 1], low + reach))):
                column = queue[count] = np.uint64(b_col[p])
                count += _vote(cells, marks, column, weight * b_value[p], mark, least)
        for p in range(np.uint64(own_ptr[i]), np.uint64(own_ptr[i + 1])):
            column = queue[count] = np.uint64(own_col[p])
            count += _vote(cells, marks, column, own_value[p], mark, least)
        for slot in range(num_held):
            values[slot] = cells[queue[slot], 0] if held[i, slot] >= 0 else EMPTY
        for slot in range(k):
            best[slot], place[slot] = EMPTY, 0
        limit, start, end, read = EMPTY, np.uint64(0), np.uint64(num_held), np.uint64(num_held)
        while True:
            for block in range(len(bounds) - 1):
                low_column, high_column = np.uint64(bounds[block]), np.uint64(bounds[block + 1])
                for t in range(start, end):
                    if block == 0 or values[t] > limit:
                        column, square = queue[t], np.float32(0)
                        for c in range(low_column, high_column):
                            gap = source[row, c] - target[column, c]
                            square += gap * gap
                        values[t] -= scale[row, block] * np.sqrt(square)
            for t in range(start, end):
                column, value = queue[t], values[t]
                if value > limit and source_group[i] == target_group[column]:
                    rank = np.uint64(k - 1)
                    while rank > 0 and best[rank - ONE] < value:
                        best[rank], place[rank] = best[rank - ONE], place[rank - ONE]
                        rank -= ONE
                    best[rank], place[rank] = value, t
                    limit = max(limit, best[k - 1])
            if read == count:
                break
            if read == num_held:
                limit = max(limit, best[0] - np.float32(horizon), least)
            start = end
            while read < count and end - start < 2 * AHEAD:
                column = queue[end] = queue[read]
                values[end] = cells[column, 0]
                if len(bonus) > CACHED_COLUMNS and values[end] > limit:
                    prefetch(target, np.int64(column) * width)
                end, read = end + np.uint64(values[end] > limit), read + ONE
        for slot in range(k):
            is_filled, came_from = best[slot] > EMPTY, np.int64(place[slot])
            index[i, slot] = np.int64(queue[came_from]) if is_filled else -1
            score[i, slot] = best[slot] if is_filled else -np.inf
            origin[i, slot] = came_from if is_filled and came_from < num_held else -1
