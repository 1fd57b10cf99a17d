"""A short structural signature that survives noise and differences in density."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pyg_edna.baselines.base import Baseline
from pyg_edna.data import Graph, Random
from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import segment_mean

_triangles: WeakKeyDictionary[Graph, Tensor] = WeakKeyDictionary()


@dataclass(frozen=True)
class Signature(Baseline):
    """Six numbers per node, each relative to its graph's mean.

    They are the log degree, its mean over one and two hops, its spread over one hop, and the
    clustering coefficient with its mean over one hop.
    """

    def embed(self, source: Graph, target: Graph, random: Random) -> tuple[Tensor, Tensor]:
        left, right = share(_signature, (source, target))
        return left, right


def triangles(graph: Graph) -> Tensor:
    """The number of triangles on each of the graph's ``links``, counted once while the graph lives."""
    if graph not in _triangles:
        _triangles[graph] = kernels.common_neighbors(graph.links)
    return _triangles[graph]


def clustering(graph: Graph) -> Tensor:
    degree = graph.links.counts.float()
    return graph.links.with_value(triangles(graph).float()).sum() / (degree * (degree - 1)).clamp(min=1)


def graph_mean(graph: Graph, x: Tensor) -> Tensor:
    """For each node, the mean of ``x`` over its graph."""
    return segment_mean(x, graph.batch, int(graph.batch[-1]) + 1)[graph.batch]


def neighbor_mean(graph: Graph, x: Tensor) -> Tensor:
    return (graph.links @ x) / graph.links.counts.clamp(min=1)[:, None]


def relative_log(graph: Graph, amount: Tensor) -> Tensor:
    return torch.log(amount / graph_mean(graph, amount).clamp(min=1e-30) + SETTINGS.degree_offset)


def _signature(graph: Graph) -> Tensor:
    log_degree = relative_log(graph, graph.links.counts.float())
    closed = clustering(graph)
    closed = closed / (graph_mean(graph, closed) + SETTINGS.clustering_offset)
    one_hop, square, nearby = neighbor_mean(graph, torch.stack([log_degree, log_degree**2, closed], 1)).T
    two_hops = neighbor_mean(graph, one_hop[:, None])[:, 0]
    spread = (square - one_hop**2).clamp(min=0).sqrt()
    return torch.stack([SETTINGS.own_degree * log_degree, one_hop, two_hops, spread, closed, nearby], 1)
