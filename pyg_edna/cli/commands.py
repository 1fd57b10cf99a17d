"""The commands and their options. The work is in other modules, imported late so that --help is instant."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pyg_edna import __version__

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
METHODS = ("edna", "edna-paper", "final-p", "moana")
USER_ERRORS = (ValueError, OSError, MemoryError, ImportError)

seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
evalues_option = click.option(
    "--evalues/--no-evalues", default=None, help="Whether the prior's scores are E-values, if unclear."
)
device_option = click.option(
    "--device", default="cpu", show_default=True, help="Where to compute, such as cuda."
)


def graph_inputs(command: Callable[..., None]) -> Callable[..., None]:
    parameters = [
        click.argument("source", type=INPUT),
        click.argument("target", type=INPUT),
        click.option(
            "--directed/--undirected",
            default=None,
            help="Whether edges have a direction.  [default: as the format says]",
        ),
        click.option(
            "--weights/--no-weights", default=True, help="Whether to use the edges' weights, if any."
        ),
        click.option("--columns", metavar="A,B[,WEIGHT]", help="Columns to read, by title or number from 1."),
        click.option("--target-columns", metavar="A,B[,WEIGHT]", help="The same for TARGET, if they differ."),
        click.option(
            "--triples", is_flag=True, help="The files hold knowledge graphs: head, relation, tail."
        ),
        click.option("--type-column", metavar="COLUMN", help="The column with each edge's type."),
        click.option(
            "--header/--no-header", default=None, help="Whether the first rows hold titles, if unclear."
        ),
        click.option(
            "--sheet", metavar="NAME", help="The sheet of a workbook, or a Pajek project's network."
        ),
        click.option("--target-sheet", metavar="NAME", help="The same for TARGET, if they differ."),
        click.option(
            "--neighbors",
            type=click.IntRange(1),
            metavar="K",
            help="The files hold samples, each a name and its features: link each to its K nearest.  "
            "[default for .h5ad: 10]",
        ),
        click.option("--physical", is_flag=True, help="Leave out genetic interactions (BioGRID, PSI-MITAB)."),
        click.option(
            "--taxon", type=int, metavar="ID", help="Keep only interactions within this NCBI taxon."
        ),
        click.option("--target-taxon", type=int, metavar="ID", help="The same for TARGET, if they differ."),
    ]
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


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
@click.option("--report", type=OUTPUT, help="Also write a page with the verdict, plots and matches: .html.")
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
@click.option("--save", type=OUTPUT, help="Also save the whole result with its settings: .npz.")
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
@evalues_option
@click.option(
    "--alpha", type=click.FloatRange(0, 1, min_open=True, max_open=True),
    help="The weight of the edges against the prior.  [default: EDNA fits it; else 0.5]",
)  # fmt: skip
@click.option("--start", type=INPUT, help="Another tool's alignment to refine: source, target.")
@click.option("--features", type=INPUT, nargs=2, help="For each graph, a table of names and numbers.")
@click.option("--embeddings", type=INPUT, nargs=2, help="The same, for embeddings to start from.")
@click.option("--node-types", type=INPUT, nargs=2, help="For each graph, names and types that must agree.")
@click.option(
    "--min-confidence", type=click.FloatRange(0, 1), default=0.0, help="Leave less sure nodes unmatched."
)
@click.option("--effort", type=click.FloatRange(0), help="Scales the search on hard pairs.  [default: 1]")
@seed_option
@device_option
@plain_messages()
def align(**options: Any) -> None:
    """Align two networks and write each source node's partner."""
    from pyg_edna.cli.job import Job

    Job(**options).run(click.echo)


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
@click.option(
    "--ray",
    metavar="[ADDRESS]",
    is_flag=False,
    flag_value="local",
    help="Run on Ray: here, or on that cluster.",
)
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
