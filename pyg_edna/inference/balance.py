"""From scores to probabilities under the rule that no target has two partners."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.blocks import by_blocks

MAX_LOG_ODDS = 70.0  # within a row; keeps a bid, and the room that many leave, inside float32


class Balance(NamedTuple):
    """The state of the bidding.

    Attributes:
        price: What a newcomer would pay for each target, as log-odds.
        belief: The probability of each candidate. What a row lacks of 1 is "none of these".
        cavity: The log of the room that other rows leave for each candidate.
        slot: Where each row's best candidate is, ``[rows, 1]``, and ``lead`` its log-odds.
        claim: What each row adds to the demand for its best candidate.
    """

    price: Tensor
    belief: Tensor
    cavity: Tensor
    slot: Tensor
    lead: Tensor
    claim: Tensor


def compete(candidates: Candidates, size: Tensor | None = None, capacity: Tensor | None = None) -> Candidates:
    """Scores of any scale as beliefs that respect the one-to-one rule.

    Matching greedily on these comes much nearer to the best total than on the scores themselves.
    """
    best = candidates.top(2 * SETTINGS.width)
    size = torch.ones_like(best.score[:, 0]) if size is None else size
    capacity = size.new_ones(best.num_targets) if capacity is None else capacity
    # A row's best score leads its middle one, and having no partner, by the horizon.
    behind = best.score - best.score[:, :1]
    logit = SETTINGS.horizon * (1 + behind / behind[:, SETTINGS.width, None].abs().clamp(min=1e-30))
    return best.with_score(balance(best.index, logit.clamp(max=SETTINGS.horizon), size, capacity).belief)


def balance(
    index: Tensor, logit: Tensor, size: Tensor, capacity: Tensor,
    cavity: Tensor | None = None, reserved: Tensor | None = None,
) -> Balance:  # fmt: skip
    """Belief propagation for a matching, which settles in far fewer sweeps than Sinkhorn's scaling.

    Args:
        index: The candidates of each row, -1 in an empty slot.
        logit: The log-odds of each candidate node against having none of them.
        size: How many source nodes each row stands for, and ``capacity`` each target.
        cavity: An earlier result to continue from.
        reserved: The demand for each target from rows that take no part.
    """
    reserved = capacity.new_zeros(len(capacity), dtype=torch.float64) if reserved is None else reserved
    weight, none, room = by_blocks(
        _opening, index, logit, torch.zeros_like(logit) if cavity is None else cavity
    )
    demand, belief, room, slot, odds, claim = kernels.auction(
        index, weight, none, room, size, capacity, reserved, SETTINGS.sweeps
    )
    cavity = room.log() if room.requires_grad else room.log_()
    return Balance(demand.log1p().to(logit.dtype), belief, cavity, slot, odds.log().to(logit.dtype), claim)


def _opening(index: Tensor, logit: Tensor, cavity: Tensor) -> tuple[Tensor, ...]:
    """The weights of each candidate and of none, and the room that the cavity leaves."""
    is_empty = index < 0
    top = logit.detach().masked_fill(is_empty, 0).amax(1, keepdim=True).clamp_(min=0)
    weight = (logit - top).clamp(-MAX_LOG_ODDS, 0).exp().masked_fill(is_empty, 0)
    return weight, top[:, 0].clamp(max=MAX_LOG_ODDS).neg().exp(), cavity.clamp(min=-MAX_LOG_ODDS).exp()
