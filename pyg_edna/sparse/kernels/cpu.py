"""The kernels as compiled loops: allocate the outputs, estimate the work, run."""

import torch
from torch import Tensor

from pyg_edna.runtime.jit import MIN_PARALLEL_WORK, empty, huge, run, run_rows
from pyg_edna.runtime.threads import share
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.kernels.loops import bidding, lookups, neighbors, products, votes
from pyg_edna.sparse.kernels.space import Space

BID_PARTS = 4
NARROW, PRODUCT_ROWS = (
    48,
    128,
)  # beyond so many columns, matrix products of so many rows find neighbours faster


def find(matrix: Csr, rows: Tensor, cols: Tensor) -> Tensor:
    out = empty(rows, len(rows))
    run_rows(lookups.find, len(rows), len(rows), matrix.ptr, matrix.col, rows, cols, out)
    return out


def absent(rows: Tensor, queries: Tensor) -> Tensor:
    run(lookups.absent, rows, queries, out := torch.empty(queries.shape, dtype=torch.bool))
    return out


def common_neighbors(adj: Csr) -> Tensor:
    out = empty(adj.col.new_empty(0, dtype=torch.int32), len(adj.col)).zero_()
    run_rows(lookups.common_neighbors, adj.num_rows, 10 * len(out), adj.ptr, adj.col, out)
    return out


def distances(source: Tensor, target: Tensor, index: Tensor) -> Tensor:
    out = source.new_empty(index.shape)
    run_rows(neighbors.distances, len(index), out.numel() * source.size(1) // 8, source, target, index, out)
    return out


def nearest(source: Tensor, target: Tensor, low: Tensor, high: Tensor, k: int) -> Tensor:
    out = low.new_full((len(source), k), -1)
    if source.size(1) <= NARROW:
        work = int((high - low).sum()) * (1 + source.size(1) // 8)
        run_rows(neighbors.nearest, len(source), work, source, target.T, low, high, out)
        return out
    norms, active = target.square().sum(1), (high > low).nonzero()[:, 0]

    def search(rows: Tensor) -> None:
        first, last, found = int(low[rows].min()), int(high[rows].max()), out[rows]
        keys = torch.addmm(norms[first:last], source[rows], target[first:last].T, alpha=-2)
        run(neighbors.smallest, keys.float(), first, low[rows], high[rows], found)
        out[rows] = found

    # Rows in order of their range share targets, so a block reads only the span that it needs.
    share(search, active[low[active].argsort(stable=True)].split(PRODUCT_ROWS) if len(active) else ())
    return out


def nearest_among(source: Tensor, cells: Tensor, chosen: Tensor, k: int) -> Tensor:
    run(neighbors.nearest_among, source, cells, chosen, out := chosen.new_empty(len(source), k))
    return out


def product(
    a: Csr, b: Csr, limit: int, a_kind: Tensor, b_kind: Tensor, affinity: Tensor,
    scale: tuple[Tensor, ...] | None,
) -> Csr:  # fmt: skip
    ptr, ends = torch.empty_like(a.ptr), torch.empty_like(a.ptr)
    work, size = run(products.bound, a.ptr, a.col, b.ptr, limit, ptr)
    col, value = empty(ptr, size), empty(a.value, size)
    factors = (
        a.ptr,
        a.col,
        a.value,
        a_kind,
        b.ptr,
        b.col,
        b.value,
        b_kind,
        affinity,
        *(scale or [value[:0]] * 3),
    )
    run_rows(products.product, a.num_rows, work, *factors, b.num_cols, ptr, ends, col, value)
    size = run(products.close_gaps, ptr, ends, col, value)
    return Csr(ptr, col[:size], value[:size], b.num_cols)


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
    index, origin = empty(held, a.num_rows, k), empty(held, a.num_rows, k)
    score = empty(bonus, a.num_rows, k)
    work = len(a.col) * (1 + len(b.col) // max(b.num_rows, 1)) + 10 * held.numel()
    factors = a.ptr, a.col, a.value, b.ptr, b.col, b.value, reach, listed.ptr, listed.col, listed.value
    terms = held, held_bonus, bonus, space.source, huge(space.target)
    limits = (
        torch.tensor(space.bounds),
        space.weight,
        space.source_group,
        huge(space.target_group),
        horizon,
        floor,
    )
    run_rows(votes.top_product, a.num_rows, work, *factors, *terms, *limits, index, score, origin)
    return index, score, origin


def auction(
    index: Tensor, weight: Tensor, none: Tensor, room: Tensor, size: Tensor, capacity: Tensor,
    reserved: Tensor, sweeps: int,
) -> tuple[Tensor, ...]:  # fmt: skip
    (n, k), size, capacity = index.shape, size.float(), capacity.float()
    terms, bids, live = (index, weight, none, size, capacity), empty(weight, n, k), index.new_empty(n)
    if n * k <= max(MIN_PARALLEL_WORK, BID_PARTS * len(reserved)):
        demand = torch.from_numpy(run(bidding.sweep_all, sweeps, *terms, room, reserved, bids, live))
    else:  # each part sums its own demand. Their number ignores the threads, so that the sums do too
        parts, demand = empty(reserved, BID_PARTS, len(reserved)), reserved[:0]
        for _ in range(sweeps):
            run_rows(bidding.sweep, BID_PARTS, n * k, *terms, room, demand, bids, live, parts)
            demand = parts.sum(0).add_(reserved)
    out = empty(weight, n, k), bids, index.new_empty(n, 1), reserved.new_empty(n), reserved.new_empty(n)
    run_rows(bidding.close, n, n * k, *terms, demand, *out)
    return demand, *out


def best_first(matrix: Csr, price: Tensor, reach: int) -> Csr:
    run_rows(
        votes.best_first, matrix.num_rows, len(matrix.col), matrix.ptr, matrix.col, matrix.value, price, reach
    )
    return matrix


def sample(matrix: Csr, queries: Csr, index: Tensor, reach: int) -> Tensor:
    out = matrix.value.new_empty(len(queries.col), index.size(1))
    entries = matrix.ptr, matrix.col, matrix.value, matrix.num_cols, reach
    run_rows(lookups.sample, matrix.num_rows, out.numel(), *entries, queries.ptr, queries.col, index, out)
    return out


def sandwich_at(a: Csr, s: Csr, b: Csr, at: Csr) -> Tensor:
    out, work = s.value.new_empty(len(at.col)), int(s.counts[a.col].sum() + b.counts[at.col].sum())
    factors = (each for matrix in (a, s, b) for each in (matrix.ptr, matrix.col, matrix.value))
    run_rows(products.sandwich_at, a.num_rows, work, *factors, at.ptr, at.col, out)
    return out


def greedy(row: Tensor, col: Tensor, supply: Tensor, capacity: Tensor) -> Tensor:
    out = row.new_empty(len(row))
    run(bidding.greedy, row, col, supply.clone(), capacity.clone(), out)
    return out
