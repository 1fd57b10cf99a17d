"""EDNA's search: one quick run of the consensus, and more only where that leaves doubt.

Restarts perturb the evidence. Matches that confirm only themselves then differ between runs, so
the mean belief is an honest confidence. Repairs keep what the runs agree on, diffuse heat from it,
and solve the rest again.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna import anchors
from pyg_edna.aligners.base import Progress
from pyg_edna.aligners.chance import vouched
from pyg_edna.aligners.trust import Outcome, relatedness
from pyg_edna.consensus import Election, Fit, Run, Schedule
from pyg_edna.data import Candidates, Csr, Problem, Random
from pyg_edna.data.alignment import SURE
from pyg_edna.evidence import Cue, Evidence, reweigh
from pyg_edna.evidence.gather import even_log_odds
from pyg_edna.evidence.refinement import mirror_pairs, rare_pairs
from pyg_edna.evidence.trees import tree_pairs

QUICK = Schedule(width=16, ramp=10, hurry=3, max_rounds=40)
RESTART = Schedule(width=16, ramp=12, hurry=0, max_rounds=25, noise=0.25)
REPAIR = replace(RESTART, noise=0.0)
NUM_RUNS = (3, 3)  # restarts and repairs at effort 1
NUM_GROUNDED_RUNS = (2, 1)  # the same when they start from the flawless regions of the first run
GROUND_SHARE = 0.25  # of the nodes in such regions; unrelated graphs share far fewer motifs
TIE_JITTER = 0.01  # on the signatures of the first run: enough to break mirror images consistently
JITTER = 0.07  # on those of later runs: about what a few lost edges do
HINT_DROPOUT = 0.67  # of the hints in each restart, so that restarts seldom grow from the same false one
RARE_KEPT = 0.3  # a rare neighbourhood that the edges confirm is still some evidence
CONCLUSIVE_FIT = 0.995  # of the smaller edge set conserved
CONCLUSIVE_SURPRISE = 1.25  # see Fit: with nearly every edge conserved, a little over luck will do
FAILED_SURPRISE = 0.6  # unrelated graphs get about this far
STRONG_SURPRISE = 1.5  # with many lost, cliques and lattices inflate it
STRONG_FIT = 0.75  # of the edges conserved
CONFIRMED = 0.99  # of the sure matches on which a restart agrees; more runs then add under a point
FAILED_FIT = 0.6  # of the best run's fit: a run below that never caught on
PREFERENCE = 20.0  # in choosing matches, the log-odds of a run that conserves a region over one that does not
CONFIDENCE_PREFERENCE = 4.0  # the same in averaging confidence, where dissent must still count
MIX_WIDTH = 32  # room for runs that disagree

Locate = Callable[[Evidence, Candidates, Tensor | None], Evidence]


class Search:
    """The runs on one problem.

    Args:
        locate: Adds heat to the evidence, given candidates and, in a repair, the settled pairs.
    """

    def __init__(
        self,
        problem: Problem,
        evidence: Evidence,
        locate: Locate,
        num_seeds: int,
        random: Random,
        progress: Progress,
    ) -> None:
        self.has_given_cues = any(not cue.hint for cue in evidence.cues[1:])
        rare = rare_pairs(evidence.source, evidence.target, evidence.groups)
        hint = Cue("rare neighbourhoods", rare, even_log_odds(problem), RARE_KEPT, hint=True)
        self.evidence = evidence.with_cues(*evidence.cues, hint)
        self.problem, self.locate, self.num_seeds = problem, locate, num_seeds
        self.random, self.progress = random, progress
        self.election = Election(evidence)
        self.fits: list[Fit] = []
        # The number of the run that settled each pair, or -1.
        self.winner = torch.full((problem.num_pairs,), -1, device=problem.device)
        self.log: list[dict[str, Any]] = []

    def begin(self) -> Tensor:
        """Make the first run, and tell for each pair whether that settles it."""
        fit = self._run("first run", QUICK, self._perturbed(TIE_JITTER))
        if self.has_given_cues:  # that run went by guessed weights, and serves only to fit them
            self._reweigh(self._pilot(fit))
            fit = self._run("weighted run", QUICK, self._perturbed(TIE_JITTER))
        return self._keep(fit, CONCLUSIVE_FIT)

    def widen(self, effort: float) -> None:
        mirror = mirror_pairs(self.evidence.source, self.evidence.target, self.evidence.groups)
        if (
            mirror.numel()
            and self._keep(self._run("mirror run", QUICK, self._perturbed(TIE_JITTER), mirror)).all()
        ):
            return
        if not (self.has_given_cues or len(self.evidence.source.kind)):
            return  # without edges there is nothing to search
        if self._retry_from_trees().all():
            return
        ground = self._ground()
        restarts, repairs = NUM_RUNS if ground is None else NUM_GROUNDED_RUNS
        restarts, repairs = max(1, math.ceil(restarts * effort)), round(repairs * effort)
        for number in range(restarts + repairs):
            if self.has_given_cues or self.problem.anchors.numel():
                self._reweigh(self.fits[-1])
            if number < restarts:
                fit = self._run(
                    f"restart {number + 1}", RESTART, self._perturbed(JITTER, HINT_DROPOUT), ground
                )
            else:
                agreed = Fit.of(self._mix(PREFERENCE), self.evidence, self.problem)
                settled = anchors.by_belief(self.evidence, agreed.beliefs, agreed.local)
                fit = self._run(f"repair {number - restarts + 1}", REPAIR, self._perturbed(JITTER), settled)
            if self._keep(fit).all() or (number == 0 and effort <= 1 and self._is_confirmed()):
                return

    def outcome(self) -> Outcome:
        choice = beliefs = self.fits[0].beliefs
        if len(self.fits) > 1:
            choice, beliefs = self._mix(PREFERENCE), self._mix(CONFIDENCE_PREFERENCE)
        proven, related = self.winner >= 0, torch.ones_like(self.fits[0].conserved)
        if not proven.all():
            proven |= vouched(self.problem)
            surprise = torch.stack([fit.surprise for fit in self.fits]).amax(0)
            related = relatedness(self.evidence, beliefs, surprise).where(~proven, 1)
            proven |= (related == 1) & (surprise > STRONG_SURPRISE)
        return Outcome(choice, beliefs, related, proven)

    def _keep(self, fit: Fit, enough: float = 1.0) -> Tensor:
        """Add a run. It settles a pair if it conserves ``enough`` edges and luck cannot have done that."""
        wins = fit.is_isomorphism | (fit.conserved >= enough) & (fit.surprise > CONCLUSIVE_SURPRISE)
        self.winner.masked_fill_(wins & (self.winner < 0), len(self.fits))
        self.fits.append(fit)
        return self.winner >= 0

    def _is_confirmed(self) -> bool:
        """Whether the last run repeats a strong first one, with no weights left to fit."""
        source, fits = self.evidence.source, (self.fits[0], self.fits[-1])
        (first, first_belief), (last, last_belief) = (fit.beliefs.best() for fit in fits)
        sure = (first_belief.maximum(last_belief) > SURE).float()
        agrees = source.total(sure * (first == last)) > CONFIRMED * source.total(sure)
        is_plain = not (self.has_given_cues or self.problem.anchors.numel())
        return is_plain and bool((agrees & (fits[0].surprise > STRONG_SURPRISE)).all())

    def _retry_from_trees(self) -> Tensor:
        """Where the first run never caught on, replace it if one from tree counts does."""
        failed = self.fits[0].surprise < FAILED_SURPRISE
        if len(self.fits) > 1 or not len(
            (pairs := tree_pairs(self.evidence.source, self.evidence.target, failed)).col
        ):
            return self.winner >= 0
        plain, hint = (
            self.evidence,
            Cue("tree counts", pairs, even_log_odds(self.problem), kept=0.0, hint=True),
        )
        self.evidence = plain.with_cues(*plain.cues, hint)
        fit = self._run("run from tree counts", QUICK, self._perturbed(TIE_JITTER))
        if (fit.surprise > 1)[failed].any():
            self.fits.clear()
            return self._keep(fit, CONCLUSIVE_FIT)
        self.evidence = plain  # false hints would make the restarts agree
        return self.winner >= 0

    def _ground(self) -> Tensor | None:
        """The pairs in the first run's flawless regions, if those are too large to be luck."""
        fit, source = self.fits[0], self.evidence.source
        pairs = anchors.flawless(self.evidence, fit.beliefs, fit.local)
        linked = (source.degree > 0).float()
        share = source.total(
            torch.zeros_like(linked).index_copy(0, pairs[0], linked[pairs[0]])
        ) / source.total(linked)
        return pairs if ((share >= GROUND_SHARE) & (fit.surprise > 1)).all() else None

    def _pilot(self, fit: Fit) -> Fit:
        """The run to fit the cues to. Useless cues mislead, so a weak fit is tried again without them."""
        if fit.surprise.mean() > STRONG_SURPRISE:
            return fit
        evidence = self._perturbed(TIE_JITTER)
        plain = self._run("run on structure", QUICK, evidence.with_cues(evidence.cues[0], evidence.cues[-1]))
        return plain if plain.surprise.mean() > max(1.0, float(fit.surprise.mean())) else fit

    def _run(self, name: str, schedule: Schedule, evidence: Evidence, settled: Tensor | None = None) -> Fit:
        self.progress(name, 0.0)
        groups = evidence.groups
        if settled is None:
            self.seeds = evidence.search(self.num_seeds)
        else:
            # Each settled pair starts in a group of its own, which leaves the rest to seek among the rest.
            own = len(evidence.source) + len(evidence.target) + settled[1]
            groups = groups[0].index_put((settled[0],), own), groups[1].index_put((settled[1],), own)
        seeds, evidence = self.seeds, self.locate(evidence, self.seeds, settled)
        if (
            settled is not None or self.problem.anchors.numel()
        ):  # heat from sure anchors proposes candidates too
            seeds = evidence.search(self.num_seeds, groups)

        run, changes = Run(evidence, self.election, seeds.index, groups, self.random), []
        for change in run.rounds(schedule):
            changes.append(change)
            self.progress(name, len(changes) / schedule.max_rounds)
        fit = Fit.of(run.beliefs, evidence, self.problem)
        self.log.append(
            {
                "name": name,
                "change": changes,
                "conserved": float(fit.conserved.mean()),
                "surprise": float(fit.surprise.mean()),
                "survival": float(run.model.survival.mean()),
                "weights": {cue.name: cue.weight for cue in evidence.cues},
            }
        )
        return fit

    def _perturbed(self, jitter: float, dropout: float = 0.0) -> Evidence:
        structure, *others = self.evidence.cues
        assert isinstance(structure.data, tuple)
        source, target = (side + jitter * self.random.normal(*side.shape) for side in structure.data)
        cues = [replace(structure, data=(source, target))]
        for cue in others:
            if cue.hint and cue.kept < 1 and isinstance(cue.data, Csr):
                cue = replace(cue, data=cue.data.keep(self.random.uniform(len(cue.data.col)) >= dropout))
            cues.append(cue)
        return self.evidence.with_cues(*cues)

    def _reweigh(self, fit: Fit) -> None:
        """One step of stochastic EM: draw pairs from the beliefs, and fit the cues to them."""
        index, belief = fit.beliefs.index, fit.beliefs.score
        slot = (belief.cumsum(1) <= self.random.uniform(len(index), 1)).sum(1)
        rows = ((slot < index.size(1)) & ~self.evidence.pinned).nonzero()[:, 0]
        pairs = torch.stack([rows, index[rows, slot[rows]]])
        self.evidence = reweigh(self.evidence, pairs, self.seeds.index, self.random)

    def _mix(self, preference: float) -> Candidates:
        """The mean of the runs' beliefs, leaning in each region to the runs that conserve more of it."""
        source, fits = self.evidence.source, self.fits
        local = torch.stack([fit.local for fit in fits], dim=1)
        for _ in range(2):
            local = (local + (source.adj @ local) / source.degree.clamp(min=1)[:, None]) / 2
        conserved = torch.stack([fit.conserved for fit in fits])
        # Beside a weak best run, a run that never caught on is dissent, not failure.
        counts = conserved >= FAILED_FIT * conserved.amax(0) * (conserved.amax(0) > STRONG_FIT)
        counts = counts.where(
            self.winner < 0, self.winner == torch.arange(len(fits), device=counts.device)[:, None]
        )
        weights = (preference * local.T).masked_fill(~counts[:, source.batch], -torch.inf).softmax(0)
        return Candidates.mix([fit.beliefs for fit in fits], weights, MIX_WIDTH)
