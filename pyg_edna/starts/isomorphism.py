"""For graphs that look isomorphic: one of their many mirror images, followed through."""

from collections.abc import Sequence

from pyg_edna.inference import Run
from pyg_edna.model import Model
from pyg_edna.model.refinement import MAX_DEPTH, refiner, stabilise, unique_pairs
from pyg_edna.sparse.segments import rank_within, segment_max, segment_sum, shared_ids
from pyg_edna.starts.base import Proposal


def isomorphism(model: Model, runs: Sequence[Run]) -> Proposal | None:
    """Beliefs grow from many places at once, and on a ring or a lattice those disagree. This singles
    out one pair of look-alikes at a time and lets colour refinement follow it through."""
    source, target = sides = model.evidence.source, model.evidence.target
    if not (alike := source.volume == target.volume).any():
        return None
    colours, steps = list(model.evidence.groups), [refiner(side) for side in sides]
    for _ in range(MAX_DEPTH):
        colours = stabilise(steps, colours)
        sums = [
            segment_sum(colour, side.batch, len(alike)) for colour, side in zip(colours, sides, strict=True)
        ]
        alike &= sums[0] == sums[1]
        ids = shared_ids(*colours)
        if not (shared := (ids[0].bincount()[ids[0]] > 1) & alike[source.batch]).any():
            break
        chosen = segment_max(ids[0][shared] + 1, source.batch[shared], len(alike)) - 1
        for side, colour, own in zip(sides, colours, ids, strict=True):
            members = (own == chosen[side.batch]).nonzero()[:, 0]
            colour[members[rank_within(side.batch[members], members) == 0]] += 1
    pairs = unique_pairs((colours[0], colours[1]))
    pairs = pairs[:, alike[source.batch[pairs[0]]]]
    return Proposal(settled=pairs) if pairs.numel() else None
