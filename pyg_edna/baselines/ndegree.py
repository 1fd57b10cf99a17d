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
        bins, width = degree_bins(source, target)
        left, right = (
            torch.stack(
                [
                    self.discount ** max(hop - 1, 0) * ring
                    for hop, ring in enumerate(rings(graph, own, width, self.num_hops))
                ]
            ).sum(0)
            for graph, own in zip((source, target), bins, strict=True)
        )
        return left, right


def degree_bins(source: Graph, target: Graph, per_doubling: int = 1) -> tuple[list[Tensor], int]:
    """Each node's bin on a log scale, and the number of bins."""
    bins = [
        (per_doubling * graph.links.counts.clamp(min=1).double().log2()).long() for graph in (source, target)
    ]
    return bins, int(torch.cat(bins).max()) + 1


def rings(graph: Graph, bins: Tensor, width: int, num_hops: int) -> list[Tensor]:
    """Each node's histogram of bins at 0 to ``num_hops`` hops, over walks that do not turn straight back."""
    degree = graph.links.counts[:, None]
    found = [torch.nn.functional.one_hot(bins, width).float() * (degree > 0)]
    for hop in range(num_hops):
        turned_back = (degree - int(hop > 1)) * found[-2] if hop else 0
        found.append(graph.links @ found[-1] - turned_back)
    return found
