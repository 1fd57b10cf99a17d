"""One graph against the consensus of others. These are the independent tasks."""

from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from pyg_edna.aligners import Aligner
from pyg_edna.data import Graph, Problem, Random
from pyg_edna.data.overlay import Overlay
from pyg_edna.joint.consensus import strengths
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr


class Placement(NamedTuple):
    """As in :class:`Solution`, with whether another answer fits about as well, and the inputs that helped."""

    matching: Tensor
    confidence: Tensor
    fit: Tensor
    better_than_chance: bool
    is_ambiguous: bool
    used: set[str]

    @property
    def is_worthwhile(self) -> bool:
        """Where most of a graph is in doubt, its verdict may fail though the rest is right."""
        return self.better_than_chance or float(self.confidence.mean()) > SETTINGS.unlisted / 2


def place(aligner: Aligner, problem: Problem, former: Tensor | None, seed: int) -> Placement:
    """The graph's place in the consensus. Its ``former`` one stays if that conserves clearly more."""
    random = Random(seed, problem.device)
    # A run from the former place would repeat its close calls, and be too sure of them.
    solution = aligner.solved(_begun(aligner, problem, _first_guess(aligner, problem, former, seed)), seed)
    best, answers = solution.matching, [] if former is None else [former]
    if solution.rival is not None:
        # Parts of a nearly symmetric graph choose their sides on their own. What grows from one has no seam.
        regions = [each.where(_region(problem.source, random), -1) for each in [best, solution.rival] * 2]
        answers += [
            aligner.guess(_begun(aligner, problem, each), random.seed())
            for each in [solution.rival, *regions]
        ]
        best = max([best, *answers], key=lambda answer: _overlap(problem, answer))
    elif former is not None and _overlap(problem, best) < SETTINGS.as_good * _overlap(problem, former):
        best = aligner.guess(_begun(aligner, problem, former), seed)
    else:  # leftovers pair up for lack of anything else, and would then confirm each other
        best = best.where(solution.fit > SETTINGS.hopeless, -1)
    confidence, is_ambiguous = solution.candidates.score_of(best), solution.rival is not None
    confidence = solution.confidence.where(best == solution.matching, confidence)
    fit = solution.fit.where((best == solution.matching) | is_ambiguous, confidence)
    used = problem.given() & aligner.uses - {*solution.useless}
    return Placement(best, confidence, fit, bool(solution.better_than_chance), is_ambiguous, used)


def _first_guess(aligner: Aligner, problem: Problem, former: Tensor | None, seed: int) -> Tensor | None:
    """Against the strongest edges, if the consensus is so much denser that signatures would not compare."""
    weight, count = problem.target.adj.value, int(SETTINGS.consensus_edges * len(problem.source.adj.col))
    if not (aligner.takes_start and problem.target.weighted and 0 < count < len(weight)):
        return None
    if former is not None:
        return former
    thin = problem.target.with_edges(weight >= weight.topk(count).values[-1])
    return aligner.solved(replace(problem, target=thin), seed).matching


def _begun(aligner: Aligner, problem: Problem, matching: Tensor | None) -> Problem:
    if matching is None or not aligner.takes_start:
        return problem
    rows = (matching >= 0).nonzero()[:, 0]
    return replace(problem, start=Csr.indicator(rows, matching[rows], problem.shape))


def _region(graph: Graph, random: Random) -> Tensor:
    """The mask of the nodes nearest to an end of a random edge."""
    links = graph.links
    heat = links.value.new_zeros(graph.num_nodes)
    heat[links.col[random.integers(len(links.col), 1)]] = 1
    for _ in range(SETTINGS.hops):
        heat = heat + (links @ heat) / links.counts.clamp(min=1)
    return (heat > 0) & (heat >= heat.topk(1 + int(SETTINGS.nucleus * len(heat))).values[-1])


def _overlap(problem: Problem, matching: Tensor) -> float:
    """The conserved edges by weight. Answers differ by less than the noise in the score's fitted tables."""
    image = Overlay(problem.source, problem.target, matching).images
    is_kept = image >= 0
    return float(
        strengths(problem.source)[is_kept].double() @ problem.target.adj.value[image[is_kept]].double().sqrt()
    )
