"""Heat as a node term: its anchors, its τ and its weight."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna.aligners.edna import anchors
from pyg_edna.aligners.edna.evolve import Evolution
from pyg_edna.aligners.edna.heat import Heat
from pyg_edna.data import Problem, Random
from pyg_edna.inference.finish import small_pairs
from pyg_edna.model import Evidence, Potential
from pyg_edna.model.fit import refit
from pyg_edna.nn import HeatDiffusion
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates


@dataclass(frozen=True, eq=False)
class Heating:
    """The arguments are ``EDNA``'s, with ``evolution`` only if τ is to be evolved now.

    Attributes:
        weight: Where the fit of the heat's weight starts.
    """

    diffusion: HeatDiffusion | None
    evolution: Evolution | None
    weight: Tensor
    channels: int
    anchor_rule: str
    anchor_share: float

    def anchors(self, problem: Problem, evidence: Evidence, candidates: Candidates, random: Random) -> Tensor:
        """The known pairs, or in a pair of graphs without any, those that the rule takes."""
        source, target = evidence.source, evidence.target
        known = torch.stack([source.of_node[problem.anchors[0]], target.of_node[problem.anchors[1]]])
        if (has_known := problem.pairs_with(problem.anchors[0])).all():
            return known
        if self.anchor_rule == "threshold":
            guessed = anchors.by_threshold(evidence, candidates, self.anchor_share, random)
        else:
            guessed = anchors.by_margin(evidence, candidates, self.anchor_share)
        return torch.cat([known, guessed[:, ~has_known[source.batch[guessed[0]]]]], dim=1)

    def potential(
        self, evidence: Evidence, pairs: Tensor, random: Random, history: dict[str, Any], afresh: bool = False
    ) -> tuple[Potential, Tensor]:
        """Positions from most of ``pairs``, with τ evolved on the rest, and that rest.

        A τ that was evolved before is kept, unless ``afresh``.
        """
        assert self.diffusion is not None
        seeds, training = anchors.split(pairs, random)
        heat = Heat(self.diffusion, evidence, seeds, self.channels, random)
        tau = self.diffusion.tau.detach().to(pairs.device, torch.float32)
        if history["evolution"] and not afresh:
            tau = tau.new_tensor(history["tau"])
        elif self.evolution and training.numel():
            tau, generations = self.evolution(heat.fitness(training, tau), tau, random)
            history["evolution"].append(generations)
        history["tau"] = tau.tolist()
        return Potential(heat.diffuse(tau), self.weight.to(tau), last=0.0), training

    def add(
        self, problem: Problem, random: Random, history: dict[str, Any],
        evidence: Evidence, candidates: Candidates, settled: Tensor | None,
    ) -> Evidence:  # fmt: skip
        """The evidence with heat as one more potential, weighed on the pairs that it did not start from."""
        if self.diffusion is None:
            return evidence
        is_guess = settled is None and not problem.anchors.numel()
        is_rough = is_guess and not evidence.informed
        if is_rough and self.evolution is None and small_pairs(evidence).all():  # their finish does better
            history["tau"] = self.diffusion.tau.tolist()
            return evidence
        pairs = self.anchors(problem, evidence, candidates, random) if settled is None else settled
        if not pairs.numel():
            return evidence
        # What the signatures alone have guessed is worth only a rough position.
        channels = max(self.channels // 4, 1) if is_rough else self.channels
        heat, training = replace(self, channels=channels).potential(evidence, pairs, random, history)
        # A pinned node has no rivals to learn from, so the fit lifts the pins.
        unpinned = replace(evidence, groups=(evidence.source.batch, evidence.target.batch))
        heat = replace(heat, fit="lower") if is_guess else heat
        fitted = refit(
            (unpinned.only() if is_guess else unpinned).including({"heat": heat}),
            training,
            candidates.index,
            random,
        )
        if settled is None and not is_guess:  # known pairs are fit to weigh every potential
            return evidence.including(fitted.potentials)
        if is_guess and (fitted.potentials["heat"].weight < SETTINGS.negligible * heat.weight).all():
            return evidence
        # Anchors that the baseline guessed repeat what it said, so the two share one voice at first.
        return evidence.including(
            {"heat": replace(fitted.potentials["heat"], first=0.5 if is_guess else 1.0)}
        )
