"""The compiled inner loops. ``pyg_edna.kernels`` says what each computes."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.kernels.jit import compiled

EMPTY = np.float32(-1e30)  # the score of a slot that holds nothing yet


@compiled
def find(first: int, last: int, ptr: Array, col: Array, rows: Array, cols: Array, out: Array) -> None:
    for query in range(first, last):
        low, end = ptr[rows[query]], ptr[rows[query] + 1]
        length = end - low
        while length > 1:
            half = length >> 1
            low += half * (col[low + half] <= cols[query])
            length -= half
        out[query] = low if low < end and col[low] == cols[query] else -1


@compiled
def common_neighbors(first: int, last: int, ptr: Array, col: Array, out: Array) -> None:
    """Fill each edge at the end with the higher degree, which reads only the shorter list."""
    mark = np.zeros(len(ptr), np.uint8)
    for i in range(first, last):
        for e in range(ptr[i], ptr[i + 1]):
            mark[col[e]] = 1
        for e in range(ptr[i], ptr[i + 1]):
            u = col[e]
            if ptr[u + 1] - ptr[u] <= ptr[i + 1] - ptr[i]:
                count = 0
                for p in range(np.uint64(ptr[u]), np.uint64(ptr[u + 1])):
                    count += mark[np.uint64(col[p])]
                out[e] = count
        for e in range(ptr[i], ptr[i + 1]):
            mark[col[e]] = 0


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
    k = out.shape[1]
    total, best = np.empty(columns.shape[1], np.float32), np.empty(k, np.float32)
    for i in range(first, last):
        count = high[i] - low[i]
        for j in range(count):
            total[j] = 0
        for c in range(source.shape[1]):
            value, column = source[i, c], columns[c, low[i] : high[i]]
            for j in range(count):
                total[j] += (value - column[j]) * (value - column[j])
        for slot in range(k):
            best[slot] = -EMPTY
        limit = -EMPTY
        for j in range(count):
            if total[j] < limit:
                slot = k - 1
                while slot > 0 and best[slot - 1] > total[j]:
                    best[slot], out[i, slot] = best[slot - 1], out[i, slot - 1]
                    slot -= 1
                best[slot], out[i, slot] = total[j], low[i] + j
                limit = best[k - 1]


@compiled
def kth_largest(values: Array, count: int, k: int) -> float:
    """Quickselect, which reorders ``values``."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = values[k], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < k else low, right if k < left else high
    return values[k]


@compiled
def product(
    first: int, last: int, a_ptr: Array, a_col: Array, a_value: Array, a_kind: Array,
    b_ptr: Array, b_col: Array, b_value: Array, b_kind: Array, affinity: Array, num_cols: int,
    ptr: Array, col: Array, value: Array,
) -> None:  # fmt: skip
    """A row keeps as many of its largest entries as ``ptr`` leaves room for; unused room stays zero."""
    total, sizes = np.zeros(num_cols, value.dtype), np.empty(num_cols, value.dtype)
    seen, touched = np.zeros(num_cols, np.uint8), np.empty(num_cols + 1, np.uint64)
    for i in range(first, last):
        count, table = 0, affinity[a_kind[i]]
        for e in range(a_ptr[i], a_ptr[i + 1]):
            weight = a_value[e]
            for p in range(np.uint64(b_ptr[a_col[e]]), np.uint64(b_ptr[a_col[e] + 1])):
                j = np.uint64(b_col[p])
                touched[np.uint64(count)] = j
                count += seen[j] == 0
                seen[j] = 1
                total[j] += weight * b_value[p] * (table[b_kind[p]] if len(table) > 1 else table[0])
        end, bar, ties = ptr[i], -1.0, ptr[i + 1] - ptr[i]
        if count > ties:
            for t in range(count):
                sizes[t] = abs(total[touched[t]])
            bar = kth_largest(sizes, count, ties - 1)
            for t in range(ptr[i + 1] - ptr[i]):
                ties -= sizes[t] > bar
        for t in range(count):
            j = touched[t]
            if abs(total[j]) > bar or (abs(total[j]) == bar and ties > 0):
                ties -= abs(total[j]) == bar
                col[end], value[end] = j, total[j]
                end += 1
            total[j], seen[j] = 0, 0


@compiled
def top_product(
    first: int, last: int, a_ptr: Array, a_col: Array, a_value: Array,
    b_ptr: Array, b_col: Array, b_value: Array, held: Array, held_bonus: Array, bonus: Array,
    source: Array, target: Array, bounds: Array, source_group: Array, target_group: Array,
    horizon: float, index: Array, score: Array, origin: Array,
) -> None:  # fmt: skip
    k, num_held = index.shape[1], held.shape[1]
    total, seen = np.zeros(len(bonus), np.float32), np.zeros(len(bonus), np.uint8)
    touched = np.empty(len(bonus) + num_held + 1, np.int64)
    for i in range(first, last):
        for slot in range(num_held):
            touched[slot] = held[i, slot]
            if held[i, slot] >= 0:
                seen[held[i, slot]] = 1
        count = np.uint64(num_held)
        for e in range(a_ptr[i], a_ptr[i + 1]):
            weight = a_value[e]
            # Unsigned indices spare numba's wraparound test, and counting without a branch a misprediction.
            for p in range(np.uint64(b_ptr[a_col[e]]), np.uint64(b_ptr[a_col[e] + 1])):
                column = np.uint64(b_col[p])
                touched[count] = column
                count += np.uint64(1 - seen[column])
                seen[column] = 1
                total[column] += weight * b_value[p]
        limit = EMPTY
        for t in range(np.int64(count)):
            if t == num_held:
                limit = max(limit, score[i, 0] - np.float32(horizon))
            j = touched[t]
            if j < 0:
                continue
            value = total[j] + (held_bonus[i, t] if t < num_held else bonus[j])
            total[j], seen[j] = 0, 0
            if value <= limit or source_group[i] != target_group[j]:
                continue
            for block in range(len(bounds) - 1):
                square = np.float32(0)
                for c in range(np.uint64(bounds[block]), np.uint64(bounds[block + 1])):
                    square += (source[i, c] - target[j, c]) * (source[i, c] - target[j, c])
                value -= np.sqrt(square)
                if value <= limit:
                    break
            if value > limit:
                slot = k - 1
                while slot > 0 and score[i, slot - 1] < value:
                    index[i, slot], score[i, slot] = index[i, slot - 1], score[i, slot - 1]
                    origin[i, slot] = origin[i, slot - 1]
                    slot -= 1
                index[i, slot], score[i, slot], origin[i, slot] = j, value, t if t < num_held else -1
                limit = max(limit, score[i, k - 1])


@compiled
def bid(
    index: Array, weight: Array, none: Array, size: Array, capacity: Array, floor: float,
    room: Array, demand: Array,
) -> None:  # fmt: skip
    """Between the two passes, ``room`` holds the bids."""
    for i in range(index.shape[0]):
        total = none[i]
        for slot in range(index.shape[1]):
            total += capacity[i, slot] * weight[i, slot] * room[i, slot]
        for slot in range(index.shape[1]):
            room[i, slot] = weight[i, slot] / max(total - weight[i, slot] * room[i, slot], total * floor)
        for slot in range(index.shape[1]):
            demand[np.uint64(index[i, slot])] += size[i] * room[i, slot]
    for i in range(index.shape[0]):
        for slot in range(index.shape[1]):
            total = demand[np.uint64(index[i, slot])]
            room[i, slot] = 1 / (1 + max(total - room[i, slot], total * floor))


@compiled
def sample(
    first: int, last: int, ptr: Array, col: Array, value: Array, num_cols: int,
    query_ptr: Array, query: Array, index: Array, out: Array,
) -> None:  # fmt: skip
    dense = np.zeros(num_cols + 1, np.float32)  # index -1 reads the spare zero
    for row in range(first, last):
        for e in range(ptr[row], ptr[row + 1]):
            dense[col[e]] = value[e]
        for q in range(query_ptr[row], query_ptr[row + 1]):
            for slot in range(index.shape[1]):
                out[q, slot] = dense[index[query[q], slot]]
        for e in range(ptr[row], ptr[row + 1]):
            dense[col[e]] = 0


@compiled
def greedy(row: Array, col: Array, supply: Array, capacity: Array, out: Array) -> None:
    for e in range(len(row)):
        out[e] = min(supply[row[e]], capacity[col[e]])
        supply[row[e]] -= out[e]
        capacity[col[e]] -= out[e]
