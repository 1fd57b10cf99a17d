"""From beliefs about twin classes to matches, confidence and a verdict about nodes."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.confidence import assessor
from pyg_edna.confidence.chance import vouched
from pyg_edna.confidence.figures import figures
from pyg_edna.confidence.rivals import contested, decisive, orbits
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.data.alignment import SURE
from pyg_edna.data.overlay import inverted
from pyg_edna.inference import Run
from pyg_edna.inference.matching import node_candidates
from pyg_edna.model import Classes, Evidence, Model
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels


def conclude(
    evidence: Evidence, best: Run, runs: Sequence[Run], rival: Run | None, flipped: bool
) -> Solution:
    """The solution in node ids. If ``flipped``, the evidence has the user's target as its source."""
    source, target, matching = evidence.source, evidence.target, best.matching
    # A run may settle on one of several equal answers, which is no reason to believe in that one.
    beliefs, batch = best.beliefs, evidence.problem.source.batch
    share = torch.zeros_like(source.degree) if rival is None else contested(evidence, best, runs, rival)
    if rival is not None and share.any():
        beliefs = Candidates.mix(
            [beliefs, rival.beliefs], torch.stack([1 - share, share]), beliefs.index.size(1)
        )
    scale = (1 - share[source.of_node]) / orbits(evidence, matching)

    nodes, pairs = seen = figures(evidence, best, runs, rival, -scale.log())
    right, found = assessor.shipped()(seen, batch)
    confidence = (right * scale).where(~evidence.pinned[source.of_node], 1).where(matching >= 0, 0)
    # A ring or a lattice says little for itself, yet an exact copy of one is no false alarm.
    verdict = (found > SURE) | (found > 1 / 2) & best.score.is_isomorphism
    verdict = verdict if verdict.all() else verdict | vouched(evidence.problem)
    named = decisive(evidence, matching, share > 0) & verdict[batch]
    other = rival.matching if rival is not None and share.any() else None
    if flipped:
        other = None if other is None else inverted(other, len(target.of_node))
        matching = inverted(matching, len(target.of_node))
        confidence, named = confidence[matching] * (matching >= 0), named[matching] & (matching >= 0)
        nodes, scale = nodes[matching], scale[matching]
        beliefs, source, target = _transpose(beliefs, source, target), target, source
    candidates = _calibrated(node_candidates(beliefs, source, target, matching), matching, confidence)
    return Solution(
        matching, confidence, candidates, verdict, decisive=named, figures=(nodes, scale, pairs), rival=other
    )


def audit(problem: Problem, matching: Tensor, candidates: Candidates, random: Random) -> Solution:
    """Confidence and a verdict for any matching, from what one step of the default's inference makes of it.

    Args:
        candidates: The aligner's own best targets, which the solution keeps.
    """
    if problem.prior is not None:  # only its scores for the aligner's own candidates are at issue
        near = candidates.top(SETTINGS.width // 2)
        near = near.with_score(
            kernels.lookup(
                problem.prior, torch.arange(len(matching), device=matching.device)[:, None], near.index
            )
        )
        listed = Csr.sum_of([near.to_csr(near.score != 0)])
        problem = replace(problem, prior=listed if len(listed.col) else None)
    model = Model()(replace(problem, start=None), random)
    solution = conclude(model.evidence, Run.around(model, matching, random), [], None, False)
    return replace(solution, candidates=candidates)


def _calibrated(candidates: Candidates, matching: Tensor, confidence: Tensor) -> Candidates:
    """The match gets its confidence. The others fall with it, or make room for it."""
    belief, is_match = candidates.score_of(matching), candidates.index == matching[:, None]
    ratio = torch.minimum(confidence / belief, (1 - confidence) / (1 - belief).clamp(min=1e-6)).nan_to_num(
        1.0
    )
    others = candidates.score * ratio.where(matching >= 0, 1)[:, None].clamp(min=1e-6)
    is_tied = candidates.score == belief[:, None]  # its twins
    return candidates.with_score(
        others.where(~(is_match | is_tied) | (matching < 0)[:, None], confidence[:, None])
    )


def _transpose(beliefs: Candidates, source: Classes, target: Classes) -> Candidates:
    shares = beliefs.score * source.size[:, None] / target.size[beliefs.index]
    return beliefs.with_score(shares).transpose(beliefs.index.size(1))
