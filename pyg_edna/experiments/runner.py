"""Run a config's trials, each at most once."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pyg_edna.datasets import random_pair
from pyg_edna.experiments.config import Config, aligner
from pyg_edna.experiments.measures import MEASURES, SIZES, Trial
from pyg_edna.experiments.pairs import Sources
from pyg_edna.experiments.summary import chart, markdown_table
from pyg_edna.io import write_table
from pyg_edna.runtime.files import check_output, drafted
from pyg_edna.runtime.ledger import Ledger, stamps
from pyg_edna.viz import plot_levels

OUTPUTS = ("runs.tsv", "table.md", "plot.png")


def run_experiment(path: Path, output: Path, data: Path, say: Callable[[str], Any]) -> None:
    """Write every run, the table and the plot into the folder ``output``."""
    config, sources = Config.read(path), Sources(path.parent, data, output / "datasets")
    inputs = [path, *(file for _, spec in config.points() for file in sources.files(spec))]
    output.mkdir(parents=True, exist_ok=True)
    runs_path, table_path, plot_path = paths = [output / name for name in OUTPUTS]
    for file in paths:
        check_output(file, inputs)

    runs = pd.DataFrame(_runs(config, sources, Ledger(output / "done"), say))
    write_table(runs, runs_path)
    with drafted(table_path) as draft:
        draft.write_text(table := markdown_table(runs, config), "utf-8")
    with drafted(plot_path) as draft:
        (_levels(config, sources) if config.plot == "levels" else chart(runs, config)).savefig(draft)
    say(f"\n{table}\nWrote {', '.join(map(str, paths))}")


def _runs(
    config: Config, sources: Sources, ledger: Ledger, say: Callable[[str], Any]
) -> Iterator[dict[str, Any]]:
    measures, warm = {name: MEASURES[name] for name in config.metrics} | SIZES, set()
    for point, spec in config.points():
        files = sources.files(spec)
        for seed in range(config.seeds):
            pair, stamped = None, stamps(files)
            for name, settings in config.methods.items():
                work = [spec.model_dump(), files, settings, seed, config.metrics]
                if (measured := ledger.get(work, files)) is None:
                    pair, method = pair or sources.pair(spec, seed), aligner(settings)
                    if name not in warm:  # so that no timing includes compiling the kernels
                        method(random_pair(200))
                        warm.add(name)
                    began = time.perf_counter()
                    trial = Trial(pair, method(pair, seed=seed), time.perf_counter() - began)
                    ledger.put(
                        work, stamped, measured := {key: measure(trial) for key, measure in measures.items()}
                    )
                    figures = ", ".join(f"{metric} {measured[metric]:.2f}" for metric in config.metrics)
                    say(f"{', '.join(map(str, point.values()))}, {name}, seed {seed}: {figures}")
                yield point | {"method": name, "seed": seed} | measured


def _levels(config: Config, sources: Sources) -> Figure:
    """Of the first method on the first pair."""
    pair = sources.pair(next(config.points())[1], seed=0)
    return plot_levels(aligner(next(iter(config.methods.values())))(pair), pair.source, pair.target)
