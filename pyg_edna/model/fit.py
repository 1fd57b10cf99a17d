"""Learn what each potential is worth, in each pair of graphs, from pairs of nodes that are taken as right."""

from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.model.evidence import Evidence
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import rank_within, segment_sum

MAX_ITERATIONS, CONVERGED = 30, 0.01  # of Newton's method, and the gain in nats at which it stops


def refit(evidence: Evidence, pairs: Tensor, rivals: Tensor, random: Random) -> Evidence:
    """Conditional logistic regression: each pair against its source's other targets.

    Args:
        pairs: Classes ``[2, K]`` that are taken as partners.
        rivals: The candidates ``[num_sources, k]`` of every source class.
    """
    if not pairs.numel():
        return evidence
    free = evidence.only(*(name for name, each in evidence.potentials.items() if each.fit != "fixed"))
    batch = evidence.source.batch
    rows, partner = pairs[:, rank_within(batch[pairs[0]], random.uniform(pairs.size(1))) < SETTINGS.sample]
    rivals = rivals[rows, : SETTINGS.width]
    index = torch.cat([partner[:, None], rivals.where(rivals != partner[:, None], -1)], dim=1)
    index, log_count = free.alternatives(rows, index, random)
    values = free.values(rows, index)
    start = torch.stack(
        [each.weight.expand(evidence.source.num_pairs) for each in free.potentials.values()], 1
    )
    weights = _newton(values - values[:, :1], log_count, batch[rows], start)
    fitted = {
        name: replace(each, weight=weight.minimum(each.weight) if each.fit == "lower" else weight)
        for (name, each), weight in zip(free.potentials.items(), weights.T, strict=True)
    }
    return evidence.including(fitted)


def _newton(values: Tensor, offset: Tensor, pair: Tensor, start: Tensor) -> Tensor:
    """The weights of at least 0 that make column 0 likeliest, held weakly to ``start``."""
    count, ridge = len(start), 1 / SETTINGS.pseudo_count
    unit = torch.eye(start.size(1), device=start.device, dtype=torch.float64)

    def loss(weights: Tensor) -> tuple[Tensor, Tensor]:
        logits = torch.baddbmm(offset[..., None], values, weights[pair, :, None])[..., 0]
        total = logits.logsumexp(1, keepdim=True)
        penalty = ridge / 2 * (weights - start).square().sum(1)
        return segment_sum(total[:, 0].double(), pair, count) + penalty, (logits - total).exp()

    weights, (best, share), length = start, loss(start), torch.ones_like(start[:, :1])
    for _ in range(MAX_ITERATIONS):
        mean = torch.bmm(share[:, None], values)
        spread = torch.bmm((share[..., None] * (values - mean)).mT, values - mean)
        gradient = segment_sum(mean[:, 0].double(), pair, count) + ridge * (weights - start)
        is_free = (weights > 0) | (gradient < 0)
        curvature = segment_sum(spread.double(), pair, count) * (is_free[:, None] & is_free[..., None])
        move = torch.linalg.solve(curvature + ridge * unit, gradient * is_free)
        if ((move * gradient).sum(1) * length[:, 0] < CONVERGED).all():
            break
        value, new_share = loss(trial := (weights - length * move.float()).clamp(min=0))
        is_better = (value < best)[:, None]
        weights, share = trial.where(is_better, weights), new_share.where(is_better[pair], share)
        best, length = best.minimum(value), torch.where(is_better, (4 * length).clamp(max=1), length / 4)
    return weights
