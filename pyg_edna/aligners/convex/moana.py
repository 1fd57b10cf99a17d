"""Moana: coarsen, align the coarsest level, interpolate down, refine."""

import math

from torch_geometric.data import Data

from pyg_edna.aligners.base import Progress
from pyg_edna.aligners.convex.base import Convergence, ConvexAligner
from pyg_edna.aligners.convex.equation import WIDE, add, scores_from, sparse_gain, spread, without_hubs
from pyg_edna.aligners.convex.factorisation import Factorisation, rotate
from pyg_edna.aligners.convex.levels import scored_level
from pyg_edna.data import Level, Problem, Random, Solution
from pyg_edna.data.checks import check_count
from pyg_edna.runtime.memory import check_memory
from pyg_edna.runtime.threads import share
from pyg_edna.sparse import Candidates, Csr

UNCUT_BYTES = 100  # per pair of nodes when no row is cut: a few sparse matrices that are all but full


class Moana(ConvexAligner):
    """Multilevel network alignment (Zhang, Tong, Maciejewski and Eliassi-Rad).

    Orthogonal rotations turn FINAL-P's equation into a smaller one with the same solution, which
    also aligns clusters. They are in the result's ``levels``.

    Args:
        num_levels: Levels of rotations. A :class:`MoanaCoarsening` of as many levels is reused.
        alpha: The weight of the edges against the prior, in (0, 1).
        tolerance: The relative residual at which the coarsest level is solved.
        k: Entries kept in each row at every level; ``None`` keeps all, at quadratic cost.
        core_diagonal: Whether to cut the coarsest matrices to their core and diagonal. Without this
            cut and ``k``, Moana equals FINAL-P.
        refine: Whether to end with one FINAL-P step on the nodes.
    """

    def __init__(
        self,
        num_levels: int = 5,
        alpha: float = 0.5,
        tolerance: float = 1e-4,
        max_iterations: int = 30,
        k: int | None = 32,
        core_diagonal: bool = True,
        refine: bool = True,
    ) -> None:
        super().__init__(alpha, tolerance, max_iterations, k)
        self.num_levels = check_count("num_levels", num_levels)
        self.core_diagonal, self.refine = core_diagonal, refine

    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        if self.k is None:
            needed = UNCUT_BYTES * problem.shape[0] * problem.shape[1]
            check_memory(needed, problem.device, "Moana with k=None", "give k a value")
        progress("coarsening", 0.0)
        left, right = share(Factorisation.of, (problem.source, problem.target), [self.num_levels] * 2)
        (prior, scale), alpha = self.unit_preference(problem, random), self.checked_alpha()
        rotations = [(left.rotation(level), right.rotation(level)) for level in range(1, self.num_levels + 1)]
        coarse, cluster_priors = prior, []
        for level, (p, q) in enumerate(rotations, 1):
            coarse = rotate(p, coarse, q, self.k)
            cluster_priors.append(coarse.submatrix(left.active(level), right.active(level)).scaled(1 - alpha))

        stop = Convergence(self.tolerance, self.max_iterations, progress)
        # Only what the edges add is interpolated. The prior is known exactly, and cutting would blur it.
        gain = self._coarsest_gain(left, right, coarse, stop)
        levels: list[Level] = []
        for level, (p, q) in reversed(list(enumerate(rotations, 1))):
            progress("interpolating", 1 - level / self.num_levels)
            scores = add(gain.submatrix(left.active(level), right.active(level)), cluster_priors.pop())
            levels.insert(0, scored_level(left.clusters(level), right.clusters(level), scores, random))
            gain = rotate(p.T, gain, q.T, self.k)

        if self.refine:
            scores = add(gain, prior.scaled(1 - alpha))
            gain = spread(
                left.adj.scaled(alpha), scores, without_hubs(right.adj, self.k), self.k and WIDE * self.k
            )
            scores = scores_from(gain, left.adj, right.adj, prior, alpha, self.k)
        else:
            scores = add(gain, prior.scaled(1 - alpha), k=self.k)
        candidates = Candidates.from_csr(scores, self.k or problem.shape[1])
        history = {"scale": scale, **stop.report()}
        return self.conclude(problem, candidates, random, levels=tuple(levels), history=history)

    def error_bound(self, source: Data, target: Data) -> float:
        """The authors' bound on ``‖S* − S‖ / ‖S‖`` due to the core-diagonal cut, at every level.

        It is infinite where it does not apply, which is whenever that cut drops more than a trace.
        It leaves out the cut to ``k``. Ranks are bounded by the nodes that have an edge.
        """
        problem, alpha = Problem.build(source, target), self.checked_alpha()
        sides = [Factorisation.of(graph, self.num_levels) for graph in (problem.source, problem.target)]
        errors, ranks = [side.error() for side in sides], [int((side.adj.counts > 0).sum()) for side in sides]
        spread = errors[0] * ranks[1] + errors[1] * ranks[0] + errors[0] * errors[1]
        product = math.sqrt(alpha / (2 * min(problem.shape))) * spread * (1 + alpha) / (1 - alpha)
        return 2 * product / (1 - product) if product < 1 else math.inf

    def _coarsest_gain(self, left: Factorisation, right: Factorisation, prior: Csr, stop: Convergence) -> Csr:
        alpha, top = self.checked_alpha(), self.num_levels
        if not self.core_diagonal:
            return sparse_gain(left.rotated(top), right.rotated(top), prior, alpha, self.k, stop)
        a, b = left.core_diagonal, right.core_diagonal
        # The block of two diagonals has a closed form. The three that touch a core share one iteration.
        in_core = left.active(top)[prior.row] | right.active(top)[prior.col]
        outer = prior.keep(~in_core)
        ratio = (alpha * a.sum()[outer.row] * b.sum()[outer.col]).float()
        inner = sparse_gain(a, b, prior.keep(in_core), alpha, self.k, stop)
        return add(inner, outer.scaled((1 - alpha) * ratio / (1 - ratio)), k=self.k)
