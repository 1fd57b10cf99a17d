"""Ten million edges among two million names: the time to read them, and to stop on Ctrl-C.

python benchmarks/large_files.py
"""

import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import pandas as pd
from common import in_fresh_process, peak_mb, show, timed

from pyg_edna import read_graph

EDGES, NODES = 10**7, 2 * 10**6
PAUSES = (2, 5, 8, 11, 17, 25, 40, 60)  # seconds from the start to Ctrl-C


def write():
    random, names = np.random.default_rng(0), pd.array([f"ENSP{number:09}" for number in range(NODES)])
    edges = pd.DataFrame(
        {end: names.take(random.integers(NODES, size=EDGES)) for end in ("source", "target")}
    )
    edges.to_csv("plain.tsv", sep="\t", index=False)
    edges.assign(weight=random.random(EDGES).round(6)).to_csv("weighted.csv", index=False)


def read(name):
    return {"file": name, "seconds": timed(lambda: read_graph(name))[1], "peak MB": peak_mb()}


def interrupt(pause):
    command = [sys.executable, "-m", "pyg_edna", "align", "plain.tsv", "plain.tsv", "-o", "out.tsv"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(pause)
        assert process.poll() is None
        process.send_signal(signal.SIGINT)
        return {"Ctrl-C after": pause, "seconds to stop": timed(process.wait)[1]}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        in_fresh_process(write)
        show([in_fresh_process(read, name) for name in ("plain.tsv", "weighted.csv")])
        show(map(interrupt, PAUSES))
