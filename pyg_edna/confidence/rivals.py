"""Second answers: a mirror image or a rotation that fits about as well."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.inference import Run
from pyg_edna.model import Classes, Evidence
from pyg_edna.model.refinement import look_alikes, stabilise
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.components import components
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


def contested(evidence: Evidence, best: Run, runs: Sequence[Run], rival: Run) -> Tensor:
    """For each class, the share of the confidence that goes to a rival answer that fits about as well.

    That is so if the rival falls short by little beside its standard error, or beside the share of the
    edges that even the best answer loses: real differences between two graphs are not independent.
    """
    source, differs = evidence.source, best.differs(rival)
    shortfall = 1 - rival.score.edges / best.score.edges.clamp(min=1)
    gap = torch.minimum(
        -standing(runs, rival) / SETTINGS.rival_margin, shortfall / (1 - best.score.survival).clamp(min=1e-6)
    )
    is_close = (gap < 1) & (shortfall < 1 - SETTINGS.agreement) & (source.mean(differs.float()) > 0.5)
    return ((-gap).clamp(max=0).sigmoid() * is_close)[source.batch] * differs


def orbits(evidence: Evidence, matching: Tensor) -> Tensor:
    """For each source node, the number of partners that would fit exactly as well as its own.

    A prior or features break a symmetry of the edges only as far as they prefer one side of it, summed
    over all the connected nodes that it moves.
    """
    source, target, problem = evidence.source, evidence.target, evidence.problem
    rows, partner = source.of_node, target.of_node[matching]
    exact = torch.maximum(evidence.symmetry[0][rows], evidence.symmetry[1][partner]).float()
    if not evidence.given:
        return exact
    nodes = Classes.singletons(problem.target, evidence.kinds.target, target.num_pairs)
    colour = stabilise(nodes, scramble(evidence.groups[1][target.of_node]))
    _, colour, size = colour[target.first].unique(return_inverse=True, return_counts=True)
    moved = ((size[colour[partner]] > 1) & (matching >= 0)).nonzero()[:, 0]
    if not len(moved):
        return exact
    given, rows, partner = evidence.only(*evidence.given), rows[moved], partner[moved]
    own = torch.zeros_like(source.batch).index_copy(0, rows, colour[partner])
    index, log_count = given.alternatives(rows, partner[:, None], Random(0, rows.device), (own, colour))
    logits = given.logits(rows, index)
    log_others = log_count[:, 1:].logsumexp(1)
    log_share = ((logits - logits[:, :1]).clamp(max=0) + log_count)[:, 1:].logsumexp(1) - log_others
    is_moved = torch.zeros_like(matching, dtype=torch.bool).index_fill(0, moved, True)
    patch = components(problem.source.links.submatrix(is_moved, is_moved))
    others = (log_others + segment_sum(log_share.nan_to_num(0.0), patch, len(patch))[patch]).exp()
    return exact.index_copy(0, moved, exact[moved].maximum(1 + others))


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
