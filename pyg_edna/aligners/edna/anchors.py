"""Choose the pairs that heat starts from, and those that τ is trained on."""

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.model import Evidence
from pyg_edna.model.evidence import SIGNATURE
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.segments import rank_within, segment_max


def by_margin(evidence: Evidence, candidates: Candidates, share: float) -> Tensor:
    """Mutual best matches without twins, those furthest ahead of their runner-up first.

    At most ``share`` of each pair's source nodes are taken. ``candidates`` come best first.
    """
    source, target, (index, score) = evidence.source, evidence.target, (candidates.index, candidates.score)
    valid = index >= 0
    best_offer = segment_max(
        score.masked_fill(~valid, -torch.inf).flatten(), index.clamp(min=0).flatten(), len(target)
    )
    partner = index[:, 0]
    alone = valid[:, 0] & (source.size == 1) & (target.size[partner] == 1)
    rows = (alone & (score[:, 0] >= best_offer[partner])).nonzero()[:, 0]
    rows = rows[partner[rows].bincount()[partner[rows]] == 1]
    margin = (score[rows, 0] - score[rows, 1]).where(valid[rows, 1], torch.inf)
    quota = (share * source.num_nodes).ceil()
    rows = rows[rank_within(source.batch[rows], margin) < quota[source.batch[rows]]]
    return torch.stack([rows, partner[rows]])


def by_threshold(evidence: Evidence, candidates: Candidates, share: float, random: Random) -> Tensor:
    """The paper's rule: a random sample of the best matches whose Eq. 1 confidence reaches μ + σ."""
    rows = (candidates.index[:, 0] >= 0).nonzero()[:, 0]
    structure = evidence.potentials[SIGNATURE].values(rows, candidates.index[rows, :1])[:, 0]
    confidence = torch.exp(-(structure**2))
    threshold = confidence.mean() + confidence.std(correction=0)
    if not len(rows := rows[confidence >= threshold]):
        raise ValueError(
            f"no match reaches the confidence μ + σ = {threshold:.3g}, so there are no anchors: "
            'use anchor_rule="margin"'
        )
    rows = rows[random.permutation(len(rows))[: max(1, int(share * len(evidence.source.of_node)))]]
    return torch.stack([rows, candidates.index[rows, 0]])


def split(pairs: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """The paper's anchor set and training set."""
    pairs = pairs[:, random.permutation(pairs.size(1))]
    num_training = int(SETTINGS.held_out * min(pairs.size(1), 2 * SETTINGS.sample))
    return pairs[:, num_training:], pairs[:, :num_training]
