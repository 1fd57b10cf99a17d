"""The EDNA paper's ndegree features."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna.baselines.base import Baseline
from pyg_edna.data import Graph, Random
from pyg_edna.data.checks import check_count


@dataclass(frozen=True)
class NDegree(Baseline):
    """Histograms of the degrees around each node, in bins that double in width.

    A node's own degree and its neighbours' count in full, and each further hop is discounted.
    Hops follow walks that do not turn straight back, so a node reached in two ways counts twice,
    which keeps the cost linear in the edges.

    Args:
        num_hops: How far to look.
        discount: The factor for each hop after the first. The default gives the paper's baseline accuracy.
    """

    num_hops: int = 2
    discount: float = 0.002

    def __post_init__(self) -> None:
        check_count("num_hops", self.num_hops)

    def embed(self, source: Graph, target: Graph, random: Random) -> tuple[Tensor, Tensor]:
        bins = [graph.links.counts.clamp(min=1).log2().long() for graph in (source, target)]
        width = int(torch.cat(bins).max()) + 1
        return self._histograms(source, bins[0], width), self._histograms(target, bins[1], width)

    def _histograms(self, graph: Graph, bins: Tensor, width: int) -> Tensor:
        degree = graph.links.counts[:, None]
        previous = torch.nn.functional.one_hot(bins, width).float() * (degree > 0)
        ring = graph.links @ previous
        total = previous + ring
        for hop in range(1, self.num_hops):
            ring, previous = graph.links @ ring - (degree - int(hop > 1)) * previous, ring
            total = total + self.discount**hop * ring
        return total
