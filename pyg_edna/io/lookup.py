"""Find nodes by their names."""

import warnings
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.io.edges import counted
from pyg_edna.io.table import Table

NUM_SHOWN = 5

Names = Sequence[Hashable]


def names_of(graph: Data) -> Names:
    return graph.get("node_names") or range(graph.num_nodes)


def written_names(graph: Data | Names) -> list[str]:
    """The names as a file would have them."""
    return list(map(str, names_of(graph) if isinstance(graph, Data) else graph))


def places(names: Names, wanted: pd.Series) -> np.ndarray:
    """The node of each wanted name, or -1."""
    return pd.Index(names, tupleize_cols=False).get_indexer(pd.Index(wanted))


def known(rows: pd.DataFrame, sides: Sequence[Names], origin: object) -> tuple[np.ndarray, Tensor]:
    """The mask of the rows whose first columns name nodes, and those nodes. The others are reported."""
    ids = np.stack([places(names, rows.iloc[:, column]) for column, names in enumerate(sides)])
    is_known = np.asarray((ids >= 0).all(0))
    unknown = pd.unique(np.concatenate([rows.iloc[row < 0, c].to_numpy(object) for c, row in enumerate(ids)]))
    listed = ", ".join(map(repr, unknown[:NUM_SHOWN])) + ", ..." * (len(unknown) > NUM_SHOWN)
    if not is_known.any():
        order = " (source names come first)" * (len(sides) == 2)
        examples = " and ".join(repr(names[0]) for names in sides)
        raise ValueError(
            f"{origin}: no row names nodes of the graphs{order}; unknown names: {listed}. "
            f"Nodes have names like {examples}"
        )
    if len(unknown):
        warnings.warn(
            f"{origin}: skipped {(~is_known).sum():,} rows with unknown names: {listed}", stacklevel=4
        )
    return is_known, torch.from_numpy(ids[:, is_known]).long()


def known_rows(table: Table, *sides: Names) -> tuple[Table, Tensor]:
    """The same for a file's rows, the first of which may be a header."""
    if len(table.cells):
        is_foreign = not any(name in names for name, names in zip(table.first, sides, strict=False))
        is_corner = len(sides) == 1 and table.first[0] == ""
        is_titled = is_corner or table.is_titled
        table = table.body(is_titled or (is_foreign and table.looks_like_header(list(range(len(sides))))))
    report(table)
    is_known, ids = known(table.cells, sides, table.path)
    return table.rows(is_known), ids


def report(table: Table) -> None:
    """Say which rows were left out."""
    if notes := counted(table.skipped):
        warnings.warn(f"{table.path}: skipped {', '.join(notes)}", stacklevel=5)


def has_marks(*sides: Names) -> bool:
    """Whether a name starts like a comment."""
    return any(str(name).startswith(("#", "%")) for names in sides for name in names)


def check_one_partner(pairs: Tensor, sides: Sequence[Names], origin: object) -> Tensor:
    """The distinct pairs, checked here so that the message has the user's name for the node."""
    pairs = pairs.unique(dim=1) if pairs.numel() else pairs
    for ids, names in zip(pairs, sides, strict=False):
        if len(repeated := (ids.bincount() > 1).nonzero()):
            raise ValueError(f"{origin} gives {names[int(repeated[0])]!r} more than one partner")
    return pairs
