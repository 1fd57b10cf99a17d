"""Check and time every method on a device against the CPU: python benchmarks/device.py [cuda]"""

import sys

import torch
from common import show, timed

from pyg_edna import align, metrics
from pyg_edna.api import METHODS
from pyg_edna.datasets import random_pair
from pyg_edna.nn import HeatDiffusion


def methods(device):
    pair = random_pair(4000, mean_degree=20, noise=0.02)  # about the size of the protein network
    moved = pair.clone().to(device)
    for method in METHODS:
        expected = metrics.accuracy(align(pair, method=method), pair.truth)
        result, seconds = timed(lambda method=method: align(moved, method=method), repeats=3)
        accuracy = metrics.accuracy(result, moved.truth)
        assert result.matching.device == moved.truth.device and accuracy > expected - 0.05, (
            method,
            accuracy,
            expected,
        )
        yield {"task": method, "accuracy": 100 * accuracy, "on the CPU": 100 * expected, "seconds": seconds}


def main(device="cuda", nodes="1000000"):
    show(methods(device))
    graph = random_pair(8000, hubs=0).source.to(device)
    layer, x = HeatDiffusion(4, None, "sigmoid").to(device), torch.randn(8000, 128, device=device)
    with torch.no_grad():
        show(
            [
                {
                    "task": "Eq. 4 on 8,000 nodes",
                    "ms": 1000 * timed(lambda: layer(x, graph.edge_index), repeats=21)[1],
                }
            ]
        )
    pair = random_pair(int(nodes), hubs=0).to(device)
    result, seconds = timed(lambda: align(pair))
    show(
        [
            {
                "task": f"edna on {nodes} nodes",
                "accuracy": 100 * metrics.accuracy(result, pair.truth),
                "seconds": seconds,
            }
        ]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
