"""Scores that the user gave to pairs of nodes."""

import torch

from pyg_edna.data import Problem, Random
from pyg_edna.model.potential import Potential
from pyg_edna.model.terms.base import NodeTerm, even_odds
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import segment_max, segment_mean


class Prior(NodeTerm):
    """Two views that no scale changes: being listed, and the score as a share of the best rivals'."""

    def forward(self, problem: Problem, random: Random) -> dict[str, Potential]:
        if (prior := problem.prior) is None:
            return {}
        value, batch = prior.value.detach().double(), problem.source.batch
        shift = segment_max(-value, batch[prior.row], problem.num_pairs).clamp(min=0)
        prior = kernels.largest(prior.with_value(value + shift[batch[prior.row]]), SETTINGS.reach)
        best = segment_max(prior.value, prior.row, prior.num_rows)[prior.row].sqrt()
        best = best * segment_max(prior.value, prior.col, prior.num_cols)[prior.col].sqrt()
        share = (prior.value / best).nan_to_num(1.0).float()
        length = segment_mean(prior.counts.float(), batch, problem.num_pairs, prior.counts > 0)
        odds = (even_odds(problem) - length.clamp(min=1).log()).clamp(min=0)
        return {
            "listed": Potential(prior.with_value(torch.ones_like(share)), odds),
            # Beliefs echo the scores where the edges say little.
            "share": Potential(prior.with_value(share), self.weight, "lower"),
        }
