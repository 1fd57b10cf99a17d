"""Exact isomorphism by individualisation and refinement, with backtracking. It runs on the host."""

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from pyg_edna.runtime.jit import compiled
from pyg_edna.sparse.csr import Csr


def find_isomorphism(adj: Csr, colour: Tensor, num_sources: int, budget: int) -> Tensor | None:
    """The partner of each source in an isomorphism, or ``None`` if ``budget`` steps find none.

    Args:
        adj: Both graphs as one, sources first, with a hash of each edge's kind as its value.
        colour: A number from 0 for each node. Partners share theirs.
    """
    n, colour = adj.num_rows, colour.cpu()
    ids = torch.arange(n)
    order = (2 * (colour * n + ids % num_sources) + ids // num_sources).argsort()  # the sides alternate
    starts = torch.searchsorted(colour[order], colour)
    ends = torch.zeros_like(starts).index_put_(
        (starts,), torch.searchsorted(colour[order], colour, right=True)
    )
    partition = tuple(each.numpy() for each in (order, order.argsort(), starts, ends))
    graph = tuple(each.cpu().contiguous().numpy() for each in (adj.ptr, adj.col, adj.value))
    if not _search(graph, partition, num_sources, budget):
        return None
    pairs = order.view(-1, 2).sort(1).values
    return (pairs[pairs[:, 0].argsort(), 1] - num_sources).to(adj.ptr.device)


# A partition is the nodes in order, each node's place, the start of each node's cell, and each start's end.
Partition = tuple[Array, Array, Array, Array]


@compiled
def _move(partition: Partition, node: int, place: int) -> None:
    order, places = partition[0], partition[1]
    other = order[place]
    order[places[node]], places[other] = other, places[node]
    order[place], places[node] = node, place


@compiled
def _split(partition: Partition, start: int, trail: Array, length: int) -> int:
    """Make a cell of the nodes from ``start`` to the end of theirs, and note it on the trail."""
    order, _, cell, end = partition
    parent = cell[order[start]]
    end[start], end[parent] = end[parent], start
    for place in range(start, end[start]):
        cell[order[place]] = start
    trail[length] = start
    return length + 1


@compiled
def _undo(partition: Partition, trail: Array, length: int, mark: int) -> None:
    order, _, cell, end = partition
    for start in trail[mark:length][::-1]:
        parent = cell[order[start - 1]]
        end[parent] = end[start]
        for place in range(start, end[start]):
            cell[order[place]] = parent


@compiled
def _refine(
    graph: tuple[Array, Array, Array], partition: Partition, num_sources: int,
    waiting: list[int], trail: Array, length: int, scratch: Array,
) -> tuple[int, int]:  # fmt: skip
    """Split cells by their edges to the ``waiting`` ones until all are even.

    Returns:
        The trail's length, and the steps taken, which are negative if some cell has more of one side.
    """
    (ptr, col, value), (order, _, cell, end), steps = graph, partition, 1
    total, is_touched, moved, is_waiting = scratch
    is_even = True
    while len(waiting):
        splitter, touched = waiting.pop(), [0 for _ in range(0)]  # empty, with a type
        is_waiting[splitter] = 0
        for node in order[splitter : end[splitter] * is_even].copy():
            steps += ptr[node + 1] - ptr[node]
            for entry in range(ptr[node], ptr[node + 1]):
                other = col[entry]
                total[other] = total[other] * is_touched[other] + value[entry]
                if not is_touched[other]:  # the touched gather at the end of their cell
                    is_touched[other], moved[cell[other]] = 1, moved[cell[other]] + 1
                    _move(partition, other, end[cell[other]] - moved[cell[other]])
                    if moved[cell[other]] == 1:
                        touched.append(cell[other])
        for start in touched:
            last, first, moved[start] = end[start], end[start] - moved[start], 0
            nodes, pieces, balance = order[first:last][np.argsort(total[order[first:last]])], [start], 0
            for place in range(last - 1, first - 1, -1):
                node = nodes[place - first]
                _move(partition, node, place)
                is_touched[node], balance = 0, balance + (1 if node < num_sources else -1)
                if place == first or total[nodes[place - first - 1]] != total[node]:
                    is_even &= balance == 0
                    if place > start:
                        length = _split(partition, place, trail, length)
                        pieces.append(place)
            # Edges to the largest piece follow from those to the others.
            firsts = np.array(pieces)
            largest = firsts[(end[firsts] - firsts).argmax()]
            spared = start if is_waiting[start] else largest
            for piece in pieces:
                if piece != spared:
                    is_waiting[piece] = 1
                    waiting.append(piece)
    return length, steps if is_even else -steps


@compiled
def _search(graph: tuple[Array, Array, Array], partition: Partition, num_sources: int, budget: int) -> bool:
    """Pair a source with each target of its cell in turn, refine, and go back from a dead end."""
    order, _, cell, end = partition
    n, scratch, trail = len(order), np.zeros((4, len(order)), np.int64), np.empty(len(order), np.int64)
    waiting = [start for start in range(n) if cell[order[start]] == start]
    scratch[3][np.array(waiting)] = 1
    length, steps = _refine(graph, partition, num_sources, waiting, trail, 0, scratch)
    # A choice is a cell, the trail's length, a source, and the last target that it tried.
    choices, start = [(0, 0, 0, 0) for _ in range(0)], 0
    while budget > abs(steps):
        budget -= abs(steps)
        if steps > 0:
            while start < n and end[start] - start == 2:
                start += 2
            if start == n:
                return True
            source = target = -1
            for place in range(end[start] - 1, start - 1, -1):
                if order[place] < num_sources:
                    source = order[place]
                else:
                    target = order[place]
                if min(source, target) >= 0:
                    break
            budget -= (end[start] - place) // 8
            choices.append((start, length, source, num_sources - 1))
        elif not len(choices):
            return False
        else:
            start, mark, source, tried = choices.pop()
            _undo(partition, trail, length, mark)
            length, members = mark, order[start : end[start]]
            budget -= len(members) // 8
            others = members[members > tried]
            if not len(others):
                continue
            target = others.min()
            choices.append((start, mark, source, target))
        _move(partition, source, end[start] - 1)
        _move(partition, target, end[start] - 2)
        length = _split(partition, end[start] - 2, trail, length)
        length, steps = _refine(graph, partition, num_sources, [end[start]], trail, length, scratch)
    return False
