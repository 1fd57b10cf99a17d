"""Finding entries, and what two rows share."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import AHEAD, compiled, prefetch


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
