"""How edges fare between the two graphs, estimated from the present beliefs."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data.segments import segment_sum
from pyg_edna.evidence import Evidence

SAMPLE_EDGES = (6_000, 30_000)  # of each pair are plenty for one share, and for a table of kinds
FIRST_GUESS = 0.83  # of edges survive, until the beliefs say otherwise
GUESS_STRENGTH = 20.0  # a guess counts as this many observed edges
SURVIVAL_RANGE = (0.05, 0.995)  # no single edge may rule a pair out
EXACT_EDGES = 8  # a copy is as exact as the chance that this many edges all survive


@dataclass(frozen=True, eq=False)
class EdgeModel:
    """What the votes assume about each pair of graphs.

    Attributes:
    survival: The chance ``[pairs, kinds]`` that a source edge is also a target edge.
    affinity: How much likelier than chance a surviving edge of each kind is to be of each kind.
    explained: The share of each target's edges that are source edges.
    exactness: From 0 to 1, how near each target is to a copy of its source.
    """

    survival: Tensor
    affinity: Tensor
    explained: Tensor
    exactness: Tensor


class Leaders(NamedTuple):
    """Each source class's best candidate, its belief in that one, and its belief in all of them."""

    partner: Tensor
    belief: Tensor
    mass: Tensor


def images(evidence: Evidence, partner: Tensor, row: Tensor, col: Tensor) -> Tensor:
    """The target edge that ``partner`` makes of each given source edge, or -1."""
    return kernels.find(evidence.target.adj, partner[row].clamp(min=0), partner[col])


def estimate(evidence: Evidence, leaders: Leaders | None) -> EdgeModel:
    """The expected counts if the leading candidates are right, smoothed towards the first guess."""
    source, target, num_kinds = evidence.source, evidence.target, len(evidence.likeness)
    frequency = evidence.kind_frequency
    guess = torch.nn.functional.normalize(evidence.likeness * frequency, p=1)
    # A target with fewer edges per node cannot keep them all.
    density = target.mean(target.degree) / source.mean(source.degree).clamp(min=1e-9)
    overall = density.clamp(SURVIVAL_RANGE[0], FIRST_GUESS)[:, None]
    if leaders is None:
        return EdgeModel(overall.expand(-1, num_kinds), guess / frequency, density * 0, density * 0)

    sample = slice(None, None, 1 + len(source.kind) // (SAMPLE_EDGES[num_kinds > 1] * source.num_pairs))
    row, col, kind = source.adj.row[sample], source.adj.col[sample], source.kind[sample]
    partner, belief, mass = leaders
    image = images(evidence, partner, row, col)
    kept = (image >= 0).nonzero()[:, 0]
    weight = belief[row] * belief[col] * source.adj.value[sample] * source.size[row]
    # Two neighbours that want the same lone target say nothing about their edge.
    weight *= (partner[row] != partner[col]) | (image >= 0)
    cell, shape = source.batch[row] * num_kinds + kind, (source.num_pairs, num_kinds)
    seen = segment_sum(weight, cell, shape[0] * shape[1]).view(shape)
    survived = segment_sum(weight[kept], cell[kept], shape[0] * shape[1]).view(shape)
    overall = _smooth(survived.sum(1, keepdim=True), seen.sum(1, keepdim=True), overall)
    change = kind[kept] * num_kinds + target.kind[image[kept]]
    changes = segment_sum(weight[kept], change, num_kinds**2).view(num_kinds, num_kinds)
    affinity = _smooth(changes, changes.sum(1, keepdim=True), guess) / frequency
    matched_volume = source.total(mass * source.degree)
    explained = (overall[:, 0] * matched_volume / target.total(target.degree).clamp(min=1)).clamp(max=1)
    exactness = explained * overall[:, 0] ** EXACT_EDGES
    return EdgeModel(_smooth(survived, seen, overall).clamp(*SURVIVAL_RANGE), affinity, explained, exactness)


def _smooth(count: Tensor, total: Tensor, guess: Tensor) -> Tensor:
    return (count + GUESS_STRENGTH * guess) / (total + GUESS_STRENGTH)
