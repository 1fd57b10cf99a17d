"""Softassign: first pairs for a dense core, in which every node has too many look-alikes to list."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.model import Model
from pyg_edna.model.dense import DensePair
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels
from pyg_edna.starts.base import Proposal
from pyg_edna.starts.sinkhorn import certainty, hinted, likely, sinkhorn

NUM_DESCENTS, MOMENTUM = 20, 0.8  # on the convex relaxation, which need not converge to point the way


def softassign(model: Model, runs: Sequence[Run]) -> Proposal | None:
    """The core is the whole graph, or its hubs if those stand apart, joined by their common neighbours."""
    return hinted(model, runs, model.evidence.source.volume > 0, _on_cores)


def assigned(source: Tensor, target: Tensor, logit: Tensor, beliefs: Tensor | None = None) -> Tensor:
    """Beliefs from ``X ← sinkhorn(a·bᵀ + β·A·X·Bᵀ + logit)``, for two square matrices.

    ``a`` and ``b`` are their standardised row sums, and ``A`` and ``B`` what is left of them.
    """
    (left, a), (right, b) = residual(source), residual(target)
    logit, is_symmetric = logit + a @ b.T, all(torch.allclose(m, m.T, atol=1e-3) for m in (left, right))
    beliefs = sinkhorn(logit) if beliefs is None else beliefs
    for _ in range(SETTINGS.max_steps):
        votes = left @ beliefs @ right.T
        votes = votes if is_symmetric else (votes + left.T @ beliefs @ right) / 2
        new = sinkhorn(votes.mul_(SETTINGS.dense_temperature).add_(logit))
        beliefs, moved = new.lerp(beliefs, SETTINGS.damping), certainty(new - beliefs)
        if moved < SETTINGS.tolerance * certainty(beliefs):
            break
    return beliefs


def whitened(matrix: Tensor, ceiling: float) -> Tensor:
    """With its singular values cut to ``ceiling`` times their root mean square.

    A few large components, such as communities, would otherwise drown what marks single nodes.
    """
    rest = residual(matrix)[0]
    squares, vectors = torch.linalg.eigh(rest.T @ rest / len(rest))
    return rest @ (vectors * (ceiling / squares.clamp(min=1e-12).sqrt()).clamp(max=1)) @ vectors.T


def shared_information(matrices: tuple[Tensor, Tensor], pairs: Tensor) -> float:
    """The nats that the matched entries share, as Gaussians of the matrices' effective rank."""
    if pairs.size(1) <= 2:
        return 0.0
    left, right = (residual(matrix[ids][:, ids])[0] for matrix, ids in zip(matrices, pairs, strict=True))
    correlation = (left * right).mean().clamp(0, 1 - SETTINGS.tolerance)
    rank = left.square().sum() ** 2 / (left @ left.T).square().sum()
    return float((-len(left) * rank / 2 * (-(correlation**2)).log1p()).nan_to_num(0.0))


def residual(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The entries at unit variance without the diagonal and the nodes' own means, and those means."""
    n = len(matrix)
    matrix = (matrix - (matrix.sum() - matrix.trace()) / max(n * (n - 1), 1)).fill_diagonal_(0)
    means = torch.stack([matrix.mean(1), matrix.mean(0)], dim=1)
    rest = (matrix - means[:, :1] - means[:, 1]).fill_diagonal_(0)
    return rest / rest.std().clamp(min=1e-20), means / (2**0.5 * means.std(0)).clamp(min=1e-20)


def _on_cores(pair: DensePair) -> Tensor:
    (rows, source), (cols, target) = _core(pair.source), _core(pair.target)
    if source is None or target is None:
        return rows.new_empty(2, 0)
    if pair.source.num_rows * pair.target.num_rows <= SETTINGS.dense_nodes**2:
        logit = pair.logit[rows][:, cols]
    else:
        logit = (pair.groups[0][rows, None] == pair.groups[1][cols]).float().log()
    found = likely(assigned(source, target, logit))
    # Twice the nats that the best of all matchings of unrelated matrices would reach.
    if shared_information((source, target), found) < 2 * len(source) * math.log(len(target)):
        found = likely(assigned(source, target, logit, _relaxed(source, target, logit)))
    return torch.stack([rows[found[0]], cols[found[1]]])


def _relaxed(source: Tensor, target: Tensor, logit: Tensor) -> Tensor:
    """Mirror descent on ``‖A·X − X·B‖²``. It is slow, but cannot harden into a false answer."""
    left, right = (
        ((own - own.mean()) / own.std().clamp(min=1e-20)).fill_diagonal_(0) for own in (source, target)
    )
    beliefs, velocity = sinkhorn(logit), torch.zeros_like(logit)
    for number in range(1, NUM_DESCENTS + 1):
        misfit = left @ beliefs - beliefs @ right
        slope = left.T @ misfit - misfit @ right.T
        slope -= slope.mean(0)
        slope -= slope.mean(1, keepdim=True)
        velocity = velocity.mul_(MOMENTUM).add_(slope / slope.std().clamp(min=1e-20))
        beliefs = sinkhorn(beliefs.log() - velocity / (2 * number**0.5))
    return beliefs


def _core(links: Csr) -> tuple[Tensor, Tensor | None]:
    """The nodes above the steepest fall in degree, and if dense, their edges and shared other neighbours."""
    degree, order = links.counts.sort(descending=True, stable=True)
    levels = torch.cat([degree, degree.new_zeros(1)])[: SETTINGS.dense_nodes + 1].log1p()
    size = SETTINGS.width + int(levels[SETTINGS.width - 1 :].diff().argmin())
    is_apart = degree[size - 1] > 2 * (degree[size] if size < len(degree) else 0)
    # The products cost the cube of the size, which only so many edges pay for.
    if not is_apart or degree[:size].sum() < size * max(SETTINGS.width, size / SETTINGS.dense_nodes**0.5):
        return order[:0], None
    is_core = torch.zeros_like(order, dtype=torch.bool).index_fill(0, order[:size], True)
    links = links.with_value(torch.ones_like(links.col, dtype=torch.float32))
    outer, inner = links.submatrix(is_core, ~is_core), links.submatrix(is_core, is_core)
    return is_core.nonzero()[:, 0], inner.to_dense() + kernels.product(outer, outer.T).to_dense()
