"""A graph cut into regions, few enough that heat of any duration costs the same."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from torch import Tensor
from torch.nn.functional import normalize

from pyg_edna.data import Graph, Random
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import segment_sum

MAX_REGIONS = 1200  # whose spectrum takes a fraction of a second
DURATIONS = torch.logspace(-1, 5, 200)
STILL = 1e-5  # an eigenvalue that stands for a component


@dataclass(frozen=True, eq=False)
class Regions:
    """Each is the nodes nearest to a random seed. In a small graph, each node is a region.

    Attributes:
        walk: A step of the random walk on the nodes.
        of_node: The region of each node, or -1 if no seed reaches it.
        mass: Each region's share of the nodes, and ``volume`` its share of the edges.
        rates: The eigenvalues of the regions' Laplacian, and ``modes`` its eigenvectors.
    """

    walk: Csr
    of_node: Tensor
    mass: Tensor
    volume: Tensor
    rates: Tensor
    modes: Tensor

    @classmethod
    def of(cls, graph: Graph, random: Random) -> Regions:
        if (graph.adj.value < 0).any():
            raise ValueError("edge_weight holds a negative value, over which heat cannot flow")
        adj = Csr.sum_of([graph.adj, graph.adj.T]) if graph.directed else graph.adj
        adj = adj.with_value((adj.value / adj.value.max()).float())
        adj = adj.keep(adj.value > 0)
        linked = (adj.counts > 0).nonzero()[:, 0]
        seeds = linked[random.permutation(len(linked))[:MAX_REGIONS]]
        arrays = tuple(each.cpu().numpy() for each in (adj.value, adj.col.int(), adj.ptr.int()))
        origin = dijkstra(csr_array(arrays, adj.shape), True, seeds.cpu().numpy(), True, True, min_only=True)[
            2
        ]
        number = seeds.new_full((adj.num_rows + 1,), -1).index_put_(
            (seeds,), torch.arange(len(seeds)).to(seeds)
        )
        of_node = number[torch.from_numpy(origin).to(seeds).clamp(min=-1)]

        inner, size = adj.keep(of_node[adj.row] >= 0), len(seeds)
        flow = segment_sum(inner.value, of_node[inner.row] * size + of_node[inner.col], size**2).view(
            size, size
        )
        flow /= flow.sum()
        root = flow.sum(1).sqrt()
        values, vectors = torch.linalg.eigh(-flow / root / root[:, None])
        mass = of_node[of_node >= 0].bincount().float()
        walk = adj.scaled(1 / adj.sum()[adj.row])
        return cls(
            walk, of_node, mass / mass.sum(), root**2, (1 + values).clamp(min=0), vectors / root[:, None]
        )

    def __len__(self) -> int:
        return len(self.mass)

    def duration(self, parts: float) -> Tensor:
        """The τ after which heat still tells about so many parts of the graph apart, whatever its size."""
        durations, rates = DURATIONS.to(self.rates), self.rates[self.rates > STILL]
        return durations[((-durations[:, None] * rates).exp().sum(1) + 1 - parts).abs().argmin()]

    def diffuse(self, amounts: Tensor, tau: Tensor, at: Tensor | slice = slice(None)) -> Tensor:
        """The density of ``amounts`` ``[regions, channels]`` after ``tau``, where 1 is an even spread."""
        decay = (-tau * self.rates).exp()
        modes = self.modes[:, : int((decay > STILL).sum())]
        return modes[at] @ (decay[: modes.size(1), None] * (modes.T @ amounts))

    def positions(self, tau: Tensor) -> Tensor:
        """Unit vectors whose distance is Hellinger's, between the heat from each two regions."""
        return hellinger(self.diffuse(torch.eye(len(self)).to(self.mass), tau) * self.volume)

    def interpolate(self, values: Tensor) -> Tensor:
        """From regions to nodes, with enough steps of the walk to blur the regions' borders."""
        values = values[self.of_node]
        for _ in range(round(2 * (len(self.of_node) / MAX_REGIONS) ** 0.5 - 2)):
            values = values.lerp(self.walk @ values, 0.8)
        return values


def hellinger(heat: Tensor) -> Tensor:
    """The square root lets distant sources count too."""
    return normalize(heat.relu().sqrt(), dim=-1, eps=1e-2 / heat.size(-1))
