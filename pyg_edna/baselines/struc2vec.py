"""struc2vec (Ribeiro, Saverese and Figueiredo), in closed form."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna.baselines.base import Baseline
from pyg_edna.baselines.ndegree import degree_bins, rings
from pyg_edna.data import Graph, Random
from pyg_edna.data.checks import check_count
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.neighbors import nearest

BINS_PER_DOUBLING = 3
RESTART = 0.5  # the share of a node's own vector in each step: nearer contexts count more, as in skip-gram


@dataclass(frozen=True)
class Struc2Vec(Baseline):
    """Nodes are close when short walks on a multilayer graph of structural similarity meet.

    Layer ``k`` joins each node to those whose rings up to ``k`` hops have the most similar degrees,
    with weight ``exp(-distance)``. Two steps are changed to keep the cost linear. Rings are compared
    by their cumulative log-degree histograms, in place of dynamic time warping. And the embedding
    is a random projection of the walks' expected visits, in place of skip-gram on sampled walks.

    Args:
        num_layers: Rings to compare, the node's own degree included.
        num_neighbors: Edges of a node in each layer.
        window: The length of the walks.
        channels: The width of the embedding.
    """

    num_layers: int = 3
    num_neighbors: int = 8
    window: int = 5
    channels: int = 64

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_count(name, value)

    def embed(self, source: Graph, target: Graph, random: Random) -> tuple[Tensor, Tensor]:
        bins, width = degree_bins(source, target, BINS_PER_DOUBLING)
        sides = [
            rings(graph, own, width, self.num_layers - 1)
            for graph, own in zip((source, target), bins, strict=True)
        ]
        batch, profile = torch.cat([source.batch, target.batch]), []
        layers: list[Csr] = []
        for left, right in zip(*sides, strict=True):
            profile.append(torch.cat([left, right]).clamp(min=0).cumsum(1).log1p())
            x = torch.cat(profile, dim=1)
            index = nearest(x, x, self.num_neighbors, batch, batch)
            weight = (-kernels.distances(x, x, index)).masked_fill(index < 0, -torch.inf).softmax(1)
            # A walk climbs out of layers where many nodes look alike, so the deep ones weigh most.
            layers.append(Candidates(index, weight * 4.0 ** len(layers), len(x)).to_csr())
        walk = Csr.sum_of(layers + [layer.T for layer in layers])
        walk = walk.scaled(1 / walk.sum()[walk.row])
        z = random.normal(len(batch), self.channels)
        for _ in range(self.window):
            z = (walk @ z).lerp_(z, RESTART)
        left, right = torch.nn.functional.normalize(z).split([source.num_nodes, target.num_nodes])
        return left, right
