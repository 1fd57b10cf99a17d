"""Time and memory against size, on Erdős–Rényi graphs of mean degree 10 at 5% noise.

python benchmarks/scaling.py METHOD NODES ...
"""

import signal
import sys
import tempfile
import time

import numpy as np
import torch
from common import in_fresh_process, peak_mb, show, timed

from pyg_edna import align, metrics
from pyg_edna.datasets import random_pair


def generate(nodes, path):
    """In a process of its own, whose peak does not count."""
    torch.save(random_pair(nodes, hubs=0), path)


def measure(method, path):
    align(random_pair(3500, noise=0.1), method=method)
    idle, pair = peak_mb(), torch.load(path)
    nodes = pair.source.num_nodes
    beats = []  # Python handles a signal, this one or Ctrl-C, only between calls into compiled code
    signal.signal(signal.SIGALRM, lambda *_: beats.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    result, seconds = timed(lambda: align(pair, method=method))
    signal.setitimer(signal.ITIMER_REAL, 0)
    edges, used = (pair.source.num_edges + pair.target.num_edges) // 2, peak_mb() - idle
    costs = {
        "seconds": seconds,
        "longest wait for Ctrl-C": np.diff(beats).max(),
        "peak MB": peak_mb(),
        "MB over idle": used,
        "bytes per edge": used * 2**20 / edges,
    }
    return {
        "nodes": nodes,
        "edges of both": edges,
        "accuracy": 100 * metrics.accuracy(result, pair.truth),
    } | costs


def main(method, *sizes):
    rows = []
    with tempfile.NamedTemporaryFile() as file:
        for size in sizes:
            in_fresh_process(generate, int(size), file.name)
            rows.append(in_fresh_process(measure, method, file.name))
    show(rows)
    for cost in "seconds", "MB over idle":
        slope = np.polyfit(*np.log([[row["edges of both"], row[cost]] for row in rows]).T, 1)[0]
        print(f"log-log slope of {cost} in the edges: {slope:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
