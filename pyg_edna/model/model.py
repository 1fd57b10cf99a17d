"""The model as one module."""

import math
from copy import copy
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.model.edges import EdgeTerm
from pyg_edna.model.evidence import Evidence
from pyg_edna.model.potential import Potential
from pyg_edna.model.score import Score
from pyg_edna.model.terms import Features, NodeTerm, Positions, Prior, Structure, even_odds
from pyg_edna.model.terms.constraints import barriers
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr


class Model(torch.nn.Module):
    """The log-likelihood of a matching: named node terms, an edge term, and the cost of no partner.

    Args:
        terms: Node terms by name, beside or in place of ``structure``, ``features``, ``prior``
            and ``positions``.
    """

    evidence: Evidence

    def __init__(self, **terms: NodeTerm) -> None:
        super().__init__()
        self.terms = torch.nn.ModuleDict(
            {"structure": Structure(), "features": Features(), "prior": Prior(), "positions": Positions()}
            | terms
        )
        self.edges = EdgeTerm()

    def forward(
        self, problem: Problem, random: Random, soft_anchors: bool = False, alpha: float | None = None
    ) -> Self:
        """The model of one problem. It shares this one's parameters. The options are those of ``EDNA``."""
        potentials = {
            f"{name}: {view}": replace(potential, weight=potential.weight.to(problem.device, torch.float32))
            for name, term in self.terms.items()
            for view, potential in term(problem, random).items()
        }
        if alpha is not None:
            potentials |= {
                name: replace(each, weight=each.weight * (1 - alpha) / alpha, fit="fixed")
                for name, each in potentials.items()
                if name.startswith("prior: ")
            }
        potentials |= barriers(problem.constraints) if problem.constraints else {}
        if soft_anchors and problem.anchors.numel():
            pairs = Csr.indicator(problem.anchors[0], problem.anchors[1], problem.shape)
            potentials["anchors"] = Potential(
                pairs, even_odds(problem) + math.log(SETTINGS.soft_odds), "fixed"
            )
            problem = replace(problem, anchors=problem.anchors[:, :0])
        return self.given(Evidence.of(problem, potentials, random))

    def given(self, evidence: Evidence) -> Self:
        bound = copy(self)
        bound.evidence = evidence
        return bound

    def score(self, matching: Tensor) -> Score:
        """How well the partners ``[num_source]``, -1 for none, explain the problem. ``total`` sums it up."""
        return Score(self.evidence, matching, self.edges)
