"""With a prior, the soft alignment is the model's own, without the rule that a target has one partner."""

from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.data import Problem, Solution
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.segments import segment_max


def with_paralogues(problem: Problem, solution: Solution) -> Solution:
    """Each node's beliefs over the targets that the prior lists for it, given a one-to-one ``solution``.

    A node shares a target if it is more like that one than like its own partner, by the prior and the edges.
    """
    others = sharing(problem, solution.matching, solution.confidence)
    # What the one-to-one match leaves in doubt goes to the others.
    own = Candidates(
        solution.matching[:, None], torch.ones_like(solution.confidence)[:, None], others.num_targets
    )
    beliefs = Candidates.mix(
        [own, others], torch.stack([solution.confidence, 1 - solution.confidence]), SETTINGS.width
    )
    partner, belief = beliefs.best()
    return replace(solution, matching=partner, confidence=belief, candidates=beliefs)


def sharing(problem: Problem, matching: Tensor, confidence: Tensor) -> Candidates:
    """Beliefs over each node's listed targets, taken or not, by score and the edges that they keep."""
    assert problem.prior is not None
    prior, source, target = problem.prior, problem.source, problem.target
    prior = prior.keep(~problem.constraints.bars(prior.row, prior.col)) if problem.constraints else prior
    if source.node_type is not None and target.node_type is not None:
        prior = prior.keep(source.node_type[prior.row] == target.node_type[prior.col])
    rows = (matching >= 0).nonzero()[:, 0]
    matches = Csr.from_sorted(rows, matching[rows], confidence[rows], problem.shape)
    shared = kernels.sandwich_at(source.links, matches, target.links, prior)
    value = prior.value.detach() - prior.value.min().clamp(max=0)
    likeness = (value / segment_max(value, prior.row, prior.num_rows)[prior.row]).nan_to_num(1.0).float()
    weight = likeness.square().square() * (1 + shared)
    return Candidates.from_csr(
        prior.with_value(weight / prior.with_value(weight).sum()[prior.row]), SETTINGS.width
    )
