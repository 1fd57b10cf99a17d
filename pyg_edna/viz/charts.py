"""Charts of what an alignment records."""

import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pyg_edna.data import Alignment, JointAlignment
from pyg_edna.data.alignment import SURE
from pyg_edna.viz.picture import BLUE, GREY, Picture

NUM_BINS = 20


def plot_confidence(alignment: Alignment | JointAlignment) -> Figure:
    """A histogram of the matches' confidence, and how many of the best ones to expect right."""
    if isinstance(alignment, JointAlignment):
        matched = torch.cat(alignment.confidence)[torch.cat(alignment.groups) >= 0]
    else:
        matched = alignment.confidence[alignment.matching >= 0]
    confidence = np.sort(matched.cpu().numpy())[::-1].astype(float)
    spread, best = (figure := Picture(9, 2.9)).subplots(1, 2)
    counts, edges = np.histogram(confidence, NUM_BINS, (0, 1))
    colours = [BLUE if edge > SURE else GREY for edge in edges[1:].round(6)]
    spread.bar(edges[:-1], counts, 0.9 / NUM_BINS, align="edge", color=colours)
    spread.set(xlabel="Confidence", ylabel="Matches", xlim=(0, 1))
    taken = np.arange(1, len(confidence) + 1)
    best.plot(taken, 100 * confidence.cumsum() / taken, color=BLUE)
    best.set(
        xlabel="Matches taken, the most confident first", ylabel="Expected to be right, %", ylim=(0, 103)
    )
    best.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for panel in spread, best:
        panel.spines[["top", "right"]].set_visible(False)
    return figure


def plot_evolution(alignment: Alignment) -> Figure:
    """The best fitness in each generation of the genetic loop, and the τ that it chose, for each run.

    Where EDNA kept its τ, only that is drawn.
    """
    if "evolution" not in alignment.history:
        raise ValueError("no genetic loop ran for this alignment")
    runs = alignment.history.get("evolution") or [
        [{"fitness": np.nan, "tau": alignment.history.get("tau", [])}]
    ]
    progress, chosen = (figure := Picture(9, 2.9)).subplots(1, 2)
    for number, generations in enumerate(runs, 1):
        style = {"color": BLUE, "label": "last run"} if number == len(runs) else {"color": GREY, "alpha": 0.6}
        style |= {"label": "earlier runs"} if number == 1 < len(runs) else {}
        progress.plot([generation["fitness"] for generation in generations], "o-", **style)
        tau = generations[-1]["tau"]
        chosen.plot(range(1, len(tau) + 1), tau, "o-", **style)
    progress.set(xlabel="Generation", ylabel="Best fitness", xlim=(-0.5, max(map(len, runs)) - 0.5))
    chosen.set(xlabel="Step of the diffusion", ylabel="τ")
    chosen.axhline(0, color="black", linewidth=0.5)
    if len(runs) > 1:
        progress.legend(frameon=False)
    for panel in progress, chosen:
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.spines[["top", "right"]].set_visible(False)
    return figure
