"""An input that says nothing must change nothing, so each has to show its worth in each pair.

Weights that are fitted to beliefs confirm themselves. An input is therefore judged on its own, or on an
alignment that was made without it.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.confidence.chance import stands_alone
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.data.overlay import Overlay
from pyg_edna.inference import Run
from pyg_edna.model import Evidence, Score
from pyg_edna.model.edge_kinds import EdgeKinds
from pyg_edna.model.fit import refit
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import segment_mean

EDGE_INPUTS = ("edge_weight", "edge_type", "edge_attr", "directed edges")
POTENTIALS = {"x": "features: x", "start": "features: start", "prior": "prior", "pos": "positions"}

Masks = dict[str, Tensor]


def useless_inputs(
    evidence: Evidence,
    first: Run,
    flipped: bool,
    solve: Callable[[Problem, bool], Solution],
    random: Random,
    trusted: Collection[str],
) -> tuple[Masks, Solution | None]:
    """For each input that is refuted in some pair, the mask of those pairs.

    Args:
        first: A run with every input.
        flipped: Whether the evidence has the user's target as its source.
        solve: Aligns a problem as it is; if asked, with its first runs only.
        trusted: The inputs that the user has weighed.

    Returns:
        Those masks, and the solution of the whole problem without those inputs, if it was made on the way.
    """
    problem, given = evidence.problem, evidence.problem.given_by_pair()
    # A pair of few nodes can refute nothing, so its user is trusted.
    is_large = torch.minimum(problem.source.sizes, problem.target.sizes) > 2 * SETTINGS.width
    doubtful, is_decisive = Masks(), Masks()
    for name in [*EDGE_INPUTS, *problem.vectors(), "prior", "pos"]:
        # Relations are weighed one by one, and those that say nothing get no say.
        is_trusted = name in trusted or (evidence.relations is not None and name in EDGE_INPUTS)
        if not (doubt := given[name] & is_large & (not is_trusted)).any():
            continue
        is_decisive[name] = _gain(evidence, name, first.matching, random) > problem.source.sizes / 2
        doubt &= ~(is_decisive[name] & (SETTINGS.luck * first.score.presence > first.score.choices))
        if name not in (*EDGE_INPUTS, "pos") and doubt.any():
            doubt &= ~stands_alone(problem, name)
        doubtful |= {name: doubt} if doubt.any() else {}

    # Even a good input gains little on a few dozen nodes.
    needed = (problem.source.sizes / SETTINGS.width - 1).clamp(max=SETTINGS.significance)
    useless, whole = {name: torch.zeros_like(is_large) for name in doubtful}, None
    for names, pairs in patterns(doubtful):
        part = (problem if pairs.all() else problem.select(pairs)).without(names)
        rows, targets = (pairs[graph.batch].nonzero()[:, 0] for graph in (problem.source, problem.target))
        for is_quick in (
            True,
            False,
        ):  # one run is enough to show that an input helps, but not that it does not
            plain = solve(part.flipped() if flipped else part, is_quick)
            found = Overlay(part.target, part.source, plain.matching).inverse if flipped else plain.matching
            matching = first.matching.index_copy(0, rows, targets[found].where(found >= 0, -1))
            helps = {name: _gain(evidence, name, matching, random) > needed for name in names}
            if all(mask[pairs].all() for mask in helps.values()):
                break
        # Where the edges allow several answers, the input may have chosen another that fits as well.
        share = torch.full_like(first.score.presence, SETTINGS.conclusive**2)
        sides = part.target if flipped else part.source
        is_open = segment_mean(plain.confidence, sides.batch, part.num_pairs) < 1 - SETTINGS.agreement
        share[pairs] = share[pairs].where(~is_open, SETTINGS.agreement)
        fits = first.score.presence >= share * Score(evidence, matching).presence
        for name in names:
            useless[name][pairs] = plain.better_than_chance & ~(helps[name] | fits & is_decisive[name])[pairs]
        whole = plain if pairs.all() and all(useless[name].all() for name in names) else None
    return {name: mask for name, mask in useless.items() if mask.any()}, whole


def patterns(masks: Masks) -> Iterator[tuple[list[str], Tensor]]:
    """Each set of names that some pairs have, with the mask of those pairs."""
    table = torch.stack(list(masks.values()), dim=1) if masks else torch.zeros(0, 1, dtype=torch.bool)
    for pattern in table[table.any(1)].unique(dim=0) if masks else ():
        yield [name for name, is_in in zip(masks, pattern, strict=True) if is_in], (table == pattern).all(1)


def _gain(evidence: Evidence, name: str, matching: Tensor, random: Random) -> Tensor:
    """For each pair, the nats that the named input adds to the matching's score, at its best weights."""
    if name in EDGE_INPUTS:
        alone = evidence.problem.without([other for other in EDGE_INPUTS if other != name])
        score = Score(replace(evidence, kinds=EdgeKinds.of(alone)), matching)
        return score.edges - score.presence
    own = evidence.only(*(key for key in evidence.given if key.startswith(POTENTIALS[name])))
    rows = (matching >= 0).nonzero()[:, 0]
    pairs = torch.stack([evidence.source.of_node[rows], evidence.target.of_node[matching[rows]]])
    if own.potentials:
        own = refit(own, pairs, evidence.rows.new_empty(len(evidence.source), 0), random)
    return Score(own, matching).nodes
