"""Simple methods that the Moana paper compares with, written from their descriptions."""

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.linalg import eigsh
from torch import Tensor

from pyg_edna.aligners.base import Aligner, Progress
from pyg_edna.aligners.convex.base import Convergence, ConvexAligner
from pyg_edna.aligners.convex.equation import WIDE, add, normalised, sparse_gain, spread, without_hubs
from pyg_edna.aligners.convex.factorisation import Factorisation, rotate
from pyg_edna.confidence.assess import audit
from pyg_edna.data import Graph, Problem, Random, Solution
from pyg_edna.data.checks import check_count
from pyg_edna.inference import compete
from pyg_edna.inference.matching import match
from pyg_edna.sparse import Candidates, Csr

WIDTH = 32  # candidates per node, as Moana keeps
TIE_JITTER = 1e-5  # or a row of equal scores would be cut to its lowest ids
BLOCK_ROWS = 1024  # of Umeyama's dense scores at a time


class PriorAlone(ConvexAligner):
    """Match by the prior, without a look at the edges."""

    def __init__(self) -> None:
        super().__init__(alpha=0.5, tolerance=0.0, max_iterations=1, k=WIDTH)

    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        prior, _ = self.unit_preference(problem, random)
        prior = prior.scaled(1 + TIE_JITTER * random.uniform(len(prior.col)))
        candidates = Candidates.from_csr(prior, WIDTH)
        # Not `conclude`, which lets the edges choose between two matchings.
        return audit(problem, match(compete(candidates), random, problem.anchors), candidates, random)


class Umeyama(Aligner):
    """Umeyama (1988): compare the magnitudes of the adjacencies' eigenvectors. It ignores a prior.

    Args:
        rank: The leading eigenvectors to use. The original uses all, at cubic cost.
    """

    def __init__(self, rank: int = 128) -> None:
        super().__init__()
        self.rank = check_count("rank", rank)

    @property
    def uses(self) -> set[str]:
        return {"prior", "edge_weight"}

    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        rank = min(self.rank, min(problem.shape) - 1)
        left, right = (_eigenvectors(graph, rank, random) for graph in (problem.source, problem.target))
        best = [(rows @ right.T).topk(min(WIDTH, len(right))) for rows in left.split(BLOCK_ROWS)]
        score, index = (torch.cat(parts) for parts in zip(*best, strict=True))
        candidates = Candidates(index, score, len(right))
        return audit(problem, match(candidates, random), candidates, random)


class ClusterFinal(ConvexAligner):
    """Multilevel FINAL on plain clusters, in the manner of algebraic multigrid.

    It has Moana's clusters, but a cluster's nodes all inherit its scores, so the interpolation loses
    what Moana's rotations keep. One FINAL-P step on each level makes up for some of that.
    """

    def __init__(self, num_levels: int = 5, alpha: float = 0.5) -> None:
        super().__init__(alpha, tolerance=1e-4, max_iterations=30, k=WIDTH)
        self.num_levels = check_count("num_levels", num_levels)

    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        graphs, alpha = (problem.source, problem.target), self.checked_alpha()
        sides = [Factorisation.of(graph, self.num_levels) for graph in graphs]
        (a, b), (prior, _), finer = map(normalised, graphs), self.unit_preference(problem, random), []
        for level in range(1, self.num_levels + 1):
            p, q = (_restriction(side, level) for side in sides)
            finer.append((a, b, prior, p, q))
            a, b, prior = rotate(p, a, p), rotate(q, b, q), rotate(p, prior, q, WIDTH)
        stop = Convergence(self.tolerance, self.max_iterations, progress)
        scores = add(sparse_gain(a, b, prior, alpha, WIDTH, stop), prior.scaled(1 - alpha), k=WIDTH)
        for a, b, prior, p, q in reversed(finer):
            gain = spread(a.scaled(alpha), rotate(p.T, scores, q.T), without_hubs(b, WIDTH), WIDE * WIDTH)
            scores = add(gain, prior.scaled(1 - alpha), k=WIDTH)
        return self.conclude(problem, Candidates.from_csr(scores, WIDTH), random)


def _eigenvectors(graph: Graph, rank: int, random: Random) -> Tensor:
    """Rows of unit length, as those of the whole basis are."""
    adj = graph.adj
    matrix = scipy.sparse.csr_array((adj.value.double().numpy(), adj.col.numpy(), adj.ptr.numpy()), adj.shape)
    values, vectors = eigsh(
        matrix, rank, which="LA", v0=random.normal(adj.num_rows).double().numpy(), tol=1e-6
    )
    return torch.nn.functional.normalize(torch.from_numpy(np.abs(vectors[:, values.argsort()])).float())


def _restriction(side: Factorisation, level: int) -> Csr:
    """Orthonormal rows that each average the clusters of the level below that merge."""
    cluster = side.clusters(level)[side.active(level - 1)]
    size = cluster.bincount()
    members = torch.arange(len(cluster), device=cluster.device)
    return Csr.from_entries(cluster, members, size[cluster].double().rsqrt(), (len(size), len(cluster)))
