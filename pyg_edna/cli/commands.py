"""The commands and their options. The work is in ``actions``, imported late so that --help is instant."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pyg_edna import __version__

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
METHODS = ("edna", "edna-paper", "final-p", "moana")

seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
device_option = click.option(
    "--device", default="cpu", show_default=True, help="Where to compute, such as cuda."
)


def graph_inputs(command: Callable[..., None]) -> Callable[..., None]:
    parameters = [
        click.argument("source", type=INPUT),
        click.argument("target", type=INPUT),
        click.option("--directed", is_flag=True, help="Edges go from the first node to the second."),
        click.option("--columns", metavar="A,B[,WEIGHT]", help="Columns to read, by title or number from 1."),
        click.option("--target-columns", metavar="A,B[,WEIGHT]", help="The same for TARGET, if they differ."),
        click.option("--type-column", metavar="COLUMN", help="The column with each edge's type."),
        click.option(
            "--header/--no-header", default=None, help="Whether the first rows hold titles, if unclear."
        ),
    ]
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Network alignment: given two graphs, find which node is which."""


@main.command()
@graph_inputs
@click.option("-o", "--output", type=OUTPUT, required=True, help="Where to write source, target, confidence.")
@click.option("--clusters", type=OUTPUT, help="Also write the matches of clusters, at every level.")
@click.option("--method", type=click.Choice(METHODS), default="edna", show_default=True)
@click.option("--anchors", type=INPUT, help="Known pairs: source, target.")
@click.option("--soft-anchors", is_flag=True, help="Let the edges overrule a known pair.")
@click.option("--prior", type=INPUT, help="Scored pairs: source, target, score. Higher is likelier.")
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
def align(**options: Any) -> None:
    """Align two edge lists and write each source node's partner."""
    _run("align_files", **options)


@main.command()
@graph_inputs
@click.argument("alignment", type=INPUT)
@click.option("--truth", type=INPUT, help="The true pairs: source, target.")
def evaluate(**options: Any) -> None:
    """Score an alignment of two edge lists, with or without the truth."""
    _run("evaluate_files", **options)


@main.command()
@click.option("--nodes", type=click.IntRange(2), default=2000, show_default=True)
@click.option(
    "--noise", type=click.FloatRange(0, 1), default=0.1, show_default=True, help="Share of edges lost."
)
@seed_option
@device_option
def demo(**options: Any) -> None:
    """Align a generated network with a shuffled, noisy copy."""
    _run("demo", **options)


def _run(action: str, **options: Any) -> None:
    from pyg_edna.cli import actions

    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        try:
            getattr(actions, action)(**options)
        except (ValueError, OSError, MemoryError) as error:
            raise click.ClickException(str(error)) from error
