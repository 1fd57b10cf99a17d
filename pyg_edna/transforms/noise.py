"""Noise on one graph: edges, nodes and features."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform
from torch_geometric.utils import is_undirected

from pyg_edna.data import Random
from pyg_edna.data.checks import check_share
from pyg_edna.sparse.segments import segment_max


def stream(seed: int | None, device: torch.device) -> Random:
    """Without a seed, transforms draw from torch's generator as PyG's do, which loaders seed per worker."""
    return Random(int(torch.randint(2**62, ())) if seed is None else seed, device)


@dataclass
class RandomTransform(BaseTransform):
    """A random change of strength ``p``. With a ``seed``, every call makes the same draws."""

    p: float
    seed: int | None = None

    def __post_init__(self) -> None:
        check_share("p", self.p)


class RemoveEdges(RandomTransform):
    """The EDNA paper's noise: remove each edge with probability ``p``, but never a node's last.

    Both directions of an edge go together, with their attributes. Self-loops stay.
    """

    def forward(self, data: Data) -> Data:
        n, (row, col) = data.num_nodes, data.edge_index
        key, link = (row.minimum(col) * n + row.maximum(col)).unique(return_inverse=True)
        ends = torch.stack([key // n, key % n])
        is_loop, luck = ends[0] == ends[1], stream(self.seed, key.device).uniform(len(key))
        # A node that would lose every edge keeps its luckiest.
        luckiest = segment_max(luck.masked_fill(is_loop, -1).repeat(2), ends.flatten(), n)
        kept = is_loop | (luck >= self.p) | (luck == luckiest[ends]).any(0)
        data.num_nodes = n
        return data.edge_subgraph(kept[link])


class AddEdges(RandomTransform):
    """Add about ``p`` times as many edges as there are, between random nodes.

    A new edge copies the attributes of a random old one, and goes both ways in an undirected graph.
    """

    def forward(self, data: Data) -> Data:
        n, old = data.num_nodes, data.edge_index
        random, both_ways = stream(self.seed, old.device), is_undirected(old, num_nodes=n)
        ends = random.integers(n, 2, round(self.p * old.size(1) / (1 + both_ways)))
        key = _keys(ends.sort(0).values if both_ways else ends, n).unique()
        key = key[(key // n != key % n) & ~torch.isin(key, _keys(old, n))]
        new, model = torch.stack([key // n, key % n]), random.integers(max(old.size(1), 1), len(key))
        if both_ways:
            new, model = torch.cat([new, new.flip(0)], dim=1), model.repeat(2)
        data.num_nodes = n
        data = data.edge_subgraph(torch.cat([torch.arange(old.size(1), device=old.device), model]))
        data.edge_index = torch.cat([old, new], dim=1)
        return data


class RemoveNodes(RandomTransform):
    """Remove a share ``p`` of the nodes at random, and renumber the rest."""

    def forward(self, data: Data) -> Data:
        n = data.num_nodes
        kept = stream(self.seed, data.edge_index.device).permutation(n)[: max(1, round((1 - self.p) * n))]
        data.num_nodes = n
        return data.subgraph(kept.sort().values)


class FeatureNoise(RandomTransform):
    """Add Gaussian noise to ``x``, with ``p`` times each column's standard deviation."""

    def forward(self, data: Data) -> Data:
        if data.x is None:
            raise ValueError("FeatureNoise needs a graph with x")
        x = data.x if data.x.is_floating_point() else data.x.float()
        data.x = x + self.p * x.std(0, correction=0) * stream(self.seed, x.device).normal(*x.shape)
        return data


def _keys(index: Tensor, n: int) -> Tensor:
    return index[0] * n + index[1]
