"""REGAL's embedding, xNetMF (Heimann, Shen, Safavi and Koutra)."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pyg_edna.baselines.base import Baseline
from pyg_edna.baselines.ndegree import NDegree
from pyg_edna.data import Graph, Random

LANDMARKS_PER_DOUBLING = 10  # the authors' 10·log2(n)
MIN_EIGENVALUE = 1e-8  # of the largest; below that, landmarks repeat each other


@dataclass(frozen=True)
class REGAL(Baseline):
    """A Nyström factorisation of the similarity ``exp(-gamma·distance²)`` between ndegree features.

    Args:
        features: The histograms to compare.
        gamma: The sharpness of the similarity. At 1, a hub would resemble only its nearest landmark.
    """

    features: NDegree = field(default_factory=NDegree)
    gamma: float = 0.01

    def embed(self, source: Graph, target: Graph, random: Random) -> tuple[Tensor, Tensor]:
        x = torch.cat(self.features.embed(source, target, random)).double()
        chosen = random.permutation(len(x))[: math.ceil(LANDMARKS_PER_DOUBLING * math.log2(len(x)))]
        log_similarity = torch.cdist(x, x[chosen]).square_().mul_(-self.gamma)
        values, vectors = torch.linalg.eigh(log_similarity[chosen].exp())
        kept = values > MIN_EIGENVALUE * values[-1]
        # Rows end at unit length, so each may be scaled first: a hub's similarities would all underflow.
        z = log_similarity.softmax(1).float() @ (vectors[:, kept] * values[kept].rsqrt()).float()
        left, right = torch.nn.functional.normalize(z).split([source.num_nodes, target.num_nodes])
        return left, right
