"""The few sparse primitives that differ between devices.

Each has two forms that must agree: compiled loops (``cpu``) and tensor operations (``tensor``),
which serve the GPU and autograd. Ids are int64 and values float32 unless stated.
"""

from types import ModuleType

import torch
from torch import Tensor

from pyg_edna.runtime import jit
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.kernels import cpu, tensor
from pyg_edna.sparse.kernels.space import Space

__all__ = [
    "Space",
    "absent",
    "auction",
    "best_first",
    "common_neighbors",
    "distances",
    "find",
    "greedy",
    "largest",
    "lookup",
    "nearest",
    "nearest_among",
    "product",
    "sample",
    "sandwich_at",
    "top_product",
]


Triple = tuple[Tensor, Tensor, Tensor]


def backend(*inputs: Tensor) -> ModuleType:
    return cpu if jit.is_plain(*inputs) else tensor


def find(matrix: Csr, rows: Tensor, cols: Tensor) -> Tensor:
    """The entry number of each (row, column), or -1. The matrix needs sorted columns."""
    rows, cols = torch.broadcast_tensors(rows, cols)
    return backend(rows).find(matrix, rows.flatten(), cols.flatten()).view(rows.shape)


def lookup(matrix: Csr, rows: Tensor, cols: Tensor) -> Tensor:
    """The value at each (row, column), or 0. The matrix needs sorted columns."""
    entry = find(matrix, rows, cols)
    return (
        matrix.value.take(entry).where(entry >= 0, 0)
        if len(matrix.value)
        else matrix.value.new_zeros(entry.shape)
    )


def absent(rows: Tensor, queries: Tensor) -> Tensor:
    """The mask of the ``queries[i]`` that are not among ``rows[i]``."""
    return backend(rows).absent(rows, queries)


def common_neighbors(adj: Csr) -> Tensor:
    """The number of triangles on each edge of an undirected graph."""
    return backend(adj.col).common_neighbors(adj)


def distances(source: Tensor, target: Tensor, index: Tensor) -> Tensor:
    """The Euclidean distance from ``source[i]`` to each ``target[index[i, slot]]``."""
    return backend(source, target).distances(source, target, index)


def nearest(source: Tensor, target: Tensor, low: Tensor, high: Tensor, k: int) -> Tensor:
    """The ``k`` rows of ``target[low[i]:high[i]]`` nearest to ``source[i]``, in order, padded with -1."""
    return backend(source).nearest(source, target, low, high, k)


def nearest_among(source: Tensor, cells: Tensor, chosen: Tensor, k: int) -> Tensor:
    """The ``k`` points nearest to ``source[i]`` in the cells ``chosen[i]``, in order. They hold as many.

    ``cells`` is ``[cells, columns, width]``, and a point is named by ``cell * width + slot``.
    """
    return backend(source).nearest_among(source, cells, chosen, k)


def product(
    a: Csr, b: Csr, limit: int | None = None, kinds: Triple | None = None, scale: Triple | None = None
) -> Csr:
    """The sparse product ``a @ b``, with columns in any order, in float32 or float64.

    Each row keeps only the ``limit`` entries that are largest in magnitude, as float32 sees it.
    ``kinds`` is the kind of each row of ``a``, the kind of each entry of ``b``, and a table that
    weighs each term of the product by those two kinds. With ``scale``, ``(p, q, r)``, an entry is
    multiplied by ``p[row] + q[row] * r[column]``.
    """
    if kinds is None or kinds[2].numel() == 1:  # one kind needs no lists
        kinds = a.col[:0], a.col[:0], b.value.new_ones(1, 1) if kinds is None else kinds[2]
    limit = max(min(limit or b.num_cols, b.num_cols), 1)
    return backend(a.value, b.value, kinds[2], *scale or ()).product(
        a.with_value(a.value.to(b.value.dtype)), b, limit, *kinds, scale
    )


def largest(matrix: Csr, limit: int | None) -> Csr:
    """Only the ``limit`` entries of each row that are largest in magnitude."""
    if limit is None or matrix.counts.max() <= limit:
        return matrix
    return product(Csr.identity(matrix.num_rows, matrix.ptr.device), matrix, limit)


def top_product(
    a: Csr,
    b: Csr,
    k: int,
    held: Tensor,
    held_bonus: Tensor,
    bonus: Tensor,
    space: Space,
    horizon: float,
    reach: int | None = None,
    listed: Csr | None = None,
    floor: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The ``k`` best columns of each row of ``a @ b + listed + bonus - distance``, never holding the product.

    A row chooses among its distinct ``held`` columns, for which ``held_bonus`` stands in for ``bonus``,
    and those that the product or ``listed`` touches. Of the latter it passes over any that score no more
    than its ``floor``, or ``horizon`` or more below its best held column, which spares most distances.
    Only the first ``reach`` entries of each row of ``b`` count.

    Returns:
        The columns (-1 in an empty slot), their scores in falling order (-inf), and the slot of
        ``held`` that each came from (-1 for a new one).
    """
    listed = listed or Csr(torch.zeros_like(a.ptr), a.col[:0], a.value[:0], b.num_cols)
    inputs = bonus, listed.value, a.value, b.value, held_bonus, space.source, space.target, space.weight
    return (tensor if bonus.dtype == torch.float64 else backend(*inputs)).top_product(
        a,
        b,
        k,
        held,
        held_bonus,
        bonus,
        space,
        horizon,
        b.num_cols if reach is None else reach,
        listed,
        bonus.new_full((len(held),), -torch.inf) if floor is None else floor,
    )


def auction(
    index: Tensor, weight: Tensor, none: Tensor, room: Tensor, size: Tensor, capacity: Tensor,
    reserved: Tensor, sweeps: int,
) -> tuple[Tensor, ...]:  # fmt: skip
    """Sweeps of belief propagation on the one-to-one constraint.

    Row ``i`` stands for ``size[i]`` nodes, and column ``j`` for ``capacity[j]``. A row bids for each of its
    columns ``index[i]`` the odds of ``weight`` against its other options, ``none`` among them, each in its
    ``room``: one over one plus the other rows' demand. That starts as given, and then includes what is
    ``reserved``. An empty slot has no weight. Demand is in float64.

    Returns:
        Each column's demand; each slot's probability and room; and for each row its likeliest slot,
        that slot's odds, and what the row adds to the demand for it.
    """
    chosen = backend(weight, none, room) if weight.dtype == torch.float32 else tensor
    return chosen.auction(index, weight, none, room, size, capacity, reserved, sweeps)


def best_first(matrix: Csr, price: Tensor, reach: int) -> Csr:
    """Each row led by its ``reach`` entries that are highest above their price. It may work in place."""
    return (backend(matrix.value) if matrix.value.dtype == torch.float32 else tensor).best_first(
        matrix, price, reach
    )


def sample(matrix: Csr, queries: Csr, index: Tensor, reach: int) -> Tensor:
    """For each entry ``(u, i)`` of ``queries``, row ``u`` past ``reach`` entries, at ``index[i]``."""
    return (tensor if matrix.value.dtype == torch.float64 else backend(matrix.value)).sample(
        matrix, queries, index, reach
    )


def sandwich_at(a: Csr, s: Csr, b: Csr, at: Csr) -> Tensor:
    """``a @ s @ b.T`` at the entries of ``at``, never holding the product."""
    return backend(s.value).sandwich_at(*(each.with_value(each.value.float()) for each in (a, s, b)), at)


def greedy(row: Tensor, col: Tensor, supply: Tensor, capacity: Tensor) -> Tensor:
    """How much each entry gets when, in order, each takes all that its row and column have left."""
    return backend(row).greedy(row, col, supply, capacity)
