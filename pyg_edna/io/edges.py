"""Edge tables to graphs that keep their node names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data
from torch_geometric.utils import coalesce

from pyg_edna.io.table import Table, as_numbers

LONE_EDGE_SHARE = 0.05  # if fewer edges than this touch no other, such a first row may well be a header


def read_graph(
    path: str | Path,
    directed: bool = False,
    columns: Sequence[str | int] | None = None,
    type_column: str | int | None = None,
    header: bool | None = None,
) -> Data:
    """Read a table of edges: two names and optionally a weight in each row.

    Args:
        directed: Whether each edge goes only from its first node to its second.
        columns: The columns of the two nodes and optionally the weight, by title or by number from 1.
        type_column: The column that holds each edge's type.
        header: Whether the first row holds titles. By default the file has to make that clear.

    Returns:
        A graph with ``node_names``, a ``summary`` of what was read, and ``edge_type_names`` if typed.
    """
    table = Table.read(path)
    chosen = [*(columns or []), *([] if type_column is None else [type_column])]
    if header is None and any(not str(column).isdigit() for column in chosen):
        header = True
    kind = None if type_column is None else _column(table, type_column)
    used = [_column(table, column) for column in columns] if columns else _usual_columns(table, kind)
    if len(used) not in (2, 3) or len(set(used)) < len(used):
        raise ValueError(
            f"columns must name two different node columns and optionally a weight, got {columns}"
        )
    header = _has_header(table, used[:2]) if header is None else header
    table = table.body(header)
    if table.cells.empty:
        raise ValueError(f"{path} has a header but no edges")

    # Sorted names make the result independent of the order of the rows.
    ids, names = pd.factorize(np.concatenate([table.names(column) for column in used[:2]]), sort=True)
    index = torch.from_numpy(ids).long().view(2, -1)
    weight = torch.tensor(table.numbers(used[2])) if len(used) == 3 else None
    types, type_names = (
        (np.zeros(len(table.cells), int), [""]) if kind is None else pd.factorize(table.names(kind))
    )
    graph = _graph(index, weight, torch.from_numpy(types).long(), len(names), len(type_names), directed)
    graph.node_names = names.tolist()
    if kind is None:
        del graph.edge_type
    else:
        graph.edge_type_names = list(type_names)

    loops, edges = int((index[0] == index[1]).sum()), graph.num_edges // (1 if directed else 2)
    repeats = len(table.cells) - loops - edges
    notes = {"a header": header, f"{loops:,} self-loops": loops, f"{repeats:,} repeated edges": repeats}
    dropped = ", ".join(note for note, applies in notes.items() if applies)
    manner = f"{'directed' if directed else 'undirected'}, {'unweighted' if weight is None else 'weighted'}"
    graph.summary = f"{len(names):,} nodes, {edges:,} {manner} edges" + f" (left out: {dropped})" * bool(
        dropped
    )
    return graph


def _graph(
    index: torch.Tensor,
    weight: torch.Tensor | None,
    types: torch.Tensor,
    n: int,
    num_types: int,
    directed: bool,
) -> Data:
    """Repeated rows add up their weights, but an undirected edge listed both ways counts once."""
    proper = index[0] != index[1]
    value = torch.ones(len(types)) if weight is None else weight
    typed = index * num_types + types  # as if each type had nodes of its own
    typed, value = coalesce(typed[:, proper], value[proper], n * num_types)
    if not directed:
        typed, value = coalesce(
            torch.cat([typed, typed.flip(0)], 1), value.repeat(2), n * num_types, reduce="mean"
        )
    graph = Data(edge_index=typed // num_types, edge_type=typed[0] % num_types, num_nodes=n)
    graph.edge_weight = None if weight is None else value
    return graph


def _column(table: Table, column: str | int) -> int:
    titles = table.cells.iloc[0].tolist()
    if str(column).isdigit() and 1 <= int(column) <= table.width:
        return int(column) - 1
    if column not in titles:
        raise ValueError(f"{table.path} has no column {column!r}; its first row is {titles}")
    return titles.index(column)


def _usual_columns(table: Table, kind: int | None) -> list[int]:
    others = [column for column in range(table.width) if column != kind]
    first = table.cells.iloc[0].tolist()
    if len(others) < 2:
        raise ValueError(
            f"{table.path} has one column, but an edge needs two nodes; its first row is {first}"
        )
    if len(others) > 2:
        rows = table.cells.iloc[1:] if len(table.cells) > 1 else table.cells
        if (extra := rows[others[2]] != "").any() and extra.mean() < 0.5:
            raise table.error(rows.index[extra][0], "there are more cells than in most rows")
        is_numbering = (
            table.cells[0].iloc[1:].is_unique and (np.diff(as_numbers(rows[0].iloc[:1000])) == 1).all()
        )
        is_weight = np.isfinite(as_numbers(rows[others[2]].iloc[:1000])).mean() >= 0.5
        if len(others) > 3 or not is_weight or (is_numbering and len(rows) > 10):
            raise ValueError(
                f"{table.path} has {table.width} columns, starting {first}: say which hold the two nodes "
                "and optionally the weight, as in --columns 1,2 (in Python, columns=[1, 2])"
            )
    return others


def _has_header(table: Table, ends: list[int]) -> bool:
    if table.looks_like_header(ends):
        return True
    first, names = table.cells.iloc[0][ends], table.cells[ends]
    is_lone = first.is_unique and not names.iloc[1:].isin(set(first)).to_numpy().any()
    if is_lone and len(names) > 1 / LONE_EDGE_SHARE and np.isnan(as_numbers(first)).all():
        ids = pd.factorize(names.to_numpy().ravel())[0].reshape(-1, 2)
        if (np.bincount(ids.ravel())[ids] == 1).all(1).mean() < LONE_EDGE_SHARE:
            raise ValueError(
                f"{table.path}: the first row {first.tolist()} may be a header or an edge, as neither name "
                "occurs again: pass --header or --no-header (in Python, header=True or False)"
            )
    return False
