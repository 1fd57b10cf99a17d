"""What every reader of networks produces, and its way to a ``Data``."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch_geometric.data import Data

MAX_DECLARED_NODES = 10**7  # a header or one id can declare any number in a few bytes
ROUNDING = 1e-6  # of the largest entry: a float32 matrix is symmetric only to about this


@dataclass(frozen=True, eq=False)
class Edges:
    """Edges as they were listed.

    Attributes:
        index: The two ends of each, as places in ``names``.
        directed: What the format says, or ``None`` if it is silent.
        form: The format or the columns that were read, for the summary.
        dropped: How many of each kind of thing the reader left out.
        unused: The columns and attributes that it left out.
        ignored: The options that the format could not honour.
        node_values: The features and types of the nodes, as attributes of a ``Data``.
    """

    names: Sequence[Hashable]
    index: np.ndarray
    weight: np.ndarray | None = None
    types: pd.Series | None = None
    directed: bool | None = None
    form: str = ""
    dropped: dict[str, int] = field(default_factory=dict)
    unused: Sequence[str] = ()
    ignored: frozenset[str] = frozenset()
    node_values: dict[str, Any] = field(default_factory=dict)
    path: str | None = None

    @classmethod
    def between(cls, first: pd.Series, second: pd.Series, lone: Sequence[str] = (), **rest: Any) -> Edges:
        """From the names of the ends, which are sorted so that the order of the rows has no effect."""
        columns = [first, second, *([pd.Series(lone, dtype=first.dtype)] if lone else [])]
        ids, names = pd.factorize(pd.concat(columns, ignore_index=True), sort=True)
        return cls(names.tolist(), ids[: 2 * len(first)].reshape(2, -1), **rest)

    @classmethod
    def of_pairs(
        cls,
        names: Sequence[Hashable],
        pairs: Sequence[tuple[int, int]],
        weights: Sequence[Any] = (),
        **rest: Any,
    ) -> Edges:
        """From pairs of places. Where only some edges have a weight, the others weigh 1."""
        weight = None
        if any(value is not None for value in weights):
            try:
                weight = np.array([1 if value is None else value for value in weights], float).reshape(
                    len(pairs)
                )
            except (TypeError, ValueError, OverflowError) as error:
                raise ValueError(f"a weight is not a number ({error})") from error
        return cls(names, np.array(pairs, np.int64).reshape(-1, 2).T, weight, **rest)

    @classmethod
    def of_matrix(cls, matrix: Any, names: Sequence[Hashable] | None = None, **rest: Any) -> Edges:
        """A symmetric matrix is undirected, and so by default is one triangle. All ones are no weights."""
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or np.iscomplexobj(matrix):
            raise ValueError(
                f"an adjacency matrix must be square and real, got {matrix.dtype} {matrix.shape}"
            )
        matrix = scipy.sparse.csr_array(matrix, dtype=float)
        if not np.isfinite(matrix.data).all():
            raise ValueError("an adjacency matrix must hold finite numbers, with 0 for no edge")
        is_symmetric = abs(matrix - matrix.T).max() <= ROUNDING * abs(matrix).max() if matrix.nnz else True
        row, col, value = scipy.sparse.find(scipy.sparse.triu(matrix) if is_symmetric else matrix)
        directed = False if is_symmetric else bool((row < col).any() and (row > col).any()) or None
        weight = None if (value[row != col] == 1).all() else value
        names = range(matrix.shape[0]) if names is None else names
        return cls(names, np.stack([row, col]), weight, directed=directed, **rest)

    def is_directed(self, asked: bool | None) -> bool:
        if asked and self.directed is False:
            raise ValueError(
                f"{self.path} holds undirected edges ({self.form}), so it cannot be read as directed"
            )
        return bool(self.directed) if asked is None else asked

    def to_data(self, directed: bool | None = None, weighted: bool = True) -> Data:
        """Repeated rows add up their weights, but an undirected edge listed both ways counts once."""
        n, directed = len(self.names), self.is_directed(directed)
        weight, index = self.weight if weighted else None, self.index
        types, type_names = (None, [""]) if self.types is None else pd.factorize(self.types)
        width, proper = len(type_names), index[0] != index[1]
        keys = None
        if types is not None:  # as if each type had nodes of its own
            keys, index = np.unique(index * width + types, return_inverse=True)
        index, weight = _merged(
            index.reshape(2, -1), proper, weight, n if keys is None else len(keys), directed
        )
        index = index if keys is None else keys[index]

        ends = torch.from_numpy(index)
        graph = Data(edge_index=ends if types is None else ends // width, num_nodes=n, **self.node_values)
        graph.edge_weight = None if weight is None else torch.from_numpy(weight)
        graph.node_names, graph.path = list(self.names), self.path
        if types is not None:
            graph.edge_type, graph.edge_type_names = ends[0] % width, list(type_names)
        edges, listed = ends.size(1) // (1 if directed else 2), int(proper.sum())
        dropped = self.dropped | {"self-loops": len(proper) - listed, "repeated edges": listed - edges}
        notes = counted(dropped)
        notes += ["the weights"] * (weight is None and self.weight is not None)
        notes += ["the direction"] * (bool(self.directed) and not directed)
        notes += self.unused
        graph.summary = (
            f"{n:,} nodes, {edges:,} {'directed' if directed else 'undirected'}, "
            + f"{'unweighted' if weight is None else 'weighted'} edges"
            + f", from {self.form}" * bool(self.form)
            + f" (left out: {', '.join(notes)})" * bool(notes)
        )
        return graph


def counted(counts: dict[str, int]) -> list[str]:
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def check_declared(count: int) -> int:
    if not 0 < count <= MAX_DECLARED_NODES:
        raise ValueError(f"it declares {count:,} nodes, and the limit is 1 to {MAX_DECLARED_NODES:,}")
    return count


def _merged(
    index: np.ndarray, kept: np.ndarray, weight: np.ndarray | None, n: int, directed: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The distinct edges in order. SciPy sorts them by counting, several times faster than torch does."""
    row, col = (ids[kept].astype(np.int32 if n < 2**31 else np.int64) for ids in index)
    value = np.ones(len(row), bool) if weight is None else weight[kept]
    adj = scipy.sparse.csr_array((value, (row, col)), shape=(n, n))
    if not directed:
        if weight is not None:  # the imaginary part counts the directions, and keeps a weight of 0 listed
            adj.data = adj.data + 1j
        adj = adj + adj.T
        if weight is not None:
            adj.data = adj.data.real / adj.data.imag
    return np.stack(adj.tocoo().coords, dtype=np.int64), None if weight is None else adj.data
