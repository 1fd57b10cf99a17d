"""Simulated annealing for a small quadratic assignment, as a compiled loop."""

import numpy as np
from numpy import ndarray as Array

from pyg_edna.runtime.jit import compiled

HOT, COLD = 1.0, 0.15  # temperatures, in conserved edges: enough to melt a sparse matching, and to freeze it
STAGES = 12  # of a cooling
GUIDED = 0.75  # the share of the moves that go next to a neighbour's partner
NOTABLE = 1e-3  # a gain that is more than rounding error


@compiled
def anneal(
    ptr: Array, col: Array, kind: Array, t_ptr: Array, t_col: Array, t_kind: Array, gain: Array,
    field: Array, best: Array, coolings: int, work: int, enough: float, seed: int,
) -> float:  # fmt: skip
    """Raise ``Σ field[i, best[i]] + Σ gain[kind of an edge, kind of its image]``, and return by how much.

    A move gives a source a target, whose owner gets the source's old one. Nothing else loses its partner.

    Args:
        field: ``[n, m + 1]``, where the last column is for no partner, -1. It is overwritten with each
            pair's worth given the neighbours' partners.
        best: The matching to start from, which becomes the best one found.
        work: The moves and updates that a cooling may spend.
        enough: The gain at which nothing better can exist.
    """
    n, m, state = len(best), field.shape[1] - 1, np.uint64(2 * seed + 1)
    graphs, partner, owner = (ptr, col, kind, t_ptr, t_col, t_kind, gain), np.full(n, -1), np.full(m + 1, -1)
    total = record = 0.0
    for cooling in range(coolings):
        for i in range(n):  # back to the best
            _move(graphs, field, partner, i, best[i])
        owner[:], total = -1, record
        owner[partner] = np.arange(n)
        for stage in range(
            cooling * 5 % (STAGES // 2), STAGES
        ):  # some coolings start too cool to melt it all
            temperature, spent = HOT * (COLD / HOT) ** (stage / (STAGES - 1)), 0
            while spent < work // STAGES:
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                i, way, spent = _below(state, 48, n), _below(state, 40, 256), spent + 1
                near = (
                    partner[col[ptr[i] + _below(state, 32, ptr[i + 1] - ptr[i])]]
                    if ptr[i + 1] > ptr[i]
                    else -1
                )
                if way < 256 * GUIDED and near >= 0 and t_ptr[near + 1] > t_ptr[near]:
                    j = t_col[t_ptr[near] + _below(state, 16, t_ptr[near + 1] - t_ptr[near])]
                else:
                    j = np.int64(state >> np.uint64(16)) % m
                old, other = partner[i], owner[j]
                change = field[i, j] - field[i, old]
                if other >= 0 and other != i and change > -np.inf:
                    change += field[other, old] - field[other, j] + _mutual(graphs, i, other, old, j)
                if other == i or change < -12 * temperature:
                    continue
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                if change < 0 and _below(state, 48, 2**16) >= 2**16 * np.exp(change / temperature):
                    continue
                spent += _move(graphs, field, partner, i, j) // 8
                if other >= 0:
                    spent += _move(graphs, field, partner, other, old) // 8
                owner[old], owner[j], total = other, i, total + change
                if total > record + NOTABLE:
                    best[:], record = partner, total
                    if record >= enough:
                        return record
    return record


@compiled
def _below(state: np.uint64, shift: int, high: int) -> int:
    """A number below ``high`` from 16 bits of the generator's state."""
    return int(np.int64((state >> np.uint64(shift)) & np.uint64(0xFFFF)) * high) >> 16


@compiled
def _move(graphs: tuple[Array, ...], field: Array, partner: Array, i: int, j: int) -> int:
    """Give ``i`` the partner ``j``, tell its neighbours, and return the number of updates."""
    (ptr, col, kind, t_ptr, t_col, t_kind, gain), count = graphs, 0
    for sign, end in (-1, partner[i]), (1, j):
        for e in range(ptr[i], ptr[i + 1] if end >= 0 else 0):
            for f in range(t_ptr[end], t_ptr[end + 1]):
                field[col[e], t_col[f]] += sign * gain[kind[e], t_kind[f]]
            count += t_ptr[end + 1] - t_ptr[end]
    partner[i] = j
    return count


@compiled
def _mutual(graphs: tuple[Array, ...], i: int, other: int, old: int, j: int) -> float:
    """What the fields miss of a swap: the edge between the two, which they take as lost twice."""
    ptr, col, kind, t_ptr, t_col, t_kind, gain = graphs
    e = _find(ptr, col, i, other) if old >= 0 else -1
    f = _find(t_ptr, t_col, old, j) if e >= 0 else -1
    if f < 0:
        return 0.0
    return gain[kind[e], t_kind[f]] + gain[kind[e], t_kind[_find(t_ptr, t_col, j, old)]]


@compiled
def _find(ptr: Array, col: Array, row: int, wanted: int) -> int:
    for e in range(ptr[row], ptr[row + 1]):
        if col[e] == wanted:
            return e
    return -1
