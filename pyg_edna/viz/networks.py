"""Drawings of the two networks side by side, with partners in the same place."""

from __future__ import annotations

import heapq
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from torch import Tensor

from pyg_edna.data import Alignment
from pyg_edna.data.checks import check_count
from pyg_edna.data.overlay import Overlay
from pyg_edna.io.convert import GraphLike, aligned_graphs
from pyg_edna.sparse import Csr
from pyg_edna.viz.picture import BLUE, ORANGE, Picture

NUM_LABELS = 8
LABEL_LENGTH = 18
LABEL_GAP = 0.3  # in a layout from -1 to 1
MAX_BRANCHING = 6  # new neighbours that one node brings in, or the core would be one hub's star
LIKELY = 0.5  # less confident matches are drawn only if the others run out
MAX_LEVELS = 3


def plot_core(alignment: Alignment, source: GraphLike, target: GraphLike, max_nodes: int = 60) -> Figure:
    """The most confident connected matches, with the edges that both graphs have and those that one has."""
    if not alignment.one_to_one:
        raise ValueError("the conserved core needs a one-to-one alignment")
    core, figure = Core.of(alignment := alignment.to("cpu"), source, target, max_nodes), Picture(9, 4.9)
    panels, names = figure.subplots(1, 2), (alignment.source_names, alignment.target_names)
    for side, (panel, title) in enumerate(zip(panels, ("Source", "Target"), strict=True)):
        dots = core.draw(panel, side, c=alignment.confidence[core.nodes[0]], cmap="viridis", vmin=0, vmax=1)
        panel.set_title(title)
        for place in core.labelled():
            node = int(core.nodes[side, place])
            name = str((names[side] or range(node + 1))[node])
            label = name if len(name) <= LABEL_LENGTH else name[: LABEL_LENGTH - 1] + "…"
            box = {"facecolor": "white", "alpha": 0.85, "pad": 1, "linewidth": 0}
            x, y = core.positions[place]
            panel.text(x, y + 0.06, label, ha="center", fontsize=8, parse_math=False, bbox=box)
    figure.colorbar(dots, ax=panels, label="Confidence", shrink=0.6)
    keys = [Line2D([], [], color=colour) for colour in (BLUE, ORANGE)]
    figure.legend(
        keys, ["Conserved", "In this graph only"], loc="outside lower center", ncols=2, frameon=False
    )
    return figure


def plot_levels(alignment: Alignment, source: GraphLike, target: GraphLike, max_nodes: int = 60) -> Figure:
    """The same nodes at Moana's coarsest levels. Matched clusters share a colour; the others are white."""
    if not alignment.levels:
        raise ValueError('this alignment has no levels: they come from method="moana"')
    core = Core.of(alignment := alignment.to("cpu"), source, target, max_nodes)
    levels = list(enumerate(alignment.levels, 1))[-MAX_LEVELS:]
    figure = Picture(3 * len(levels), 5.6)
    palette = np.concatenate([colormaps["tab20"](np.r_[0:20:2, 1:20:2]), colormaps["tab20b"](range(20))])
    for (number, level), column in zip(levels, figure.subplots(2, len(levels), squeeze=False).T, strict=True):
        clusters = level.source_cluster, level.target_cluster
        own = clusters[1][core.nodes[1]]
        matched = torch.stack(
            [level.matching[clusters[0][core.nodes[0]]], own.where(torch.isin(own, level.matching), -1)]
        )
        colours = palette[matched.unique(return_inverse=True)[1].numpy() % len(palette)]
        colours[(matched < 0).numpy()] = 1
        for side, (panel, title) in enumerate(zip(column, ("Source", "Target"), strict=True)):
            core.draw(panel, side, ("lightgrey", "lightgrey"), c=colours[side])
            panel.set_title(
                f"{title}, level {number}: {int(clusters[side].max()) + 1:,} clusters", fontsize=10
            )
    return figure


@dataclass(frozen=True, eq=False)
class Core:
    """A few matches ``[2, K]``, and for each side the edges among them, as places in those."""

    nodes: Tensor
    edges: list[set[tuple[int, int]]]
    positions: np.ndarray

    @classmethod
    def of(cls, alignment: Alignment, source: GraphLike, target: GraphLike, max_nodes: int) -> Core:
        overlay = Overlay.of(alignment, *aligned_graphs(alignment, source, target))
        conserved = overlay.source.adj.keep(overlay.in_target).both_ways()
        if not len(conserved.col):
            raise ValueError("this alignment conserves no edge")
        rows = _grown(conserved, alignment.confidence, check_count("max_nodes", max_nodes, 2))
        nodes = torch.stack([rows, overlay.matching[rows]])
        edges = [
            _among(graph.links, ids)
            for graph, ids in zip((overlay.source, overlay.target), nodes, strict=True)
        ]
        layout = nx.kamada_kawai_layout(nx.Graph(sorted(edges[0] & edges[1])))
        return cls(nodes, edges, np.array([layout[place] for place in range(len(rows))]))

    def draw(self, panel: Axes, side: int, colours: tuple[str, str] = (BLUE, ORANGE), **dots: Any) -> Any:
        shared = self.edges[0] & self.edges[1]
        for edges, colour in zip((shared, self.edges[side] - shared), colours, strict=True):
            lines = self.positions[np.array(sorted(edges), int).reshape(-1, 2)]
            panel.add_collection(LineCollection(list(lines), colors=colour, linewidths=0.7, alpha=0.55))
        panel.axis("off")
        x, y = self.positions.T
        return panel.scatter(x, y, s=45, edgecolors="dimgrey", linewidths=0.5, zorder=2, **dots)

    def labelled(self) -> list[int]:
        """The first places that are far enough apart for their names."""
        chosen: list[int] = []
        for place, position in enumerate(self.positions):
            if (
                len(chosen) < NUM_LABELS
                and (np.linalg.norm(self.positions[chosen] - position, axis=1) > LABEL_GAP).all()
            ):
                chosen.append(place)
        return chosen


def _grown(conserved: Csr, confidence: Tensor, max_nodes: int) -> Tensor:
    """A connected set, from the match with the most confident conserved edges outwards."""
    first = int((confidence * (conserved @ confidence) + 1e-6 * conserved.counts).argmax())
    waiting, chosen = [(False, 0, 0, first)], dict[int, None]()
    while waiting and len(chosen) < max_nodes:
        *_, depth, node = heapq.heappop(waiting)
        if node not in chosen:
            chosen[node] = None
            near = conserved.col[conserved.ptr[node] : conserved.ptr[node + 1]]
            best = near[confidence[near].topk(min(len(near), max_nodes)).indices].tolist()
            for rank, other in enumerate(other for other in best if other not in chosen):
                heapq.heappush(
                    waiting, (bool(confidence[other] < LIKELY), rank // MAX_BRANCHING, depth + 1, other)
                )
    return torch.tensor(list(chosen))


def _among(links: Csr, nodes: Tensor) -> set[tuple[int, int]]:
    place = torch.full_like(links.counts, -1).index_put_((nodes,), torch.arange(len(nodes)))
    rows = links.take(nodes)
    ends = torch.stack([rows.row, place[rows.col]])
    return {(u, v) for u, v in ends[:, ends[0] < ends[1]].T.tolist()}
