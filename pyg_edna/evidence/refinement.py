"""Colour refinement: which neighbourhoods are one of a kind, and which nodes all look the same."""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_edna.data import Csr
from pyg_edna.data.segments import rank_within, scramble, segment_max, segment_sum, shared_ids
from pyg_edna.evidence.twins import Classes

RARE_DEPTHS = (3, 4)  # shallower neighbourhoods agree by chance, deeper ones rarely survive noise
MAX_DEPTH = 64  # only the middle of a very long chain or a large lattice needs more
MAX_CHOICES = 64  # the consensus settles what symmetry is left

Colours = tuple[Tensor, Tensor]
Refiner = Callable[[Tensor], Tensor]


def rare_pairs(source: Classes, target: Classes, groups: Colours) -> Csr:
    """Pairs whose neighbourhood occurs exactly once on each side."""
    colours, pairs = (scramble(groups[0]), scramble(groups[1])), []
    steps = _refiner(source), _refiner(target)
    for depth in range(1, max(RARE_DEPTHS) + 1):
        colours = steps[0](colours[0]), steps[1](colours[1])
        if depth in RARE_DEPTHS:
            pairs.append(_unique_pairs(colours))
    row, col = torch.cat(pairs, dim=1)
    return Csr.indicator(row, col, (len(source), len(target)))


def look_alikes(side: Classes, colour: Tensor) -> Tensor:
    """For each class, the number of nodes that refinement cannot tell from it: its orbit, or more."""
    distinct, place = _stabilise([_refiner(side)], [colour])[0].unique(return_inverse=True)
    return segment_sum(side.size, place, len(distinct))[place]


def mirror_pairs(source: Classes, target: Classes, groups: Colours) -> Tensor:
    """Of graphs that look isomorphic, the pairs ``[2, K]`` of one mirror image among the many.

    Beliefs grow from many places at once, and on a ring or a lattice those disagree. This singles
    out one pair of look-alikes at a time and lets refinement follow it through.
    """
    sides, colours = [source, target], list(groups)
    alike = source.total(source.degree) == target.total(target.degree)
    steps = [_refiner(side) for side in sides if alike.any()]
    for _ in range(MAX_CHOICES):
        if not alike.any():
            return groups[0].new_empty(2, 0)
        colours = _stabilise(steps, colours)
        alike &= segment_sum(colours[0], source.batch, len(alike)) == segment_sum(
            colours[1], target.batch, len(alike)
        )
        ids = shared_ids(*colours)
        shared = (ids[0].bincount()[ids[0]] > 1) & alike[source.batch]
        if not shared.any():
            break
        chosen = segment_max(ids[0][shared] + 1, source.batch[shared], len(alike)) - 1
        for side, colour, own in zip(sides, colours, ids, strict=True):
            members = (own == chosen[side.batch]).nonzero()[:, 0]
            colour[members[rank_within(side.batch[members], members) == 0]] += 1
    pairs = _unique_pairs((colours[0], colours[1]))
    return pairs[:, alike[source.batch[pairs[0]]]]


def _unique_pairs(colours: Colours) -> Tensor:
    left, right = shared_ids(*colours)
    counts = [ids.bincount(minlength=len(left) + len(right)) for ids in (left, right)]
    rows = ((counts[0] == 1) & (counts[1] == 1))[left].nonzero()[:, 0]
    owner = torch.zeros_like(counts[1]).scatter_(0, right, torch.arange(len(right), device=rows.device))
    return torch.stack([rows, owner[left[rows]]])


def _stabilise(steps: list[Refiner], colours: list[Tensor]) -> list[Tensor]:
    """Refine the sides in step until the first has no new colours."""
    count = 0
    for _ in range(MAX_DEPTH):
        colours = [step(colour) for step, colour in zip(steps, colours, strict=True)]
        if (distinct := len(colours[0].unique())) in (count, len(colours[0])):
            break
        count = distinct
    return colours


def _refiner(side: Classes) -> Refiner:
    """One step: a new colour for each class, from its own, its edges' and its neighbours'."""
    edge_colour = scramble(scramble(side.kind) + side.triangles) | 1
    edges = side.adj.with_value(side.adj.value.long() * edge_colour)
    return lambda colour: scramble(3 * colour + side.size + edges @ scramble(colour))
