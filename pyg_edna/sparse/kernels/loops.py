"""The compiled inner loops. ``pyg_edna.kernels`` says what each computes."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.sparse.kernels.jit import compiled, prefetch

EMPTY = np.float32(-1e30)  # the score of a slot that holds nothing yet
ONE = np.uint64(1)
QUEUE = 24  # about as many cache misses as a core keeps in flight
CACHED_COLUMNS = 2**15  # whose three float64 arrays fit in a core's own cache
LINE = 16  # floats in a cache line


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
        _select(total[:count], low[i], best, out[i])


@compiled
def smallest(keys: Array, shift: int, low: Array, high: Array, out: Array) -> None:
    """``keys`` starts at the column ``shift``."""
    best = np.empty(out.shape[1], np.float32)
    for i in range(len(keys)):
        _select(keys[i, low[i] - shift : high[i] - shift], low[i], best, out[i])


@compiled
def _select(keys: Array, shift: int, best: Array, out: Array) -> None:
    best[:], limit = -EMPTY, -EMPTY
    for j in range(len(keys)):
        if keys[j] < limit:
            slot = len(best) - 1
            while slot > 0 and best[slot - 1] > keys[j]:
                best[slot], out[slot] = best[slot - 1], out[slot - 1]
                slot -= 1
            best[slot], out[slot] = keys[j], shift + j
            limit = best[-1]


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
    source: Array, target: Array, bounds: Array, scale: Array, source_group: Array,
    target_group: Array, horizon: float, index: Array, score: Array, origin: Array,
) -> None:  # fmt: skip
    """The held columns are ranked first, and set the bar that most newcomers then fail on votes alone.

    The others wait in a queue while their coordinates load.
    """
    k, num_held, width = index.shape[1], held.shape[1], target.shape[1]
    total, best, place = np.full(len(bonus), EMPTY), np.empty(k, np.float32), np.empty(k, np.uint64)
    queue, values = (
        np.empty(len(bonus) + num_held + 1, np.uint64),
        np.empty(len(bonus) + num_held, np.float32),
    )
    for i in range(first, last):
        for slot in range(num_held):
            coming = held[min(i + 1, last - 1), slot]
            prefetch(total, coming)
            prefetch(target_group, coming)
            for offset in range(0, width + LINE - 1, LINE):
                prefetch(target, coming * width + offset)
        for e in range(a_ptr[i], a_ptr[i + 1]):
            weight, coming = a_value[e], b_ptr[a_col[min(e + 2, len(a_col) - 1)]]
            prefetch(b_col, coming)
            prefetch(b_value, coming)
            # Unsigned indices spare numba's wraparound test, and the product with a truth value a branch.
            for p in range(np.uint64(b_ptr[a_col[e]]), np.uint64(b_ptr[a_col[e] + 1])):
                column = np.uint64(b_col[p])
                total[column] = total[column] * np.float32(total[column] > EMPTY) + weight * b_value[p]
        for slot in range(num_held):
            queue[slot], values[slot] = max(held[i, slot], 0), EMPTY
            if held[i, slot] >= 0:
                votes, total[queue[slot]] = total[queue[slot]], EMPTY
                values[slot] = votes * np.float32(votes > EMPTY) + held_bonus[i, slot]
        for slot in range(k):
            best[slot], place[slot] = EMPTY, 0
        row = np.uint64(i)
        limit, start, end, e = EMPTY, np.uint64(0), np.uint64(num_held), a_ptr[i]
        while True:
            for block in range(len(bounds) - 1):
                low, high = np.uint64(bounds[block]), np.uint64(bounds[block + 1])
                for t in range(start, end):
                    if block == 0 or values[t] > limit:
                        column, square = queue[t], np.float32(0)
                        for c in range(low, high):
                            square += (source[row, c] - target[column, c]) * (
                                source[row, c] - target[column, c]
                            )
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
            if e == a_ptr[i + 1]:
                break
            if e == a_ptr[i]:
                limit = max(limit, best[0] - np.float32(horizon))
            start = end
            while e < a_ptr[i + 1] and end - start < QUEUE:
                for p in range(np.uint64(b_ptr[a_col[e]]), np.uint64(b_ptr[a_col[e] + 1])):
                    column = np.uint64(b_col[p])
                    value, total[column] = total[column] + bonus[column], EMPTY
                    if value > limit:
                        queue[end], values[end] = column, value
                        end += ONE
                        prefetch(target, np.int64(column) * width)
                e += 1
        for slot in range(k):
            is_filled, came_from = best[slot] > EMPTY, np.int64(place[slot])
            index[i, slot] = np.int64(queue[came_from]) if is_filled else -1
            score[i, slot] = best[slot] if is_filled else -np.inf
            origin[i, slot] = came_from if is_filled and came_from < num_held else -1


@compiled
def bid(
    first: int, last: int, index: Array, weight: Array, none: Array, size: Array, capacity: Array,
    floor: float, bids: Array, demand: Array, parts: Array,
) -> None:  # fmt: skip
    """``first`` and ``last`` count parts, each a run of rows with its own row of ``parts``."""
    (num_rows, width), offer = index.shape, np.empty(index.shape[1])
    for part in range(first, last):
        for i in range(num_rows * part // len(parts), num_rows * (part + 1) // len(parts)):
            for slot in range(width if len(demand) > CACHED_COLUMNS else 0):
                coming = index[min(i + 2, num_rows - 1), slot]
                prefetch(demand, coming)
                prefetch(capacity, coming)
                prefetch(parts, part * len(demand) + coming)
            total = none[i]
            for slot in range(width):
                j = np.uint64(index[i, slot])
                offer[slot] = weight[i, slot] / (1 + max(demand[j] - bids[i, slot], demand[j] * floor))
                total += capacity[j] * offer[slot]
            for slot in range(width):
                bids[i, slot] = weight[i, slot] / max(total - offer[slot], total * floor)
                parts[part, np.uint64(index[i, slot])] += size[i] * bids[i, slot]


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
def sandwich_at(
    first: int, last: int, a_ptr: Array, a_col: Array, a_value: Array,
    s_ptr: Array, s_col: Array, s_value: Array, b_ptr: Array, b_col: Array, b_value: Array,
    ptr: Array, col: Array, out: Array,
) -> None:  # fmt: skip
    dense = np.zeros(len(b_ptr), np.float32)
    for i in range(first, last):
        for e in range(a_ptr[i], a_ptr[i + 1]):
            for p in range(s_ptr[a_col[e]], s_ptr[a_col[e] + 1]):
                dense[s_col[p]] += a_value[e] * s_value[p]
        for e in range(ptr[i], ptr[i + 1]):
            total = np.float32(0)
            for p in range(b_ptr[col[e]], b_ptr[col[e] + 1]):
                total += b_value[p] * dense[b_col[p]]
            out[e] = total
        for e in range(a_ptr[i], a_ptr[i + 1]):
            for p in range(s_ptr[a_col[e]], s_ptr[a_col[e] + 1]):
                dense[s_col[p]] = 0


@compiled
def greedy(row: Array, col: Array, supply: Array, capacity: Array, out: Array) -> None:
    for e in range(len(row)):
        out[e] = min(supply[row[e]], capacity[col[e]])
        supply[row[e]] -= out[e]
        capacity[col[e]] -= out[e]


@compiled
def keep(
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
