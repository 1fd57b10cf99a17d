"""Soft alignment of single cells: python benchmarks/cells.py [peer] [tau] [confidence] [scale]

``peer`` needs POT: pip install pot
"""

import resource
import sys
import warnings

import numpy as np
import pandas as pd
import torch
from common import adjacency, find, timed
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import pyg_edna
from pyg_edna import io
from pyg_edna.datasets import random_cells
from pyg_edna.nn import HeatDiffusion

SCOT = [(35, 5e-3), (50, 1e-3), (50, 5e-4), (110, 1e-3)]  # neighbours and entropy; the best is reported
TAUS = 1, 3, 10, 30, 100


def assays(name, seed=0):
    """Two matrices with their rows in different orders, the true pairs, and each source's type."""
    if isinstance(name, int):
        cells = random_cells(name, seed=seed)
        return cells.source.numpy(), cells.target.numpy(), cells.truth, cells.types
    x, y, types = (
        pd.read_csv(find(f"cells/{name}/{part}"), sep="\t", header=None).to_numpy()
        for part in ("x", "y", "types")
    )
    rng = np.random.default_rng(seed)
    left, right = rng.permutation(len(x)), rng.permutation(len(x))
    rows = rng.permutation(len(x))
    return (
        x[left],
        y[right],
        torch.tensor(np.stack([rows, right.argsort()[left[rows]]])),
        torch.tensor(types[left, 0]),
    )


def scores(project, y, truth, types):
    """The percentage of types carried over, and FOSCTTM: the share of cells nearer than the true one."""
    theirs = torch.empty_like(types).index_put_((truth[1],), types[truth[0]])
    hits = project(torch.eye(int(types.max()) + 1)[theirs]).argmax(1) == types
    y, (rows, cols) = torch.nn.functional.normalize(torch.tensor(y).float()), truth[:, -2000:]
    distance = cdist(project(y)[rows], y[cols])
    own = np.diag(distance)
    return 100 * hits[truth[0]].float().mean().item(), (
        (distance < own).mean() + (distance < own[:, None]).mean()
    ) / 2


def entropic(x, y, k, entropy):
    import ot

    hops = [shortest_path(adjacency(io.neighbor_graph(side, k)), unweighted=True) for side in (x, y)]
    hops = [np.minimum(side / side[np.isfinite(side)].max(), 1) for side in hops]
    with warnings.catch_warnings(action="ignore"):
        plan = torch.tensor(
            ot.gromov.entropic_gromov_wasserstein(
                *hops, epsilon=entropy, max_iter=100 if len(x) < 2000 else 10
            )
        ).float()
    return lambda values: (plan / plan.sum(1, keepdim=True)).nan_to_num() @ values


def peer():
    pyg_edna.align(*assays("scgem")[:2], one_to_one=False)
    for name in "scgem", "snare", 5000:
        x, y, truth, types = assays(name)
        runs = {"ours": timed(lambda x=x, y=y: pyg_edna.align(x, y, one_to_one=False).project)}
        for setting in SCOT if name != 5000 else SCOT[:1]:
            runs[f"POT {setting}"] = timed(lambda x=x, y=y, setting=setting: entropic(x, y, *setting))
        for title, (project, seconds) in runs.items():
            print(
                name,
                title,
                "types {:.1f}, FOSCTTM {:.3f},".format(*scores(project, y, truth, types)),
                f"{seconds:.2f} s",
                flush=True,
            )


def with_known(name, k, seed, **settings):
    x, y, truth, types = assays(name, seed)
    graphs = [io.neighbor_graph(side, k) for side in (x, y)]
    result = pyg_edna.align(
        *graphs, truth[:, : round(0.05 * len(x))], one_to_one=False, seed=seed, **settings
    )
    return scores(result.project, y, truth, types)[0]


def tau():
    """Types carried over from 5% known cells."""
    fixed = {tau: {"diffusion": HeatDiffusion(2 * tau), "evolution": False} for tau in TAUS}
    for name, k, seeds in ("snare", 10, 4), ("scgem", 10, 20), ("scgem", 30, 20):
        for title, settings in (fixed | {"first guess": {"evolution": False}, "evolved": {}}).items():
            print(
                name,
                k,
                title,
                f"{np.mean([with_known(name, k, seed, **settings) for seed in range(seeds)]):.1f}",
                flush=True,
            )


def confidence():
    """A match is right if it is in the quarter of the targets nearest, by hops, to the true partner."""
    for name, seeds in ("snare", 3), ("scgem", 10), (1000, 6):
        for share in 0, 0.05:
            rows = []
            for seed in range(seeds):
                x, y, truth, _ = assays(name, seed)
                known, truth = truth.tensor_split([round(share * len(x))], dim=1)
                result = pyg_edna.align(x, y, known, one_to_one=False, seed=seed)
                hops, match = (
                    shortest_path(adjacency(io.neighbor_graph(y)), indices=truth[1].numpy()),
                    result.matching[truth[0]],
                )
                own = hops[np.arange(len(hops)), match, None]
                right = (((hops < own).mean(1) + (hops <= own).mean(1)) / 2 < 0.25) & (match >= 0).numpy()
                rows.append([result.confidence[truth[0]].mean(), right.mean(), result.better_than_chance])
            print(
                name,
                share,
                "confidence {:.2f}, right {:.2f}, passed {:.2f}".format(*np.mean(rows, 0)),
                flush=True,
            )


def scale():
    x, y, truth, types = assays(200_000)
    graphs, seconds = timed(lambda: [io.neighbor_graph(side) for side in (x, y)])
    print(f"neighbour graphs: {seconds:.1f} s")
    for count in 0, 200:
        result, seconds = timed(
            lambda count=count: pyg_edna.align(*graphs, truth[:, :count], one_to_one=False)
        )
        print(
            count,
            "known: types {:.1f}, FOSCTTM {:.3f},".format(*scores(result.project, y, truth, types)),
            f"{seconds:.1f} s",
        )
    print(f"peak: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB")


if __name__ == "__main__":
    for part in peer, tau, confidence, scale:
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
