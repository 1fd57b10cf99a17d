"""What FINAL-P and Moana share: the prior, the stopping rule, and the way from scores to matches."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna.aligners.base import Aligner, Progress
from pyg_edna.baselines import Signature
from pyg_edna.confidence.assess import audit
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.data.checks import check_alpha, check_count
from pyg_edna.inference import compete
from pyg_edna.inference.matching import match, more_conserving
from pyg_edna.runtime.threads import share
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.neighbors import nearest

STRUCTURAL_WIDTH = 16  # candidates per node in the prior that stands in when none is given
STRUCTURAL_SHARPNESS = 10.0  # per unit of distance between signatures


@dataclass
class Convergence:
    """Decides when a solver stops, and keeps its residuals."""

    tolerance: float
    max_iterations: int
    progress: Progress = lambda *_: None
    residuals: list[float] = field(default_factory=list)

    def __call__(self, residual: float) -> bool:
        self.residuals.append(residual)
        self.progress("solving", min(1.0, (self.tolerance / max(residual, 1e-300)) ** 0.25))
        return residual <= self.tolerance or len(self.residuals) >= self.max_iterations

    def report(self) -> dict[str, Any]:
        return {"residuals": self.residuals, "converged": self.residuals[-1] <= self.tolerance}


class ConvexAligner(Aligner):
    """An aligner that minimises ``α·sᵀ(I − A⊗B)s + (1 − α)·‖s − h‖²`` over the scores ``s``."""

    def __init__(self, alpha: float | Tensor, tolerance: float, max_iterations: int, k: int | None) -> None:
        super().__init__()
        if not tolerance >= 0:
            raise ValueError(f"tolerance must be at least 0, got {tolerance!r}")
        self.alpha, self.tolerance = alpha, tolerance
        self.max_iterations = check_count("max_iterations", max_iterations)
        self.k = None if k is None else check_count("k", k)
        self.checked_alpha()

    @property
    def uses(self) -> set[str]:
        return {"anchors", "prior", "edge_weight"}

    def checked_alpha(self) -> float:
        return check_alpha(float(self.alpha.detach() if isinstance(self.alpha, Tensor) else self.alpha))

    def preference(self, problem: Problem, random: Random) -> Csr:
        """``H``: the prior with the known pairs at its highest score, or without either, the baseline's."""
        prior = known = Csr.indicator(problem.anchors[0], problem.anchors[1], problem.shape)
        if problem.prior is not None:
            prior = problem.prior
            if (prior.value < 0).any():
                raise ValueError(
                    f"prior holds a negative score, and {type(self).__name__} reads 0 as no preference"
                )
            if len(known.col):
                is_open = ~torch.isin(prior.row, known.row) & ~torch.isin(prior.col, known.col)
                prior = Csr.sum_of([prior.keep(is_open), known.scaled(prior.value.max())])
        if (has_prior := problem.pairs_with(prior.row)).all():
            return prior
        structural = _structural_prior(problem, random)
        return Csr.sum_of([prior, structural.keep(~has_prior[problem.source.batch[structural.row]])])

    def unit_preference(self, problem: Problem, random: Random) -> tuple[Csr, float]:
        """``H`` over its highest score, which float32 holds whatever the prior's scale, and that score."""
        prior = self.preference(problem, random)
        scale = float(prior.value.max())
        return prior.with_value((prior.value / scale).float()), scale

    def conclude(self, problem: Problem, candidates: Candidates, random: Random, **extras: Any) -> Solution:
        # Balancing settles near ties, but blurs a row whose few listed candidates tower over the rest.
        streams = [Random(random.seed(), random.device) for _ in range(2)]
        matchings = share(match, (compete(candidates), candidates), streams, [problem.anchors] * 2)
        matching = more_conserving(problem, *matchings)
        return replace(audit(problem, matching, candidates, random), **extras)

    def extra_repr(self) -> str:
        names = [
            name for name in vars(self) if not name.startswith("_") and name not in ("training", "alpha")
        ]
        return ", ".join(
            [f"alpha={self.checked_alpha()}", *(f"{name}={getattr(self, name)!r}" for name in names)]
        )


def _structural_prior(problem: Problem, random: Random) -> Csr:
    source, target = Signature().embed(problem.source, problem.target, random)
    # Twins would all list the same few targets; a little noise spreads them over the class.
    spread = [side + 1e-4 * random.normal(*side.shape) for side in (source, target)]
    index = nearest(spread[0], spread[1], STRUCTURAL_WIDTH, problem.source.batch, problem.target.batch)
    distance = kernels.distances(source, target, index)
    return Candidates(
        index, torch.exp(STRUCTURAL_SHARPNESS * (distance[:, :1] - distance)), problem.shape[1]
    ).to_csr()
