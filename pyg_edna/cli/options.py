"""The options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
evalues_option = click.option(
    "--evalues/--no-evalues", default=None, help="Whether the prior's scores are E-values, if unclear."
)
device_option = click.option(
    "--device", default="cpu", show_default=True, help="Where to compute, such as cuda."
)


ray_option = click.option(
    "--ray",
    metavar="[ADDRESS]",
    is_flag=False,
    flag_value="local",
    help="Run on Ray: here, or on that cluster.",
)


def together(*parameters: Callable[..., Any]) -> Callable[..., Any]:
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(parameters), command)


def pair_files(name: str, text: str) -> Callable[..., Any]:
    return click.option(name, type=(str, str, INPUT), multiple=True, metavar="GRAPH GRAPH FILE", help=text)


reading = together(
    click.option(
        "--directed/--undirected",
        default=None,
        help="Whether edges have a direction.  [default: as the format says]",
    ),
    click.option("--weights/--no-weights", default=True, help="Whether to use the edges' weights, if any."),
    click.option("--columns", metavar="A,B[,WEIGHT]", help="Columns to read, by title or number from 1."),
    click.option("--triples", is_flag=True, help="The files hold knowledge graphs: head, relation, tail."),
    click.option("--type-column", metavar="COLUMN", help="The column with each edge's type."),
    click.option(
        "--header/--no-header", default=None, help="Whether the first rows hold titles, if unclear."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook, or a Pajek project's network."),
    click.option(
        "--neighbors",
        type=click.IntRange(1),
        metavar="K",
        help="The files hold samples, each a name and its features: link each to its K nearest.  "
        "[default for .h5ad: 10]",
    ),
    click.option("--physical", is_flag=True, help="Leave out genetic interactions (BioGRID, PSI-MITAB)."),
    click.option("--taxon", type=int, metavar="ID", help="Keep only interactions within this NCBI taxon."),
)
graph_inputs = together(
    click.argument("source", type=INPUT),
    click.argument("target", type=INPUT),
    reading,
    click.option("--target-columns", metavar="A,B[,WEIGHT]", help="--columns for TARGET, if they differ."),
    click.option("--target-sheet", metavar="NAME", help="--sheet for TARGET, if they differ."),
    click.option("--target-taxon", type=int, metavar="ID", help="--taxon for TARGET, if they differ."),
)
solving = together(
    evalues_option,
    click.option(
        "--report", type=OUTPUT, help="Also write a page with the verdict, plots and matches: .html."
    ),
    click.option("--save", type=OUTPUT, help="Also save the whole result with its settings: .npz."),
    click.option(
        "--min-confidence", type=click.FloatRange(0, 1), default=0.0, help="Leave less sure nodes unmatched."
    ),
    click.option("--effort", type=click.FloatRange(0), help="Scales the search on hard pairs.  [default: 1]"),
    seed_option,
    device_option,
)
