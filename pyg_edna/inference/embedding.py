"""An exact search for a place in the target where every edge of the source is conserved.

A target stays in a source's domain only while its neighbours can be dealt to the source's neighbours, each
within its own domain. The search branches on the smallest domain, weighed by where it has failed before.
"""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import compiled


@compiled
def embed(
    ptr: Array, col: Array, kind: Array, t_ptr: Array, t_col: Array, t_kind: Array, fits: Array,
    preference: Array, partner: Array, work: int,
) -> bool:  # fmt: skip
    """Write an embedding to ``partner``, unless there is none or ``work`` runs out.

    Args:
        fits: Whether a link of each kind may fall on one of each kind.
        preference: ``[n, m]``, the order in which to try targets. A barred one has -inf.
    """
    (n, m), graphs = preference.shape, (ptr, col, kind, t_ptr, t_col, t_kind, fits)
    # Each domain is the head of its row of `listed`, so that its size alone restores it.
    listed, is_in, size = np.empty((n, m), np.int32), np.zeros((n, m), np.bool_), np.zeros(n, np.int64)
    for i in range(n):
        for j in range(m):
            if preference[i, j] > -np.inf and t_ptr[j + 1] - t_ptr[j] >= ptr[i + 1] - ptr[i]:
                listed[i, size[i]], is_in[i, j] = j, True
                size[i] += 1
    domains, is_stale, failures = (listed, is_in, size), np.ones(n, np.bool_), np.diff(ptr) + 0.01
    sizes, choices, depth = np.empty((n, n), np.int64), np.empty((n, 2), np.int64), 0
    while work > 0:
        failed, spent = _propagate(graphs, domains, is_stale, work)
        work -= spent + n
        if failed >= 0:  # undo the last choice, and rule it out
            if depth == 0:
                return False
            depth, failures[failed], is_stale[:] = depth - 1, failures[failed] + 1, False
            for i in range(n):
                for place in range(size[i], sizes[depth, i]):
                    is_in[i, listed[i, place]] = True
            size[:], (i, j) = sizes[depth], choices[depth]
            _remove(graphs, domains, is_stale, i, j)
        elif work > 0:
            if size.max() == 1:
                partner[:] = listed[:, 0]
                return True
            i = int(np.where(size > 1, size / failures, np.inf).argmin())
            j = listed[i, preference[i][listed[i, : size[i]]].argmax()]
            sizes[depth], choices[depth, 0], choices[depth, 1], depth = size, i, j, depth + 1
            for other in listed[i, : size[i]][::-1].copy():
                if other != j:
                    _remove(graphs, domains, is_stale, i, other)
    return False


@compiled
def _propagate(
    graphs: tuple[Array, ...], domains: tuple[Array, ...], is_stale: Array, work: int
) -> tuple[int, int]:
    """Narrow stale domains until none changes. Returns a source with no target left, or -1, and the work."""
    (listed, is_in, size), (ptr, t_ptr), spent = domains, (graphs[0], graphs[3]), 0
    owner, came_from = np.empty(np.diff(t_ptr).max(), np.int64), np.empty(np.diff(t_ptr).max(), np.int64)
    queue, held = np.empty(len(size), np.int64), np.empty(len(size), np.int64)
    while is_stale.any() and spent < work:
        i = int(np.where(is_stale, size, is_in.shape[1] + 1).argmin())
        for place in range(size[i] - 1, -1, -1):
            j = listed[i, place]
            spent += 1 + (ptr[i + 1] - ptr[i]) * (t_ptr[j + 1] - t_ptr[j])
            if not _covers(graphs, is_in, i, j, owner, came_from, queue, held):
                _remove(graphs, domains, is_stale, i, j)
        if size[i] == 0:
            return i, spent
        for other in range(len(size) if size[i] == 1 else 0):
            if other != i and is_in[other, listed[i, 0]]:
                _remove(graphs, domains, is_stale, other, listed[i, 0])
        is_stale[i], spent = False, spent + len(size)
    return -1, spent


@compiled
def _remove(graphs: tuple[Array, ...], domains: tuple[Array, ...], is_stale: Array, i: int, j: int) -> None:
    (listed, is_in, size), (ptr, col) = domains, graphs[:2]
    place = size[i] = size[i] - 1
    while listed[i, place] != j:
        place -= 1
    listed[i, place], listed[i, size[i]], is_in[i, j], is_stale[i] = listed[i, size[i]], j, False, True
    for e in range(ptr[i], ptr[i + 1]):
        is_stale[col[e]] = True


@compiled
def _covers(
    graphs: tuple[Array, ...],
    is_in: Array,
    i: int,
    j: int,
    owner: Array,
    came_from: Array,
    queue: Array,
    held: Array,
) -> bool:
    """Whether the arcs of ``i`` can each take an arc of ``j``, by augmenting paths in the scratch arrays."""
    ptr, col, kind, t_ptr, t_col, t_kind, fits = graphs
    first, count = t_ptr[j], t_ptr[j + 1] - t_ptr[j]
    owner[:count] = -1
    for arc in range(ptr[i + 1] - ptr[i]):
        came_from[:count], queue[0], held[arc], head, tail, free = -1, arc, -1, 0, 1, -1
        while free < 0:
            if head == tail:
                return False
            a, head = queue[head], head + 1
            for b in range(count):
                if (
                    came_from[b] < 0
                    and is_in[col[ptr[i] + a], t_col[first + b]]
                    and fits[kind[ptr[i] + a], t_kind[first + b]]
                ):
                    came_from[b] = a
                    if owner[b] < 0:
                        free = b
                        break
                    queue[tail], tail = owner[b], tail + 1
        while free >= 0:
            a = came_from[free]
            owner[free] = a
            held[a], free = free, held[a]
    return True
