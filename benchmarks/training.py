"""Small pairs through a loader, and HeatDiffusion beside PyG's APPNP."""

from statistics import mean

import torch
from common import adjacency, noisy, show, timed
from scipy.optimize import quadratic_assignment
from torch_geometric.loader import DataLoader
from torch_geometric.nn import APPNP

from pyg_edna import align, metrics
from pyg_edna.datasets import RandomPairs
from pyg_edna.nn import HeatDiffusion

NUM_STEPS, CHANNELS = 10, 128


def small_pairs():
    pairs = list(RandomPairs(1000, num_nodes=50))
    dense = [[adjacency(graph).toarray() for graph in (pair.source, pair.target)] for pair in pairs]
    align(pairs[0])
    ways = {
        "loader, batches of 250": lambda: [
            r.matching for batch in DataLoader(pairs, 250) for r in align(batch)
        ],
        "loop over align": lambda: [align(pair).matching for pair in pairs],
        "loop over SciPy FAQ": lambda: [
            torch.from_numpy(quadratic_assignment(*two, options={"maximize": True}).col_ind) for two in dense
        ],
    }
    for name, way in ways.items():
        matchings, seconds = timed(way, repeats=1 if name == "loop over align" else 3)
        accuracy = mean(metrics.accuracy(m, pair.truth) for m, pair in zip(matchings, pairs, strict=True))
        yield {"1,000 pairs of 50 nodes": name, "accuracy": 100 * accuracy, "seconds": seconds}


def layers():
    graph = noisy("ppi", 0.0).source
    x = torch.randn(graph.num_nodes, CHANNELS, requires_grad=True)
    for layer in HeatDiffusion(NUM_STEPS), APPNP(NUM_STEPS, alpha=0.1):
        _, seconds = timed(
            lambda layer=layer: layer(x, graph.edge_index).square().sum().backward(), repeats=9
        )
        yield {"forward and backward": type(layer).__name__, "ms": 1000 * seconds}


if __name__ == "__main__":
    show(small_pairs())
    show(layers())
