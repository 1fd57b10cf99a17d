"""Read any alignment at the level of clusters."""

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.aligners.convex.factorisation import Factorisation
from pyg_edna.data import Alignment, Graph, Level, Random
from pyg_edna.data.checks import check_count, check_length
from pyg_edna.inference.matching import match
from pyg_edna.sparse import Candidates, Csr

LEVEL_WIDTH = 32


def cluster_levels(
    alignment: Alignment, source: Data, target: Data, num_levels: int = 5
) -> tuple[Level, ...]:
    """The alignment of Moana's clusters that a matching of nodes implies, from fine to coarse.

    Two clusters score the number of matches between them over the geometric mean of their sizes.
    """
    check_count("num_levels", num_levels)
    left, right = _factorisation(source, num_levels), _factorisation(target, num_levels)
    rows = (check_length("matching", alignment.matching, len(left.parent), "source node") >= 0).nonzero()[
        :, 0
    ]
    levels, random = [], Random(0, rows.device)
    for level in range(1, num_levels + 1):
        clusters = left.clusters(level), right.clusters(level)
        row, col, sizes = (
            clusters[0][rows],
            clusters[1][alignment.matching[rows]],
            [c.bincount() for c in clusters],
        )
        scores = Csr.from_entries(
            row, col, torch.rsqrt(sizes[0][row] * sizes[1][col]), (len(sizes[0]), len(sizes[1]))
        )
        levels.append(scored_level(*clusters, scores, random))
    return tuple(levels)


def scored_level(source_cluster: Tensor, target_cluster: Tensor, scores: Csr, random: Random) -> Level:
    candidates = Candidates.from_csr(scores.with_value(scores.value.float()), LEVEL_WIDTH)
    return Level(source_cluster, target_cluster, candidates, match(candidates, random))


def _factorisation(data: Data, num_levels: int) -> Factorisation:
    """Where Moana itself could not cluster the graph, direction and weights are left out."""
    graph = Graph.from_data(data)
    if graph.directed or (graph.adj.value < 0).any():
        graph = Graph.from_data(
            Data(edge_index=torch.stack([graph.links.row, graph.links.col]), num_nodes=graph.num_nodes)
        )
    return Factorisation.of(graph, num_levels)
