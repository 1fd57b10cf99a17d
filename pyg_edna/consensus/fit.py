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
        is_isomorphism: For each pair, whether both graphs have edges and all are conserved.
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
        kept = (row >= 0) & (kernels.find(images, row.clamp(min=0), col) >= 0)
        kept_edges = (
            segment_sum(links.with_value(kept.float()).sum(), source.of_node, len(source)) / source.size
        )
        volume = source.total(source.degree)
        conserved = (source.total(kept_edges) / volume).nan_to_num(1.0)

        pair = problem.source.batch[links.row]
        expected = images.counts[row] * images.counts[col] / target.total(target.degree).clamp(min=1)[pair]
        luck = segment_sum(torch.log1p(1 / expected).where(kept, 0), pair, source.num_pairs)
        # Choosing which edges to lose is a freedom too.
        choice = volume * (torch.special.entr(conserved) + torch.special.entr(1 - conserved))
        larger = source.num_nodes.maximum(target.num_nodes)
        smaller = source.num_nodes.minimum(target.num_nodes)
        matchings = torch.lgamma(larger + 1) - torch.lgamma(larger - smaller + 1)
        surprise = (luck - choice) / 2 / matchings.clamp(min=1)
        is_isomorphism = (segment_sum((~kept).long(), pair, len(volume)) == 0) & (
            volume == target.total(target.degree)
        )
        is_isomorphism &= volume > 0
        return cls(beliefs, (kept_edges / source.degree).nan_to_num(1.0), conserved, surprise, is_isomorphism)
