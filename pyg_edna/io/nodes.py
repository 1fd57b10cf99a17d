"""Tables with a row for every node: features and types."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.io.lookup import has_marks, known_rows, written_names
from pyg_edna.io.table import Table, as_numbers
from pyg_edna.io.titles import NODE_TITLE


def read_features(path: str | Path, graph: Data, columns: Sequence[str] | None = None) -> Tensor:
    """A row of numbers for every node, from a table whose first column holds the names.

    The tensor has the columns' ``titles``, by which :func:`align` pairs them with the other graph's.
    A tensor that is computed from it has none, so then name the same ``columns`` for both graphs.

    Args:
        columns: The titles of the columns to read, in order. By default, all as the file has them.
    """
    if (table := _read(path, names := written_names(graph))).width < 2:
        raise ValueError(f"{path} has one column, but each row needs a name and its features")
    body = _one_row_per_node(table, names)
    table.rows(slice(1, 2)).matrix(range(1, table.width))  # refuses a second row of titles
    titles = table.first[1:] if _is_header(table, body) else None
    if titles and not titles[-1] and all(table.first[:-1]):  # R writes no title above its row names
        titles = table.first[:-1]
    if missing := [title for title in columns or () if title not in (titles or ())]:
        raise ValueError(f"{path} has no column {missing[0]!r}; its titles are {titles}")
    chosen = [1 + titles.index(title) for title in columns] if columns and titles else range(1, table.width)
    x: Any = torch.tensor(body.matrix(chosen))
    is_numbered = titles == [str(number) for number in range(table.width - 1)]  # pandas' titles for none
    x.titles = [] if is_numbered else list(columns or titles or ())
    return x


def read_labels(path: str | Path, graph: Data) -> list[str]:
    """One label for every node, such as its type, from a table of names and labels."""
    names = written_names(graph)
    return _one_row_per_node(two_columns(_read(path, names)), names).names(1).tolist()


def two_columns(table: Table) -> Table:
    if table.width != 2:
        raise ValueError(f"{table.path} should have 2 columns (name, label), but has {table.width}")
    return table


def _read(path: str | Path, names: list[str]) -> Table:
    """With the names in the first column, moved there if another's title says that it has them."""
    table = Table.read(path, marked_names=has_marks(names))
    table = table.with_commented_header(lambda titles: NODE_TITLE.fullmatch(titles[0]))
    if table.first[0] in names and not table.is_titled:
        return table
    titled = [
        column
        for column, title in enumerate(table.first)
        if NODE_TITLE.fullmatch(title) and table.cells[column].isin(names).sum() >= len(names)
    ]
    if not titled or titled[0] == 0:
        return table
    others = [column for column in table.cells if column != titled[0]]
    numbered = table.width - table.without_row_numbers().width
    return replace(table.columns([titled[0], *others[numbered:]]), is_titled=True)


def _is_header(table: Table, body: Table) -> bool:
    """Whether the first row is neither a node's nor, by its numbers, that of a node that is absent."""
    if table.cells.index[0] in body.cells.index:
        return False
    is_titled = table.is_titled or not table.first[0] or NODE_TITLE.fullmatch(table.first[0])
    return bool(is_titled or np.isnan(as_numbers(table.cells.iloc[0, 1:])).any())


def _one_row_per_node(table: Table, names: list[str]) -> Table:
    table, (ids,) = known_rows(table.without(table.cells.duplicated(), "repeated rows"), names)
    counts = ids.bincount(minlength=len(names))
    if len(odd := (counts != 1).nonzero()[:, 0]):
        raise ValueError(
            f"{table.path} needs one row for each node, but has {int(counts[odd[0]])} for "
            f"{names[odd[0]]!r} (nodes affected: {len(odd):,})"
        )
    return table.rows(ids.argsort().numpy())
