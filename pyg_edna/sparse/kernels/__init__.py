"""The few sparse primitives that differ between devices.

Each has two forms that must agree: compiled loops (``cpu``) and tensor operations (``tensor``),
which serve the GPU and autograd. Ids are int64 and values float32 unless stated.
"""

from types import ModuleType

import torch
from torch import Tensor

from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.kernels import cpu, tensor
from pyg_edna.sparse.kernels.space import Space
from pyg_edna.sparse.kernels.tensor import room

__all__ = [
    "Space",
    "bid",
    "common_neighbors",
    "distances",
    "find",
    "greedy",
    "keep",
    "largest",
    "lookup",
    "nearest",
    "product",
    "room",
    "sample",
    "sandwich_at",
    "top_product",
]


def backend(*inputs: Tensor) -> ModuleType:
    needs_gradient = torch.is_grad_enabled() and any(value.requires_grad for value in inputs)
    traced = torch.compiler.is_compiling()
    return cpu if inputs[0].is_cpu and not needs_gradient and not traced else tensor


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


def common_neighbors(adj: Csr) -> Tensor:
    """The number of triangles on each edge of an undirected graph."""
    return backend(adj.col).common_neighbors(adj)


def distances(source: Tensor, target: Tensor, index: Tensor) -> Tensor:
    """The Euclidean distance from ``source[i]`` to each ``target[index[i, slot]]``."""
    return backend(source, target).distances(source, target, index)


def nearest(source: Tensor, target: Tensor, low: Tensor, high: Tensor, k: int) -> Tensor:
    """The ``k`` rows of ``target[low[i]:high[i]]`` nearest to ``source[i]``, in order, padded with -1."""
    return backend(source).nearest(source, target, low, high, k)


def keep(matrix: Csr, mask: Tensor) -> Csr:
    """``matrix.keep(mask)``, several times faster on the CPU."""
    return backend(matrix.value).keep(matrix, mask)


def product(
    a: Csr, b: Csr, limit: int | None = None, kinds: tuple[Tensor, Tensor, Tensor] | None = None
) -> Csr:
    """The sparse product ``a @ b``, with columns in any order, in float32 or float64.

    Each row keeps only the ``limit`` entries that are largest in magnitude.
    ``kinds`` is the kind of each row of ``a``, the kind of each entry of ``b``, and a table that
    weighs each term of the product by those two kinds.
    """
    kinds = kinds or (torch.zeros_like(a.counts), torch.zeros_like(b.col), b.value.new_ones(1, 1))
    limit = max(min(limit or b.num_cols, b.num_cols), 1)
    return backend(a.value, b.value, kinds[2]).product(
        a.with_value(a.value.to(b.value.dtype)), b, limit, *kinds
    )


def largest(matrix: Csr, limit: int | None) -> Csr:
    """Only the ``limit`` entries of each row that are largest in magnitude."""
    if limit is None or matrix.counts.max() <= limit:
        return matrix
    return product(Csr.identity(matrix.num_rows, matrix.ptr.device), matrix, limit)


def top_product(
    a: Csr, b: Csr, k: int, held: Tensor, held_bonus: Tensor, bonus: Tensor, space: Space, horizon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """The ``k`` best columns of each row of ``a @ b + bonus - distance``, never holding the product.

    A row chooses among the columns that the product touches and its distinct ``held`` columns,
    for which ``held_bonus`` stands in for ``bonus``. Others that score ``horizon`` or more below
    its best held column are passed over, which spares most of the distances.

    Returns:
        The columns (-1 in an empty slot), their scores in falling order (-inf), and the slot of
        ``held`` that each came from (-1 for a new one).
    """
    inputs = bonus, a.value, b.value, held_bonus, space.source, space.target, space.weight
    return (tensor if bonus.dtype == torch.float64 else backend(*inputs)).top_product(
        a, b, k, held, held_bonus, bonus, space, horizon
    )


def bid(
    index: Tensor, weight: Tensor, none: Tensor, size: Tensor, capacity: Tensor, floor: float,
    bids: Tensor, demand: Tensor, reserved: Tensor,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """One sweep of belief propagation on the one-to-one constraint, in float64 but for ``weight``.

    Row ``i`` stands for ``size[i]`` nodes, and column ``j`` for ``capacity[j]``. A row bids for each
    of its columns ``index[i]`` the odds of ``weight`` against its other options, ``none`` among
    them, each in the :func:`room` that the last sweep's ``bids`` and ``demand`` leave. ``floor`` is
    the least share of a sum that is left when one term is taken out. ``bids`` may be overwritten.

    Returns:
        The new bids, and their total for each column on top of what is ``reserved``.
    """
    return backend(weight, none, bids).bid(index, weight, none, size, capacity, floor, bids, demand, reserved)


def sample(matrix: Csr, queries: Csr, index: Tensor) -> Tensor:
    """For each entry ``(u, i)`` of ``queries``, row ``u`` of the matrix at the columns ``index[i]``."""
    return (tensor if matrix.value.dtype == torch.float64 else backend(matrix.value)).sample(
        matrix, queries, index
    )


def sandwich_at(a: Csr, s: Csr, b: Csr, at: Csr) -> Tensor:
    """``a @ s @ b.T`` at the entries of ``at``, never holding the product."""
    return backend(s.value).sandwich_at(*(each.with_value(each.value.float()) for each in (a, s, b)), at)


def greedy(row: Tensor, col: Tensor, supply: Tensor, capacity: Tensor) -> Tensor:
    """How much each entry gets when, in order, each takes all that its row and column have left."""
    return backend(row).greedy(row, col, supply, capacity)
