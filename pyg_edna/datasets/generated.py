"""Pairs that need no download."""

import torch
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.utils import remove_self_loops, to_undirected

from pyg_edna.data import PairData, Random
from pyg_edna.data.checks import check_count, check_share
from pyg_edna.transforms import NoisyCopy


def random_pair(
    num_nodes: int = 1000, mean_degree: float = 10.0, noise: float = 0.05, hubs: float = 0.5, seed: int = 0
) -> PairData:
    """A random graph and a shuffled copy that lacks a share ``noise`` of its edges, with the truth.

    Args:
        hubs: The i-th node's expected degree falls as ``i ** -hubs``: 0 gives an Erdős–Rényi
            graph, and 0.5 the heavy tail of a protein or social network.
    """
    random, n = Random(seed), check_count("num_nodes", num_nodes)
    if not mean_degree >= 0:
        raise ValueError(f"mean_degree must be at least 0, got {mean_degree!r}")
    popularity = torch.arange(1, n + 1, dtype=torch.float64).pow(-check_share("hubs", hubs)).cumsum(0)
    draws = random.uniform(2, round(n * mean_degree / 2)).double() * popularity[-1]
    edge_index = remove_self_loops(random.permutation(n)[torch.searchsorted(popularity, draws)])[0]
    return NoisyCopy(noise, random.seed())(
        Data(edge_index=to_undirected(edge_index, num_nodes=n), num_nodes=n)
    )


class RandomPairs(InMemoryDataset):
    """``num_pairs`` different results of :func:`random_pair`, which takes the other arguments."""

    def __init__(
        self, num_pairs: int, num_nodes: int = 50, mean_degree: float = 6.0, noise: float = 0.05,
        hubs: float = 0.5, seed: int = 0, transform: object = None,
    ) -> None:  # fmt: skip
        super().__init__(transform=transform)
        random = Random(seed)
        seeds = [random.seed() for _ in range(check_count("num_pairs", num_pairs))]
        self.data, self.slices = self.collate(
            [random_pair(num_nodes, mean_degree, noise, hubs, s) for s in seeds]
        )
