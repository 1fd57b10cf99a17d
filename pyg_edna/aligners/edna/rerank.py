"""The paper's post-processing, which takes the place of the consensus."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna.aligners.base import Progress
from pyg_edna.aligners.edna import anchors
from pyg_edna.aligners.edna.heating import Heating
from pyg_edna.confidence.assess import audit
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.inference import compete
from pyg_edna.inference.matching import match_classes, node_candidates
from pyg_edna.model import Evidence
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.blocks import by_blocks

NUM_REPEATS = 2  # further passes of the diffusion at effort 1
RERANK_WIDTH = 2 * SETTINGS.width


def rerank(
    problem: Problem,
    evidence: Evidence,
    heating: Heating,
    num_candidates: int,
    effort: float,
    random: Random,
    progress: Progress,
) -> Solution:
    """Order the baseline's candidates by the distance of their signals."""
    progress("baseline", 0.0)
    history: dict[str, Any] = {"evolution": []}
    source, target = evidence.source, evidence.target
    baseline = evidence.candidates(num_candidates, rough=False)
    best, pairs = baseline.top(RERANK_WIDTH), heating.anchors(problem, evidence, baseline, random)
    for number in range(1 + round(NUM_REPEATS * effort)):
        if heating.diffusion is None or not pairs.numel():
            break
        progress(f"diffusion {number + 1}", 0.0)
        heat, _ = heating.potential(evidence, pairs, random, history, afresh=True)
        best = _by_distance(evidence.only().including({"heat": heat}), baseline.index)
        # EDNA wraps any alignment, its own too: the next pass starts from more and better anchors.
        pairs = anchors.by_margin(evidence, best, heating.anchor_share * 2 ** (number + 1))
    beliefs = compete(best, source.size, target.size)
    matching = match_classes(beliefs, source, target)
    return replace(
        audit(problem, matching, node_candidates(beliefs, source, target, matching), random),
        history=history,
    )


def _by_distance(evidence: Evidence, index: Tensor) -> Candidates:
    """The nearest of the candidates ``index`` and of those that the heat proposes itself."""

    def rank(index: Tensor, proposed: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        ordered = proposed.sort(1).values
        is_repeat = ordered.gather(1, torch.searchsorted(ordered, index).clamp(max=RERANK_WIDTH - 1)) == index
        index = torch.cat([index.masked_fill(is_repeat, -1), proposed], dim=1)
        score = evidence.potentials["heat"].values(rows, index)
        score, slot = score.masked_fill_(index < 0, -torch.inf).topk(RERANK_WIDTH)
        return index.gather(1, slot), score.nan_to_num_(neginf=0.0)

    index, score = by_blocks(rank, index, evidence.candidates(RERANK_WIDTH, rough=False).index, evidence.rows)
    return Candidates(index, score, len(evidence.target))
