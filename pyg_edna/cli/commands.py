"""The commands and their options. The work is in other modules, imported late so that --help is instant."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pyg_edna import __version__
from pyg_edna.cli.options import (
    FOLDER,
    INPUT,
    OUTPUT,
    device_option,
    evalues_option,
    graph_inputs,
    pair_files,
    ray_option,
    reading,
    seed_option,
    solving,
)

METHODS = ("edna", "edna-paper", "final-p", "moana")
USER_ERRORS = (ValueError, OSError, MemoryError, ImportError)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Warnings and the errors that a user can mend, without Python's trimmings."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        try:
            yield
        except USER_ERRORS as error:
            raise click.ClickException(str(error)) from error


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Network alignment: given two graphs, find which node is which."""
    # Huge pages for large tensors spare a large pair most of its page faults. The setting is the whole
    # process's, so the library leaves it to its caller.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


@main.command()
@graph_inputs
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    help="Where to write source, target, confidence: .tsv, .csv or .xlsx.",
)
@click.option("--candidates", type=OUTPUT, help="Also write each node's best candidates.")
@click.option(
    "--top-k", type=click.IntRange(1, 32), default=5, show_default=True, help="How many candidates."
)
@click.option(
    "--predictions", type=OUTPUT, help="Also write the edges that each network predicts for the other."
)
@click.option("--network", type=OUTPUT, help="Also write the merged network, for Cytoscape: .graphml.")
@click.option(
    "--modules", type=OUTPUT, help="Also write the conserved modules, each with its odds against chance."
)
@click.option("--relations", type=OUTPUT, help="Also write which relation is which.")
@click.option("--clusters", type=OUTPUT, help="Also write the matches of clusters, at every level.")
@click.option("--method", type=click.Choice(METHODS), default="edna", show_default=True)
@click.option(
    "--one-to-one/--many-to-one",
    default=True,
    help="Many nodes may share a target: for cells, or paralogues.",
)
@click.option("--anchors", type=INPUT, help="Known pairs: source, target.")
@click.option("--soft-anchors", is_flag=True, help="Let the edges overrule a known pair.")
@click.option("--forbidden", type=INPUT, help="Pairs that must not be matched: source, target.")
@click.option(
    "--allowed", type=INPUT, help="For some sources, the only targets to choose from: source, target."
)
@click.option("--prior", type=INPUT, help="Scored pairs: source, target, score; or BLAST's tabular output.")
@click.option(
    "--alpha", type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The weight of the edges against the prior.  [default: EDNA fits it; else 0.5]",
)  # fmt: skip
@click.option("--start", type=INPUT, help="Another tool's alignment to refine: source, target.")
@click.option("--features", type=INPUT, nargs=2, help="For each graph, a table of names and numbers.")
@click.option("--embeddings", type=INPUT, nargs=2, help="The same, for embeddings to start from.")
@click.option("--node-types", type=INPUT, nargs=2, help="For each graph, names and types that must agree.")
@solving
@plain_messages()
def align(**options: Any) -> None:
    """Align two networks and write each source node's partner."""
    from pyg_edna.cli.job import Job

    Job(**options).run(click.echo)


@main.command()
@click.argument("graphs", type=INPUT, nargs=-1, required=True)
@reading
@click.option(
    "-o", "--output", type=OUTPUT, required=True, help="Where to write group, graph, node, confidence."
)
@click.option("--wide", type=OUTPUT, help="Also write a row for each group, with a column for each graph.")
@click.option("--network", type=OUTPUT, help="Also write the consensus network, for Cytoscape: .graphml.")
@click.option("--one-to-one/--many-to-one", default=True, help="A group may hold paralogues.")
@pair_files("--anchors", "Known pairs of those two graphs. Repeat it for other pairs.")
@pair_files("--prior", "Likewise, scored pairs or BLAST's tabular output.")
@pair_files("--forbidden", "Likewise, pairs that must not share a group.")
@pair_files("--allowed", "Likewise, for some nodes of the first graph the only partners in the second.")
@click.option(
    "--features", type=INPUT, multiple=True, help="Once for each graph, a table of names and numbers."
)
@click.option("--node-types", type=INPUT, multiple=True, help="Once for each graph, names and types.")
@solving
@ray_option
@plain_messages()
def joint(**options: Any) -> None:
    """Align several networks at once and write the groups of nodes that correspond.

    In an option, a GRAPH is one of the files, or its place among them from 1.
    """
    from pyg_edna.cli.joint import JointJob

    JointJob(**options).run(click.echo)


@main.command()
@click.argument("graph", type=INPUT)
@click.argument("sides", type=INPUT)
@reading
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    help="Where to write each node, its partner and the confidence.",
)
@click.option("--anchors", type=INPUT, help="Known pairs, in either order.")
@click.option("--prior", type=INPUT, help="Scored pairs: node, node, score.")
@click.option("--features", type=INPUT, help="A table of names and numbers.")
@click.option("--node-types", type=INPUT, help="Names and types that must agree.")
@solving
@plain_messages()
def halves(**options: Any) -> None:
    """Match the two sides of one network. SIDES has each node's name and its side, such as L or R."""
    from pyg_edna.cli.joint import HalvesJob

    HalvesJob(**options).run(click.echo)


@main.command()
@graph_inputs
@click.argument("alignment", type=INPUT)
@click.option("--truth", type=INPUT, help="The true pairs: source, target.")
@click.option(
    "--go", type=INPUT, nargs=2, help="For each graph, its GO annotations: GAF, GPAD or two columns."
)
@click.option("--prior", type=INPUT, help="Compare with the matches that these scores give on their own.")
@evalues_option
@plain_messages()
def evaluate(**options: Any) -> None:
    """Score any tool's alignment of two networks, with or without the truth."""
    from pyg_edna.cli import results

    results.evaluate(**options)


@main.command()
@click.argument("alignment", type=INPUT)
@click.argument("labels", type=INPUT)
@click.option(
    "-o", "--output", type=OUTPUT, required=True, help="Where to write node, label, score, partner."
)
@click.option(
    "--to", type=click.Choice(["source", "target"]), help="The side that gets the labels, if unclear."
)
@click.option("--min-confidence", type=click.FloatRange(0, 1), default=0.0, help="Skip less sure matches.")
@plain_messages()
def transfer(**options: Any) -> None:
    """Carry LABELS (GAF, GPAD or two columns) across an ALIGNMENT, scored by its confidence."""
    from pyg_edna.cli import results

    results.transfer(**options)


@main.command()
@click.argument("manifest", type=INPUT)
@ray_option
@click.option(
    "--cpus", type=click.IntRange(1), default=1, show_default=True, help="Cores for each Ray worker."
)
@click.option("--gpus", type=click.FloatRange(0), default=0, help="GPUs for each Ray worker.")
@plain_messages()
def batch(**options: Any) -> None:
    """Align every pair in MANIFEST, and skip those that are done.

    MANIFEST is a table with the columns source, target and output, and any other option of align
    by its long name. Paths are relative to it.
    """
    from pyg_edna.cli.batch import run_batch

    run_batch(align, **options)


@main.command()
@click.argument("config", type=INPUT)
@click.option("-o", "--output", type=FOLDER, help="The folder for the results.  [default: results/NAME]")
@click.option(
    "--data", type=FOLDER, envvar="PYG_EDNA_DATA", default="data", show_default=True, show_envvar=True,
    help="The folder that the config calls {data}.",
)  # fmt: skip
@plain_messages()
def run(config: Path, output: Path | None, data: Path) -> None:
    """Run the experiment in a YAML CONFIG, or resume it, and write a table and a plot."""
    from pyg_edna.experiments import run_experiment

    run_experiment(config, output or Path("results", config.stem), data, click.echo)


@main.command()
@click.option("--quick", is_flag=True, help="Fewer and smaller pairs.")
@click.option("--plot", type=OUTPUT, help="Also write a reliability diagram for each family: .png.")
@plain_messages()
def gate(quick: bool, plot: Path | None) -> None:
    """Score accuracy and calibration on generated families, and fail if they fall short."""
    from pyg_edna.experiments.gate import run_gate

    run_gate(quick, plot, click.echo)


@main.command()
@click.argument("config", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="Where to write the weights: .npz.")
@plain_messages()
def calibrate(config: Path, output: Path) -> None:
    """Train the assessor of confidence on generated pairs, as CONFIG says. For developers."""
    from pyg_edna.experiments.training import rebuild

    rebuild(config, output, click.echo)


@main.command()
@click.option("--nodes", type=click.IntRange(2), default=2000, show_default=True)
@click.option(
    "--noise", type=click.FloatRange(0, 1), default=0.1, show_default=True, help="Share of edges lost."
)
@seed_option
@device_option
@plain_messages()
def demo(**options: Any) -> None:
    """Align a generated network with a shuffled, noisy copy."""
    from pyg_edna.cli.demo import run_demo

    run_demo(**options)
