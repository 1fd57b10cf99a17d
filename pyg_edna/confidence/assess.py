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
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.candidates import NEGLIGIBLE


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

    def scaled(index: Tensor, score: Tensor, partner: Tensor, confidence: Tensor) -> tuple[Tensor]:
        belief = (score * (is_match := index == partner)).sum(1, keepdim=True)
        ratio = torch.minimum(confidence / belief, (1 - confidence) / (1 - belief).clamp(min=1e-6))
        others = score * ratio.nan_to_num(1.0).where(partner >= 0, 1).clamp(min=1e-6)
        is_tied = score == belief  # its twins
        return (others.where(~(is_match | is_tied) | (partner < 0), confidence).masked_fill_(index < 0, 0),)

    (score,) = by_blocks(scaled, candidates.index, candidates.score, matching[:, None], confidence[:, None])
    return replace(candidates, score=score)


def _transpose(beliefs: Candidates, source: Classes, target: Classes) -> Candidates:
    def shares(index: Tensor, belief: Tensor, size: Tensor) -> tuple[Tensor]:
        return (belief * size[:, None] / target.size.take(index),)

    # Beliefs are about in order, and the negligible ones serve only as runners-up to show.
    width, (share,) = beliefs.index.size(1), by_blocks(shares, beliefs.index, beliefs.score, source.size)
    is_kept = (share > NEGLIGIBLE) | (torch.arange(width, device=share.device) < width // 3)
    return replace(beliefs, score=share).transpose(width, is_kept)
