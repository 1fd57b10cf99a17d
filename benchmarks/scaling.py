"""Time and memory against size, on Erdős–Rényi graphs of mean degree 10 at 5% noise.

python benchmarks/scaling.py METHOD NODES[:PRIOR_ENTRIES_PER_NODE] ...
"""

import sys

import numpy as np
import torch
from common import in_fresh_process, peak_mb, show, timed

from pyg_edna import align, metrics
from pyg_edna.data import Random
from pyg_edna.datasets import random_pair


def measure(method, nodes, entries=0):
    align(random_pair(200), method=method)
    idle, pair, random = peak_mb(), random_pair(nodes, hubs=0), Random(0)
    if entries:  # the true partner among random ones, all scored alike
        decoys = torch.stack(
            [torch.arange(nodes).repeat(entries - 1), random.integers(nodes, nodes * (entries - 1))]
        )
        pair.prior_index = torch.cat([pair.truth, decoys], dim=1)
        pair.prior_weight = torch.ones(nodes * entries)
    result, seconds = timed(lambda: align(pair, method=method))
    sizes = {"nodes": nodes, "edges": pair.source.num_edges // 2, "prior entries": nodes * entries}
    costs = {"seconds": seconds, "peak MB": peak_mb(), "MB over idle": peak_mb() - idle}
    return sizes | {"accuracy": 100 * metrics.accuracy(result, pair.truth)} | costs


def main(method, *sizes):
    rows = [in_fresh_process(measure, method, *map(int, size.split(":"))) for size in sizes]
    show(rows)
    size = "edges" if rows[0]["edges"] != rows[-1]["edges"] else "prior entries"
    for cost in "seconds", "MB over idle":
        slope = np.polyfit(*np.log([[row[size], row[cost]] for row in rows]).T, 1)[0]
        print(f"log-log slope of {cost} in {size}: {slope:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
