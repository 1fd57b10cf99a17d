"""One self-contained page about an alignment."""

from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data

from pyg_edna import metrics
from pyg_edna.data import Alignment
from pyg_edna.data.alignment import SURE
from pyg_edna.io.convert import GraphLike, aligned_graphs
from pyg_edna.runtime.files import drafted
from pyg_edna.viz.charts import plot_confidence, plot_evolution
from pyg_edna.viz.networks import plot_core, plot_levels
from pyg_edna.viz.page import MAX_ROWS, embedded, template

NUM_RUNNERS_UP = 3
LEAST_SHARE = 0.001  # of a node's best score, below which a runner-up is not worth showing


def write_report(alignment: Alignment, source: GraphLike, target: GraphLike, path: str | Path) -> None:
    """Write an HTML page with the verdict, metrics, plots and a searchable table of the matches.

    The page loads nothing from elsewhere, and names its inputs without their folders.
    """
    alignment, graphs = alignment.to("cpu"), aligned_graphs(alignment, source, target)
    with drafted(path, alignment.inputs, ".html") as draft:
        scores, component = (
            metrics.edge_scores(alignment, *graphs),
            metrics.largest_conserved_component(alignment, *graphs),
        )
        page = template("pair").render(
            alignment=alignment,
            sides=[
                _side(side, graph, alignment)
                for side, graph in zip(("source", "target"), graphs, strict=True)
            ],
            matched=int((alignment.matching >= 0).sum()),
            sure=int((alignment.confidence > SURE).sum()),
            threshold=SURE,
            expected=float(alignment.confidence.sum()),
            scores=scores | {"MNC": metrics.neighborhood_consistency(alignment, *graphs)},
            component=component,
            plots=_plots(alignment, graphs, has_core=component.edges > 0 and alignment.one_to_one),
            table=_table(alignment),
        )
        draft.write_text(page, "utf-8")


def _side(side: str, graph: Data, alignment: Alignment) -> dict[str, str]:
    summary = alignment.settings.get(side, f"{graph.num_nodes:,} nodes")
    return {"side": side.title(), "file": Path(graph.get("path") or side).name, "summary": summary}


def _plots(alignment: Alignment, graphs: tuple[Data, Data], has_core: bool) -> dict[str, str]:
    plots: dict[str, Any] = {"confidence": lambda: plot_confidence(alignment)}
    if alignment.history.get("evolution"):
        plots["evolution"] = lambda: plot_evolution(alignment)
    if has_core:
        plots["core"] = lambda: plot_core(alignment, *graphs)
    if has_core and alignment.levels:
        plots["levels"] = lambda: plot_levels(alignment, *graphs)
    return embedded(plots)


def _table(alignment: Alignment) -> dict[str, Any]:
    """Columns for the page's script, with each target's name written once."""
    rows = alignment.confidence.argsort(descending=True, stable=True)[:MAX_ROWS]
    top, partner = alignment.candidates.take(rows).top(NUM_RUNNERS_UP + 1), alignment.matching[rows]
    is_shown = (top.index != partner[:, None]) & (top.score > LEAST_SHARE * top.score[:, :1])
    is_shown &= is_shown.cumsum(1) <= NUM_RUNNERS_UP
    used, place = torch.cat([partner[:, None], top.index.where(is_shown, -1)], 1).unique(return_inverse=True)
    sources = alignment.source_names or range(len(alignment.matching))
    targets = alignment.target_names or range(alignment.candidates.num_targets)
    others: list[list[Any]] = [[] for _ in range(len(rows))]
    entries = is_shown.nonzero()[:, 0], place[:, 1:][is_shown], top.score[is_shown]
    for row, target, score in zip(*(column.tolist() for column in entries), strict=True):
        others[row].append([target, float(f"{score:.2g}")])
    return {
        "sources": [str(sources[row]) for row in rows.tolist()],
        "targets": [str(targets[col]) if col >= 0 else None for col in used.tolist()],
        "partner": place[:, 0].tolist(),
        "confidence": [round(value, 3) for value in alignment.confidence[rows].tolist()],
        "others": others,
    }
