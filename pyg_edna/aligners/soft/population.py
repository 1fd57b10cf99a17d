"""Two samples of one population share few edges, but their heat spreads alike.

Both graphs are laid into one space, by their shapes and by the heat from known pairs. A node's beliefs are
its nearest targets there.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pyg_edna.aligners.base import Progress
from pyg_edna.aligners.soft.known import Known
from pyg_edna.aligners.soft.regions import Regions, hellinger
from pyg_edna.aligners.soft.transport import Answers, Landmarks, coordinates, transport
from pyg_edna.confidence.rivals import NUM_DECISIVE
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.model.evidence import node_groups
from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.neighbors import nearest
from pyg_edna.sparse.segments import segment_sum

NUM_NEAREST, NUM_CANDIDATES = 8, 64
NEIGHBOURHOOD = 0.25  # the share of the targets that count as near a match
ANCHOR_COST = 0.003  # what each known pair weighs in the coarse match, against distortion
SHAPE_WORTH = 12  # known pairs whose heat weighs as much as the coarse match

Evolve = Callable[[Callable[[Tensor], Tensor], Tensor, Random], tuple[Tensor, list[dict[str, Any]]]]


def align_samples(
    problem: Problem, tau: float | None, evolve: Evolve | None, random: Random, progress: Progress
) -> Solution:
    """Of one pair of graphs. ``tau`` replaces the first guess at the duration of the known pairs' heat."""
    for name, graph in ("source", problem.source), ("target", problem.target):
        if not graph.adj.value.any():
            raise ValueError(
                f"the {name} has no edges for heat to flow over: build them with io.neighbor_graph"
            )
    progress("regions", 0.0)
    sides = share(
        Regions.of, (problem.source, problem.target), [Random(random.seed(), random.device) for _ in range(2)]
    )
    places = [side.positions(side.duration(SETTINGS.parts)) for side in sides]
    marks = [Landmarks.of(side, own, random) for side, own in zip(sides, places, strict=True)]
    known, is_useless = _known(problem, sides, marks[0], random)

    progress("transport", 0.0)
    cost = None
    if known is not None:
        heat = map(hellinger, known.heat(_durations(sides, SETTINGS.parts)))
        left, right = (
            normalize(segment_sum(own, mark.of_region, len(mark.mass)))
            for own, mark in zip(heat, marks, strict=True)
        )
        cost = ANCHOR_COST * known.count * torch.cdist(left, right).square()
    answers = transport(marks[0], marks[1], cost, random)
    joint, history = coordinates(answers.couplings[0], sides, marks), dict[str, Any](evolution=[])
    if known is None:
        rate, is_contested = _agreement(answers, marks[0], marks[1])
        presence, verdict = torch.ones_like(rate), bool(rate @ sides[0].mass > 1 / 2)
    else:
        progress("diffusion", 0.0)
        joint, rate, presence = _with_heat(known, joint, tau, evolve, random, history)
        is_contested, verdict = rate < 0, known.is_informative(_durations(sides, known.parts))

    progress("neighbours", 0.0)
    candidates, region = _nearest(problem, sides, joint, random), sides[0].of_node
    presence = presence[region].where(region >= 0, 0).index_fill(0, problem.anchors[0], 1)
    matching = candidates.index[:, 0].where(presence > 1 / 2, -1)
    confidence = (rate[region] * presence).index_fill(0, problem.anchors[0], 1) * (matching >= 0)
    hubs = (problem.source.links.counts * (is_contested[region] & (region >= 0))).topk(
        min(NUM_DECISIVE, len(region))
    )
    return Solution(
        matching, confidence, candidates.with_score(candidates.score * presence[:, None].clamp(min=1e-6)),
        matching.new_tensor([verdict]).bool(), history=history | {"answers": answers.chance.tolist()},
        decisive=(matching < -1).index_put((hubs.indices,), hubs.values > 0),
        useless={"x": matching.new_tensor([is_useless]).bool()},
    )  # fmt: skip


def _durations(sides: list[Regions], parts: float) -> Tensor:
    return torch.stack([side.duration(parts) for side in sides])


def _known(
    problem: Problem, sides: list[Regions], marks: Landmarks, random: Random
) -> tuple[Known | None, bool]:
    """The known pairs, with the mutual nearest neighbours by ``x`` unless those are no better than chance."""
    if "x" in (vectors := problem.vectors()):
        left, right = ((x - x.mean(0)).float() for x in vectors["x"])
        left, right = (normalize(x) if x.size(1) > 2 else x for x in (left, right))
        batches, rows = (
            (problem.source.batch, problem.target.batch),
            random.permutation(len(left))[: SETTINGS.large_sample],
        )
        cols = nearest(left[rows], right, 1, batches[0][rows], batches[1], wide=True)[:, 0]
        back = nearest(right[cols], left, SETTINGS.width, batches[1][cols], batches[0], wide=True)
        pairs = torch.stack([rows, cols])[:, (back == rows[:, None]).any(1)]
        if (found := Known.of(pairs, sides, marks, random)) and found.is_informative(
            _durations(sides, found.parts)
        ):
            return Known.of(torch.cat([problem.anchors, pairs], dim=1), sides, marks, random), False
    return Known.of(problem.anchors, sides, marks, random), "x" in vectors


def _with_heat(
    known: Known,
    shape: list[Tensor],
    tau: float | None,
    evolve: Evolve | None,
    random: Random,
    history: dict[str, Any],
) -> tuple[list[Tensor], Tensor, Tensor]:
    """The joint coordinates, and each source region's rate of success and chance of having a counterpart."""

    def expressed(genes: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The genes are the log factors on the first guesses at τ and at the weight of the shapes."""
        return first * genes[0].exp(), [
            own * (SHAPE_WORTH / known.count) ** 2 * genes[1].exp() for own in shape
        ]

    def fitness(population: Tensor) -> Tensor:
        # A few pairs are too few to stray far from the first guess.
        strays = SETTINGS.stray * population.square().sum(1) / known.held.size(1)
        return torch.stack([1 / 2 - known.ranks(*expressed(genes)).mean() for genes in population]) - strays

    usual_taus, genes = _durations(known.sides, known.parts), shape[0].new_zeros(2)
    first = usual_taus if tau is None else torch.full_like(usual_taus, tau)
    if evolve and known.count > 2:
        genes, generations = evolve(fitness, genes, random)
        history["evolution"].append(
            [each | {"tau": expressed(genes.new_tensor(each["tau"]))[0].tolist()} for each in generations]
        )
    taus, shape = expressed(genes)
    history["tau"], heat = taus.tolist(), known.heat(taus)
    # The rate near a region leans on the held pairs whose heat reaches it.
    hits = (known.ranks(taus, shape) < NEIGHBOURHOOD).float()
    usual, nearby = (hits.sum() + 2 * NEIGHBOURHOOD) / (len(hits) + 2), known.heat(usual_taus)[0]
    weight = nearby[:, : len(hits)].relu() / known.parts
    rate = (weight @ hits + SETTINGS.parts * usual) / (weight.sum(1) + SETTINGS.parts)
    joint = [torch.cat([own, hellinger(each)], dim=1) for own, each in zip(shape, heat, strict=True)]
    return joint, rate, known.presence(nearby)


def _agreement(answers: Answers, source: Landmarks, target: Landmarks) -> tuple[Tensor, Tensor]:
    """For each source region, the answers' belief in its match's surroundings, and whether they differ."""
    order = target.distance.argsort(1)
    before = target.mass[order].cumsum(1) - target.mass[order] / 2
    is_near = torch.zeros_like(before).scatter_(1, order, (before < NEIGHBOURHOOD).float())
    shares = answers.couplings / source.mass[:, None]
    each = (shares * is_near[shares[0].argmax(1)]).sum(2)
    rate = answers.chance @ each
    is_contested = answers.chance @ (each < each[0] / 2).float() > answers.chance.sum() / SETTINGS.soft_odds
    return rate[source.of_region], is_contested[source.of_region] & (
        source.mass @ is_contested.float() > NEIGHBOURHOOD
    )


def _nearest(problem: Problem, sides: list[Regions], joint: list[Tensor], random: Random) -> Candidates:
    """Beliefs that fall with the distance in the joint space. A known pair is certain."""
    axes = torch.linalg.svd((both := torch.cat(joint)) - both.mean(0), full_matrices=False).Vh[
        : SETTINGS.width
    ]
    left, right = share(lambda side, own: side.interpolate(own @ axes.T), sides, joint)
    groups = node_groups(replace(problem, anchors=problem.anchors[:, :0]))
    spare = int(max(groups[0].max(), groups[1].max())) + 1  # for the nodes that no heat reaches
    rows, cols = (
        group.where(side.of_node >= 0, spare + k)
        for k, (group, side) in enumerate(zip(groups, sides, strict=True))
    )
    left, right = (x + 1e-4 * random.normal(*x.shape) for x in (left, right))  # ids must decide no tie
    index = nearest(left, right, NUM_NEAREST, rows, cols)
    squares = kernels.distances(left, right, index).square().where(index >= 0, 0)
    found = Candidates(index, (-squares / squares.amax(1, keepdim=True).clamp(min=1e-30)).exp(), len(right))
    # A step of the target's walk hedges against the noise in single nodes.
    matrix = found.to_csr()
    hedged = kernels.product(matrix, sides[1].walk, NUM_CANDIDATES)
    found = Candidates.from_csr(hedged.keep(rows[hedged.row] == cols[hedged.col]), NUM_CANDIDATES)
    found.index[problem.anchors[0]] = -1
    found.index[problem.anchors[0], 0], found.score[problem.anchors[0], 0] = problem.anchors[1], 1
    return found.with_score(normalize(found.with_score(found.score).score, p=1))
