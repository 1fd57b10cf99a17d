"""What the edges around a node say about it."""

import torch
from torch import Tensor

from pyg_edna.baselines import Baseline, Signature
from pyg_edna.baselines.signature import graph_mean, neighbor_mean, relative_log
from pyg_edna.data import Graph, Problem, Random
from pyg_edna.model.edge_kinds import EdgeKinds
from pyg_edna.model.potential import Potential
from pyg_edna.model.terms.base import NodeTerm
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import quantiles, segment_mean


class Structure(NodeTerm):
    """A baseline's embedding, and how much of a node's degree is of each direction, weight and type."""

    def __init__(self, baseline: Baseline | None = None) -> None:
        super().__init__()
        self.baseline = baseline or Signature()

    def forward(self, problem: Problem, random: Random) -> dict[str, Potential]:
        embedding, left = self.baseline.embed(problem.source, problem.target, random), SETTINGS.redundancy
        views = {"signature": Potential(embedding, self.weight, "lower", last=left)}
        if len((kinds := EdgeKinds.of(problem)).likeness) > 1:
            # Kinds that are alike get nearby coordinates, so that a weight near a bin's edge does no harm.
            values, vectors = torch.linalg.eigh(kinds.likeness)
            axes = (vectors * values.clamp(min=0).sqrt())[:, -SETTINGS.width :]
            # In a pair with one kind they would only repeat the signature.
            left_side, right_side = (
                _profile(graph, kind, axes) * kinds.varies[graph.batch, None]
                for graph, kind in ((problem.source, kinds.source), (problem.target, kinds.target))
            )
            views["edge kinds"] = Potential((left_side, right_side), self.weight, last=left)
        if problem.source.edge_attr is not None:
            means = _attribute_means(problem.source), _attribute_means(problem.target)
            views["edge attributes"] = Potential(means, self.weight, last=left)
        return views


def _attribute_means(graph: Graph) -> Tensor:
    """Over each node's edges out and in, standard within its graph."""
    assert graph.edge_attr is not None
    values, ends = graph.edge_attr[:, : SETTINGS.feature_dims].float(), (graph.adj.row, graph.adj.col)
    means = torch.cat([segment_mean(values, end, graph.num_nodes) for end in ends], dim=1)
    means = means - graph_mean(graph, means)
    return means / (graph_mean(graph, means.square()) * means.size(1) ** 0.5).sqrt().clamp(min=1e-6)


def _profile(graph: Graph, kind: Tensor, axes: Tensor) -> Tensor:
    links, adj = graph.links, graph.adj
    mix = Csr(links.ptr, kind, links.value, len(axes)) @ axes / links.counts.clamp(min=1)[:, None]
    strength = adj.with_value(quantiles(adj.value, graph.batch[adj.row]))
    own = torch.cat([mix, relative_log(graph, torch.stack([strength.sum(), strength.T.sum()], dim=1))], dim=1)
    return torch.cat([own, neighbor_mean(graph, own)], dim=1)
