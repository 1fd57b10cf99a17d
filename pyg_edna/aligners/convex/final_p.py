"""FINAL-P: alignment as a convex problem."""

from typing import Literal

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.aligners.base import Progress
from pyg_edna.aligners.convex.base import Convergence, ConvexAligner
from pyg_edna.aligners.convex.equation import (
    DENSE_COPIES,
    normalised,
    sandwich,
    scores_from,
    solve_dense,
    sparse_gain,
)
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.data.checks import check_choice, check_count
from pyg_edna.runtime.memory import check_memory
from pyg_edna.sparse import Candidates, Csr

MAX_AUTO_DENSE = 2**22  # pairs of nodes; up to here the exact solution costs no more than the sparse one


class FinalP(ConvexAligner):
    """FINAL-P (Zhang and Tong): neighbours of likely partners are likely partners.

    The scores solve ``S = α·A·S·B + (1 − α)·H`` for the symmetrically normalised adjacencies and the
    prior ``H``, and are matched greedily. ``history`` has the solver, its residuals and ``converged``.

    Args:
        alpha: The weight of the edges against the prior, in (0, 1). It may be a parameter.
        solver: ``"fixed-point"`` and the faster ``"chebyshev"`` are exact and hold all of ``S``.
            ``"top-k"`` holds ``k`` entries a row. ``"auto"`` is exact up to about 2,000 nodes a side.
        tolerance: The relative residual at which to stop.
        k: Candidates per node.
    """

    def __init__(
        self,
        alpha: float | Tensor = 0.5,
        solver: Literal["auto", "fixed-point", "chebyshev", "top-k"] = "auto",
        tolerance: float = 1e-4,
        max_iterations: int = 100,
        k: int = 64,
    ) -> None:
        super().__init__(alpha, tolerance, max_iterations, check_count("k", k))
        check_choice("solver", solver, ("auto", "fixed-point", "chebyshev", "top-k"))
        self.solver = solver

    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        assert self.k is not None
        solver: str = self.solver
        if solver == "auto":
            solver = "chebyshev" if problem.shape[0] * problem.shape[1] <= MAX_AUTO_DENSE else "top-k"
        if solver != "top-k":
            _check_dense(problem, torch.float32)
        prior, scale = self.unit_preference(problem, random)
        stop = Convergence(self.tolerance, self.max_iterations, progress)
        if solver == "top-k":
            a, b = normalised(problem.source), normalised(problem.target)
            gain = sparse_gain(a, b, prior, alpha := self.checked_alpha(), self.k, stop)
            candidates = Candidates.from_csr(scores_from(gain, a, b, prior, alpha, self.k), self.k)
        else:
            score, index = self._exact(problem, prior.to_dense(), stop).topk(min(self.k, problem.shape[1]))
            candidates = Candidates(index.where(score > 0, -1), score.clamp(min=0), problem.shape[1])
        history = {"solver": solver, "scale": scale, **stop.report()}
        return self.conclude(problem, candidates, random, history=history)

    def scores(
        self, source: Data, target: Data, prior: Tensor | None = None, anchors: Tensor | None = None
    ) -> Tensor:
        """All of ``S``, exactly, differentiable in the prior and in ``alpha``."""
        problem, stop = (
            self._dense_problem(source, target, prior, anchors),
            Convergence(self.tolerance, self.max_iterations),
        )
        scores = self._exact(problem, self._dense_prior(problem, prior), stop)
        if not stop.report()["converged"]:
            raise RuntimeError(
                f"the residual is still {stop.residuals[-1]:.2g} after {self.max_iterations} iterations: "
                "raise max_iterations or tolerance"
            )
        return scores

    def objective(self, scores: Tensor, source: Data, target: Data, prior: Tensor | None = None) -> Tensor:
        """What :meth:`scores` minimises."""
        problem = self._dense_problem(source, target, prior, None)
        smooth = sandwich(normalised(problem.source), scores, normalised(problem.target))
        misfit = (scores - self._dense_prior(problem, prior)).square().sum()
        return self.alpha * (scores * (scores - smooth)).sum() + (1 - self.alpha) * misfit

    def _dense_problem(
        self, source: Data, target: Data, prior: Tensor | None, anchors: Tensor | None
    ) -> Problem:
        self.check(problem := Problem.build(source, target, anchors, prior))
        _check_dense(problem, torch.float32 if problem.prior is None else problem.prior.value.dtype)
        return problem

    def _dense_prior(self, problem: Problem, given: Tensor | None) -> Tensor:
        prior: Csr = self.preference(problem, Random(0, problem.device))
        if given is None or given.layout != torch.strided or problem.anchors.numel():
            return prior.to_dense()
        return given.to(prior.value)  # its zeros have gradients too

    def _exact(self, problem: Problem, prior: Tensor, stop: Convergence) -> Tensor:
        self.checked_alpha()
        a, b = normalised(problem.source), normalised(problem.target)
        return solve_dense(
            a, b, prior, torch.as_tensor(self.alpha, dtype=prior.dtype), self.solver != "fixed-point", stop
        )


def _check_dense(problem: Problem, dtype: torch.dtype) -> None:
    rows, cols = problem.shape
    job = f"a dense solve of {rows:,} by {cols:,} nodes"
    check_memory(DENSE_COPIES * rows * cols * dtype.itemsize, problem.device, job, 'use solver="top-k"')
