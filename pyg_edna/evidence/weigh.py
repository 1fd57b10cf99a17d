"""Learn what each cue is worth from pairs that are believed to be right."""

from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.evidence.evidence import Evidence

MAX_PAIRS = 512  # a handful of weights needs no more
PRIOR_STRENGTH = 0.05  # holds a weight near its present value when there are few pairs
NUM_RIVALS = 16  # nearest wrong targets per pair, beside the random ones


def reweigh(evidence: Evidence, pairs: Tensor, rivals: Tensor, random: Random) -> Evidence:
    """Fit the weights by conditional logistic regression: each pair against its source's other targets.

    Args:
        pairs: Classes ``[2, K]`` that are taken as partners.
        rivals: The candidates ``[num_sources, k]`` of every source class.
    """
    if not pairs.numel():
        return evidence
    hints = [cue for cue in evidence.cues if cue.hint]
    evidence = evidence.with_cues(*(cue for cue in evidence.cues if not cue.hint))
    rows, partner = pairs[:, random.permutation(pairs.size(1))[:MAX_PAIRS]]
    rivals = rivals[rows, :NUM_RIVALS]
    index = torch.cat([partner[:, None], rivals.where(rivals != partner[:, None], -1)], dim=1)
    index, log_count = evidence.alternatives(rows, index, random)
    values = evidence.values(rows, index)
    values, offset = (values - values[:, :1]).cpu().double(), log_count.cpu().double()
    start = np.array([cue.weight for cue in evidence.cues])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = values @ torch.from_numpy(weights) + offset
        gradient = (logits.softmax(1).flatten() @ values.flatten(0, 1)).numpy()
        shift = weights - start
        value = float(logits.logsumexp(1).sum()) + PRIOR_STRENGTH / 2 * shift @ shift
        return value, gradient + PRIOR_STRENGTH * shift

    weights = minimize(loss, start, jac=True, method="SLSQP", bounds=[(0, None)] * len(start), tol=1e-2).x
    fitted = zip(evidence.cues, weights.tolist(), strict=True)
    return evidence.with_cues(
        *(replace(cue, weight=min(weight, cue.limit)) for cue, weight in fitted), *hints
    )
