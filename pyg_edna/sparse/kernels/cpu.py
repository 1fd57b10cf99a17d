"""The kernels as compiled loops: allocate the outputs, estimate the work, run."""

import torch
from torch import Tensor

from pyg_edna.runtime.threads import share
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.kernels import loops
from pyg_edna.sparse.kernels.jit import MIN_PARALLEL_WORK, run, run_rows
from pyg_edna.sparse.kernels.space import Space
from pyg_edna.sparse.segments import offsets

BID_PARTS = 4
NARROW, PRODUCT_ROWS = (
    48,
    128,
)  # beyond so many columns, matrix products of so many rows find neighbours faster


def find(matrix: Csr, rows: Tensor, cols: Tensor) -> Tensor:
    out = torch.empty_like(rows, memory_format=torch.contiguous_format)
    run_rows(loops.find, len(rows), len(rows), matrix.ptr, matrix.col, rows, cols, out)
    return out


def common_neighbors(adj: Csr) -> Tensor:
    out = torch.zeros_like(adj.col)
    run_rows(loops.common_neighbors, adj.num_rows, 10 * len(out), adj.ptr, adj.col, out)
    return torch.maximum(out, adj.with_value(out).T.value)


def distances(source: Tensor, target: Tensor, index: Tensor) -> Tensor:
    out = source.new_empty(index.shape)
    run_rows(loops.distances, len(index), out.numel() * source.size(1) // 8, source, target, index, out)
    return out


def nearest(source: Tensor, target: Tensor, low: Tensor, high: Tensor, k: int) -> Tensor:
    out = low.new_full((len(source), k), -1)
    if source.size(1) <= NARROW:
        work = int((high - low).sum()) * (1 + source.size(1) // 8)
        run_rows(loops.nearest, len(source), work, source, target.T, low, high, out)
        return out
    norms, active = target.square().sum(1), (high > low).nonzero()[:, 0]

    def search(rows: Tensor) -> None:
        first, last, found = int(low[rows].min()), int(high[rows].max()), out[rows]
        keys = torch.addmm(norms[first:last], source[rows], target[first:last].T, alpha=-2)
        run(loops.smallest, keys, first, low[rows], high[rows], found)
        out[rows] = found

    # Rows in order of their range share targets, so a block reads only the span that it needs.
    share(search, active[low[active].argsort(stable=True)].split(PRODUCT_ROWS) if len(active) else ())
    return out


def keep(matrix: Csr, mask: Tensor) -> Csr:
    entries, counts = (matrix.ptr, matrix.col, matrix.value, mask), torch.empty_like(matrix.ptr[1:])
    run_rows(loops.keep, matrix.num_rows, len(mask), *entries, counts, matrix.col[:0], matrix.value[:0])
    if (total := int((ptr := offsets(counts))[-1])) == len(mask):
        return matrix
    out = Csr(ptr, ptr.new_empty(total), matrix.value.new_empty(total), matrix.num_cols)
    run_rows(loops.keep, matrix.num_rows * bool(total), len(mask), *entries, ptr, out.col, out.value)
    return out


def product(a: Csr, b: Csr, limit: int, a_kind: Tensor, b_kind: Tensor, affinity: Tensor) -> Csr:
    work = a.with_value(b.counts[a.col]).sum()
    ptr = offsets(work.clamp(max=limit))
    col, value = ptr.new_empty(int(ptr[-1])), a.value.new_zeros(int(ptr[-1]))
    factors = a.ptr, a.col, a.value, a_kind, b.ptr, b.col, b.value, b_kind
    run_rows(loops.product, a.num_rows, int(work.sum()), *factors, affinity, b.num_cols, ptr, col, value)
    out = Csr(ptr, col, value, b.num_cols)
    return keep(out, value.bool())


def top_product(
    a: Csr, b: Csr, k: int, held: Tensor, held_bonus: Tensor, bonus: Tensor, space: Space, horizon: float
) -> tuple[Tensor, Tensor, Tensor]:
    index, origin = held.new_empty(a.num_rows, k), held.new_empty(a.num_rows, k)
    score = bonus.new_empty(a.num_rows, k)
    work = int(b.counts[a.col].sum()) + 10 * held.numel()
    factors = a.ptr, a.col, a.value, b.ptr, b.col, b.value
    terms = held, held_bonus, bonus, space.source, space.target
    limits = torch.tensor(space.bounds), space.weight, space.source_group, space.target_group, horizon
    run_rows(loops.top_product, a.num_rows, work, *factors, *terms, *limits, index, score, origin)
    return index, score, origin


def bid(
    index: Tensor, weight: Tensor, none: Tensor, size: Tensor, capacity: Tensor, floor: float,
    bids: Tensor, demand: Tensor, reserved: Tensor,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    # Each part sums its own demand. Their number ignores the threads, so that the sums do too.
    is_large = index.numel() > max(MIN_PARALLEL_WORK, BID_PARTS * len(demand))
    parts, bids = demand.new_zeros(BID_PARTS if is_large else 1, len(demand)), bids.contiguous()
    terms = index, weight, none, size, capacity, floor, bids, demand
    run_rows(loops.bid, len(parts), index.numel() * is_large, *terms, parts)
    return bids, parts.sum(0).add_(reserved)


def sample(matrix: Csr, queries: Csr, index: Tensor) -> Tensor:
    out = matrix.value.new_empty(len(queries.col), index.size(1))
    entries = matrix.ptr, matrix.col, matrix.value, matrix.num_cols
    run_rows(loops.sample, matrix.num_rows, out.numel(), *entries, queries.ptr, queries.col, index, out)
    return out


def sandwich_at(a: Csr, s: Csr, b: Csr, at: Csr) -> Tensor:
    out, work = s.value.new_empty(len(at.col)), int(s.counts[a.col].sum() + b.counts[at.col].sum())
    factors = (each for matrix in (a, s, b) for each in (matrix.ptr, matrix.col, matrix.value))
    run_rows(loops.sandwich_at, a.num_rows, work, *factors, at.ptr, at.col, out)
    return out


def greedy(row: Tensor, col: Tensor, supply: Tensor, capacity: Tensor) -> Tensor:
    out = row.new_empty(len(row))
    run(loops.greedy, row, col, supply.clone(), capacity.clone(), out)
    return out
