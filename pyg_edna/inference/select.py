"""The one rule that chooses among runs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pyg_edna.inference.driver import Run
from pyg_edna.model import Evidence, Score
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates


def is_conclusive(evidence: Evidence, score: Score) -> Tensor:
    """For each pair, whether no other run could do notably better, and luck cannot have done this well."""
    source = evidence.source
    is_whole = source.total(score.conserved * source.degree) >= SETTINGS.conclusive * source.volume
    # Every matching of complete graphs conserves every edge, and earns nothing by it.
    return score.is_isomorphism & (score.edges > 0) | is_whole & (score.presence > score.choices)


def counted(evidence: Evidence, runs: Sequence[Run]) -> Tensor:
    """The mask ``[pairs, runs]`` of the runs that have a say.

    A conclusive run stands alone. One that falls far short of the best has none, nor has a rival answer.
    """
    edges = torch.stack(
        [(run.score.edges.clamp(min=0) + 1) * (1 - 1 * run.is_outside) for run in runs], dim=1
    )
    conclusive = torch.stack([is_conclusive(evidence, run.score) for run in runs], dim=1)
    is_first = conclusive & (conclusive.cumsum(1) == 1)
    return is_first.where(
        conclusive.any(1, keepdim=True), edges >= SETTINGS.luck * edges.amax(1, keepdim=True)
    )


def blend(evidence: Evidence, runs: Sequence[Run]) -> Candidates:
    """The mean of the runs' beliefs, leaning in each region to the runs that score higher there."""
    if len(runs) == 1:
        return runs[0].beliefs
    source, local = evidence.source, torch.stack([run.score.local for run in runs], dim=1)
    for _ in range(SETTINGS.hops - 1):
        local = (local + (source.adj @ local) / source.degree.clamp(min=1)[:, None]) / 2
    weights = local.masked_fill(~counted(evidence, runs)[source.batch], -torch.inf).softmax(1)
    return Candidates.mix([run.beliefs for run in runs], weights.T, 2 * SETTINGS.width)
