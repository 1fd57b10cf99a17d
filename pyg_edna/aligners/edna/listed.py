"""Where the edges cannot find partners on their own, they only choose among those that the prior lists.

Between two species most nodes have no partner, and edges would pair them all up, no better than at random.
"""

from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.data import Problem, Solution
from pyg_edna.data.constraints import Constraints
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import segment_mean


def is_prior_led(problem: Problem, found: Solution) -> Tensor:
    """The pairs in which the matches outside the prior are unlikely."""
    assert problem.prior is not None
    batch = problem.source.batch
    is_listed = (
        kernels.find(problem.prior, torch.arange(len(batch), device=batch.device), found.matching) >= 0
    )
    is_added = ~is_listed & (found.matching >= 0)
    added = segment_mean(found.confidence, batch, problem.num_pairs, is_added)
    return (added < SETTINGS.unlisted) & problem.pairs_with(is_added.nonzero()[:, 0])


def within_prior(problem: Problem) -> Problem:
    """The problem in which only listed and known pairs may be matched."""
    assert problem.prior is not None
    pairs = torch.cat([torch.stack([problem.prior.row, problem.prior.col]), problem.anchors], dim=1)
    pairs = pairs[:, ~problem.constraints.bars(pairs[0], pairs[1])] if problem.constraints else pairs
    listed = Constraints.of(pairs[:, :0], pairs, problem.shape)
    return replace(problem, constraints=replace(listed, bound=(listed.bound[0] | True, listed.bound[1])))
