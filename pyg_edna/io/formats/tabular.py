"""Tables with an edge in each row, and what SNAP says in their comments."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_edna.io.cells import SAMPLE_ROWS
from pyg_edna.io.edges import Edges
from pyg_edna.io.formats.matrix import matrix_edges
from pyg_edna.io.options import Options
from pyg_edna.io.table import Table, as_numbers, shown
from pyg_edna.io.titles import ENDS, may_be_weight, plain, titled_columns

LONE_EDGE_SHARE = 0.05  # if fewer edges than this touch no other, such a first row may well be a header
MIN_NUMBERED_ROWS = 10  # fewer rows may count upwards by chance
UNIX_TIME = r"[1-9]\d{8}(\d(\d{3}){0,3})?(\.\d+)?"  # seconds since 1973, or thousandths and so on since 2001


def table_edges(table: Table, options: Options) -> Edges:
    if not options.columns and options.type_column is None and (matrix := matrix_edges(table)):
        return replace(matrix, ignored=options.beyond("header"))
    if options.header is None:
        table = table.with_commented_header(titled_columns)
    edges = listed_edges(table if options.columns else table.without_row_numbers(), options)
    if snap := re.match(r"# (Directed|Undirected) graph", table.comments):
        return replace(edges, directed=snap[1] == "Directed" or None, form="SNAP")
    return edges


def listed_edges(table: Table, options: Options) -> Edges:
    columns, header = options.columns, options.header
    kind = None if options.type_column is None else table.column(options.type_column)
    used = [table.column(column) for column in columns] if columns else _usual_columns(table, kind, header)
    if len(set(used)) < len(used):
        raise ValueError(f"{table.path}: columns names one column twice, in {columns}")
    if header is None:
        by_title = any(not str(column).isdecimal() for column in [*(columns or []), options.type_column or 1])
        header = by_title or _has_header(table, used[:2])
    if (body := table.body(header)).cells.empty:
        raise ValueError(f"{table.path} has a header but no edges")
    if not columns:
        _check_columns(body, used, is_weight_untitled=options.weighted and not header)
    others = [column for column in range(table.width) if column not in (*used, kind)]
    titles = shown([table.first[column] if header else str(column + 1) for column in others])
    return Edges.between(
        body.names(used[0]),
        body.names(used[1]),
        weight=body.numbers(used[2]) if len(used) == 3 else None,
        types=None if kind is None else body.names(kind),
        form=f"the columns {shown([table.first[column] for column in used])}" if header else "",
        dropped=body.skipped,
        unused=[f"the columns {titles}"] * bool(others),
        ignored=options.beyond("columns", "type_column", "header"),
    )


def _usual_columns(table: Table, kind: int | None, header: bool | None) -> list[int]:
    others = [column for column in range(table.width) if column != kind]
    if len(others) < 2:
        raise ValueError(
            f"{table.path} has one column, but an edge needs two nodes; its first row is {shown(table.first)}"
        )
    titled = [] if header is False else titled_columns(table.first)
    titled = [] if kind in titled[:2] else [column for column in titled if column != kind]
    for column in others[2:]:
        is_filled = table.cells[column] != ""
        if not (titled and table.first[column]) and 0 < is_filled.mean() < 0.5:
            raise table.error(is_filled.idxmax(), "there are more cells than in most rows")
    if len(titled) == 3 or len(others) == 2:
        return titled or others
    third = next(column for column in others if column not in (titled or others[:2]))
    rows = table.cells.iloc[int(len(table.cells) > 1) :]
    sample = rows.iloc[:SAMPLE_ROWS]
    is_weight = len(others) == 3 and bool(np.isfinite(as_numbers(sample[third])).mean() >= 0.5)
    if titled and (is_weight or table.first[-1]):
        return titled + [third] * (is_weight and third > max(titled) and may_be_weight(table.first[third]))
    is_numbering = len(rows) > MIN_NUMBERED_ROWS and (np.diff(as_numbers(sample[0])) == 1).all()
    if not is_weight or (is_numbering and rows[0].is_unique):
        raise _which_columns(table, f"has {table.width} columns, starting {shown(table.first)}")
    return others if may_be_weight(table.first[third]) else others[:2]


def _check_columns(body: Table, used: list[int], is_weight_untitled: bool) -> None:
    """Refuse columns whose values belie the use that their places suggest."""
    sample = body.cells.iloc[:SAMPLE_ROWS]
    first, second = (sample[column] for column in used[:2])
    if late := set(zip(map(plain, first), map(plain, second), strict=True)).intersection(ENDS):
        raise ValueError(f"{body.path} has rows above its header {list(late.pop())}: start each with #")
    are_fractions = [
        np.isfinite(as_numbers(end)).all() and end.str.contains("[.,]").any() for end in (first, second)
    ]
    if sum(are_fractions) == 1 and not set(first) & set(second):
        column = used[are_fractions.index(True)]
        raise _which_columns(body, f"has decimals such as {sample[column].iloc[0]} in column {column + 1}")
    if len(used) == 3 and is_weight_untitled and sample[used[2]].str.fullmatch(UNIX_TIME).all():
        raise _which_columns(body, f"may have times, not weights, in column {used[2] + 1}")


def _which_columns(table: Table, cause: str) -> ValueError:
    return ValueError(
        f"{table.path} {cause}: say which columns hold the two nodes and optionally the weight, "
        "as in --columns 1,2 (in Python, columns=[1, 2] to read_graph)"
    )


def _has_header(table: Table, ends: list[int]) -> bool:
    if table.looks_like_header(ends):
        return True
    names = table.cells[ends]
    first, rest = names.iloc[0], names.iloc[1:]
    is_lone = len(rest) and first.is_unique and all(first) and not rest.isin(set(first)).to_numpy().any()
    if (
        is_lone
        and np.isnan(as_numbers(first)).all()
        and (_stands_out(first, rest) or _lone_edges_are_rare(names))
    ):
        raise ValueError(
            f"{table.path}: the first row {first.tolist()} may be a header or an edge, as neither name "
            "occurs again: pass --header or --no-header (in Python, header=True or False to read_graph)"
        )
    return False


def _stands_out(first: pd.Series, rest: pd.DataFrame) -> bool:
    """Whether the names are spelt as no others are, or are numbered as in "V1", "V2" when no others are."""
    others = rest.iloc[:SAMPLE_ROWS].stack()
    twins = re.fullmatch(r"(?i)(.{3,}|[vx])[1a]\t\1[2b]", "\t".join(first))
    shapes = [
        set(names.replace({"[a-z]": "a", "[A-Z]": "A", r"\d+": "0"}, regex=True)) for names in (first, others)
    ]
    return not shapes[0] <= shapes[1] or bool(twins and not others.str.startswith(twins[1]).any())


def _lone_edges_are_rare(names: pd.DataFrame) -> bool:
    ids = pd.factorize(pd.concat([names[end] for end in names]))[0].reshape(2, -1)
    return bool((np.bincount(ids.ravel())[ids] == 1).all(0).mean() < LONE_EDGE_SHARE)
