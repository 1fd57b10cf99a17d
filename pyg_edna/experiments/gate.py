"""Score accuracy and calibration on generated families, with no outside data."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from pyg_edna.api import align
from pyg_edna.data.alignment import SURE
from pyg_edna.datasets.families import FAMILIES, between
from pyg_edna.datasets.varied import INPUTS, varied_pair
from pyg_edna.runtime.files import drafted
from pyg_edna.viz.picture import BLUE, GREY, Picture

FULL, QUICK = (32, 1000), (4, 200)  # pairs of each family, and the most nodes
UNRELATED_EVERY, INPUT_CHANCE, NOISE = 4, 0.09, 0.6
NUM_BINS = 10
# Rows beside the families: what each draws its graphs from, and what it sets in ``varied_pair``.
SPECIAL: dict[str, tuple[list[str], dict[str, Any]]] = {
    "subgraph": (["hubs", "cliques", "roads"], {"pairing": "subgraph", "inputs": ["node_type"]}),
    "species": (["duplication", "cliques"], {"pairing": "species"}),
    "wide features": (["random", "hubs"], {"inputs": ["x"], "width": 500}),
    "small and typed": (["tree"], {"size": 30, "inputs": ["node_type", "edge_type"]}),
    "small digraphs": (["random"], {"size": 12, "inputs": ["direction"]}),
    "exact copies": (["regular", "lattice", "tree"], {"noise": 0.0, "inputs": []}),
}
# Bounds on the scores over all families.
LEAST, MOST = {"accuracy": 0.55, "right": 0.97}, {"ECE": 0.05, "false alarms": 0.1}


def run_gate(quick: bool, plot: Path | None, say: Callable[[str], Any]) -> None:
    nodes = pd.concat(
        [table for family in [*FAMILIES, *SPECIAL] for table in _aligned(family, *(QUICK if quick else FULL))]
    )
    rows = {
        family: _scores(table) for family, table in [*nodes.groupby("family", sort=False), ("all", nodes)]
    }
    say(pd.DataFrame(rows).T.to_string(float_format="%.3f"))
    if plot:
        with drafted(plot, suffix=".png") as draft:
            _diagrams(nodes).savefig(draft)
    # In the quick form's small sample, one pair moves the share that is right by several points.
    least = LEAST | {"right": 0.9} if quick else LEAST
    missed = [name for name, bound in least.items() if not rows["all"][name] >= bound]
    missed += [name for name, bound in MOST.items() if not rows["all"][name] <= bound]
    if missed:
        raise ValueError(
            f"the gate is missed on {', '.join(missed)}: it needs at least {least} and at most {MOST}"
        )


def _aligned(family: str, count: int, largest: int) -> Iterator[pd.DataFrame]:
    """A row for each source node that was not given its partner."""
    rng = np.random.default_rng(list(family.encode()))
    for number in range(count):
        inputs, related = (
            [name for name in INPUTS if rng.random() < INPUT_CHANCE],
            bool((number + 1) % UNRELATED_EVERY),
        )
        graphs, changes = SPECIAL.get(family, ([family], {}))
        drawn: dict[str, Any] = {"size": int(between(rng, 20, largest)), "inputs": inputs, "noise": NOISE}
        pair = varied_pair(
            graphs[number % len(graphs)], related=related, seed=int(rng.integers(2**62)), **drawn | changes
        )
        result, (rows, partner) = align(pair), pair.truth_index
        truth = torch.full_like(result.matching, -2).index_put_((rows,), partner)
        table = pd.DataFrame(
            {"confidence": result.confidence, "right": result.matching == truth, "has partner": truth >= 0}
        )
        verdict = {"related": bool(len(rows)), "passed": result.better_than_chance}
        yield table.drop(pair.anchor_index[0].numpy()).assign(
            family=family, pair=f"{family} {number}", **verdict
        )


def _scores(nodes: pd.DataFrame) -> dict[str, float]:
    pairs, is_sure = nodes.drop_duplicates("pair"), nodes.confidence > SURE
    bins = _binned(nodes)
    return {
        "accuracy": nodes.right[nodes["has partner"]]
        .groupby(nodes.pair[nodes["has partner"]].to_numpy())
        .mean()
        .mean(),
        "sure": is_sure.mean(),
        "right": nodes.right[is_sure].mean(),
        "ECE": ((bins.right - bins.confidence).abs() * bins.share).sum(),
        "found": pairs.passed[pairs.related].mean(),
        "false alarms": pairs.passed[~pairs.related].mean(),
    }


def _binned(nodes: pd.DataFrame) -> pd.DataFrame:
    groups = nodes.groupby((NUM_BINS * nodes.confidence.to_numpy()).clip(max=NUM_BINS - 1).astype(int))
    return groups[["confidence", "right"]].mean().assign(share=groups.size() / len(nodes))


def _diagrams(nodes: pd.DataFrame) -> Figure:
    panels = (figure := Picture(14, 8)).subplots(4, 7, sharex=True, sharey=True).flat
    for (family, table), panel in zip(
        [*nodes.groupby("family", sort=False), ("all", nodes)], panels, strict=False
    ):
        bins = _binned(table)
        panel.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        panel.scatter(bins.confidence, bins.right, 4 + 300 * bins.share, BLUE, clip_on=False)
        panel.set(title=family, xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        panel.spines[["top", "right"]].set_visible(False)
    for panel in panels:
        panel.remove()
    figure.supxlabel("Confidence. A dot's area shows its share of the nodes")
    figure.supylabel("Share of the matches that are right")
    return figure
