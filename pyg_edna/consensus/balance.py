"""From scores to probabilities under the rule that no target has two partners."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data import Candidates

NUM_SWEEPS = 8  # a round; the next one continues from them
MAX_LOG_ODDS = 80.0  # within a row; keeps every product of weights inside float64
COMPETE_WIDTH = 32
COMPETE_LEAD = 8.0  # log-odds by which a row's best score leads its middle one, and having no partner
FLOOR = 1e-12  # rounding error swamps what is left of a sum below this share


class Balance(NamedTuple):
    """The state of the bidding.

    Attributes:
    belief: The probability of each candidate. What a row lacks of 1 is "none of these".
    discount: The log of the room that other rows leave for each candidate.
    price: What a newcomer would pay for each target, as log-odds.
        slot: Where each row's best candidate is, ``[rows, 1]``, and ``lead`` its log-odds.
        claim: What each row adds to the demand for its best candidate.
    """

    belief: Tensor
    discount: Tensor
    price: Tensor
    slot: Tensor
    lead: Tensor
    claim: Tensor


def compete(candidates: Candidates, size: Tensor | None = None, capacity: Tensor | None = None) -> Candidates:
    """Scores of any scale as beliefs that respect the one-to-one rule.

    Matching greedily on these comes much nearer to the best total than on the scores themselves.
    """
    best = candidates.top(COMPETE_WIDTH)
    size = torch.ones_like(best.score[:, 0]) if size is None else size
    capacity = size.new_ones(best.num_targets) if capacity is None else capacity
    behind = best.score - best.score[:, :1]
    logit = COMPETE_LEAD * (1 + behind / behind[:, COMPETE_WIDTH // 2, None].abs().clamp(min=1e-30))
    return best.with_score(balance(best.index, logit.clamp(max=COMPETE_LEAD), size, capacity).belief)


def balance(
    index: Tensor, logit: Tensor, size: Tensor, capacity: Tensor,
    discount: Tensor | None = None, reserved: Tensor | None = None,
) -> Balance:  # fmt: skip
    """Belief propagation for a matching, which settles in far fewer sweeps than Sinkhorn's scaling.

    Args:
        index: The candidates of each row, -1 in an empty slot.
        logit: The log-odds of each candidate node against having none of them.
        size: How many source nodes each row stands for, and ``capacity`` each target.
        discount: An earlier result to continue from.
        reserved: The demand for each target from rows that take no part.
    """
    is_empty = index < 0
    top = logit.detach().masked_fill(is_empty, 0).amax(1, keepdim=True).clamp(min=0)
    weight = (logit - top).clamp(-MAX_LOG_ODDS, 0).exp().masked_fill(is_empty, 0).double()
    none = (-top[:, 0]).clamp(min=-MAX_LOG_ODDS).exp().double()
    reserved = weight.new_zeros(len(capacity)) if reserved is None else reserved
    index, size = index.clamp(min=0), size.double()
    capacity = capacity.double().take(index)
    room = torch.ones_like(weight) if discount is None else discount.exp().double()
    for _ in range(NUM_SWEEPS):
        room, demand = kernels.bid(index, weight, none, size, capacity, FLOOR, room, reserved)
    share = capacity * weight * room
    total = share.sum(1, keepdim=True) + none[:, None]
    belief = (share / total).to(logit.dtype)
    slot = belief.argmax(1, keepdim=True)
    weight, best = weight.gather(1, slot), room.gather(1, slot)
    claim = size * (weight / torch.maximum(total - weight * best, total * FLOOR))[:, 0]
    lead = torch.logit(share.gather(1, slot) / total, FLOOR)[:, 0].to(logit.dtype)
    return Balance(belief, room.to(logit.dtype).log(), demand.log1p().to(logit.dtype), slot, lead, claim)
