"""EDNA's search: the starts in turn, from the cheapest up, until a run is conclusive."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna import starts
from pyg_edna.aligners.base import Progress
from pyg_edna.confidence.assess import conclude
from pyg_edna.data import Random, Solution
from pyg_edna.data.alignment import SURE
from pyg_edna.inference import Run, infer
from pyg_edna.inference.finish import finish, joined, small_pairs
from pyg_edna.inference.select import blend, is_conclusive
from pyg_edna.model import Evidence, Model, Potential
from pyg_edna.model.evidence import SIGNATURE
from pyg_edna.model.fit import refit
from pyg_edna.model.terms import even_odds
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.segments import rank_within, segment_mean

RELATIONS = "structure: relations"

AddHeat = Callable[[Evidence, Candidates, Tensor | None], Evidence]


class Search:
    """The runs on one problem.

    Args:
        flipped: Whether the model has the user's target as its source.
        add_heat: Adds heat to the evidence, given candidates and any settled pairs.
    """

    def __init__(
        self,
        model: Model,
        flipped: bool,
        add_heat: AddHeat,
        num_seeds: int,
        random: Random,
        progress: Progress,
        history: dict[str, Any],
    ) -> None:
        self.model, self.add_heat, self.num_seeds = model, add_heat, num_seeds
        self.flipped, self.random, self.progress = flipped, random, progress
        self.runs: list[Run] = []
        self.rival: Run | None = None
        self.history, history["runs"] = history, []

    @property
    def is_settled(self) -> Tensor:
        return torch.stack([is_conclusive(self.model.evidence, run.score) for run in self.runs]).any(0)

    def begin(self) -> None:
        self._try(starts.signatures)
        self._try(starts.refitted)

    def widen(self, effort: float) -> None:
        if len(self.model.evidence.source.kind) or self.model.evidence.given:  # else all runs are the same
            for start in self._further_starts(effort):
                if self.is_settled.all():
                    return
                self._try(start)

    def solution(self) -> Solution:
        evidence = self.model.evidence
        best = self.runs[0] if len(self.runs) == 1 else Run.of(self.model, blend(evidence, self.runs))
        runs = self.runs
        if finished := finish(self.model, best, self.random):
            runs = [*runs, finished]
            best = joined(self.model, best, finished)
        return replace(conclude(evidence, best, runs, self.rival, self.flipped), history=self.history)

    def _further_starts(self, effort: float) -> Iterator[starts.Start]:
        yield from (
            starts.isomorphism,
            starts.softassign,
            starts.all_pairs,
            starts.tree_counts,
            starts.restart,
        )
        count = 0 if effort <= 1 and self._is_confirmed() else SETTINGS.runs * effort
        if not count and self._has_distinct_hubs():
            return
        if small_pairs(self.model.evidence).all():  # the finish does better than more runs
            count /= SETTINGS.runs
        elif count and starts.flawless(self.model, self.runs[0])[1].all():  # little is left to search
            count /= 2
        yield from [starts.restart] * (math.ceil(count) - 1) + [starts.rival] + [starts.repair] * int(count)

    def _is_confirmed(self) -> bool:
        """Whether the last run repeats a strong one's sure matches, with nothing left to fit or in doubt."""
        evidence, runs = self.model.evidence, self.runs[-2:]
        source, ((first, before), (last, now)) = evidence.source, (run.beliefs.best() for run in runs)
        sure = (before.maximum(now) > SURE).float()
        agrees = source.total(sure * (first == last)) > SETTINGS.conclusive**3 * source.total(sure)
        is_plain = not (evidence.is_fitted or evidence.pinned.any())
        if is_plain:
            return bool((agrees & (SETTINGS.luck * runs[0].score.surprise > 1)).all())
        return bool((agrees & (source.mean(sure) > SETTINGS.conclusive)).all()) and bool(
            (runs[0].score.odds > 0).all()
        )

    def _has_distinct_hubs(self) -> bool:
        """Whether most hubs' partners are their likeliest candidates, as no mirror image would leave them."""
        evidence, source = self.model.evidence, self.model.evidence.source
        hubs = (rank_within(source.batch, source.degree) < 4 * SETTINGS.width).nonzero()[:, 0]
        rivals, partner = self.seeds.index[hubs], self.runs[0].beliefs.best()[0][hubs, None]
        likeness = evidence.potentials[SIGNATURE].values(hubs, torch.cat([partner, rivals], dim=1))
        is_first = (likeness[:, 0] >= likeness.amax(1)).float()
        return bool((segment_mean(is_first, source.batch[hubs], source.num_pairs) > 2 / 3).all())

    def _try(self, start: starts.Start) -> None:
        if (proposal := start(self.model, self.runs)) is None:
            return
        name, evidence = start.__name__.replace("_", " "), self.model.evidence
        self.progress(name, 0.0)
        if self.runs and (evidence.is_fitted or evidence.pinned.any()):
            self.model = self.model.given(evidence := self._refitted(evidence))
        if proposal.is_rival:  # earlier hints are for the answer that it shuns
            evidence = evidence.only(*(key for key in evidence.potentials if not key.startswith("hints")))
        if proposal.hints is not None:
            evidence = evidence.including(
                {f"hints: {name}": Potential.hint(proposal.hints, even_odds(evidence.problem))}
            )
        run, log = self._run(name, _perturbed(evidence, proposal.perturbed, self.random), proposal)
        if proposal.is_rival and len(evidence.source) <= SETTINGS.sample and not self._is_strong(run).any():
            # A rival that did not catch on has refuted nothing, and a small pair can afford to ask again.
            for _ in range(SETTINGS.runs):
                run, log = self._run(name, _perturbed(evidence, True, self.random), proposal, is_heated=True)
                if self._is_second_answer(run):
                    break
        self.history["runs"].append({"name": name} | log)
        if proposal.is_rival:
            self._add_rival(run)
            return
        if all((run.score.edges >= other.score.edges / SETTINGS.luck).any() for other in self.runs):
            self.model = self.model.given(evidence)  # false hints would make the restarts agree
        self.runs = [run] if proposal.supersedes else [*self.runs, run]

    def _is_strong(self, run: Run) -> Tensor:
        best = torch.stack([other.score.edges for other in self.runs]).amax(0)
        return run.score.edges > SETTINGS.agreement * best

    def _is_second_answer(self, run: Run) -> bool:
        """Whether it is strong, and unlike the best run in most nodes."""
        best = max(self.runs, key=lambda other: float(other.score.edges.sum()))
        is_other = self.model.evidence.source.mean(best.differs(run).float()) > 1 / 2
        return bool((is_other & self._is_strong(run)).any())

    def _add_rival(self, run: Run) -> None:
        """A rival that came back is one more run. Of two different answers, the search follows the better."""
        if self.model.evidence.source.num_pairs == 1 and not self._is_second_answer(run):
            # A restart may have found the second answer, which the rival then shunned.
            found = next(filter(self._is_second_answer, self.runs), run)
            self.runs, run = [run if each is found else each for each in self.runs], found
        edges = torch.stack([other.score.edges for other in self.runs])
        best, source = edges.argmax(0), self.model.evidence.source
        former = self.runs[int(best.mode().values)]
        is_other = source.mean(former.differs(run).float()) > 1 - SETTINGS.agreement
        wins = is_other & (run.score.edges > edges.amax(0))
        is_nearer = [
            source.total(other.agrees(run).float()) > source.total(other.agrees(former).float())
            for other in self.runs
        ]
        outside = [is_other & (near != wins) for near in is_nearer] + [is_other & ~wins]
        self.runs = [
            replace(each, is_outside=mask) for each, mask in zip([*self.runs, run], outside, strict=True)
        ]
        self.rival = Run.either(self.model, wins, former, run)

    def _run(
        self, name: str, evidence: Evidence, proposal: starts.Proposal, is_heated: bool = False
    ) -> tuple[Run, dict[str, Any]]:
        groups, settled = evidence.groups, proposal.settled
        if settled is None:
            self.seeds = evidence.candidates(self.num_seeds)
        else:  # each settled pair starts in a group of its own, which leaves the rest to seek among the rest
            own = len(evidence.source) + len(evidence.target) + settled[1]
            groups = groups[0].index_put((settled[0],), own), groups[1].index_put((settled[1],), own)
        seeds = self.seeds
        is_anchored = settled is not None or bool(evidence.problem.anchors.numel())
        if (
            is_anchored or is_heated or not self.runs
        ):  # the baseline's guesses would only make the restarts agree
            evidence = self.add_heat(evidence, self.seeds, settled)
        if is_anchored:  # heat from sure anchors proposes candidates too
            seeds = evidence.candidates(self.num_seeds if settled is None else SETTINGS.width // 2, groups)
        return infer(
            self.model.given(evidence),
            seeds.index,
            groups,
            self.random,
            SETTINGS.max_steps // (1 + (proposal.is_rival and not is_heated)),
            lambda done: self.progress(name, done),
        )

    def _refitted(self, evidence: Evidence) -> Evidence:
        """One step of stochastic EM: draw pairs from the last beliefs, and fit the weights to them."""
        if evidence.relations:
            profiles = evidence.relations.profiles(
                evidence.source, evidence.target, *self.runs[-1].beliefs.best(), self.random
            )
            weight = evidence.potentials.get(RELATIONS, evidence.potentials[SIGNATURE]).weight
            evidence = evidence.including({RELATIONS: Potential(profiles, weight, last=SETTINGS.redundancy)})
        index, belief = self.runs[-1].beliefs.index, self.runs[-1].beliefs.score
        slot = (belief.cumsum(1) <= self.random.uniform(len(index), 1)).sum(1)
        rows = ((slot < index.size(1)) & ~evidence.pinned).nonzero()[:, 0]
        return refit(evidence, torch.stack([rows, index[rows, slot[rows]]]), self.seeds.index, self.random)


def _perturbed(evidence: Evidence, strongly: bool, random: Random) -> Evidence:
    """Even the first run has a negligible jitter, which breaks mirror images consistently."""
    signature, wiring = evidence.potentials[SIGNATURE], evidence.wiring
    assert isinstance(signature.data, tuple)
    jitter = SETTINGS.jitter if strongly else SETTINGS.min_belief
    source, target = (side + jitter * random.normal(*side.shape) for side in signature.data)
    if strongly:
        noise = torch.exp(SETTINGS.edge_noise * random.normal(len(wiring.overlap)))
        evidence = replace(evidence, wiring=wiring._replace(senders=wiring.senders.scaled(noise)))
    return evidence.including({SIGNATURE: replace(signature, data=(source, target))})
