"""The kernels as tensor operations, for any device and for autograd."""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor

from pyg_edna.sparse.candidates import Candidates
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.kernels.space import FLOOR, Space
from pyg_edna.sparse.segments import expand, offsets, rank_within, segment_max, segment_sum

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
    a: Csr, b: Csr, limit: int, a_kind: Tensor, b_kind: Tensor, affinity: Tensor,
    scale: tuple[Tensor, ...] | None = None,
) -> Csr:  # fmt: skip
    parts = []
    for rows, left, right in _terms(a, b, b.counts):
        row, value = a.row[left], a.value[left] * b.value[right]
        value = value * affinity[(a_kind[row], b_kind[right]) if affinity.numel() > 1 else (0, 0)]
        row, col, value, _ = _merged(row - rows.start, b.col[right], value, b.num_cols)
        is_kept = value != 0
        is_kept = is_kept & (rank_within(row, value.abs()) < limit) if limit < b.num_cols else is_kept
        parts.append(Csr.from_sorted(row, col, value, (rows.stop - rows.start, b.num_cols)).keep(is_kept))
    out = Csr.stack(parts)
    return out if scale is None else out.scaled(scale[0][out.row] + scale[1][out.row] * scale[2][out.col])


def top_product(
    a: Csr, b: Csr, k: int, held: Tensor, held_bonus: Tensor, bonus: Tensor, space: Space, horizon: float,
    reach: int, listed: Csr, floor: Tensor,
) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
    """Entries that cannot be chosen stay in the arrays, as taking them out would make the host wait."""
    lengths, parts = torch.cat([b.counts.clamp(max=reach), listed.counts]), []
    a, b = a.beside(Csr.identity(a.num_rows, held.device)), Csr.stack([b, listed])
    for rows, left, right in _terms(a, b, lengths, held.size(1)):
        count, own = rows.stop - rows.start, held[rows].flatten()
        places = torch.arange(len(own), device=own.device)
        # The held columns come first, so that each leads its equals. Column 0 stands for an empty slot.
        row, col, votes, first = _merged(
            torch.cat([places // held.size(1), a.row[left] - rows.start]),
            torch.cat([own, b.col[right]]) + 1,
            torch.cat([held_bonus[rows].flatten().where(own >= 0, 0), a.value[left] * b.value[right]]),
            b.num_cols + 1,
        )
        i, j, is_held = row + rows.start, col - 1, (first >= 0) & (first < len(own))
        score = votes + bonus[j].where(~is_held, 0)
        for (low, high), weight in zip(pairwise(space.bounds), space.weight.T, strict=True):
            distance = distances(space.source[i, low:high], space.target[:, low:high], j[:, None])[:, 0]
            score = score - weight[i] * distance
        is_open = (first >= 0) & (j >= 0) & (space.source_group[i] == space.target_group[j])
        bar = segment_max(score.detach().where(is_open & is_held, -torch.inf), row, count) - horizon
        is_open = is_open & (is_held | (score > bar.maximum(floor[rows])[row]))
        entries = torch.arange(len(j), device=j.device).where(is_open, -1)
        top = Candidates.from_csr(
            Csr.from_sorted(row, entries, score.where(is_open, -torch.inf), (count, len(j))), k
        )
        is_empty, origin = top.index < 0, (first % held.size(1)).where(is_held, -1)
        index, origin = (each[top.index].masked_fill(is_empty, -1) for each in (j, origin))
        parts.append((index, top.score.masked_fill(is_empty, -torch.inf), origin))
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
    col, value = (each.scatter(0, place, each) for each in (matrix.col, matrix.value))
    return Csr(matrix.ptr, col, value, matrix.num_cols)


def sample(matrix: Csr, queries: Csr, index: Tensor, reach: int) -> Tensor:
    order = (matrix.row * matrix.num_cols + matrix.col).argsort()
    is_late = order - matrix.ptr[matrix.row] >= reach
    matrix = Csr(matrix.ptr, matrix.col[order], matrix.value[order] * is_late, matrix.num_cols)
    entry = find(matrix, queries.row[:, None], index[queries.col])
    return torch.cat([matrix.value, matrix.value.new_zeros(1)])[entry]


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


def _terms(a: Csr, b: Csr, lengths: Tensor, extra: int = 0) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """For runs of ``a``'s rows, the two entries of each term of a product with the heads of ``b``'s rows.

    A row costs ``extra`` beside its terms. The host waits once, or twice if there are several runs.
    """
    ends = offsets(counts := lengths[a.col])[a.ptr]
    marks = [(0, 0, 0), (a.num_rows, len(a.col), total := int(ends[-1]))]
    if (work := total + extra * a.num_rows) > CHUNK:
        steps = ends + extra * torch.arange(len(ends), device=ends.device)
        cuts = torch.searchsorted(steps, torch.arange(CHUNK, work, CHUNK, device=ends.device))
        marks = sorted({*marks, *map(tuple, torch.stack([cuts, a.ptr[cuts], ends[cuts]], dim=1).tolist())})
    for (row, entry, term), (last_row, last_entry, last_term) in pairwise(marks):
        left, right = expand(b.ptr[a.col[entry:last_entry]], counts[entry:last_entry], last_term - term)
        yield slice(row, last_row), left + entry, right


def _merged(row: Tensor, col: Tensor, value: Tensor, width: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The entries in order. The first of equal ones has their sum and its old place; the rest 0 and -1."""
    key, order = (row * width + col).sort(stable=True)
    first = torch.searchsorted(key, key)
    is_first = first == torch.arange(len(key), device=key.device)
    return row[order], col[order], segment_sum(value[order], first, len(key)), order.where(is_first, -1)


def _chunks(work: Tensor) -> Iterator[Tensor]:
    """Runs of rows with about ``CHUNK`` work each."""
    sizes = (offsets(work)[:-1] // CHUNK).unique_consecutive(return_counts=True)[1].tolist()
    return iter(torch.arange(len(work), device=work.device).split(sizes or [0]))
