"""KONECT's ``out.*`` files: two nodes, a weight or a multiplicity, and a time, split at any whitespace."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from pyg_edna.io.edges import Edges
from pyg_edna.io.options import Options
from pyg_edna.io.table import Table

START = r"\s*% *(sym|asym|bip)\s+(\w+)"
WEIGHT, TIME = 2, 3


def konect(path: Path, text: str, options: Options) -> Edges:
    (shape, kind), table = re.findall(START, text[:1000])[0], Table.parse(path, text, " ").compact()
    used = [table.column(column) for column in options.columns or (1, 2)]
    if not options.columns and table.width > WEIGHT and kind not in ("unweighted", "dynamic"):
        used.append(WEIGHT)
    first, second = table.names(used[0]), table.names(used[1])
    if shape == "bip":  # each side numbers its nodes from 1
        first, second = "left " + first, "right " + second
    if shape == "sym":  # a row is one more edge, whichever way it is written
        first, second = first.where(first <= second, second), second.where(first <= second, first)
    weight = table.numbers(used[2]) if len(used) > 2 else None
    if kind == "positive" and not options.columns and weight is None:
        weight = np.ones(len(first)) if (first + " " + second).duplicated().any() else None
    types = None if options.type_column is None else table.names(table.column(options.type_column))
    kept, lone = np.ones(len(first), bool), []
    if kind == "dynamic":
        kept, lone = _last_added(table, first, second), [*first, *second]
    return Edges.between(
        first[kept],
        second[kept],
        lone,
        weight=None if weight is None else weight[kept],
        types=None if types is None else types[kept],
        directed={"sym": False, "asym": True}.get(shape),
        form="KONECT",
        dropped=table.skipped | {"rows of edges that were removed or added again": int((~kept).sum())},
        unused=["the times"] * (table.width > TIME and TIME not in used),
        ignored=options.beyond("columns", "type_column", header=False),
    )


def _last_added(table: Table, first: pd.Series, second: pd.Series) -> np.ndarray:
    """The mask of the events that make the final graph: +1 adds an edge, and -1 removes it."""
    if table.width <= WEIGHT:
        raise ValueError(f"{table.path} is a dynamic network, but has no column of +1 and -1")
    events = pd.DataFrame({"first": first.array, "second": second.array})
    if table.width > TIME:
        events = events.iloc[table.numbers(TIME).argsort(kind="stable")]
    return ~events.duplicated(keep="last").sort_index().to_numpy() & (table.numbers(WEIGHT) > 0)
