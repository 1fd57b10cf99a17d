"""What the structural baselines share."""

from abc import ABC, abstractmethod

from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Graph, Problem, Random


class Baseline(ABC):
    """Embeds the nodes of two graphs in one space from their structure alone.

    The distance between two nodes gives the confidence of EDNA's Eq. 1, ``exp(-distance²)``.
    """

    def __call__(self, source: Data, target: Data, seed: int = 0) -> tuple[Tensor, Tensor]:
        problem = Problem.build(source, target)
        return self.embed(problem.source, problem.target, Random(seed, problem.device))

    @abstractmethod
    def embed(self, source: Graph, target: Graph, random: Random) -> tuple[Tensor, Tensor]: ...
