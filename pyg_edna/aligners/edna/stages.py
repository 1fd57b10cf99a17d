"""The default method from its first runs to a solution, with only as much search as each pair needs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from pyg_edna.aligners.base import Progress
from pyg_edna.aligners.edna.heating import Heating
from pyg_edna.aligners.edna.listed import is_prior_led, within_prior
from pyg_edna.aligners.edna.screen import patterns, useless_inputs
from pyg_edna.aligners.edna.search import Search
from pyg_edna.confidence.chance import stands_alone
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.model import Model
from pyg_edna.settings import SETTINGS


@dataclass(frozen=True, eq=False)
class Stages:
    """The arguments are ``EDNA``'s."""

    model: Model
    heating: Heating
    soft_anchors: bool
    alpha: float | None
    effort: float
    num_candidates: int
    progress: Progress

    def screened(self, problem: Problem, random: Random) -> Solution:
        """The search, with each pair's useless inputs left out as if they had never been given."""

        def solve(part: Problem, is_quick: bool = False) -> Solution:
            search = self.begun(part, random.restarted())
            return search.solution() if is_quick else self._finished(part, search)

        search = self.begun(problem, random)
        useless, whole = useless_inputs(
            search.model.evidence,
            search.runs[-1],
            search.flipped,
            solve,
            random.restarted(),
            ["prior"] * (self.alpha is not None),
        )
        if whole is not None:
            return replace(whole, useless=useless)
        solution = self._finished(problem, search)
        for names, pairs in patterns(useless):
            solution = solution.updated(problem, pairs, solve(problem.select(pairs).without(names)))
        return replace(solution, useless=useless)

    def unscreened(self, problem: Problem, random: Random) -> Solution:
        return self._finished(problem, self.begun(problem, random))

    def begun(self, problem: Problem, random: Random, alpha: float | None = None) -> Search:
        """After its first runs."""
        # The graph with fewer edges sends the messages, since its edges are the likelier to be in both.
        flipped = len(problem.source.links.col) > len(problem.target.links.col)
        oriented, history = problem.flipped() if flipped else problem, dict[str, Any](evolution=[])
        add_heat = partial(self.heating.add, oriented, random, history)
        model = self.model(oriented, random, self.soft_anchors, alpha or self.alpha)
        search = Search(model, flipped, add_heat, self.num_candidates, random, self.progress, history)
        search.begin()
        return search

    def _finished(self, problem: Problem, search: Search) -> Solution:
        """Only the hard pairs of a batch pay for a wider search."""

        def widened(search: Search) -> Solution:
            search.widen(self.effort)
            return search.solution()

        def again(part: Problem, alpha: float | None = None) -> Solution:
            return widened(self.begun(part, search.random, alpha))

        is_hard = ~search.is_settled
        # Where a run is less likely than no alignment at all, the prior may do better with less of the edges.
        is_led = is_weak = is_hard & problem.given_by_pair()["prior"] & (self.alpha is None)
        if is_weak.any():
            sizes = torch.minimum(problem.source.sizes, problem.target.sizes)
            is_led = is_weak = is_weak & (search.runs[-1].score.odds < 0) & (sizes > SETTINGS.width)
        if is_weak.any():  # a prior that beats chance alone need not wait for the wider search to fail
            is_led = is_weak & stands_alone(problem, "prior") & is_prior_led(problem, search.solution())
        if is_led.all():
            return again(within_prior(problem), SETTINGS.listed_alpha)
        is_hard = is_hard & ~is_led
        solution = widened(search) if is_hard.all() else search.solution()
        if is_hard.any() and not is_hard.all():
            solution = solution.updated(problem, is_hard, again(problem.select(is_hard)))
        if is_weak.any() and (is_led := is_led | is_weak & is_prior_led(problem, solution)).any():
            listed = again(within_prior(problem.select(is_led)), SETTINGS.listed_alpha)
            solution = solution.updated(problem, is_led, listed)
        return solution
