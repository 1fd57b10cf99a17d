"""The paths that messages take between two graphs, indexed once."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.model.twins import Classes
from pyg_edna.sparse import Csr


class Wiring(NamedTuple):
    """A sender is a source class with one of its kinds of edge: all such edges carry one message.

    Attributes:
        sender: The sender of each entry of the source's adjacency.
        node: The class of each sender, and ``kind`` its kind of edge.
        adjacent: For each target class, the share of its members that a member of each other class touches.
        adjacent_kind: The kind of each entry of ``adjacent``.
        weight: How many messages each entry of the source's adjacency stands for.
        overlap: For each such entry, the log of one more than the triangles on it.
    """

    sender: Tensor
    node: Tensor
    kind: Tensor
    adjacent: Csr
    adjacent_kind: Tensor
    weight: Tensor
    overlap: Tensor

    @classmethod
    def of(cls, source: Classes, target: Classes, num_kinds: int) -> "Wiring":
        senders, sender = torch.arange(len(source), device=source.kind.device), source.adj.col
        if num_kinds > 1:
            senders, sender = (sender * num_kinds + source.kind).unique(return_inverse=True)
        entries = target.adj.with_value(torch.arange(len(target.kind), device=sender.device)).T
        adjacent = entries.with_value(target.adj.value[entries.value] / target.size[entries.row])
        ends = sender, senders // num_kinds, senders % num_kinds, adjacent, target.kind[entries.value]
        return cls(*ends, source.adj.value, source.triangles.float().log1p())
