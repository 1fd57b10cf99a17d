"""What an aligner's ``solve`` returns."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from pyg_edna.data.alignment import Level
from pyg_edna.data.problem import Problem
from pyg_edna.sparse import Candidates


@dataclass(frozen=True, eq=False)
class Solution:
    """An :class:`Alignment` of a whole batch, in the batch's node ids, with one verdict per pair.

    Attributes:
        decisive: The mask of the source nodes that :attr:`Alignment.decisive` names.
        useless: For each input that was left out as saying nothing, the mask of those pairs.
        figures: What the assessor saw of each source node, one over its orbit, and what it saw of each pair.
        rival: The matching of another answer that shares the confidence.
    """

    matching: Tensor
    confidence: Tensor
    candidates: Candidates
    better_than_chance: Tensor
    levels: tuple[Level, ...] = ()
    history: dict[str, Any] = field(default_factory=dict)
    decisive: Tensor | None = None
    useless: dict[str, Tensor] = field(default_factory=dict)
    figures: tuple[Tensor, ...] = ()
    rival: Tensor | None = None

    @property
    def fit(self) -> Tensor:
        """The chance that each match is right up to a symmetry, which makes twins as sure as any node."""
        return (self.confidence / self.figures[1]).clamp(max=1) if self.figures else self.confidence

    @classmethod
    def joined(cls, parts: list["Solution"]) -> "Solution":
        """Those of single pairs, as that of their batch. It has the first one's history."""
        firsts = [0, *accumulate(part.candidates.num_targets for part in parts)]
        tops = [part.candidates.top(max(each.candidates.index.size(1) for each in parts)) for part in parts]

        def shifted(ids: list[Tensor]) -> Tensor:
            return torch.cat([own + first * (own >= 0) for own, first in zip(ids, firsts, strict=False)])

        candidates = Candidates(
            shifted([top.index for top in tops]), torch.cat([top.score for top in tops]), firsts[-1]
        )
        verdicts, names = (
            torch.cat([part.better_than_chance for part in parts]),
            {name for part in parts for name in part.useless},
        )
        return cls(
            shifted([part.matching for part in parts]),
            torch.cat([part.confidence for part in parts]),
            candidates,
            verdicts,
            history=parts[0].history,
            decisive=torch.cat(
                [part.matching < -1 if part.decisive is None else part.decisive for part in parts]
            ),
            useless={
                name: torch.cat([part.useless.get(name, verdicts.new_zeros(1)) for part in parts])
                for name in names
            },
        )

    def updated(self, problem: Problem, pairs: Tensor, part: "Solution") -> "Solution":
        """With ``part``, the solution of ``problem.select(pairs)``, in place of those pairs' own."""
        rows, targets = (pairs[graph.batch].nonzero()[:, 0] for graph in (problem.source, problem.target))
        targets = torch.cat([targets, targets.new_full((1,), -1)])  # -1 stays -1
        width = max(each.candidates.index.size(1) for each in (self, part))
        old, new = self.candidates.top(width), part.candidates.top(width)
        places = rows, rows, pairs.nonzero()[:, 0]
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
            decisive=None
            if self.decisive is None or part.decisive is None
            else self.decisive.index_copy(0, rows, part.decisive),
            figures=tuple(
                old.index_copy(0, *new) for old, *new in zip(self.figures, places, part.figures, strict=False)
            ),
        )
