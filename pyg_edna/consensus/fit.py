"""How well a matching explains the edges, measured without any truth."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data import Candidates, Problem
from pyg_edna.data.segments import segment_sum
from pyg_edna.evidence import Evidence
from pyg_edna.matching import match_classes


@dataclass(frozen=True, eq=False)
class Fit:
    """Beliefs, with the fit of the matching that they give.

    Attributes:
        local: The share of each source class's edges that is conserved.
        conserved: The same for each pair of the batch.
        surprise: For each pair, the log-odds of conserving so many edges by luck, over the log of
            the number of matchings. Above 1, not even the best of all matchings should get there.
        is_isomorphism: For each pair, whether all edges keep their kind, as not every matching's would.
    """

    beliefs: Candidates
    local: Tensor
    conserved: Tensor
    surprise: Tensor
    is_isomorphism: Tensor

    @classmethod
    def of(cls, beliefs: Candidates, evidence: Evidence, problem: Problem) -> "Fit":
        source, target = evidence.source, evidence.target
        links, images = problem.source.links, problem.target.links
        matching = match_classes(beliefs, source, target)
        row, col = matching[links.row], matching[links.col]
        image = kernels.find(images, row.clamp(min=0), col).where(row >= 0, -1)
        kept = image >= 0
        kept_edges = (
            segment_sum(links.with_value(kept.float()).sum(), source.of_node, len(source)) / source.size
        )
        volume = source.total(source.degree)
        conserved = (source.total(kept_edges) / volume).nan_to_num(1.0)

        pair, target_volume = problem.source.batch[links.row], target.total(target.degree)
        # By chance an edge is there with odds of ``expected`` to ``room``: always, in a complete graph.
        room = 1 - target_volume / (target.num_nodes * (target.num_nodes - 1)).clamp(min=1)
        expected = images.counts[row] * images.counts[col] / target_volume.clamp(min=1)[pair]
        luck = segment_sum(torch.log1p(room[pair] / expected).where(kept, 0), pair, source.num_pairs)
        kinds = evidence.kinds.source[kept], evidence.kinds.target[image[kept]]
        luck += _agreement(*kinds, pair[kept], len(evidence.likeness), source.num_pairs)
        # Choosing which edges to lose is a freedom too.
        choice = volume * (torch.special.entr(conserved) + torch.special.entr(1 - conserved))
        surprise = (luck - choice) / 2 / _log_matchings(evidence).clamp(min=1)
        flaws = segment_sum((~kept).long(), pair, len(volume)).index_add(
            0, pair[kept], kinds[0].ne(kinds[1]).long()
        )
        is_isomorphism = (flaws == 0) & (volume == target_volume) & (luck > 0)
        return cls(beliefs, (kept_edges / source.degree).nan_to_num(1.0), conserved, surprise, is_isomorphism)


def _agreement(source: Tensor, target: Tensor, pair: Tensor, num_kinds: int, num_pairs: int) -> Tensor:
    """For each pair, the log-likelihood ratio that the kinds of its conserved edges depend on each other."""
    total = pair.new_zeros(num_pairs, dtype=torch.float32)
    margins = ((source * num_kinds + target, 1), (source, -1), (target, -1), (0, 1))
    for key, sign in margins if num_kinds > 1 else ():
        cell, count = (pair * num_kinds**2 + key).unique(return_counts=True)
        # Each cell is a fitted number, which costs one unit.
        total.index_add_(0, cell // num_kinds**2, sign * (torch.xlogy(count, count) - 1).float())
    return total.clamp(min=0)


def _log_matchings(evidence: Evidence) -> Tensor:
    """For each pair, the log of the number of matchings that keep to the types and the known pairs."""
    source, target, groups = evidence.source, evidence.target, evidence.groups
    count = len(source) + len(target)
    sizes = [
        segment_sum(side.size, group, count) for side, group in zip((source, target), groups, strict=True)
    ]
    larger, smaller = torch.maximum(*sizes).float(), torch.minimum(*sizes).float()
    each = (torch.lgamma(larger + 1) - torch.lgamma(larger - smaller + 1)) / sizes[0].clamp(min=1)
    return source.total(each[groups[0]])
