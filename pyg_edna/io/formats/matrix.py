"""Adjacency matrices in tables, with names on both sides, on one or on none."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_edna.io.edges import Edges
from pyg_edna.io.table import Table, as_numbers

WIDEST_EDGE_TABLE = 4  # two nodes, a weight and a time: so small a square may as well list edges


def matrix_edges(table: Table) -> Edges | None:
    """The edges if the table is a matrix. Without names, the nodes are numbered from 0."""
    (height, width), corner = table.cells.shape, as_numbers(table.cells[0].iloc[:1])[0]
    if (
        height == width > 2
        and np.isnan(corner)
        and sorted(table.first[1:]) == sorted(table.cells[0].iloc[1:])
    ):
        body = replace(table, cells=table.cells.iloc[1:].sort_values(0))
        names = _distinct(table, body.names(0).tolist())
        return _edges(body.columns(1 + pd.Index(table.first[1:]).get_indexer(names)), names)
    if (n := min(height, width)) < 3 or abs(height - width) > 1:
        return None
    block = table.rows(slice(height - n, None)).columns(range(width - n, width))
    values = as_numbers(block.cells.stack()).reshape(n, n)
    if np.isnan(values).mean() * n >= 1 + np.isnan(values.diagonal()).all():  # a column of names
        return None
    if n <= WIDEST_EDGE_TABLE and not _is_plainly_matrix(table, values):
        return None
    if height == width:
        return _edges(block, [str(number) for number in range(n)])
    return _edges(block, _distinct(table, table.first if height > width else table.names(0).tolist()))


def _is_plainly_matrix(table: Table, values: np.ndarray) -> bool:
    is_even = len(set(values.diagonal())) == 1
    if is_even and (len(values) == WIDEST_EDGE_TABLE or (values == values.T).all()):
        return True
    if not values.diagonal().any():
        raise ValueError(
            f"{table.path} may be a matrix or three edges: give a matrix the nodes' names on both sides, "
            "or pass --columns 1,2,3 for edges (in Python, columns=[1, 2, 3] to read_graph)"
        )
    return False


def _distinct(table: Table, names: list[str]) -> list[str]:
    if (is_repeat := pd.Index(names).duplicated()).any():
        raise ValueError(f"{table.path}: the matrix has two rows for {names[is_repeat.argmax()]!r}")
    return names


def _edges(block: Table, names: list[str]) -> Edges:
    matrix = replace(block, cells=block.cells.replace("", "0")).matrix(range(block.width))
    return Edges.of_matrix(matrix, names, form="an adjacency matrix", dropped=block.skipped)
