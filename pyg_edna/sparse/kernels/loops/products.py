"""Sparse products, and parts of them."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import compiled, prefetch
from pyg_edna.sparse.kernels.loops.selection import kth_largest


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
    total, (sizes, copies) = np.zeros(num_cols, value.dtype), np.empty((2, num_cols), np.float32)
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
        end, bar, ties = ptr[i], np.float32(0), count
        if count > ptr[i + 1] - ptr[i]:
            for t in range(count):
                sizes[t] = copies[t] = abs(total[touched[t]])
            bar, ties = kth_largest(copies, count, ptr[i + 1] - ptr[i] - 1), ptr[i + 1] - ptr[i]
            for t in range(count):
                ties -= sizes[t] > bar
        for t in range(count):
            j = touched[t]
            size = np.float32(abs(total[j]))
            if size > bar or (size == bar and ties > 0 and total[j] != 0):
                ties -= size == bar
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
