"""The compiled inner loops. ``pyg_edna.sparse.kernels`` says what each computes."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import AHEAD, compiled, prefetch
from pyg_edna.sparse.kernels.space import FLOOR

EMPTY = np.float32(-1e30)  # the score of a slot that holds nothing yet
ONE = np.uint64(1)
FAINT = 1e-7  # of a row's best offer, below which one is not worth a bid
CACHED_COLUMNS = 2**15  # whose arrays fit in a core's own cache
LINE = 16  # floats in a cache line


@compiled
def find(first: int, last: int, ptr: Array, col: Array, rows: Array, cols: Array, out: Array) -> None:
    for query in range(first, last):
        prefetch(ptr, rows[min(query + 2 * AHEAD, last - 1)])
        prefetch(col, ptr[rows[min(query + AHEAD, last - 1)]])
        low, end = ptr[rows[query]], ptr[rows[query] + 1]
        length = end - low
        while length > 1:
            half = length >> 1
            low += half * (col[low + half] <= cols[query])
            length -= half
        out[query] = low if low < end and col[low] == cols[query] else -1


@compiled
def absent(rows: Array, queries: Array, out: Array) -> None:
    for i in range(len(rows)):
        for query in range(queries.shape[1]):
            count = 0
            for slot in range(rows.shape[1]):
                count += rows[i, slot] == queries[i, query]
            out[i, query] = count == 0


@compiled
def common_neighbors(first: int, last: int, ptr: Array, col: Array, out: Array) -> None:
    """Count at the end with the higher degree, which reads only the shorter list, and tell the other."""
    mark = np.zeros(len(ptr), np.uint8)
    for i in range(first, last):
        for e in range(ptr[i], ptr[i + 1]):
            mark[col[e]] = 1
        for e in range(ptr[i], ptr[i + 1]):
            prefetch(ptr, col[min(e + AHEAD, len(col) - 1)])
            prefetch(col, ptr[col[min(e + AHEAD // 2, len(col) - 1)]])
            u = col[e]
            if (ptr[u + 1] - ptr[u], u) < (ptr[i + 1] - ptr[i], i):
                count = 0
                for p in range(np.uint64(ptr[u]), np.uint64(ptr[u + 1])):
                    count += mark[np.uint64(col[p])]
                if count:
                    out[e] = out[ptr[u] + np.searchsorted(col[ptr[u] : ptr[u + 1]], i)] = count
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
    total, best = np.empty(columns.shape[1], np.float32), np.empty(columns.shape[1] + 1, np.int64)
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
        _select(total, 0, best, out[i])
        for slot in range(out.shape[1]):
            out[i, slot] = chosen[i, out[i, slot] // width] * width + out[i, slot] % width


@compiled
def smallest(keys: Array, shift: int, low: Array, high: Array, out: Array) -> None:
    """``keys`` starts at the column ``shift``."""
    best = np.empty(keys.shape[1] + 1, np.int64)
    for i in range(len(keys)):
        _select(keys[i, low[i] - shift : high[i] - shift], low[i], best, out[i])


@compiled
def _select(keys: Array, shift: int, scratch: Array, out: Array) -> None:
    """The places of the least ``keys``, in order. Counting vectorises, and has no branch to mispredict.

    So a bar that few keys pass is found by bisection, and each of those is ranked by a count.
    """
    k, bits = min(len(out), len(keys)), keys.view(np.int32)
    lowest, top = np.int32(2**31 - 1), np.int32(-(2**31))
    for j in range(len(bits)):
        bits[j] ^= (bits[j] >> np.int32(31)) & np.int32(2**31 - 1)  # in the order of the floats
        lowest, top = min(lowest, bits[j]), max(top, bits[j])
    low, high, count = np.int64(lowest) - 1, np.int64(top), len(keys)
    while count > k + k // 2 + 2 and high - low > 1:
        middle, below = np.int32((low + high) >> 1), np.int32(0)
        for j in range(len(bits)):
            below = np.int32(below + np.int32(bits[j] <= middle))
        low, high, count = (
            (np.int64(middle), high, count) if below < k else (low, np.int64(middle), np.int64(below))
        )
    end, ties = 0, k if high - low <= 1 else count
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
def bound(a_ptr: Array, a_col: Array, b_ptr: Array, limit: int, ptr: Array) -> tuple[int, int]:
    """Room for each row of a product. Returns the number of its terms, and the room in all."""
    ptr[0] = work = 0
    for i in range(len(ptr) - 1):
        terms = 0
        for e in range(a_ptr[i], a_ptr[i + 1]):
            terms += b_ptr[a_col[e] + 1] - b_ptr[a_col[e]]
        ptr[i + 1], work = ptr[i] + min(terms, limit), work + terms
    return work, ptr[-1]


@compiled
def product(
    first: int, last: int, a_ptr: Array, a_col: Array, a_value: Array, a_kind: Array,
    b_ptr: Array, b_col: Array, b_value: Array, b_kind: Array, affinity: Array,
    p_scale: Array, q_scale: Array, r_scale: Array, num_cols: int,
    ptr: Array, ends: Array, col: Array, value: Array,
) -> None:  # fmt: skip
    """A row keeps as many of its largest entries as ``ptr`` leaves room for, and says where it ``ends``."""
    total, sizes = np.zeros(num_cols, value.dtype), np.empty(num_cols, value.dtype)
    seen, touched = np.zeros(num_cols, np.uint8), np.empty(num_cols + 1, np.uint64)
    for i in range(first, last):
        count, kind = 0, a_kind[i] if affinity.size > 1 else 0
        for e in range(a_ptr[i], a_ptr[i + 1]):
            weight, coming = a_value[e], b_ptr[a_col[min(e + 4, len(a_col) - 1)]]
            prefetch(b_ptr, a_col[min(e + 8, len(a_col) - 1)])
            prefetch(b_col, coming)
            prefetch(b_value, coming)
            for p in range(np.uint64(b_ptr[a_col[e]]), np.uint64(b_ptr[a_col[e] + 1])):
                j = np.uint64(b_col[p])
                touched[np.uint64(count)] = j
                count += seen[j] == 0
                seen[j] = 1
                total[j] += weight * b_value[p] * affinity[kind, b_kind[p] if affinity.size > 1 else 0]
        end, bar, ties = ptr[i], 0.0, 0
        if count > ptr[i + 1] - ptr[i]:
            for t in range(count):
                sizes[t] = abs(total[touched[t]])
            bar, ties = kth_largest(sizes, count, ptr[i + 1] - ptr[i] - 1), ptr[i + 1] - ptr[i]
            for t in range(ptr[i + 1] - ptr[i]):
                ties -= sizes[t] > bar
        for t in range(count):
            j = touched[t]
            if abs(total[j]) > bar or (abs(total[j]) == bar > 0 and ties > 0):
                ties -= abs(total[j]) == bar
                col[end] = j
                value[end] = total[j] * (p_scale[i] + q_scale[i] * r_scale[j]) if len(r_scale) else total[j]
                end += 1
            total[j], seen[j] = 0, 0
        ends[i] = end


@compiled
def close_gaps(ptr: Array, ends: Array, col: Array, value: Array) -> int:
    end = 0
    for i in range(len(ptr) - 1):
        start, ptr[i] = ptr[i], end
        for e in range(np.uint64(start), np.uint64(ends[i])):
            col[np.uint64(end)], value[np.uint64(end)] = col[e], value[e]
            end += 1
    ptr[-1] = end
    return end


@compiled
def _vote(cells: Array, marks: Array, column: int, vote: float, mark: int, floor: float) -> int:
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
    queue, values, is_large = np.empty(size, np.uint64), np.empty(size, np.float32), len(bonus) > 4 * CACHED_COLUMNS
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
                for p in range(np.uint64(b_ptr[sender]), np.uint64(min(b_ptr[sender + 1], b_ptr[sender] + reach))):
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
def sample(
    first: int, last: int, ptr: Array, col: Array, value: Array, num_cols: int, reach: int,
    query_ptr: Array, query: Array, index: Array, out: Array,
) -> None:  # fmt: skip
    dense = np.zeros(num_cols + 1, np.float32)  # index -1 reads the spare zero
    for row in range(first, last):
        for e in range(ptr[row] + reach, ptr[row + 1]):
            dense[col[e]] = value[e]
        for q in range(query_ptr[row], query_ptr[row + 1]):
            for slot in range(index.shape[1]):
                out[q, slot] = dense[index[query[q], slot]]
        for e in range(ptr[row] + reach, ptr[row + 1]):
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
