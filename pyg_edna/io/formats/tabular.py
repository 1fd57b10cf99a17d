"""Edge tables and labelled adjacency matrices, with what SNAP and KONECT say in their comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyg_edna.io.cells import SAMPLE_ROWS
from pyg_edna.io.edges import Edges
from pyg_edna.io.table import Table, as_numbers, shown, titled_columns

LONE_EDGE_SHARE = 0.05  # if fewer edges than this touch no other, such a first row may well be a header
MIN_NUMBERED_ROWS = 10  # fewer rows may count upwards by chance


@dataclass(frozen=True)
class Layout:
    """What the user said about a table; see :func:`read_graph`."""

    columns: Sequence[str | int] | None = None
    type_column: str | int | None = None
    header: bool | None = None


def table_edges(table: Table, layout: Layout) -> Edges:
    if konect := re.match(r"% (sym|asym|bip) +(\w+)", table.comments):
        return _konect(table, layout, *konect.groups())
    if not layout.columns and _is_matrix(table):
        return _matrix(table)
    edges = listed_edges(table if layout.columns else table.without_row_numbers(), layout)
    if snap := re.match(r"# (Directed|Undirected) graph", table.comments):
        return replace(edges, directed=snap[1] == "Directed" or None, form="SNAP")
    return edges


def listed_edges(table: Table, layout: Layout) -> Edges:
    """One edge in each row."""
    columns, header = layout.columns, layout.header
    kind = None if layout.type_column is None else table.column(layout.type_column)
    used = [table.column(column) for column in columns] if columns else _usual_columns(table, kind, header)
    if len(used) not in (2, 3) or len(set(used)) < len(used):
        raise ValueError(
            f"columns must name two different node columns and optionally a weight, got {columns}"
        )
    if header is None:
        by_title = any(not str(column).isdecimal() for column in [*(columns or []), layout.type_column or 1])
        header = by_title or _has_header(table, used[:2])
    if (body := table.body(header)).cells.empty:
        raise ValueError(f"{table.path} has a header but no edges")
    return Edges.between(
        body.names(used[0]),
        body.names(used[1]),
        weight=body.numbers(used[2]) if len(used) == 3 else None,
        types=None if kind is None else body.names(kind),
        form=f"the columns {shown([table.first[column] for column in used])}" if header else "",
    )


def _usual_columns(table: Table, kind: int | None, header: bool | None) -> list[int]:
    others = [column for column in range(table.width) if column != kind]
    titled = [] if header is False else titled_columns(table.first)
    if len(titled) == 3 or (titled and len(others) != 3):
        return titled
    if len(others) < 2:
        raise ValueError(
            f"{table.path} has one column, but an edge needs two nodes; its first row is {shown(table.first)}"
        )
    if len(others) == 2:
        return others
    rows = table.body(len(table.cells) > 1).cells
    if (extra := rows[others[2]] != "").any() and extra.mean() < 0.5:
        raise table.error(rows.index[extra][0], "there are more cells than in most rows")
    sample = rows.iloc[:SAMPLE_ROWS]
    is_weight = np.isfinite(as_numbers(sample[others[2]])).mean() >= 0.5
    if titled:
        return others if is_weight and titled == others[:2] else titled
    is_numbering = len(rows) > MIN_NUMBERED_ROWS and (np.diff(as_numbers(sample[0])) == 1).all()
    if len(others) > 3 or not is_weight or (is_numbering and rows[0].is_unique):
        raise ValueError(
            f"{table.path} has {table.width} columns, starting {shown(table.first)}: say which hold the two "
            "nodes and optionally the weight, as in --columns 1,2 (in Python, columns=[1, 2] to read_graph)"
        )
    return others


def _has_header(table: Table, ends: list[int]) -> bool:
    if table.looks_like_header(ends):
        return True
    first, names = table.cells.iloc[0][ends], table.cells[ends]
    is_lone = len(names) > 1 and first.is_unique and not names.iloc[1:].isin(set(first)).to_numpy().any()
    if (
        is_lone
        and np.isnan(as_numbers(first)).all()
        and (_are_twin_titles(names) or _lone_edges_are_rare(names))
    ):
        raise ValueError(
            f"{table.path}: the first row {first.tolist()} may be a header or an edge, as neither name "
            "occurs again: pass --header or --no-header (in Python, header=True or False to read_graph)"
        )
    return False


def _are_twin_titles(names: pd.DataFrame) -> bool:
    """As in "Person A", "Person B", when no other name has that stem."""
    twins = re.fullmatch(r"(?i)(.{3,}|[vx])[1a]\t\1[2b]", "\t".join(names.iloc[0]))
    return bool(twins and not names.iloc[1:SAMPLE_ROWS].stack().str.startswith(twins[1]).any())


def _lone_edges_are_rare(names: pd.DataFrame) -> bool:
    ids = pd.factorize(pd.concat([names[end] for end in names]))[0].reshape(2, -1)
    return bool((np.bincount(ids.ravel())[ids] == 1).all(0).mean() < LONE_EDGE_SHARE)


def _konect(table: Table, layout: Layout, shape: str, weights: str) -> Edges:
    is_weighted = weights != "unweighted" and table.width > 2
    edges = listed_edges(
        table, replace(layout, columns=layout.columns or [1, 2, 3][: 2 + is_weighted], header=False)
    )
    if shape == "bip":  # each side numbers its nodes from 1
        names = pd.Series(edges.names)
        left, right = (
            side + names.take(ids) for side, ids in zip(("left ", "right "), edges.index, strict=True)
        )
        edges = Edges.between(left, right, weight=edges.weight, types=edges.types)
    return replace(edges, directed=shape == "asym" or None, form="KONECT")


def _is_matrix(table: Table) -> bool:
    """Whether the first column repeats the titles. A number in the corner makes it three edges instead."""
    is_square = len(table.cells) == table.width > 2
    has_corner = is_square and np.isnan(as_numbers(table.cells[0].iloc[:1]))[0]
    return bool(has_corner) and sorted(table.first[1:]) == sorted(table.cells[0].iloc[1:])


def _matrix(table: Table) -> Edges:
    if not (names := table.body().names(0)).is_unique:
        raise ValueError(f"{table.path}: the matrix has two rows for {names[names.duplicated()].iloc[0]!r}")
    body = Table(table.path, table.body().cells.sort_values(0).replace("", "0"))
    order = 1 + pd.Index(table.first[1:]).get_indexer(body.cells[0])
    matrix = np.stack([body.numbers(column) for column in order], axis=1)
    return Edges.of_matrix(matrix, body.cells[0].tolist(), form="an adjacency matrix")
