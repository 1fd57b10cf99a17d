"""Multiresolution matrix factorisation (Kondor et al.) by disjoint Givens rotations."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.aligners.convex.equation import normalised
from pyg_edna.aligners.convex.pairing import pair_up
from pyg_edna.data import Graph
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.segments import scramble, segment_sum


@dataclass(frozen=True, eq=False)
class Factorisation:
    """``P_L ··· P_1 · A · P_1ᵀ ··· P_Lᵀ ≈ core-diagonal``, for the normalised adjacency ``A``.

    Each level rotates pairs of active nodes, and one of each pair retires. A node retires at most
    once, so all the rotations fit in three vectors over the nodes. Level 0 is the graph itself.

    Attributes:
        retires: The level at which each node leaves the active set; ``num_levels + 1`` in the core.
        parent: The node that it is then rotated with, which stays active; itself in the core.
        angle: Of that rotation: the parent's new row is ``cos·parent + sin·node``.
        core_diagonal: The last rotated matrix, cut to the core's block and the diagonal.
    """

    adj: Csr
    retires: Tensor
    parent: Tensor
    angle: Tensor
    core_diagonal: Csr

    @classmethod
    def of(cls, graph: Graph, num_levels: int) -> Factorisation:
        """What a transform stored on the graph, if it still describes it, or else a new one."""
        if graph.directed:
            raise ValueError("the factorisation needs an undirected graph: add the reverse edges")
        adj, data = normalised(graph), graph.data
        if "moana_checksum" in data and torch.equal(data.moana_checksum, _checksum(graph, num_levels)):
            row, col = data.moana_matrix_index
            core = Csr.from_entries(row, col, data.moana_matrix_value.double(), adj.shape)
            return cls(adj, data.moana_retires, data.moana_parent_index, data.moana_angle.double(), core)
        return _factorise(adj, graph.batch, num_levels)

    def attributes(self, graph: Graph) -> dict[str, Tensor]:
        """As tensors that PyG batches and saves like any others."""
        core = self.core_diagonal
        return {
            "moana_retires": self.retires,
            "moana_parent_index": self.parent,
            "moana_angle": self.angle,
            "moana_matrix_index": torch.stack([core.row, core.col]),
            "moana_matrix_value": core.value,
            "moana_checksum": _checksum(graph, self.num_levels),
        }

    @property
    def num_levels(self) -> int:
        return int(self.retires.max()) - 1

    def active(self, level: int) -> Tensor:
        """The mask of the nodes that stand for a cluster at ``level``."""
        return self.retires > self._checked(level)

    def rotation(self, level: int) -> Csr:
        """The orthogonal matrix that leads from ``level - 1`` to ``level``."""
        child = (self.retires == self._checked(level)).nonzero()[:, 0]
        return _rotation(self.parent[child], child, self.angle[child], len(self.parent))

    def clusters(self, level: int) -> Tensor:
        """The cluster of each node, numbered in the order of the active nodes."""
        root = torch.arange(len(self.parent), device=self.parent.device)
        for step in range(1, level + 1):
            root = self.parent[root].where(self.retires[root] == step, root)
        return (self.active(level).cumsum(0) - 1)[root]

    def rotated(self, level: int) -> Csr:
        """The whole matrix at ``level``, with nothing cut."""
        matrix = self.adj
        for step in range(1, self._checked(level) + 1):
            matrix = rotate(rotation := self.rotation(step), matrix, rotation)
        return matrix

    def coarse_graph(self, level: int) -> Data:
        """The rotated matrix among the clusters, as weighted edges and self-loops, with ``cluster_size``."""
        matrix, cluster = self.adj, self.clusters(level)
        for step in range(1, level + 1):
            rotation = self.rotation(step)
            rotation = rotation.keep(self.active(step)[rotation.row])
            matrix = rotate(rotation, matrix, rotation)
        edge_index, size = cluster[torch.stack([matrix.row, matrix.col])], cluster.bincount()
        return Data(
            edge_index=edge_index, edge_weight=matrix.value.float(), cluster_size=size, num_nodes=len(size)
        )

    def error(self) -> float:
        """The Frobenius norm of what the cut to core-diagonal form drops."""
        return float(
            (self.adj.value.square().sum() - self.core_diagonal.value.square().sum()).clamp(min=0).sqrt()
        )

    def _checked(self, level: int) -> int:
        if not 0 <= level <= self.num_levels:
            raise ValueError(f"level must be between 0 and {self.num_levels}, got {level}")
        return level


def rotate(left: Csr, matrix: Csr, right: Csr, k: int | None = None) -> Csr:
    """``left · matrix · rightᵀ``, with ``k`` entries kept in each row."""
    return kernels.product(
        left, kernels.product(matrix, right.T.with_value(right.T.value.to(matrix.value.dtype))), k
    )


def _factorise(adj: Csr, batch: Tensor, num_levels: int) -> Factorisation:
    n = adj.num_rows
    nodes = torch.arange(n, device=batch.device)
    retires, parent = torch.full_like(nodes, num_levels + 1), nodes.clone()
    angle, diagonal = adj.value.new_zeros(n), adj.value.new_zeros(n)
    core, active = adj, nodes
    for level in range(1, num_levels + 1):
        # Adding I changes no rotation's error, but makes neighbours alike and the kept direction smooth.
        rows = Csr.sum_of([core, Csr.identity(len(active), nodes.device)])
        kept, dropped = pair_up(rows, batch[active])
        turn = _gram_angle(rows, kept, dropped)
        rotation = _rotation(kept, dropped, turn, len(active))
        core = rotate(rotation, core, rotation)

        gone = active[dropped]
        retires[gone], parent[gone], angle[gone] = level, active[kept], turn
        diagonal[gone] = core.scaled(core.row == core.col).sum()[dropped]
        stays = retires[active] > level
        core, active = core.submatrix(stays, stays), active[stays]

    row, col = torch.cat([active[core.row], nodes]), torch.cat([active[core.col], nodes])
    matrix = Csr.from_entries(row, col, torch.cat([core.value, diagonal]), adj.shape)
    return Factorisation(adj, retires, parent, angle, matrix.keep(matrix.value != 0))


def _gram_angle(rows: Csr, first: Tensor, second: Tensor) -> Tensor:
    """The angle that diagonalises each pair's 2×2 Gram matrix, with the larger eigenvalue first."""
    square = rows.scaled(rows.value).sum()
    pair, entry = rows.entries_of(first)
    cross = segment_sum(
        rows.value[entry] * kernels.lookup(rows, second[pair], rows.col[entry]), pair, len(first)
    )
    return torch.atan2(2 * cross, square[first] - square[second]) / 2


def _rotation(kept: Tensor, dropped: Tensor, angle: Tensor, n: int) -> Csr:
    nodes = torch.arange(n, device=angle.device)
    cosine = angle.new_ones(n).index_put_((torch.cat([kept, dropped]),), angle.cos().repeat(2))
    row, col = torch.cat([nodes, kept, dropped]), torch.cat([nodes, dropped, kept])
    return Csr.from_entries(row, col, torch.cat([cosine, angle.sin(), -angle.sin()]), (n, n))


def _checksum(graph: Graph, num_levels: int) -> Tensor:
    """A hash of each node's edges that batching, which shifts all ids alike, leaves as it is."""
    adj = graph.adj
    return (
        adj.with_value(scramble(scramble(adj.col - adj.row) + adj.value.float().view(torch.int32))).sum()
        + num_levels
    )
