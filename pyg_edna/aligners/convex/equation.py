"""Solvers of ``S = α·A·S·B + (1 − α)·H``, for symmetric ``A`` and ``B`` with eigenvalues in [-1, 1].

Each reports its residuals: the Frobenius norm of the two sides' difference over that of ``(1 − α)·H``.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import torch
from torch import Tensor

from pyg_edna.data import Graph
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels

BLOCK_ENTRIES = 2**19  # of a dense block of rows, so that its transposes stay in the cache
HALFWAY_WIDTH = 4  # times k: what it keeps of S·B before A is applied
WIDE = 2  # times k: what it keeps of the sum
MAX_TERMS = 3  # increments held before they are summed
LISTED_STEPS = 3
DENSE_COPIES = 5  # of S that a dense solve holds at once

Stop = Callable[[float], bool]


def normalised(graph: Graph) -> Csr:
    """``D^-1/2 · A · D^-1/2`` in float64."""
    adj = graph.adj.with_value(graph.adj.value.double())
    if (adj.value < 0).any():
        raise ValueError("edge_weight holds a negative value, which has no symmetric normalisation")
    scale = adj.sum().rsqrt().nan_to_num(posinf=0.0)
    return adj.scaled(scale[adj.row] * scale[adj.col])


def sandwich(a: Csr, scores: Tensor, b: Csr) -> Tensor:
    """``A·S·B`` for a dense ``S``."""
    return torch.cat([(b @ (rows @ scores).T).T for rows in _row_blocks(a, scores)])


def solve_dense(a: Csr, b: Csr, prior: Tensor, alpha: Tensor, accelerate: bool, stop: Stop) -> Tensor:
    """The exact solution, by the fixed point iteration or its Chebyshev acceleration.

    It is differentiable in ``prior`` and ``alpha``, in constant memory.
    """
    a, b = (matrix.with_value(matrix.value.to(prior.dtype)) for matrix in (a, b))
    return _Solve.apply(prior, alpha, a, b, accelerate, stop)


def sparse_gain(a: Csr, b: Csr, prior: Csr, alpha: float, k: int | None, stop: Stop) -> Csr:
    """What the edges add to the prior, ``S − (1 − α)·H``, with about ``k`` entries a row beside the prior's.

    The fixed point iteration is run on its increments, ``T ← α·A·T·B``. Each is cut to ``k`` entries a
    row, which can only shrink it, so it converges however the cuts fall. The residual is the increment's.
    """
    term, terms = prior.scaled(1 - alpha), []
    scale, a, b = float(term.value.norm()) or 1.0, a.scaled(alpha), without_hubs(b, k)
    while True:
        terms.append(term := spread(a, term, b, k))
        terms = [add(*terms, k=k and WIDE * k)] if len(terms) > MAX_TERMS else terms
        if stop(float(term.value.norm()) / scale):
            return add(*terms, k=k and WIDE * k)


def scores_from(gain: Csr, a: Csr, b: Csr, prior: Csr, alpha: float, k: int | None) -> Csr:
    """The ``k`` best of ``gain + (1 − α)·H`` in each row.

    The cuts leave most entries of a long row of the prior without their gain, and if the prior ties there,
    nothing else would rank them. So theirs is computed again, uncut, from the prior's entries alone.
    """
    scores = own = prior.scaled(1 - alpha)
    if k is None or k >= min(HALFWAY_WIDTH * int(prior.counts.max()), prior.num_cols):
        return add(gain, own, k=k)
    for _ in range(LISTED_STEPS):
        scores = own.with_value(own.value + alpha * kernels.sandwich_at(a, scores, without_hubs(b, k), prior))
    return add(gain.keep(kernels.find(prior, gain.row, gain.col) < 0), scores, k=k)


def spread(a: Csr, scores: Csr, b: Csr, k: int | None) -> Csr:
    """``A·S·B`` with ``k`` entries a row, in memory linear in ``S``."""
    halfway = k and HALFWAY_WIDTH * max(k, len(scores.col) // scores.num_rows)
    return kernels.product(a, kernels.product(scores, b, halfway), k)


def without_hubs(b: Csr, k: int | None) -> Csr:
    """The top-k solver follows only a hub's heaviest edges, or every row would pay its degree."""
    return kernels.largest(b.with_value(b.value.float()), k and SETTINGS.reach)


def add(*matrices: Csr, k: int | None = None) -> Csr:
    """The sum, with ``k`` entries a row. Unlike ``Csr.sum_of`` it sorts nothing."""
    n, count = matrices[0].num_rows, len(matrices)
    ptr = torch.arange(n + 1, device=matrices[0].ptr.device)
    col = (ptr[:-1, None] + n * torch.arange(count, device=ptr.device)).flatten()
    return kernels.product(Csr(count * ptr, col, torch.ones_like(col), n * count), Csr.stack(matrices), k)


def _row_blocks(a: Csr, scores: Tensor) -> Iterator[Csr]:
    step = max(BLOCK_ENTRIES // scores.size(1), 1) if scores.is_cpu else a.num_rows
    return (a.take(rows) for rows in torch.arange(a.num_rows, device=scores.device).split(step))


def _iterate(a: Csr, b: Csr, prior: Tensor, alpha: float, accelerate: bool, stop: Stop) -> Tensor:
    """Chebyshev's recurrence needs only that the iteration's eigenvalues lie within ±α."""
    scores, scale = (1 - alpha) * prior, (1 - alpha) * float(prior.norm()) or 1.0
    previous, weight, blocks = torch.zeros_like(scores), 1.0, list(_row_blocks(a, scores))
    for number in count():
        if accelerate:
            weight = 1 / (1 - alpha**2 * (weight / 4 if number else 1 / 2))
        square, first = scores.new_zeros(()), 0
        for block in blocks:
            rows = slice(first, first := first + block.num_rows)
            step = (b @ (block @ scores).T).T.contiguous().lerp_(prior[rows], 1 - alpha)
            square += torch.dist(step, scores[rows]) ** 2
            previous[rows].lerp_(step, weight)
        previous, scores = scores, previous
        if stop(float(square.sqrt()) / scale):
            break
    return scores


class _Solve(torch.autograd.Function):
    """The equation is symmetric, so the gradient is one more solve of it."""

    @staticmethod
    def forward(
        ctx: Any, prior: Tensor, alpha: Tensor, a: Csr, b: Csr, accelerate: bool, stop: Stop
    ) -> Tensor:
        ctx.a, ctx.b, ctx.accelerate, ctx.num_steps = a, b, accelerate, 0

        def counted(residual: float) -> bool:
            ctx.num_steps += 1
            return stop(residual)

        scores = _iterate(a, b, prior, float(alpha), accelerate, counted)
        ctx.save_for_backward(prior, alpha, scores)
        return scores

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (prior, alpha, scores), steps = ctx.saved_tensors, count(1)
        adjoint = _iterate(
            ctx.a, ctx.b, gradient, float(alpha), ctx.accelerate, lambda _: next(steps) >= ctx.num_steps
        )
        slope = (adjoint * (sandwich(ctx.a, scores, ctx.b) - prior)).sum() / (1 - alpha)
        return adjoint, slope.to(alpha), None, None, None, None
