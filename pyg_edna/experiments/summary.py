"""An experiment's runs as a table and a plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from pyg_edna.experiments.config import Config, Plot
from pyg_edna.experiments.measures import MEASURES, SIZES
from pyg_edna.viz.picture import Picture

PANELS_ACROSS = 3
MARKERS = "os^DvP*X"


def markdown_table(runs: pd.DataFrame, config: Config) -> str:
    """The mean and standard deviation over the seeds. With one metric, the methods are the columns."""
    groups = runs.groupby(["pair", *config.sweep, "method"], sort=False, dropna=False)
    table = pd.DataFrame({metric: groups[metric].agg(_spread) for metric in config.metrics})
    if len(config.metrics) == 1:
        rows = table.index.droplevel("method").unique()
        table = table[config.metrics[0]].unstack("method").reindex(index=rows, columns=list(config.methods))
    table = table.reset_index().drop(columns=["pair"] * (len(config.pairs) == 1))
    lines = [table.columns, ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def chart(runs: pd.DataFrame, config: Config) -> Figure:
    """A panel for each pair, and for each value of a sweep that is not along an axis."""
    plot = config.plot
    along = [plot.x] if isinstance(plot, Plot) and plot.x not in SIZES else []
    along = list(config.sweep) if isinstance(plot, Plot) and plot.x in SIZES else along
    panels = runs.groupby(
        ["pair", *(key for key in config.sweep if key not in along)], sort=False, dropna=False
    )
    across = min(len(panels), PANELS_ACROSS)
    down = -(-len(panels) // across)
    figure = Picture(max(3.4 * across, 5.5) + 2.4, 3 * down + 0.4)
    for number, (name, rows) in enumerate(panels, 1):
        panel = figure.add_subplot(down, across, number)
        panel.set_title(", ".join(map(str, name)), fontsize=10, parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
        if isinstance(plot, Plot):
            _lines(panel, rows, plot, [key for key in along if key in config.sweep])
        else:
            _bars(panel, rows, [metric for metric in config.metrics if metric != "seconds"] or ["seconds"])
    figure.legend(*panel.get_legend_handles_labels(), loc="outside right center", frameon=False, fontsize=9)
    figure.suptitle(config.title, parse_math=False)
    return figure


def _spread(values: pd.Series) -> str:
    digits = 2 if values.name == "seconds" else 1
    return f"{values.mean():.{digits}f}" + f" ± {values.std():.{digits}f}" * (len(values) > 1)


def _lines(panel: Axes, rows: pd.DataFrame, plot: Plot, swept: list[str]) -> None:
    slopes = []
    for number, (method, own) in enumerate(rows.groupby("method", sort=False)):
        points = own.groupby([own[key].to_numpy() for key in ("method", *swept)], sort=False)
        x = points[plot.x].mean() if pd.api.types.is_numeric_dtype(own[plot.x]) else points[plot.x].first()
        y, error = points[plot.y].mean(), points[plot.y].std().fillna(0)
        panel.errorbar(
            x, y, error, marker=MARKERS[number % len(MARKERS)], markersize=5, capsize=2, label=method
        )
        if plot.log and plot.y == "seconds" and len(x) > 1:
            slopes.append(f"{method} {np.polyfit(np.log(x), np.log(y), 1)[0]:.2f}")
    panel.set(xlabel=plot.x, ylabel=_label(plot.y), xscale="log" if plot.log else "linear")
    if slopes:
        panel.set(yscale="log")
        panel.text(0.03, 0.97, "\n".join(["Slope", *slopes]), transform=panel.transAxes, va="top", fontsize=8)
    for axis in panel.xaxis, panel.yaxis:
        if axis.get_scale() == "log":  # powers of ten alone may leave a single label
            axis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
            axis.set_major_formatter("{x:,.10g}")
    panel.grid(alpha=0.3)


def _bars(panel: Axes, rows: pd.DataFrame, metrics: list[str]) -> None:
    methods = rows.groupby("method", sort=False)[metrics]
    width = 0.85 / len(methods)
    for number, (method, own) in enumerate(methods):
        places = np.arange(len(metrics)) + (number - (len(methods) - 1) / 2) * width
        panel.bar(places, own.mean(), width, yerr=own.std().fillna(0), label=method)
    panel.set_xticks(range(len(metrics)), metrics)
    panel.set(ylabel="seconds" if metrics == ["seconds"] else "%")


def _label(name: str) -> str:
    return f"{name}, %" if name in MEASURES and name != "seconds" else name
