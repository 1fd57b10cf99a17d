"""Aligned graphs as one, which is what they have to say to a further graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Graph, Problem, Random
from pyg_edna.data.constraints import Constraints
from pyg_edna.data.graph import type_sets
from pyg_edna.joint.family import Family
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.segments import quantiles, segment_max, segment_mean


@dataclass(frozen=True, eq=False)
class Consensus:
    """A node for each group of some of the graphs, and the edges that enough of them have.

    Attributes:
        label: The group of each of its nodes.
        node: For each node of the family, its node here; -1 if it takes no part.
    """

    family: Family
    graph: Graph
    label: Tensor
    node: Tensor

    @classmethod
    def of(
        cls,
        family: Family,
        label: Tensor,
        fit: Tensor,
        members: Sequence[int],
        random: Random,
        mask: Tensor | bool = True,
    ) -> Consensus:
        """Of the graphs ``members``, and of their nodes those where the mask holds."""
        graphs, is_member = [family.graphs[number] for number in members], family.mask(members) & mask
        groups, place, size = label[is_member].unique(return_inverse=True, return_counts=True)
        # Its size has a bound, or the cost would grow with the square of the number of graphs.
        is_tied = segment_max(family.known.bincount()[family.known[is_member]], place, len(groups)) > 1
        order = (size + len(members) * is_tied + random.uniform(len(size))).argsort(descending=True)
        order = order[: max(SETTINGS.consensus_size * max(g.num_nodes for g in graphs), int(is_tied.sum()))]
        kept = torch.full_like(groups, -1).index_put_((order,), torch.arange(len(order), device=order.device))
        node = torch.full_like(label, -1).masked_scatter_(is_member, kept[place])
        # A wrong member adds false edges, which later confirm it. So a node that is in doubt, as its graph
        # goes, is heard only if it is the first of its group.
        turn = torch.zeros_like(label)
        for rank, number in enumerate(members):
            turn[family.spans[number]] = len(members) - rank
        is_first = turn == segment_max(turn * is_member, label, int(label.max()) + 1)[label]
        doubt = 1 - segment_mean(fit, family.owner, len(family.graphs))[family.owner]
        heard = node.where(is_first | (fit > doubt), -1)
        merged = _merged(graphs, [heard[family.spans[n]] for n in members], heard[heard >= 0].bincount())
        return cls(family, merged, groups[order], node)

    def problem(self, number: int) -> Problem:
        """That graph against the consensus."""
        family, span = self.family, self.family.spans[number]
        source, shape = family.graphs[number], (span.stop - span.start, len(self.label))
        partner = self.matching(family.known, number)
        known = torch.stack([rows := (partner >= 0).nonzero()[:, 0], partner[rows]])
        known = known[:, kernels.greedy(known[0], known[1], *map(known.new_ones, shape)) > 0]
        limits = self._constraints(number, shape)
        known = known[:, ~limits.bars(known[0], known[1])] if limits else known
        return Problem(source, self.graph, known, self.prior(number), None, limits)

    def prior(self, number: int, by_count: bool = False) -> Csr | None:
        """A node's score for a group is its mean score for those members whose graphs have any for it.

        If ``by_count``, every score counts 1.
        """
        if (prior := self.family.prior) is None:
            return None
        span, owner = self.family.spans[number], self.family.owner
        own = prior.take(torch.arange(span.start, span.stop, device=owner.device))
        if not len((own := own.keep(self.node[own.col] >= 0)).col):
            return None
        is_scored = torch.isin(owner, owner[own.col].unique()) & (self.node >= 0)
        count = self.node[is_scored].bincount(minlength=len(self.label))
        col = self.node[own.col]
        return Csr.from_entries(
            own.row,
            col,
            (own.value.sign() if by_count else own.value) / count[col],
            (own.num_rows, len(self.label)),
        )

    def matching(self, label: Tensor, number: int) -> Tensor:
        """For each node of that graph, the node here of a member with the same label, or -1."""
        return segment_max(self.node + 1, label, int(label.max()) + 1)[label[self.family.spans[number]]] - 1

    def _constraints(self, number: int, shape: tuple[int, int]) -> Constraints | None:
        """A group is barred by any member. A node with a list may join only the groups of those on it."""
        none = self.label.new_empty(2, 0)
        pairs, bound = {"forbidden": [none], "allowed": [none]}, [none.new_zeros(n).bool() for n in shape]
        for key, limits in self.family.constraints.items():
            if number not in key:
                continue
            limits, other = (limits, key[1]) if key[0] == number else (limits.flipped(), key[0])
            if (node := self.node[self.family.spans[other]]).max() < 0:
                continue
            for name, found in pairs.items():
                own = getattr(limits, name)
                found.append(torch.stack([own.row, node[own.col]])[:, node[own.col] >= 0])
            bound[0] |= limits.bound[0]
            bound[1][node[limits.bound[1] & (node >= 0)]] = True
        forbidden, allowed = (torch.cat(found, dim=1) for found in pairs.values())
        if not (forbidden.numel() or allowed.numel()):
            return None
        limits = Constraints.of(forbidden, allowed, shape)
        # Only one side can have lists. The groups are checked against the others afterwards.
        return replace(limits, bound=(bound[0], bound[1] & ~bound[0].any()))


def strengths(graph: Graph) -> Tensor:
    """The weights by rank, from a half to one and a half, which any graph's compare with."""
    return 1 / 2 + quantiles(graph.adj.value, 0 * graph.adj.col) if graph.weighted else graph.adj.value


def _merged(graphs: list[Graph], nodes: list[Tensor], size: Tensor) -> Graph:
    """An edge weighs its mean strength, where a graph that lacks it counts 0."""
    first, n, node = graphs[0], len(size), torch.cat(nodes)
    ends = torch.cat(
        [own[torch.stack([g.adj.row, g.adj.col])] for g, own in zip(graphs, nodes, strict=True)], 1
    )
    is_kept = (ends >= 0).all(0)
    rank = torch.cat([*map(strengths, graphs)])
    row, col = ends[:, is_kept]
    adj = Csr.from_entries(row, col, torch.stack([rank, torch.ones_like(rank)], 1)[is_kept], (n, n))
    weight, share = (adj.value / torch.minimum(size[adj.row], size[adj.col])[:, None]).T

    def mean(values: list[Tensor]) -> Tensor:
        return segment_mean(torch.cat(values)[node >= 0], node[node >= 0], n)

    fields = dict[str, Tensor | None](edge_type=None, x=None, node_type=None)
    if first.x is not None:
        fields["x"] = mean([g.x.to(first.x) for g in graphs if g.x is not None])
    if first.pos is not None:
        fields["pos"] = mean(_in_one_frame([g.pos.float() for g in graphs if g.pos is not None], nodes, n))
    if first.node_type is not None:
        types = torch.cat([g.node_type for g in graphs if g.node_type is not None])
        fields["node_type"] = segment_max(types[node >= 0], node[node >= 0], n)
    if first.edge_attr is not None:
        values = torch.cat([g.edge_attr.float() for g in graphs if g.edge_attr is not None])[is_kept]
        fields["edge_attr"] = segment_mean(values, kernels.find(adj, row, col), len(adj.col))
    if first.triples is not None:
        parts = zip(nodes, (g.triples for g in graphs if g.triples is not None), strict=True)
        triples = torch.cat([torch.cat([own[each[:2]], each[2:]]) for own, each in parts], dim=1)
        fields["triples"] = triples = triples[:, (triples[:2] >= 0).all(0)].unique(dim=1)
        fields["edge_type"] = type_sets(triples[0], triples[1], triples[2], n)
    adj = adj.with_value(weight.double() if first.weighted else torch.ones_like(weight))
    merged = Graph(adj, torch.zeros_like(size), first.weighted, data=Data(), **fields)
    merged = merged.with_edges(share > SETTINGS.consensus_share)
    if merged.x is not None:  # for an encoder
        index = torch.stack([merged.adj.row, merged.adj.col])
        merged.data.update(Data(x=merged.x, edge_index=index, edge_attr=merged.edge_attr))
    return merged


def _in_one_frame(clouds: list[Tensor], nodes: list[Tensor], n: int) -> list[Tensor]:
    """Each cloud under the affine map that lays it on those before it."""
    total, placed = clouds[0].new_zeros(n + 1, clouds[0].size(1) + 1), []  # -1 writes to the spare row
    for cloud, node in zip(clouds, nodes, strict=True):
        points = torch.nn.functional.pad(cloud, (0, 1), value=1)
        if (is_shared := (total[node, -1] > 0) & (node >= 0)).any():
            aim = total[node[is_shared]]
            points = points @ (torch.linalg.pinv(points[is_shared]) @ (aim / aim[:, -1:]))
        placed.append(points[:, :-1])
        total.index_put_((node,), points, accumulate=True)
    return placed
