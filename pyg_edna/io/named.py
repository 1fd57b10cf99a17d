"""Tables about nodes and pairs of nodes, read by the names that the graphs keep."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.io.table import Table

NUM_SHOWN = 5


def read_pairs(path: str | Path, source: Data, target: Data) -> Tensor:
    """Pairs ``[2, K]`` from the first two columns, such as known pairs, the truth or an alignment.

    A row without a target is an unmatched node, and is skipped.
    """
    table = _at_least(Table.read(path), 2, "a source name and a target name")
    rows = table.cells[table.cells[1] != ""]
    if len(rows) == 1 and table.looks_like_header([0, 1]):  # an alignment in which nothing is matched
        return torch.empty(2, 0, dtype=torch.long)
    return _known_rows(Table(table.path, rows), source, target)[1]


def read_prior(path: str | Path, source: Data, target: Data) -> Tensor:
    """A sparse matrix from rows of source, target and score. A repeated pair keeps its highest score."""
    table = Table.read(path)
    if table.width != 3:
        raise ValueError(f"{path} should have 3 columns (source, target, score), but has {table.width}")
    table, index = _known_rows(table, source, target)
    best = pd.Series(table.numbers(2)).groupby([index[0].numpy(), index[1].numpy()]).max()
    index = torch.tensor(np.stack([best.index.get_level_values(level) for level in (0, 1)]))
    shape = source.num_nodes, target.num_nodes
    return torch.sparse_coo_tensor(
        index, torch.tensor(best.to_numpy()), shape, check_invariants=True
    ).coalesce()


def read_features(path: str | Path, graph: Data) -> Tensor:
    """A row of numbers for every node, from a table whose first column holds the names."""
    table = _one_row_per_node(_at_least(Table.read(path), 2, "a name and its features"), graph)
    return torch.tensor(np.stack([table.numbers(column) for column in range(1, table.width)], axis=1))


def read_labels(path: str | Path, graph: Data) -> list[str]:
    """A label for every node, from a table of names and labels."""
    table = Table.read(path)
    if table.width != 2:
        raise ValueError(f"{path} should have 2 columns (name, label), but has {table.width}")
    return _one_row_per_node(table, graph).names(1).tolist()


def _at_least(table: Table, width: int, what: str) -> Table:
    if table.width < width:
        raise ValueError(f"{table.path} has one column, but each row needs {what}")
    return table


def _known_rows(table: Table, *graphs: Data) -> tuple[Table, Tensor]:
    """The rows whose first columns name nodes of the graphs, and those nodes' ids."""
    ids = np.stack(
        [pd.Index(g.node_names).get_indexer(table.cells[column]) for column, g in enumerate(graphs)]
    )
    if len(table.cells) and (ids[:, 0] < 0).all() and table.looks_like_header(list(range(len(graphs)))):
        table, ids = table.body(has_header=True), ids[:, 1:]
    is_known = (ids >= 0).all(0)
    unknown = pd.unique(table.cells.iloc[:, : len(graphs)].to_numpy().T[ids < 0])
    shown = ", ".join(map(repr, unknown[:NUM_SHOWN])) + ", ..." * (len(unknown) > NUM_SHOWN)
    if not is_known.any():
        order = " (source names come first)" * (len(graphs) == 2)
        raise ValueError(f"{table.path}: no row names nodes of the graphs{order}; unknown names: {shown}")
    if len(unknown):
        warnings.warn(
            f"{table.path}: skipped {(~is_known).sum():,} rows with unknown names: {shown}", stacklevel=3
        )
    return Table(table.path, table.cells[is_known]), torch.from_numpy(ids[:, is_known]).long()


def _one_row_per_node(table: Table, graph: Data) -> Table:
    table, (ids,) = _known_rows(Table(table.path, table.cells.drop_duplicates()), graph)
    counts = ids.bincount(minlength=graph.num_nodes)
    if len(odd := (counts != 1).nonzero()[:, 0]):
        raise ValueError(
            f"{table.path} needs one row for each node, but has {int(counts[odd[0]])} for "
            f"{graph.node_names[odd[0]]!r} (nodes affected: {len(odd):,})"
        )
    return Table(table.path, table.cells.iloc[ids.argsort().numpy()])
