"""Choose the pairs that heat starts from, and those that τ is trained on."""

import torch
from torch import Tensor

from pyg_edna.data import Candidates, Random
from pyg_edna.data.segments import rank_within, segment_max
from pyg_edna.evidence import Evidence

AGREEMENT = 0.7  # mean belief over the runs: three of four agree
SOUND_FIT = 0.8  # of the usual share of conserved edges
FLAWLESS_HOPS = 3  # with fewer, a shifted stretch of road passes for right
TRAINING_SHARE = 0.25  # the rest are anchors, which the heat needs more
MAX_TRAINING = 256  # enough to tell good τ from bad; more would only slow each generation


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
    structure = evidence.cues[0].values(rows, candidates.index[rows, :1])[:, 0]
    confidence = torch.exp(-(structure**2))
    threshold = confidence.mean() + confidence.std(correction=0)
    if not len(rows := rows[confidence >= threshold]):
        raise ValueError(
            f"no match reaches the confidence μ + σ = {threshold:.3g}, so there are no anchors: "
            'use anchor_rule="margin"'
        )
    rows = rows[random.permutation(len(rows))[: max(1, int(share * len(evidence.source.of_node)))]]
    return torch.stack([rows, candidates.index[rows, 0]])


def by_belief(evidence: Evidence, beliefs: Candidates, local_fit: Tensor) -> Tensor:
    """The pairs that earlier runs agree on, in regions whose edges they conserve about as well as any."""
    source, (partner, belief) = evidence.source, beliefs.best()
    agreed = belief > AGREEMENT
    usual = (source.total(local_fit * agreed) / source.total(agreed.float()).clamp(min=1))[source.batch]
    sound = torch.minimum(local_fit, source.neighbor_mean(local_fit)) >= SOUND_FIT * usual
    rows = ((agreed & sound) | evidence.pinned).nonzero()[:, 0]
    return torch.stack([rows, partner[rows]])


def flawless(evidence: Evidence, beliefs: Candidates, local_fit: Tensor) -> Tensor:
    """The pairs that have no lost edge and no node in doubt anywhere near."""
    partner, belief = beliefs.best()
    flaws = ((local_fit < 1) | (belief <= 0.5)).float()
    for _ in range(FLAWLESS_HOPS):
        flaws += evidence.source.adj @ flaws
    rows = ((flaws == 0) | evidence.pinned).nonzero()[:, 0]
    return torch.stack([rows, partner[rows]])


def split(pairs: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """The paper's anchor set and training set."""
    pairs = pairs[:, random.permutation(pairs.size(1))]
    num_training = min(int(TRAINING_SHARE * pairs.size(1)), MAX_TRAINING)
    return pairs[:, num_training:], pairs[:, :num_training]
