"""pyg_edna beside its peers: the same shuffled pairs and the same threads, in one run.

python benchmarks/race.py PEERS_PYTHON [--limit SECONDS] [--pairs NAME ...] [--peers NAME ...]

docs/benchmarks.md says how to make the peers' environment. Writes results/race.tsv and race.png.
"""

import argparse
import signal
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from common import noisy, real, show, timed
from matplotlib.figure import Figure

from pyg_edna import align, metrics
from pyg_edna.data import Random
from pyg_edna.datasets import random_pair
from pyg_edna.transforms.pairs import shuffled

PEERS = ("REGAL", "CONE-Align", "POT GW", "SciPy FAQ", "Convex FAQ", "S-GWL", "FUGAL")
PAIRS = {  # in order of size
    "yeast-5": partial(real, "yeast_05"),
    "yeast-15": partial(real, "yeast_15"),
    "yeast-25": partial(real, "yeast_25"),
    "arenas-25": partial(noisy, "arenas", 0.25),
    "euroroad-5": partial(noisy, "euroroad", 0.05),
    "ppi-5": partial(noisy, "ppi", 0.05),
    "ppi-10": partial(noisy, "ppi", 0.1),
    "ppi-25": partial(noisy, "ppi", 0.25),
    "ppi-20-both": partial(noisy, "ppi", 0.2, both=True),
    "power-5": partial(noisy, "power_grid", 0.05),
    "random-8k-5": lambda: shuffled(random_pair(8000, hubs=0), Random(0)),
    "acm-dblp": partial(real, "acm_dblp"),
}
SEEDS = range(5)


def ours(pair):
    runs = [timed(partial(align, pair, seed=seed)) for seed in SEEDS]
    scores = [100 * metrics.accuracy(result, pair.truth) for result, _ in runs]
    return {"accuracy": np.mean(scores), "spread": np.std(scores), "seconds": np.median([t for _, t in runs])}


def theirs(python, peer, pair, limit):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "pair.npz"), Path(folder, "result.npz")
        nodes = max(pair.source.num_nodes, pair.target.num_nodes)
        np.savez(files[0], source=pair.source.edge_index, target=pair.target.edge_index, nodes=nodes)
        command = [python, Path(__file__).with_name("peers.py"), peer, *files, torch.get_num_threads(), limit]
        run = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=folder)
        if run.returncode == -signal.SIGALRM:
            return {"note": f"over {limit} s"}
        if run.returncode:
            return {"note": "failed: " + (run.stderr.splitlines() or ["killed"])[-1]}
        result = np.load(files[1])
        matching = torch.from_numpy(result["matching"]).long()
        return {"accuracy": 100 * metrics.accuracy(matching, pair.truth), "seconds": float(result["seconds"])}


def race(python, names, peers, limit):
    align(random_pair(2000, noise=0.3))  # compiles the kernels
    gave_up = {}  # every peer's cost grows with the nodes, so one that ran out of time sits out the rest
    for name in names:
        pair = PAIRS[name]()
        yield {"pair": name, "aligner": "pyg_edna"} | ours(pair)
        for peer in peers:
            if pair.source.num_nodes >= gave_up.get(peer, np.inf):
                outcome = {"note": "not run"}
            elif (outcome := theirs(python, peer, pair, limit)).get("note", "").startswith("over"):
                gave_up[peer] = pair.source.num_nodes
            yield {"pair": name, "aligner": peer} | outcome


def summary(table):
    for name, rows in table.groupby("pair", sort=False):
        own, peers = rows.iloc[0], rows.iloc[1:].dropna(subset="seconds")
        cells = {
            row.aligner: row.note if np.isnan(row.seconds) else f"{row.accuracy:.1f}, {row.seconds:.3g} s"
            for row in rows.itertuples()
        }
        best = peers.sort_values("accuracy").seconds.tail(1)
        leads = {"× fastest": peers.seconds.min() / own.seconds, "× most accurate": best.max() / own.seconds}
        yield {"Pair": name} | cells | {title: f"{lead:,.{int(lead < 1)}f}" for title, lead in leads.items()}


def plot(table, path):
    groups = table.dropna(subset="seconds").groupby("pair", sort=False)
    figure = Figure((11, 2.3 * -(-len(groups) // 4) + 0.6), layout="constrained")
    panels = figure.subplots(-(-len(groups) // 4), 4, sharex=True, sharey=True, squeeze=False).flat
    marks = {}
    for panel, (name, rows) in zip(panels, groups, strict=False):
        for row in rows.itertuples():
            number = ("pyg_edna", *PEERS).index(row.aligner)
            style = {"color": f"C{number}", "marker": "*osD^<vP"[number], "s": 160 if number == 0 else 40}
            marks[row.aligner] = panel.scatter(row.seconds, row.accuracy, **style)
        panel.set(title=name, xscale="log", ylim=(-6, 108))
        panel.grid(alpha=0.3)
    figure.legend(marks.values(), marks, loc="outside upper center", ncols=len(marks), frameon=False)
    figure.supxlabel("Seconds")
    figure.supylabel("Accuracy, %")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--limit", type=int, default=150)
    parser.add_argument("--pairs", nargs="+", choices=PAIRS, default=list(PAIRS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    options, rows = parser.parse_args(), []
    (folder := Path("results")).mkdir(exist_ok=True)
    for row in race(options.python, options.pairs, options.peers, options.limit):
        rows.append(row)
        (table := pd.DataFrame(rows)).to_csv(folder / "race.tsv", sep="\t", index=False)
    show(summary(table))
    plot(table, folder / "race.png")


if __name__ == "__main__":
    main()
