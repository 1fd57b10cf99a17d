"""What users hold, as the tensors that aligners take."""

import warnings
from collections.abc import Mapping
from copy import copy
from os import PathLike
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Alignment
from pyg_edna.io.edges import Edges
from pyg_edna.io.formats.tabular import Layout
from pyg_edna.io.graphs import read_edges
from pyg_edna.io.lookup import check_one_partner, known, names_of
from pyg_edna.io.pairs import read_pairs
from pyg_edna.io.priors import prior_matrix, read_prior
from pyg_edna.io.table import titled_columns

GraphLike: TypeAlias = (
    Data | nx.Graph | scipy.sparse.sparray | scipy.sparse.spmatrix | pd.DataFrame | str | PathLike
)
PairsLike: TypeAlias = Tensor | Mapping[Any, Any] | list[Any] | pd.DataFrame | str | PathLike
PriorLike: TypeAlias = (
    Tensor | np.ndarray | scipy.sparse.sparray | scipy.sparse.spmatrix | pd.DataFrame | str | PathLike
)


def as_graphs(source: GraphLike, target: GraphLike) -> tuple[Data, Data]:
    """Two ``Data`` with ``node_names``, from networkx graphs, SciPy matrices, DataFrames or paths.

    Weights or direction that only one of two such graphs has are left out. A ``Data`` is taken as it is.
    """
    left, right = _edges(source, "source"), _edges(target, "target")
    if isinstance(left, Edges) and isinstance(right, Edges):
        return comparable(left, right)
    left, right = (
        side.to_data(
            weighted=not isinstance(other, Data) or other.edge_weight is not None or "adj_t" in other
        )
        if isinstance(side, Edges)
        else side
        for side, other in ((left, right), (right, left))
    )
    return _with_shared_types(left, right)


def comparable(
    source: Edges, target: Edges, directed: bool | None = None, weighted: bool = True
) -> tuple[Data, Data]:
    """The two graphs, with only what both have."""
    has_weights = [weighted and edges.weight is not None for edges in (source, target)]
    has_direction = [edges.is_directed(directed) for edges in (source, target)]
    for what, sides in ("weights", has_weights), ("directed edges", has_direction):
        if any(sides) and not all(sides):
            side = "source" if sides[0] else "target"
            warnings.warn(f"only the {side} has {what}, so both graphs are aligned without", stacklevel=4)
    left, right = (edges.to_data(all(has_direction), all(has_weights)) for edges in (source, target))
    return _with_shared_types(left, right)


def aligned_graphs(alignment: Alignment, source: GraphLike, target: GraphLike) -> tuple[Data, Data]:
    """The graphs of an alignment on the CPU, checked to have its nodes in its order."""
    graphs = as_graphs(source, target)
    sides = {"source": (alignment.source_names, len(alignment.matching))}
    sides["target"] = alignment.target_names, alignment.candidates.num_targets
    for graph, (side, (names, count)) in zip(graphs, sides.items(), strict=True):
        if graph.num_nodes != count or (names and "node_names" in graph and list(names) != graph.node_names):
            raise ValueError(f"{side} does not have the nodes that were aligned, in the same order")
    return copy(graphs[0]).cpu(), copy(graphs[1]).cpu()


def as_pairs(pairs: Any, source: Data, target: Data, name: str) -> Any:
    """Pairs by name as pairs of ids. Anything else is left for the aligner to check."""
    sides, is_named = (names_of(source), names_of(target)), "node_names" in source and "node_names" in target
    if isinstance(pairs, Alignment) and is_named and pairs.source_names and pairs.target_names:
        pairs = pairs.to_dict()
    if isinstance(pairs, Mapping):
        pairs = pd.DataFrame(pairs.items())
    elif isinstance(pairs, list) and is_named and not any(isinstance(pair, Tensor) for pair in pairs):
        if any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in pairs):
            raise ValueError(f"{name} must list (source, target) pairs")
        pairs = pd.DataFrame(pairs)
    if isinstance(pairs, pd.DataFrame):
        return (
            None
            if pairs.empty
            else known(pairs.iloc[:, _columns(pairs, name, 2)[:2]].dropna(), sides, name)[1]
        )
    return read_pairs(str(pairs), source, target) if isinstance(pairs, str | PathLike) else pairs


def as_anchors(anchors: Any, source: Data, target: Data) -> Any:
    ids = as_pairs(anchors, source, target, "anchors")
    if ids is anchors or ids is None:
        return ids
    origin = anchors if isinstance(anchors, str | PathLike) else "anchors"
    return check_one_partner(ids, (names_of(source), names_of(target)), origin)


def as_prior(prior: Any, source: Data, target: Data) -> Any:
    if isinstance(prior, str | PathLike):
        return read_prior(str(prior), source, target)
    if isinstance(prior, np.ndarray):
        return torch.tensor(prior)
    if scipy.sparse.issparse(prior):
        entries = prior.tocoo()
        index, value = torch.tensor(np.stack([entries.row, entries.col])), torch.tensor(entries.data)
        return torch.sparse_coo_tensor(index, value, prior.shape, check_invariants=True)
    if isinstance(prior, pd.DataFrame):
        rows = prior.iloc[:, _columns(prior, "prior", 3)]
        is_known, index = known(rows, (names_of(source), names_of(target)), "prior")
        return prior_matrix(
            index, rows.iloc[:, 2].to_numpy(float)[is_known], (source.num_nodes, target.num_nodes)
        )
    return prior


def shared_codes(source: list[str], target: list[str]) -> tuple[Tensor, ...]:
    """Integers for the labels of two graphs, equal where the labels are."""
    return torch.from_numpy(pd.factorize(pd.Series(source + target))[0]).split([len(source), len(target)])


def _edges(graph: GraphLike, name: str) -> Edges | Data:
    if isinstance(graph, Data):
        return graph
    if isinstance(graph, str | PathLike):
        return read_edges(str(graph), Layout())
    if isinstance(graph, nx.Graph):
        place, edges = {node: number for number, node in enumerate(graph)}, list(graph.edges(data="weight"))
        pairs, weights = [(place[u], place[v]) for u, v, _ in edges], [weight for *_, weight in edges]
        return Edges.of_pairs(list(graph), pairs, weights, directed=graph.is_directed(), form="networkx")
    if scipy.sparse.issparse(graph):
        return Edges.of_matrix(graph, form="a SciPy matrix")
    if isinstance(graph, pd.DataFrame):
        return _frame_edges(graph, name)
    raise TypeError(
        f"{name} must be a torch_geometric Data, a networkx graph, a SciPy sparse matrix, a DataFrame "
        f"or a path, got {type(graph).__name__}"
    )


def _frame_edges(frame: pd.DataFrame, name: str) -> Edges:
    is_square = (
        len(frame) == frame.shape[1] and frame.index.is_unique and set(frame.index) == set(frame.columns)
    )
    if is_square and (len(frame) > 3 or frame.index.dtype.kind != "i"):  # three unnamed rows are three edges
        return Edges.of_matrix(frame[frame.index].to_numpy(float), frame.index.tolist(), form="a DataFrame")
    rows = frame.iloc[:, _columns(frame, name, 2)]
    if rows.isna().to_numpy().any():
        raise ValueError(f"{name} has a missing value in the row {rows.index[rows.isna().any(axis=1)][0]!r}")
    if rows.shape[1] > 3 or (rows.shape[1] == 3 and not pd.api.types.is_numeric_dtype(rows.iloc[:, 2])):
        raise ValueError(
            f"{name} has the columns {list(frame.columns)}: pass only the two nodes and optionally a weight"
        )
    weight = rows.iloc[:, 2].to_numpy(float) if rows.shape[1] == 3 else None
    return Edges.between(
        rows.iloc[:, 0], rows.iloc[:, 1], weight=weight, form=f"the columns {list(rows.columns)}"
    )


def _columns(frame: pd.DataFrame, name: str, least: int) -> list[int]:
    """The titled ends and weight, or else all the columns."""
    titled = titled_columns(list(frame.columns))
    if frame.shape[1] < least:
        raise ValueError(f"{name} needs at least {least} columns, but has {list(frame.columns)}")
    if len(titled) == 2 and frame.shape[1] == 3:
        other = ({0, 1, 2} - set(titled)).pop()
        return titled + [other] * pd.api.types.is_numeric_dtype(frame.iloc[:, other])
    if len(titled) >= least:
        return titled
    if least == 3 < frame.shape[1]:
        raise ValueError(f"{name} has the columns {list(frame.columns)}: pass only source, target and score")
    return list(range(frame.shape[1]))


def _with_shared_types(source: Data, target: Data) -> tuple[Data, Data]:
    """Each file numbers its edge types on its own."""
    if "edge_type_names" not in source or "edge_type_names" not in target or source.batch is not None:
        return source, target
    graphs, names = (
        (copy(source), copy(target)),
        [*dict.fromkeys(source.edge_type_names + target.edge_type_names)],
    )
    for graph in graphs:
        codes = shared_codes(names, graph.edge_type_names)[1].to(graph.edge_type.device)
        graph.edge_type, graph.edge_type_names = codes[graph.edge_type], names
    return graphs
