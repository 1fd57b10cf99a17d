"""Twin classes: nodes that nothing tells apart are aligned once, as a class."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pyg_edna.baselines.signature import triangles
from pyg_edna.data import Graph, Random
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.rows import entries_of, reduced
from pyg_edna.sparse.segments import offsets, scramble, segment_sum

CACHED_NODES = 2**15  # beyond this, neighbours need nearby numbers to find each other in the cache
REGION_HOPS = (1, 2, 4, 8)
REGION_BITS = 15


@dataclass(frozen=True, eq=False)
class Classes:
    """A graph with each set of twins merged into one node.

    Attributes:
        of_node: The class of each node.
        members: The nodes in order of class, shuffled within it so that ids decide no tie.
        size: The number of nodes in each class.
        adj: How many neighbours one member of the row's class has in the column's class.
        kind: The kind of edge for each entry of ``adj``, with a stride of 0 if there is only one.
        triangles: The triangles on each entry.
        batch: The pair that each class belongs to.
    """

    of_node: Tensor
    members: Tensor
    size: Tensor
    adj: Csr
    kind: Tensor
    triangles: Tensor
    batch: Tensor
    num_pairs: int

    @classmethod
    def of(
        cls, graph: Graph, kind: Tensor, colour: Tensor, random: Random, by_relations: bool = False
    ) -> Classes:
        links, n = graph.links, graph.num_nodes
        # The kinds leave relations out.
        key = twin_keys(graph, kind + link_types(graph) if by_relations else kind, colour, random)
        shuffle = random.permutation(n)
        members = shuffle[key[shuffle].argsort(stable=True)]
        if n > CACHED_NODES:
            members = members[_region(links, key)[members].argsort(stable=True)]
        _, member_class, size = key[members].unique_consecutive(return_inverse=True, return_counts=True)
        of_node = torch.empty_like(members).scatter_(0, members, member_class)
        place = torch.empty_like(members).scatter_(0, members, torch.arange(n, device=key.device))
        rank = place - offsets(size)[of_node]

        # One edge stands for all between two classes: first member to first, or to second within a class.
        first = members[offsets(size)[:-1]]
        ptr, entry = entries_of(links.ptr, first)
        seats = (4 * of_node + rank.clamp(max=2)).index_select(0, links.col.index_select(0, entry))
        adj = Csr(ptr, seats, entry, len(size))
        if len(size) < n:
            adj = adj.keep((seats & 3) == (adj.row == seats >> 2))
        adj = Csr.from_entries(adj.row, adj.col >> 2, adj.value, adj.shape)
        del entry, seats
        count = size.float().index_select(0, adj.col)
        if len(size) < n:
            count -= (torch.repeat_interleave(adj.counts) == adj.col).float()
        overlap = triangles(graph).index_select(0, adj.value)
        kind = kind[: len(count)] if kind.stride(0) == 0 else kind.index_select(0, adj.value)
        batch = graph.batch[first]
        return cls(of_node, members, size, adj.with_value(count), kind, overlap, batch, len(graph.sizes))

    @classmethod
    def singletons(cls, graph: Graph, kind: Tensor, num_pairs: int) -> Classes:
        ids = torch.arange(graph.num_nodes, device=kind.device)
        return cls(
            ids, ids, torch.ones_like(ids), graph.links, kind, triangles(graph), graph.batch, num_pairs
        )

    def __len__(self) -> int:
        return len(self.size)

    @cached_property
    def ptr(self) -> Tensor:
        """Where each class starts in ``members``."""
        return offsets(self.size)

    @cached_property
    def first(self) -> Tensor:
        """One member of each class."""
        return self.members[self.ptr[:-1]]

    @cached_property
    def degree(self) -> Tensor:
        return self.adj.sum()

    @cached_property
    def influence(self) -> Csr:
        """``adj``, where an edge in triangles counts less."""
        return self.adj.with_value(self.triangles.float().add_(1).rsqrt_().mul_(self.adj.value))

    @cached_property
    def num_nodes(self) -> Tensor:
        """The number of nodes in each pair."""
        return self.total(torch.ones_like(self.degree))

    @cached_property
    def volume(self) -> Tensor:
        """The sum of the degrees in each pair, and at least 1."""
        return self.total(self.degree).clamp(min=1)

    @cached_property
    def room(self) -> Tensor:
        """The share of each pair's possible edges that are absent."""
        return (1 - self.volume / (self.num_nodes * (self.num_nodes - 1)).clamp(min=1)).clamp(min=0)

    def total(self, per_node: Tensor) -> Tensor:
        """The sum over the nodes of each pair."""
        return segment_sum(per_node * self.size, self.batch, self.num_pairs)

    def mean(self, per_node: Tensor) -> Tensor:
        """The mean over the nodes of each pair."""
        return self.total(per_node) / self.num_nodes

    def flow(self, nodes: Tensor, other: Classes, partners: Tensor) -> Csr:
        """The share of each class's members whose partner is in each class of ``other``."""
        row = self.of_node[nodes]
        return Csr.from_entries(
            row, other.of_node[partners], 1 / self.size[row].float(), (len(self), len(other))
        )

    def neighbor_mean(self, per_node: Tensor) -> Tensor:
        return (self.adj @ per_node) / self.degree.clamp(min=1)


def link_types(graph: Graph) -> Tensor:
    """For each of the ``links``, a hash of the types of its edges in either direction."""
    assert graph.edge_type is not None
    types, links = graph.adj.with_value(graph.edge_type), graph.links
    return scramble(kernels.lookup(types, links.row, links.col)) + kernels.lookup(types, links.col, links.row)


def twin_keys(graph: Graph, kind: Tensor, colour: Tensor, random: Random) -> Tensor:
    """A hash that twins share: they have the same ``colour`` and neighbours, apart from each other."""
    links, name = graph.links, random.integers(2**62, graph.num_nodes)
    apart = reduced(links.ptr, links.col, None if kind.stride(0) == 0 else _odd(kind), name)
    apart += scramble(colour + random.seed())
    # Adjacent twins agree once each counts itself as its own neighbour, by its commonest kind of edge.
    commonest = kind[:: 1 + len(kind) // CACHED_NODES].mode().values if len(kind) else name[0]
    _, place, counts = apart.unique(return_inverse=True, return_counts=True)
    return apart.where(
        counts[place] > 1, apart + name * (1 if kind.stride(0) == 0 else _odd(commonest[None]))
    )


def _odd(key: Tensor) -> Tensor:
    """A hash that loses no bits of what it multiplies."""
    return scramble(key) | 1


def _region(links: Csr, key: Tensor) -> Tensor:
    """Nested regions, each of the nodes that see the same least key within some hops. Twins share theirs."""
    region = torch.zeros_like(key)
    for hop in range(1, REGION_HOPS[-1] + 1):
        key = reduced(links.ptr, links.col, None, key, "amin")
        if hop in REGION_HOPS:
            region += (scramble(key) % 2**REGION_BITS) << (REGION_BITS * REGION_HOPS.index(hop))
    return region
