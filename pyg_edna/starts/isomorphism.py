"""For graphs that look isomorphic: one of their many mirror images, followed through."""

from collections.abc import Sequence

import torch

from pyg_edna.inference import Run
from pyg_edna.inference.select import is_conclusive
from pyg_edna.model import Evidence, Groups, Model
from pyg_edna.model.refinement import coloured_edges, refiner
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import segment_sum, shared_ids
from pyg_edna.starts.base import Proposal
from pyg_edna.starts.partition import find_isomorphism


def isomorphism(model: Model, runs: Sequence[Run]) -> Proposal | None:
    """Beliefs grow from many places at once, and on a ring or a lattice those disagree."""
    evidence = model.evidence
    source, target = sides = evidence.source, evidence.target
    alike = (source.volume == target.volume) & ~is_conclusive(evidence, runs[-1].score)
    if evidence.informed or not alike.any():  # it would overrule a prior's choice among the mirror images
        return None
    colours = [refiner(side)(group) for side, group in zip(sides, _groups(evidence), strict=True)]
    alike &= segment_sum(colours[0], source.batch, len(alike)) == segment_sum(
        colours[1], target.batch, len(alike)
    )
    edges, found = [coloured_edges(side) for side in sides], []
    for pair in alike.nonzero()[:, 0]:
        masks = source.batch == pair, target.batch == pair
        (rows, cols), (left, right) = (
            (m.nonzero()[:, 0] for m in masks),
            map(Csr.submatrix, edges, masks, masks),
        )
        both = Csr.stack([left, Csr(right.ptr, right.col + len(rows), right.value, left.num_cols)])
        colour = torch.cat(shared_ids(colours[0][rows], colours[1][cols]))
        partner = find_isomorphism(both, colour, len(rows), SETTINGS.reach * (len(both.col) + len(colour)))
        found += [] if partner is None else [torch.stack([rows, cols[partner]])]
    return Proposal(settled=torch.cat(found, dim=1)) if found else None


def _groups(evidence: Evidence) -> Groups:
    """A node that is allowed one partner has a group with it."""
    if not (limits := evidence.problem.constraints):
        return evidence.groups
    listed, (left, right) = limits.allowed, evidence.groups
    only = listed.keep((listed.counts[listed.row] == 1) & (listed.T.counts[listed.col] == 1))
    rows, cols = evidence.source.of_node[only.row], evidence.target.of_node[only.col]
    return left.index_put((rows,), -1 - cols), right.index_put((cols,), -1 - cols)
