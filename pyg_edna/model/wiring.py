"""The paths that messages take between two graphs, indexed once."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.model.relations import Arcs, Relations
from pyg_edna.model.twins import Classes
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import offsets, segment_sum


class Wiring(NamedTuple):
    """A sender is a source class with one of its kinds of edge: all such edges carry one message.

    Attributes:
        senders: For each source class, its senders and how many messages each stands for.
        link: The entry of the source's adjacency that each of those lies on.
        node: The class of each sender, and ``kind`` its kind of edge.
        adjacent: For each target class, the share of its members that a member of each other class touches.
        adjacent_kind: The kind of each entry of ``adjacent``.
        overlap: For each entry of the source's adjacency, the log of one more than the triangles on it.
        fans: With relations, for each target class and kind, where those entries of ``adjacent`` start.
            Kind 0 then has all of a class's links.
    """

    senders: Csr
    link: Tensor
    node: Tensor
    kind: Tensor
    adjacent: Csr
    adjacent_kind: Tensor
    overlap: Tensor
    fans: Csr | None

    @classmethod
    def of(
        cls, source: Classes, target: Classes, num_kinds: int, relations: Relations | None = None
    ) -> "Wiring":
        link, kind, weight = (
            torch.arange(len(source.kind), device=source.kind.device),
            source.kind,
            source.adj.value,
        )
        entries = target.adj.with_value(torch.arange(len(target.kind), device=kind.device)).T
        adjacent = entries.with_value(target.adj.value[entries.value] / target.size[entries.row])
        other_kind, fans = target.kind[entries.value], None
        if relations:  # parallel relations share their link's message
            link, kind, num_kinds = relations.source.link, relations.source.kind, relations.source.num_kinds
            weight, (adjacent, fans) = (
                weight[link] * relations.source.share,
                _fanned(target, relations.target),
            )
        senders, sender = torch.arange(len(source), device=kind.device), source.adj.col[link]
        if num_kinds > 1:
            senders, sender = (sender * num_kinds + kind).unique(return_inverse=True)
        heard = Csr.from_sorted(source.adj.row[link], sender, weight, (len(source), len(senders)))
        ends = senders // num_kinds, senders % num_kinds, adjacent, other_kind
        return cls(heard, link, *ends, source.triangles.float().log1p(), fans)


def _fanned(target: Classes, arcs: Arcs) -> tuple[Csr, Csr]:
    """A relation leads to one of the few nodes that it joins there, and not to any neighbour."""
    adj, width = target.adj, arcs.num_kinds + 1
    link = torch.cat([torch.arange(len(adj.col), device=adj.col.device), arcs.link])
    key, order = (adj.col[link] * width + torch.cat([0 * adj.col, arcs.kind + 1])).sort(stable=True)
    link, (fans, fan, sizes) = link[order], key.unique_consecutive(return_inverse=True, return_counts=True)
    node, other = adj.col[link], adj.row[link]
    share = adj.value[link] / target.size[node]
    share *= target.degree[node] / segment_sum(share * target.size[other], fan, len(fans))[fan]
    starts = Csr.from_sorted(fans // width, fans % width, offsets(sizes)[:-1], (len(target), width))
    return Csr.from_sorted(node, other, share, adj.shape), starts
