"""One side of an alignment problem, checked and in canonical form."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data.checks import check_finite, check_index, check_integers, check_length
from pyg_edna.data.conventions import with_edge_index
from pyg_edna.data.extras import extra
from pyg_edna.sparse import kernels
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.rows import reduced
from pyg_edna.sparse.segments import scramble, segment_mean, segment_sum


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph, or a block-diagonal batch of graphs, without self-loops or repeated edges.

    Attributes:
        adj: The weight of each edge, from row to column; ones if the graph is not ``weighted``.
        batch: The graph that each node belongs to.
        edge_type: For each entry of ``adj``, a hash of the set of types that the edge was given.
        data: What the user passed, for stages that reuse what a transform stored on it.
        triples: The head, tail and type ``[3, T]`` of each typed edge.
        edge_attr: For each entry of ``adj``, the mean of its continuous attributes.
    """

    adj: Csr
    batch: Tensor
    weighted: bool
    edge_type: Tensor | None
    x: Tensor | None
    node_type: Tensor | None
    data: Data
    triples: Tensor | None = None
    edge_attr: Tensor | None = None
    pos: Tensor | None = None

    @classmethod
    def from_data(cls, data: Data, name: str = "graph") -> Graph:
        """Check ``data``. Repeated edges count once, or add up if they have weights."""
        data = with_edge_index(data, name)
        n = data.num_nodes or 0
        if n == 0:
            raise ValueError(f"{name} has no nodes")
        index, weight = _edges(data)
        index = check_index(f"{name}.edge_index", index, n, n)
        proper = index[0] != index[1]
        row, col = index if proper.all() else index[:, proper]

        if weight is None:
            adj = Csr.indicator(row, col, (n, n))
        else:
            label = f"{name}.edge_weight"
            weight = check_length(label, check_finite(label, weight), len(proper), "edge")
            adj = Csr.from_entries(row, col, weight.detach()[proper].double(), (n, n))

        triples = edge_attr = None
        if (value := extra(data, "edge_attr")) is not None:
            value = node_vectors(f"{name}.edge_attr", value, len(proper), "edge")[proper]
            edge_attr = segment_mean(value, kernels.find(adj, row, col), len(adj.col))
        if (edge_type := data.get("edge_type")) is not None:
            label = f"{name}.edge_type"
            edge_type = check_length(label, check_integers(label, edge_type), len(proper), "edge")
            triples = torch.stack([row, col, edge_type[proper]])
            edge_type = type_sets(row, col, triples[2], n)
        if (node_type := data.get("node_type")) is not None:
            label = f"{name}.node_type"
            node_type = check_length(label, check_integers(label, node_type), n, "node")
        x = None if data.x is None else node_vectors(f"{name}.x", data.x, n)
        pos = None if extra(data, "pos") is None else node_vectors(f"{name}.pos", data.pos, n)

        batch = row.new_zeros(n) if data.batch is None else _batch(f"{name}.batch", data.batch, adj)
        return cls(adj, batch, weight is not None, edge_type, x, node_type, data, triples, edge_attr, pos)

    def select(self, graphs: Tensor) -> Graph:
        """The graphs of a batch where the mask holds."""
        nodes = graphs[self.batch]
        x, node_type, pos = (
            None if value is None else value[nodes] for value in (self.x, self.node_type, self.pos)
        )
        part, ids = self.with_edges(nodes[self.adj.row]), nodes.cumsum(0) - 1
        triples = None if part.triples is None else torch.cat([ids[part.triples[:2]], part.triples[2:]])
        adj, batch = self.adj.submatrix(nodes, nodes), (graphs.cumsum(0) - 1)[self.batch[nodes]]
        return Graph(
            adj, batch, self.weighted, part.edge_type, x, node_type, Data(), triples, part.edge_attr, pos
        )

    def with_edges(self, mask: Tensor) -> Graph:
        """Only the entries of ``adj`` where the mask holds."""
        edge_type, edge_attr = (
            None if value is None else value[mask] for value in (self.edge_type, self.edge_attr)
        )
        triples = self.triples
        triples = (
            None if triples is None else triples[:, mask[kernels.find(self.adj, triples[0], triples[1])]]
        )
        return replace(
            self, adj=self.adj.keep(mask), edge_type=edge_type, edge_attr=edge_attr, triples=triples
        )

    def without(self, names: Collection[str]) -> Graph:
        """Without the named inputs, of which ``directed edges`` is one."""
        weighted = self.weighted and "edge_weight" not in names
        adj = (
            self.adj if weighted else self.adj.with_value(torch.ones_like(self.adj.col, dtype=torch.float32))
        )
        edge_type, triples = (None, None) if "edge_type" in names else (self.edge_type, self.triples)
        x, pos, edge_attr = (
            None if name in names else getattr(self, name) for name in ("x", "pos", "edge_attr")
        )
        if "directed edges" in names:
            ends = torch.cat([adj.row, adj.col]), torch.cat([adj.col, adj.row])
            if edge_type is not None:
                edge_type = type_sets(*ends, edge_type.repeat(2), self.num_nodes)
            if triples is not None:
                triples = torch.cat([triples, triples[[1, 0, 2]]], dim=1)
            if edge_attr is not None:
                edge_attr = segment_mean(
                    edge_attr.repeat(2, 1), kernels.find(self.links, *ends), len(self.links.col)
                )
            if weighted:  # the mean of the two directions
                total = Csr.from_entries(
                    *ends, torch.stack([adj.value, adj.value**0], 1).repeat(2, 1), adj.shape
                )
                adj = total.with_value(total.value[:, 0] / total.value[:, 1])
            else:
                adj = self.links
        return replace(
            self,
            adj=adj,
            weighted=weighted,
            edge_type=edge_type,
            x=x,
            triples=triples,
            edge_attr=edge_attr,
            pos=pos,
        )

    @property
    def num_nodes(self) -> int:
        return self.adj.num_rows

    @cached_property
    def sizes(self) -> Tensor:
        """The number of nodes in each graph of the batch."""
        return self.batch.bincount()

    @cached_property
    def asymmetric(self) -> Tensor:
        """The mask of the graphs in which some edge lacks a reverse edge of the same weight and type."""
        adj, count = self.adj, len(self.sizes)
        # A bilinear form in random numbers vanishes only for a symmetric matrix, and needs no transpose.
        ids = torch.arange(self.num_nodes, device=self.batch.device)
        left, right = scramble(ids), scramble(~ids)
        sums = [
            reduced(adj.ptr, adj.col, None if self.edge_type is None else self.edge_type | 1, x)
            for x in (right, left)
        ]
        differs = segment_sum(left * sums[0] - right * sums[1], self.batch, count) != 0
        if self.weighted and not differs.all():
            is_odd = ~torch.isclose(adj.value, adj.T.value, atol=0)
            differs |= self.batch[adj.row[is_odd]].bincount(minlength=count) > 0
        return differs

    @cached_property
    def directed(self) -> bool:
        return bool(self.asymmetric.any())

    @cached_property
    def links(self) -> Csr:
        """A one for each edge, in both directions."""
        adj = self.adj
        if self.directed:
            return adj.both_ways()
        return adj.with_value(torch.ones_like(adj.col, dtype=torch.float32)) if self.weighted else adj


def node_vectors(name: str, value: object, num_nodes: int, unit: str = "node") -> Tensor:
    """Check features or embeddings, and return them as a dense matrix without gradient."""
    if isinstance(value, Tensor) and value.layout != torch.strided:
        value = value.to_dense()
    x = check_length(name, check_finite(name, value), num_nodes, unit, dims=(1, 2)).detach()
    if x.numel() == 0:
        raise ValueError(f"{name} has no columns")
    return (x if x.dtype == torch.float64 else x.float()).reshape(num_nodes, -1)


def _edges(data: Data) -> tuple[Tensor, Tensor | None]:
    if data.edge_index is not None:
        return data.edge_index, data.edge_weight
    device = next((value.device for _, value in data if isinstance(value, Tensor)), None)
    return torch.empty(2, 0, dtype=torch.long, device=device), None


def _batch(name: str, value: object, adj: Csr) -> Tensor:
    batch = check_length(name, check_integers(name, value), adj.num_rows, "node")
    steps = batch.diff()
    if batch[0] != 0 or ((steps != 0) & (steps != 1)).any() or (batch[adj.row] != batch[adj.col]).any():
        raise ValueError(f"{name} must number separate, non-empty graphs in order from 0, as a Batch does")
    return batch


def type_sets(row: Tensor, col: Tensor, edge_type: Tensor, n: int) -> Tensor:
    """For each distinct edge in order, a hash of the set of its types."""
    types, type_id = edge_type.unique(return_inverse=True)
    width = max(len(types), 1)
    distinct = ((row * n + col) * width + type_id).unique()
    edge = distinct // width
    return Csr.from_entries(edge // n, edge % n, scramble(types[distinct % width]), (n, n)).value
