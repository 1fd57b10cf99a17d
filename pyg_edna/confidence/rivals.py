"""Second answers: a mirror image or a rotation that fits about as well."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.model import Evidence
from pyg_edna.model.refinement import look_alikes
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import rank_within, scramble, segment_sum

NUM_DECISIVE = 4  # nodes that are named


def standing(runs: Sequence[Run], rival: Run) -> Tensor:
    """For each pair, by how many standard errors the rival's edge term leads that of the best run."""
    graph, count = rival.score.evidence.problem.source, len(rival.score.edges)
    best = torch.stack([run.score.edges for run in runs]).argmax(0)[graph.batch]
    lead = rival.score.by_node - torch.stack([run.score.by_node for run in runs]).gather(0, best[None])[0]
    total, squares = (segment_sum(each.double(), graph.batch, count) for each in (lead, lead.square()))
    # Both ends of an edge carry its noise.
    return (total / (2 * (squares - total.square() / graph.sizes)).clamp(min=1).sqrt()).float()


def contested(evidence: Evidence, best: Run, runs: Sequence[Run], rival: Run) -> tuple[Tensor, Tensor]:
    """The mask of the classes on which a rival that fits about as well differs, and each pair's share for it."""
    source, lead = evidence.source, standing(runs, rival)
    differs = best.differs(rival)
    is_close = (lead > -SETTINGS.rival_margin) & (source.mean(differs.float()) > 1 - SETTINGS.agreement)
    return differs & is_close[source.batch], (lead / SETTINGS.rival_margin).sigmoid().clamp(
        max=0.5
    ) * is_close


def decisive(evidence: Evidence, matching: Tensor, is_contested: Tensor) -> Tensor:
    """The mask of a few source nodes whose true partners would tell rival answers apart."""
    source, chosen = evidence.source, torch.zeros_like(matching, dtype=torch.bool)
    rows = (is_contested & (source.size == 1)).nonzero()[:, 0]
    chosen[source.first[rows[rank_within(source.batch[rows], source.degree[rows]) < NUM_DECISIVE]]] = True
    is_open = torch.ones_like(source.num_nodes, dtype=torch.bool)
    for number, (side, orbit) in enumerate(zip((source, evidence.target), evidence.symmetry, strict=True)):
        # Exact symmetries that move most nodes. Twins, which nothing could tell apart, are no news.
        is_symmetric = is_open & (side.mean((orbit > side.size).float()) > 0.5)
        colour, named = evidence.colours[number].clone(), torch.zeros_like(side.of_node, dtype=torch.bool)
        for turn in range(NUM_DECISIVE):
            if not len(rows := ((orbit > side.size) & is_symmetric[side.batch]).nonzero()[:, 0]):
                break
            rows = rows[rank_within(side.batch[rows], (orbit / side.size)[rows].float()) == 0]
            colour[rows], named[side.first[rows]] = scramble(colour[rows] + turn + 1), True
            orbit = look_alikes(side, colour)
        chosen |= named[matching] & (matching >= 0) if number else named
        is_open &= ~is_symmetric
    return chosen
