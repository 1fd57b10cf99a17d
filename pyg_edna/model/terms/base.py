"""What a node term is."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.model.potential import Potential


class NodeTerm(torch.nn.Module, ABC):
    """Evidence about pairs of nodes. ``weight`` is where the fit to each pair of graphs starts.

    Args:
        weight: Log-odds per unit of the term's values.
    """

    def __init__(self, weight: float = 3.0) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor(weight, dtype=torch.float32))

    @abstractmethod
    def forward(self, problem: Problem, random: Random) -> dict[str, Potential]:
        """Its views of the problem by name, over node ids; none if the problem lacks its input."""


def even_odds(problem: Problem) -> Tensor:
    """For each pair of graphs, the weight that makes one target as likely as all others together."""
    return torch.maximum(problem.source.sizes, problem.target.sizes).float().log1p()
