"""What an aligner's ``solve`` returns."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from pyg_edna.data.alignment import Level
from pyg_edna.data.problem import Problem
from pyg_edna.sparse import Candidates


@dataclass(frozen=True, eq=False)
class Solution:
    """An :class:`Alignment` of a whole batch, in the batch's node ids, with one verdict per pair."""

    matching: Tensor
    confidence: Tensor
    candidates: Candidates
    better_than_chance: Tensor
    levels: tuple[Level, ...] = ()
    history: dict[str, Any] = field(default_factory=dict)

    def updated(self, problem: Problem, pairs: Tensor, part: "Solution") -> "Solution":
        """With ``part``, the solution of ``problem.select(pairs)``, in place of those pairs' own."""
        rows, targets = (pairs[graph.batch].nonzero()[:, 0] for graph in (problem.source, problem.target))
        targets = torch.cat([targets, targets.new_full((1,), -1)])  # -1 stays -1
        old, new = self.candidates.top(part.candidates.index.size(1)), part.candidates
        return Solution(
            self.matching.index_copy(0, rows, targets[part.matching]),
            self.confidence.index_copy(0, rows, part.confidence),
            Candidates(
                old.index.index_copy(0, rows, targets[new.index]),
                old.score.index_copy(0, rows, new.score),
                old.num_targets,
            ),
            self.better_than_chance.masked_scatter(pairs, part.better_than_chance),
            history=self.history | {"hard pairs": part.history},
        )
