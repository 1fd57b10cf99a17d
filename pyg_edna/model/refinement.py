"""Colour refinement: which neighbourhoods are one of a kind, and which nodes all look the same."""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_edna.model.twins import Classes
from pyg_edna.sparse import Csr
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.segments import scramble, segment_sum, shared_ids

MAX_DEPTH = 64  # only the middle of a very long chain or a large lattice needs more

Colours = tuple[Tensor, Tensor]
Refiner = Callable[[Tensor], Tensor]


def look_alikes(side: Classes, colour: Tensor) -> Tensor:
    """For each class, the number of nodes that refinement cannot tell from it: its orbit, or more."""
    distinct, place = stabilise(side, colour).unique(return_inverse=True)
    return segment_sum(side.size, place, len(distinct))[place]


def unique_pairs(colours: Colours) -> Tensor:
    """The pairs ``[2, K]`` whose colour occurs exactly once on each side."""
    left, right = shared_ids(*colours)
    counts = [ids.bincount(minlength=len(left) + len(right)) for ids in (left, right)]
    rows = ((counts[0] == 1) & (counts[1] == 1))[left].nonzero()[:, 0]
    owner = torch.zeros_like(counts[1]).scatter_(0, right, torch.arange(len(right), device=rows.device))
    return torch.stack([rows, owner[left[rows]]])


def stabilise(side: Classes, colour: Tensor) -> Tensor:
    """Refine until there are no new colours."""
    step, count = refiner(side), 0
    for _ in range(MAX_DEPTH):
        colour = step(colour)
        if (distinct := len(colour.unique())) in (count, len(colour)):
            break
        count = distinct
    return colour


def coloured_edges(side: Classes) -> Csr:
    """The adjacency, with a hash of each edge's kind and triangles, times its count."""

    def coloured(count: Tensor, kind: Tensor, triangles: Tensor) -> tuple[Tensor]:
        return (scramble(kind * 2**32 + triangles).bitwise_or_(1).mul_(count.long()),)

    return side.adj.with_value(by_blocks(coloured, side.adj.value, side.kind, side.triangles)[0])


def refiner(side: Classes) -> Refiner:
    """One step: a new colour for each class, from its own, its edges' and its neighbours'."""
    edges = coloured_edges(side)
    return lambda colour: scramble(3 * colour + side.size + edges @ scramble(colour))
