"""The first start: the node terms, with rare neighbourhoods and the user's own alignment as hints."""

from collections.abc import Sequence

import torch

from pyg_edna.inference import Run
from pyg_edna.model import Model
from pyg_edna.model.refinement import refiner, unique_pairs
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import scramble
from pyg_edna.starts.base import Proposal


def signatures(model: Model, runs: Sequence[Run]) -> Proposal:
    """A neighbourhood is rare if it occurs exactly once on each side."""
    source, target, groups = model.evidence.source, model.evidence.target, model.evidence.groups
    colours, steps, pairs = (scramble(groups[0]), scramble(groups[1])), (refiner(source), refiner(target)), []
    for depth in range(1, SETTINGS.hops + 2):
        colours = steps[0](colours[0]), steps[1](colours[1])
        if depth >= SETTINGS.hops:
            pairs.append(unique_pairs(colours))
    if isinstance(start := model.evidence.problem.start, Csr):
        pairs.append(torch.stack([source.of_node[start.row], target.of_node[start.col]]))
    row, col = torch.cat(pairs, dim=1)
    return Proposal(Csr.indicator(row, col, (len(source), len(target))))


def refitted(model: Model, runs: Sequence[Run]) -> Proposal | None:
    """The same again, once the first run has shown what the user's inputs are worth."""
    return Proposal(supersedes=True) if model.evidence.is_fitted else None
