"""The kernels as tensor operations, for any device and for autograd."""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor

from pyg_edna.sparse.candidates import Candidates
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.kernels.space import FLOOR, Space
from pyg_edna.sparse.segments import offsets, rank_within, segment_max, segment_sum

CHUNK = 2**25  # elements in the largest intermediate of one chunk of rows


def find(matrix: Csr, rows: Tensor, cols: Tensor) -> Tensor:
    key = matrix.row * matrix.num_cols + matrix.col
    key = torch.cat([key, key.new_full((1,), matrix.num_rows * matrix.num_cols)])
    query = rows * matrix.num_cols + cols
    place = torch.searchsorted(key, query)
    return place.where((key[place] == query) & (cols >= 0), -1)


def absent(rows: Tensor, queries: Tensor) -> Tensor:
    return (queries[:, :, None] != rows[:, None]).all(2)


def common_neighbors(adj: Csr) -> Tensor:
    shorter = adj.row.where(adj.counts[adj.row] < adj.counts[adj.col], adj.col)
    longer = adj.row + adj.col - shorter
    parts = []
    for edges in _chunks(adj.counts[shorter]):
        edge, entry = adj.entries_of(shorter[edges])
        shared = find(adj, longer[edges][edge], adj.col[entry]) >= 0
        parts.append(segment_sum(shared.long(), edge, len(edges)))
    return torch.cat(parts).int()


def distances(source: Tensor, target: Tensor, index: Tensor) -> Tensor:
    step = max(CHUNK // max(index.size(1) * source.size(1), 1), 1)
    chunks = zip(source.split(step), index.clamp(min=0).split(step), strict=True)
    return torch.cat([(rows[:, None] - target[cols]).norm(dim=2) for rows, cols in chunks])


def nearest(source: Tensor, target: Tensor, low: Tensor, high: Tensor, k: int) -> Tensor:
    out = low.new_full((len(source), k), -1)
    # Rows in order of their range share targets, so a chunk reads only the span that it needs.
    for rows in low.argsort(stable=True).split(max(CHUNK // max(len(target), 1), 1)):
        first, last = int(low[rows].min()), int(high[rows].max())
        cols = torch.arange(first, last, device=low.device)
        distance = torch.cdist(source[rows].double(), target[first:last].double())
        distance.masked_fill_((cols < low[rows, None]) | (cols >= high[rows, None]), torch.inf)
        best = distance.topk(min(k, last - first), largest=False)
        out[rows, : best.indices.size(1)] = (best.indices + first).where(best.values.isfinite(), -1)
    return out


def nearest_among(source: Tensor, cells: Tensor, chosen: Tensor, k: int) -> Tensor:
    width, parts = cells.size(2), []
    for rows in torch.arange(len(source), device=source.device).split(
        1 + CHUNK // (chosen.size(1) * cells[0].numel())
    ):
        squares = (cells[chosen[rows]] - source[rows, None, :, None]).square().sum(2).flatten(1)
        place = squares.topk(k, largest=False).indices
        parts.append(chosen[rows].gather(1, place // width) * width + place % width)
    return torch.cat(parts)


def product(
    a: Csr,
    b: Csr,
    limit: int,
    a_kind: Tensor,
    b_kind: Tensor,
    affinity: Tensor,
    scale: tuple[Tensor, ...] | None = None,
) -> Csr:
    parts = []
    for rows in _chunks(a.with_value(b.counts[a.col]).sum()):
        part = a.take(rows)
        left, right = b.entries_of(part.col)
        kinds = (a_kind[rows][part.row[left]], b_kind[right]) if affinity.numel() > 1 else (0, 0)
        value = part.value[left] * b.value[right] * affinity[kinds]
        out = Csr.from_entries(part.row[left], b.col[right], value, (len(rows), b.num_cols))
        is_kept = out.value != 0
        if limit < b.num_cols:
            is_kept &= rank_within(out.row, out.value.abs()) < limit
        parts.append(out.keep(is_kept))
    out = Csr.stack(parts)
    return out if scale is None else out.scaled(scale[0][out.row] + scale[1][out.row] * scale[2][out.col])


def top_product(
    a: Csr,
    b: Csr,
    k: int,
    held: Tensor,
    held_bonus: Tensor,
    bonus: Tensor,
    space: Space,
    horizon: float,
    reach: int,
    listed: Csr,
    floor: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:
    a, b, parts = (
        a.beside(Csr.identity(a.num_rows, held.device)),
        Csr.stack([b.keep(_places(b) < reach), listed]),
        [],
    )
    for rows in _chunks(a.with_value(b.counts[a.col]).sum() + held.size(1)):
        part = a.take(rows)
        left, right = b.entries_of(part.col)
        held_row, slot = (held[rows] >= 0).nonzero().T
        held_col = held[rows[held_row], slot]
        total = Csr.from_entries(
            torch.cat([part.row[left], held_row]),
            torch.cat([b.col[right], held_col]),
            torch.cat([part.value[left] * b.value[right], bonus.new_zeros(len(slot))]),
            (len(rows), b.num_cols),
        )
        origin = torch.full_like(total.col, -1).index_put_((find(total, held_row, held_col),), slot)
        i, j = rows[total.row], total.col
        score = total.value + bonus[j]
        score[origin >= 0] = total.value[origin >= 0] + held_bonus[i[origin >= 0], origin[origin >= 0]]
        for (first, last), weight in zip(pairwise(space.bounds), space.weight.T, strict=True):
            distance = distances(space.source[i, first:last], space.target[:, first:last], j[:, None])[:, 0]
            score = score - weight[i] * distance
        is_allowed = space.source_group[i] == space.target_group[j]
        held_score = score.where(is_allowed & (origin >= 0), -torch.inf)
        is_allowed &= (origin >= 0) | (
            score > segment_max(held_score, total.row, len(rows)).sub(horizon).maximum(floor[rows])[total.row]
        )
        entries = Csr(total.ptr, torch.arange(len(j), device=j.device), score, len(j))
        top = Candidates.from_csr(entries.keep(is_allowed), k)
        empty = j.new_full((1,), -1)  # what entry -1 reads
        index, origin = torch.cat([j, empty])[top.index], torch.cat([origin, empty])[top.index]
        parts.append((index, top.score.masked_fill(index < 0, -torch.inf), origin))
    index, score, origin = (torch.cat(column) for column in zip(*parts, strict=True))
    return index, score, origin


def auction(
    index: Tensor, weight: Tensor, none: Tensor, room: Tensor, size: Tensor, capacity: Tensor,
    reserved: Tensor, sweeps: int,
) -> tuple[Tensor, ...]:  # fmt: skip
    index, dtype = index.clamp(min=0), weight.dtype
    weight, none, room, size, room_for = (
        weight.double(),
        none[:, None],
        room.double(),
        size[:, None],
        capacity[index],
    )

    def bids() -> tuple[Tensor, Tensor]:
        total = none + (room_for * weight * room).sum(1, keepdim=True)
        return weight / torch.maximum(total - weight * room, total * FLOOR), total

    for _ in range(sweeps):
        demand = reserved.index_add(0, index.flatten(), (size * (own := bids()[0])).flatten())
        room = 1 / (1 + torch.maximum(demand[index] - own, demand[index] * FLOOR))
    own, total = bids()
    belief = room_for * weight * room / total
    best, slot = belief.max(1, keepdim=True)
    odds = best / (none / total + belief.scatter(1, slot, 0).sum(1, keepdim=True))
    claim = size * own.gather(1, slot)
    return demand, belief.to(dtype), room.to(dtype), slot, odds[:, 0], claim[:, 0]


def best_first(matrix: Csr, price: Tensor, reach: int) -> Csr:
    place = matrix.ptr[matrix.row] + rank_within(matrix.row, matrix.value - price[matrix.col])
    return Csr(
        matrix.ptr, *(each.scatter(0, place, each) for each in (matrix.col, matrix.value)), matrix.num_cols
    )


def sample(matrix: Csr, queries: Csr, index: Tensor, reach: int) -> Tensor:
    matrix = Csr.sum_of([matrix.keep(_places(matrix) >= reach)])
    return torch.cat([matrix.value, matrix.value.new_zeros(1)])[
        find(matrix, queries.row[:, None], index[queries.col])
    ]


def sandwich_at(a: Csr, s: Csr, b: Csr, at: Csr) -> Tensor:
    parts, kinds = [], (a.col[:0], a.col[:0], s.value.new_ones(1, 1))
    for rows in _chunks(a.with_value(s.counts[a.col]).sum() + at.with_value(b.counts[at.col]).sum()):
        left, wanted = product(a.take(rows), s, s.num_cols, *kinds), at.take(rows)
        place, entry = b.entries_of(wanted.col)
        value = torch.cat([left.value, left.value.new_zeros(1)])[find(left, wanted.row[place], b.col[entry])]
        parts.append(value.new_zeros(len(wanted.col)).index_add(0, place, value * b.value[entry]))
    return torch.cat(parts)


def greedy(row: Tensor, col: Tensor, supply: Tensor, capacity: Tensor) -> Tensor:
    out, waiting = torch.zeros_like(row), torch.arange(len(row), device=row.device)
    # An entry that comes first in both its row and its column gets what it would in sequence.
    while len(waiting := waiting[(supply[row[waiting]] > 0) & (capacity[col[waiting]] > 0)]):
        i, j = row[waiting], col[waiting]
        row_first = torch.full_like(supply, len(row)).scatter_reduce_(0, i, waiting, "amin")
        col_first = torch.full_like(capacity, len(row)).scatter_reduce_(0, j, waiting, "amin")
        amount = torch.minimum(supply[i], capacity[j]) * (
            (row_first[i] == waiting) & (col_first[j] == waiting)
        )
        out[waiting] += amount
        supply, capacity = supply.index_add(0, i, -amount), capacity.index_add(0, j, -amount)
    return out


def _places(matrix: Csr) -> Tensor:
    """Of each entry in its row."""
    return torch.arange(len(matrix.col), device=matrix.col.device) - matrix.ptr[matrix.row]


def _chunks(work: Tensor) -> Iterator[Tensor]:
    """Runs of rows with about ``CHUNK`` work each."""
    sizes = (offsets(work)[:-1] // CHUNK).unique_consecutive(return_counts=True)[1].tolist()
    return iter(torch.arange(len(work), device=work.device).split(sizes or [0]))
