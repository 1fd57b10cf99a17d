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
    better_than_chance: bool
    is_ambiguous: bool
    used: set[str]


def place(aligner: Aligner, problem: Problem, former: Tensor | None, seed: int) -> Placement:
    """The graph's place in the consensus, from its ``former`` one if it has any."""
    random, takes_start = Random(seed, problem.device), "start" in aligner.uses

    def begun(matching: Tensor | None) -> Problem:
        return (
            problem
            if matching is None or not takes_start
            else replace(problem, start=_listed(problem, matching))
        )

    # A run from the former place would repeat its close calls, and be too sure of them.
    solution = aligner.solved(begun(_first_guess(aligner, problem, former, seed)), seed)
    if former is not None and _overlap(problem, solution.matching) < SETTINGS.conclusive**4 * _overlap(
        problem, former
    ):
        solution = aligner.solved(begun(former), seed)
    verdict, used = bool(solution.better_than_chance), problem.given() & aligner.uses - {*solution.useless}
    if solution.rival is None:
        return Placement(solution.matching, solution.confidence, verdict, False, used)

    # Parts of a nearly symmetric graph choose their sides on their own. What grows from one part has no seam.
    answers = [solution.matching, *([] if former is None else [former])]
    answers += [aligner.guess(begun(solution.rival), random.seed())]
    for answer in [solution.matching, solution.rival] * 2:
        region = answer.where(_region(problem.source, random), -1)
        answers.append(aligner.guess(begun(region), random.seed()))
    best = max(answers, key=lambda answer: _overlap(problem, answer))
    return Placement(best, solution.candidates.score_of(best), verdict, True, used)


def _first_guess(aligner: Aligner, problem: Problem, former: Tensor | None, seed: int) -> Tensor | None:
    """Against the strongest edges, if the consensus is so much denser that signatures would not compare."""
    weight, count = problem.target.adj.value, int(SETTINGS.consensus_edges * len(problem.source.adj.col))
    if not ("start" in aligner.uses and problem.target.weighted and 0 < count < len(weight)):
        return None
    if former is not None:
        return former
    thin = problem.target.with_edges(weight >= weight.topk(count).values[-1])
    return aligner.solved(replace(problem, target=thin), seed).matching


def _listed(problem: Problem, matching: Tensor) -> Csr:
    return Csr.indicator(rows := (matching >= 0).nonzero()[:, 0], matching[rows], problem.shape)


def _region(graph: Graph, random: Random) -> Tensor:
    """The mask of the nodes nearest to an end of a random edge."""
    links = graph.links
    heat = links.value.new_zeros(graph.num_nodes).index_fill_(
        0, links.col[random.integers(len(links.col), 1)], 1
    )
    for _ in range(SETTINGS.hops):
        heat = heat + (links @ heat) / links.counts.clamp(min=1)
    return (heat > 0) & (heat >= heat.topk(1 + int(SETTINGS.nucleus * len(heat))).values[-1])


def _overlap(problem: Problem, matching: Tensor) -> float:
    """The conserved edges by weight. Answers differ by less than the noise in the score's fitted tables."""
    image = Overlay(problem.source, problem.target, matching).images
    return float((strengths(problem.source) * problem.target.adj.value[image].sqrt())[image >= 0].sum())
