"""Beliefs about all pairs of nodes at once, and the hints that they give."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.model import Model
from pyg_edna.model.dense import DensePair
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.starts.base import Proposal

MAX_LOG_ODDS = 30.0  # within a row; keeps every scaling inside float32


def sinkhorn(logit: Tensor) -> Tensor:
    """Probabilities that sum to 1 along the shorter side. A spare node takes the rest of the longer one."""
    (n, m), weight = logit.shape, (logit - logit.amax(1, keepdim=True)).nan_to_num_(-torch.inf)
    weight = weight.clamp_(min=-MAX_LOG_ODDS).exp_()
    row, col = weight.new_ones(n), weight.new_ones(m)
    for _ in range(SETTINGS.sweeps):
        row = 1 / (weight @ col + max(n - m, 0) / row.sum())
        col = 1 / (row @ weight + max(m - n, 0) / col.sum())
    return weight.mul_(row[:, None]).mul_(col)


def certainty(beliefs: Tensor) -> float:
    """From near 0 for flat beliefs to 1 for a matching."""
    return float(beliefs.norm()) ** 2 / min(beliefs.shape)


def likely(beliefs: Tensor) -> Tensor:
    """The pairs ``[2, K]`` that are likelier than not, which are one-to-one."""
    belief, partner = beliefs.max(1)
    rows = (belief > 0.5).nonzero()[:, 0]
    return torch.stack([rows, partner[rows]])


def hinted(
    model: Model, runs: Sequence[Run], eligible: Tensor, guess: Callable[[DensePair], Tensor]
) -> Proposal | None:
    """Hints from ``guess``, for those of the ``eligible`` pairs that no run has fitted beyond chance."""
    evidence, found = model.evidence, []
    failed = torch.stack([run.score.surprise for run in runs]).amax(0) < 1
    is_large = torch.minimum(evidence.source.num_nodes, evidence.target.num_nodes) > SETTINGS.width
    for pair in DensePair.each(evidence, eligible & failed & is_large):
        rows, cols = guess(pair)
        found.append([evidence.source.of_node[pair.rows][rows], evidence.target.of_node[pair.cols][cols]])
    if not any(len(rows) for rows, _ in found):
        return None
    row, col = map(torch.cat, zip(*found, strict=True))
    return Proposal(Csr.indicator(row, col, (len(evidence.source), len(evidence.target))))
