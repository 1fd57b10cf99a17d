"""A start that shuns the best answer so far, to see whether there is another."""

from collections.abc import Sequence

import torch

from pyg_edna.inference import Run
from pyg_edna.inference.select import blend
from pyg_edna.model import Model
from pyg_edna.sparse import Csr
from pyg_edna.starts.base import Proposal


def rival(model: Model, runs: Sequence[Run]) -> Proposal:
    """It finds a mirror image if there is one. Otherwise it fails, or comes back as the hints fade."""
    beliefs = blend(model.evidence, runs)
    partner, belief = beliefs.best()
    rows = ((belief > 0.5) & ~model.evidence.pinned).nonzero()[:, 0]
    shunned = Csr.indicator(rows, partner[rows], (len(partner), beliefs.num_targets))
    return Proposal(shunned.with_value(-torch.ones_like(shunned.value)), perturbed=True, is_rival=True)
