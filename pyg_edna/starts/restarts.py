"""Starts that build on earlier runs."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.inference.select import blend
from pyg_edna.model import Model
from pyg_edna.settings import SETTINGS
from pyg_edna.starts.base import Proposal


def restart(model: Model, runs: Sequence[Run]) -> Proposal:
    """A perturbed model. Matches that confirm only themselves then differ between runs.

    Regions that the first run conserved without a flaw are kept, if they are too large to be luck.
    """
    evidence, (is_flawless, is_large) = model.evidence, flawless(model, runs[0])
    rows = (is_flawless & is_large[evidence.source.batch] | evidence.pinned).nonzero()[:, 0]
    settled = torch.stack([rows, runs[0].beliefs.best()[0][rows]])
    return Proposal(settled=settled if is_large.any() else None, perturbed=True)


def flawless(model: Model, run: Run) -> tuple[Tensor, Tensor]:
    """The classes with no lost edge and no doubt nearby, and the pairs in which they are beyond luck."""
    source, flaws = (
        model.evidence.source,
        ((run.score.conserved < 1) | (run.beliefs.best()[1] <= 0.5)).float(),
    )
    for _ in range(SETTINGS.hops):
        flaws += source.adj @ flaws
    share = source.total((flaws == 0) * source.degree.sign()) / source.total(source.degree.sign())
    return flaws == 0, (share >= 1 - SETTINGS.agreement) & (run.score.surprise > 1)


def repair(model: Model, runs: Sequence[Run]) -> Proposal:
    """Keep what the runs agree on, in regions that fit about as well as any, and solve the rest again."""
    evidence, source = model.evidence, model.evidence.source
    best = Run.of(model, blend(evidence, runs))
    (partner, belief), fit = best.beliefs.best(), best.score.conserved
    agreed = belief > SETTINGS.agreement
    usual = (source.total(fit * agreed) / source.total(agreed.float()).clamp(min=1))[source.batch]
    is_sound = torch.minimum(fit, source.neighbor_mean(fit)) >= SETTINGS.agreement * usual
    rows = ((agreed & is_sound) | evidence.pinned).nonzero()[:, 0]
    return Proposal(settled=torch.stack([rows, partner[rows]]), perturbed=True)
