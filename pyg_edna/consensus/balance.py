"""From scores to probabilities under the rule that no target has two partners."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data import Candidates

NUM_SWEEPS = 6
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
    """

    belief: Tensor
    discount: Tensor
    price: Tensor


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
    index: Tensor, logit: Tensor, size: Tensor, capacity: Tensor, discount: Tensor | None = None
) -> Balance:
    """Belief propagation for a matching, which settles in far fewer sweeps than Sinkhorn's scaling.

    Args:
        index: The candidates of each row, -1 in an empty slot.
        logit: The log-odds of each candidate node against having none of them.
        size: How many source nodes each row stands for, and ``capacity`` each target.
        discount: An earlier result to continue from.
    """
    logit = logit.masked_fill(index < 0, -torch.inf)
    top = logit.detach().amax(1, keepdim=True).clamp(min=0)
    weight = (logit - top).clamp(min=-MAX_LOG_ODDS).exp().double() * (index >= 0)
    none = (-top[:, 0]).clamp(min=-MAX_LOG_ODDS).exp().double()
    index, size, capacity = index.clamp(min=0), size.double(), capacity.double()
    room = torch.ones_like(weight) if discount is None else discount.exp().double()
    for _ in range(NUM_SWEEPS):
        room, demand = kernels.bid(index, weight, none, size, capacity, FLOOR, room)
    share = capacity[index] * weight * room
    belief = share / (share.sum(1) + none)[:, None]
    return Balance(belief.to(logit.dtype), room.log().to(logit.dtype), demand.log1p().to(logit.dtype))
