"""What users hold, as the tensors that aligners take."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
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
from pyg_edna.data.checks import check_keys
from pyg_edna.data.conventions import in_agreement, with_edge_index
from pyg_edna.data.pair import SIDES
from pyg_edna.io.arrays import array_edges, array_pairs, frame_columns, frame_edges
from pyg_edna.io.attributes import ROLES, attributed_edges
from pyg_edna.io.edges import Edges
from pyg_edna.io.graphs import described, read_edges
from pyg_edna.io.lookup import check_one_partner, known, names_of
from pyg_edna.io.options import Options, refuse
from pyg_edna.io.pairs import read_pairs
from pyg_edna.io.priors import file_prior, frame_prior
from pyg_edna.io.samples import holds_samples, neighbor_graph

Matrix: TypeAlias = np.ndarray | scipy.sparse.sparray | scipy.sparse.spmatrix
GraphLike: TypeAlias = Data | nx.Graph | Matrix | pd.DataFrame | str | PathLike
PairsLike: TypeAlias = Tensor | np.ndarray | Mapping[Any, Any] | list[Any] | pd.DataFrame | str | PathLike
PriorLike: TypeAlias = Tensor | Matrix | pd.DataFrame | str | PathLike


def as_graphs(
    source: GraphLike, target: GraphLike, attributes: Mapping[str, Any] | None = None
) -> tuple[Data, Data]:
    """Two ``Data`` with ``node_names``, from networkx graphs, matrices, arrays, DataFrames or paths.

    Weights or direction that only one of two such graphs has are left out. A ``Data`` keeps what it has.

    Args:
        attributes: As in :func:`align`.
    """
    left, right = all_as_graphs({"source": source, "target": target}, attributes)
    return left, right


def all_as_graphs(graphs: Mapping[str, GraphLike], attributes: Mapping[str, Any] | None = None) -> list[Data]:
    """:func:`as_graphs` for any number, each under the name that messages call it."""
    check_keys("attributes: the role", attributes or (), ROLES)
    read = {name: _edges(graph, name, attributes) for name, graph in graphs.items()}
    if len(listed := {name: each for name, each in read.items() if isinstance(each, Edges)}) == len(read):
        return comparable(listed)
    weighted = all(each.edge_weight is not None for each in read.values() if isinstance(each, Data))
    return in_agreement(
        *(each.to_data(weighted=weighted) if isinstance(each, Edges) else each for each in read.values())
    )


def comparable(
    graphs: Mapping[str, Edges], directed: bool | None = None, weighted: bool = True
) -> list[Data]:
    """The graphs, with only what all have."""
    has_weights = [weighted and edges.weight is not None for edges in graphs.values()]
    has_direction = [edges.is_directed(directed) for edges in graphs.values()]
    for what, sides in ("weights", has_weights), ("directed edges", has_direction):
        if any(sides) and not all(sides):
            having, lacking = (list(graphs)[sides.index(value)] for value in (True, False))
            cause = (
                f"only the {having} has {what}, so both"
                if having in SIDES
                else f"{lacking} has no {what}, so all"
            )
            warnings.warn(f"{cause} graphs are aligned without", stacklevel=5)
    return in_agreement(*(edges.to_data(all(has_direction), all(has_weights)) for edges in graphs.values()))


def aligned_graphs(alignment: Alignment, source: GraphLike, target: GraphLike) -> tuple[Data, Data]:
    """The graphs of an alignment on the CPU, checked to have its nodes in its order."""
    graphs = as_graphs(source, target)
    check_nodes(graphs[0], "source", alignment.source_names, len(alignment.matching))
    check_nodes(graphs[1], "target", alignment.target_names, alignment.candidates.num_targets)
    return copy(graphs[0]).cpu(), copy(graphs[1]).cpu()


def check_nodes(graph: Data, label: str, names: Sequence[Hashable] | None, count: int) -> None:
    if graph.num_nodes != count or (names and "node_names" in graph and list(names) != graph.node_names):
        raise ValueError(f"{label} does not have the nodes that were aligned, in the same order")


def as_pairs(pairs: Any, source: Data, target: Data, name: str) -> Any:
    """Pairs by name as pairs of ids. Anything else is left for the aligner to check."""
    sides, is_named = (names_of(source), names_of(target)), "node_names" in source and "node_names" in target
    if isinstance(pairs, np.ndarray):
        pairs = array_pairs(np.asarray(pairs), sides, name)
    if isinstance(pairs, Alignment) and is_named and pairs.source_names and pairs.target_names:
        pairs = pairs.to_dict()
    if isinstance(pairs, Mapping):
        pairs = pd.DataFrame(pairs.items())
    elif isinstance(pairs, list) and is_named and not any(isinstance(p, Tensor | np.ndarray) for p in pairs):
        if any(not isinstance(pair, tuple | list) or len(pair) != 2 for pair in pairs):
            raise ValueError(f"{name} must list (source, target) pairs")
        pairs = pd.DataFrame(pairs)
    if isinstance(pairs, pd.DataFrame):
        if pairs.empty:
            return None
        return known(pairs.iloc[:, frame_columns(pairs, name)[:2]].dropna(), sides, name)[1]
    return read_pairs(str(pairs), source, target) if isinstance(pairs, str | PathLike) else pairs


def as_anchors(anchors: Any, source: Data, target: Data) -> Any:
    ids = as_pairs(anchors, source, target, "anchors")
    if isinstance(anchors, Tensor | np.ndarray) or not isinstance(ids, Tensor):
        return ids
    origin = anchors if isinstance(anchors, str | PathLike) else "anchors"
    return check_one_partner(ids, (names_of(source), names_of(target)), origin)


def as_prior(prior: Any, source: Data, target: Data) -> tuple[Any, str | None]:
    """The prior, and for a file a summary of what was read."""
    if isinstance(prior, str | PathLike):
        return file_prior(str(prior), source, target, None)
    if scipy.sparse.issparse(prior):
        entries = prior.tocoo()
        index, value = torch.tensor(np.stack([entries.row, entries.col])), torch.tensor(entries.data)
        prior = torch.sparse_coo_tensor(index, value, prior.shape, check_invariants=True)
    return frame_prior(prior, source, target) if isinstance(prior, pd.DataFrame) else prior, None


def shared_codes(*labels: list[str]) -> tuple[Tensor, ...]:
    """Integers for the labels of several graphs, equal where the labels are."""
    return torch.from_numpy(pd.factorize(pd.Series([*chain(*labels)]))[0]).split([*map(len, labels)])


def _edges(graph: GraphLike, name: str, attributes: Mapping[str, Any] | None) -> Edges | Data:
    if holds_samples(graph):
        refuse(["attributes"] * bool(attributes), f"the {name}, a matrix of samples")
        return neighbor_graph(graph)
    if isinstance(graph, Data):
        return with_edge_index(_with_roles(graph, name, attributes) if attributes else graph, name)
    if isinstance(graph, str | PathLike):
        edges = read_edges(str(graph), Options(attributes=attributes or None))
        refuse(edges.ignored, described(edges))
        return edges
    if isinstance(graph, nx.Graph):
        links = list(graph.edges(data=True))
        chosen = {
            "edge_weight": "weight" if any(values.get("weight") is not None for *_, values in links) else None
        }
        try:
            edges = attributed_edges(dict(graph.nodes(data=True)), links, chosen | dict(attributes or {}))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
        return replace(edges, directed=graph.is_directed(), form="networkx")
    refuse(["attributes"] * bool(attributes), f"the {name}, a {type(graph).__name__}")
    if scipy.sparse.issparse(graph):
        return Edges.of_matrix(graph, form="a SciPy matrix")
    if isinstance(graph, np.ndarray):
        return array_edges(np.asarray(graph), name)
    if isinstance(graph, pd.DataFrame):
        return frame_edges(graph, name)
    raise TypeError(
        f"{name} must be a torch_geometric Data, a networkx graph, a SciPy sparse matrix, a NumPy array, "
        f"a DataFrame or a path, got {type(graph).__name__}"
    )


def _with_roles(graph: Data, name: str, attributes: Mapping[str, Any]) -> Data:
    """The named attributes of a ``Data`` under the names of their roles."""
    renamed = copy(graph)
    for role, chosen in attributes.items():
        keys = [] if chosen is None else chosen if isinstance(chosen, list) else [chosen]
        check_keys(f"{name}: the attribute", keys, graph.keys())
        values = [graph[key] for key in keys]
        for key in {role, *keys} - (set(attributes) - {role}):
            del renamed[key]
        if values:
            renamed[role] = torch.column_stack(values) if role == "x" else values[0].squeeze(-1)
    return renamed
