"""The paths that messages take between two graphs, indexed once."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.model.relations import Arcs, Relations
from pyg_edna.model.twins import Classes
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.segments import offsets, segment_sum


class Wiring(NamedTuple):
    """A sender is a source class with one of its kinds of edge: all such edges carry one message.

    Attributes:
        senders: For each source class, its senders and how many messages each stands for.
        node: The class of each sender, and ``kind`` its kind of edge.
        adjacent: For each target class, the share of its members that a member of each other class touches.
        adjacent_kind: The kind of each entry of ``adjacent``.
        overlap: For each entry of ``senders``, the log of one more than the triangles on its edge.
        fans: With relations, for each target class and kind, where those entries of ``adjacent`` start.
            Kind 0 then has all of a class's links.
        sample: The two ends, the kind and the number of some of the source's edges, to estimate shares on.
    """

    senders: Csr
    node: Tensor
    kind: Tensor
    adjacent: Csr
    adjacent_kind: Tensor
    overlap: Tensor
    fans: Csr | None
    sample: tuple[Tensor, Tensor, Tensor, Tensor]

    @classmethod
    def of(
        cls, source: Classes, target: Classes, num_kinds: int, relations: Relations | None = None
    ) -> "Wiring":
        heard, kind, triangles = source.adj, source.kind, source.triangles
        adjacent, other_kind, fans = target.adj, target.kind, None
        stride = 1 + len(kind) // (
            max(SETTINGS.large_sample // 2, SETTINGS.sample // 4 * source.num_pairs) * num_kinds
        )
        entry = torch.arange(0, len(kind), stride, device=kind.device)
        row = torch.searchsorted(heard.ptr, entry, right=True) - 1
        sample = row, heard.col[entry], kind[entry], heard.value[entry] * source.size[row]
        if relations:  # parallel relations share their link's message
            link, kind, num_kinds = relations.source.link, relations.source.kind, relations.source.num_kinds
            weight, triangles = heard.value[link] * relations.source.share, triangles[link]
            heard = Csr.from_sorted(heard.row[link], heard.col[link], weight, heard.shape)
            adjacent, fans = _fanned(target, relations.target)
        else:
            if num_kinds > 1:
                other_kind = adjacent.with_value(other_kind).T.value
            if len(target) < len(target.of_node):  # a class's own members are all but one
                own = kernels.find(adjacent, ids := torch.arange(len(target), device=kind.device), ids)
                share = torch.ones_like(adjacent.value).index_put_(
                    (own[own >= 0],), 1 - 1 / target.size[own >= 0].float()
                )
                adjacent = adjacent.with_value(share)
        senders = torch.arange(len(source), device=kind.device)
        if num_kinds > 1:
            senders, sender = (heard.col * num_kinds + kind).unique(return_inverse=True)
            heard = Csr(heard.ptr, sender, heard.value, len(senders))
        ends = senders // num_kinds, senders % num_kinds
        return cls(heard, *ends, adjacent, other_kind, triangles.float().log1p_(), fans, sample)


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
