"""This checkout beside an earlier release, in one run. Each case gets a fresh process for each of the two.

mkdir old && git archive 37962fa pyg_edna | tar x -C old
python benchmarks/release.py old [CASE ...]
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean

import networkx as nx
import torch
from common import molecules, noisy, real, show, timed
from torch_geometric.loader import DataLoader

from pyg_edna import align, io, metrics
from pyg_edna.datasets import RandomPairs, random_pair


def one(make, repeats=1, **settings):
    pair = make()
    result, seconds = timed(lambda: align(pair, **settings), repeats)
    return seconds, 100 * metrics.accuracy(result, pair.truth)


def small(batch_size):
    pairs = list(RandomPairs(1000 if batch_size else 100, num_nodes=50))
    batches = list(DataLoader(pairs, batch_size)) if batch_size else None
    results, seconds = timed(
        lambda: [r for each in batches for r in align(each)] if batches else [*map(align, pairs)], 3
    )
    accuracy = 100 * mean(map(metrics.accuracy, results, (pair.truth for pair in pairs)))
    return seconds / (1 if batch_size else len(pairs)), accuracy


def molecule_batch():
    """The seconds a pair, and the share of the most common bonds that is found."""
    pairs, most = molecules()
    results, seconds = timed(lambda: align(next(iter(DataLoader(pairs, len(pairs))))), 3)
    found = 0
    for result, pair in zip(results, pairs, strict=True):
        images = torch.cat([result.matching[pair.source.edge_index], pair.source.edge_type[None]]).T.tolist()
        bonds = torch.cat([pair.target.edge_index, pair.target.edge_type[None]]).T.tolist()
        found += len({*map(tuple, images)} & {*map(tuple, bonds)}) // 2
    return seconds / len(pairs), 100 * found / sum(most)


def gml():
    with tempfile.TemporaryDirectory() as folder:
        nx.write_gml(nx.gnm_random_graph(100_000, 500_000, seed=0), path := Path(folder, "graph.gml"))
        return timed(lambda: io.read_graph(path))[1], None


def busy():
    """Beside as many other jobs as there are cores: the time on the default threads over that on one."""
    pair, threads = real("phone_email", "anchors"), torch.get_num_threads()
    jobs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(threads)]
    try:
        seconds = timed(lambda: align(pair))[1]
        torch.set_num_threads(1)
        return seconds / timed(lambda: align(pair))[1], None
    finally:
        for job in jobs:
            job.kill()


CASES = {
    "ppi-5": partial(one, partial(noisy, "ppi", 0.05), 5),
    "gowalla": partial(one, partial(noisy, "gowalla", 0.05)),
    "amazon": partial(one, partial(noisy, "com_amazon", 0.05)),
    "yeast-25": partial(one, partial(real, "yeast_25"), 3),
    "acm-dblp": partial(one, partial(real, "acm_dblp")),
    "foursquare": partial(one, partial(real, "foursquare_twitter", "anchors")),
    "road-ny": partial(one, partial(noisy, "road_ny", 0.05)),
    "one-small": partial(small, None),
    "loader": partial(small, 250),
    "molecules": molecule_batch,
    **{
        name: partial(one, partial(random_pair, 100_000), method=name)
        for name in ("moana", "final-p", "edna-paper")
    },
    "gml": gml,
    "busy": busy,
}


def measured(case, folder):
    environment = os.environ | {"PYTHONPATH": str(Path(folder).resolve())}
    run = subprocess.run(
        [sys.executable, __file__, "--here", case], env=environment, stdout=subprocess.PIPE, check=True
    )
    return json.loads(run.stdout)


def row(case, old):
    (before, accuracy), (now, own) = (
        measured(case, folder) for folder in (old, Path(__file__).parent.parent)
    )
    print(case, before, now, accuracy, own, file=sys.stderr)
    return {
        "Case": case,
        "Then": before,
        "Now": now,
        "Gain": before / now,
        "Right then": accuracy,
        "Right now": own,
    }


if __name__ == "__main__":
    if sys.argv[1] == "--here":
        align(random_pair(3500, noise=0.1))  # loads the compiled kernels
        align(random_pair(30, noise=0.4))
        print(json.dumps(CASES[sys.argv[2]]()))
    else:
        show([row(case, sys.argv[1]) for case in sys.argv[2:] or CASES])
