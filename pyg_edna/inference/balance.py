"""From scores to probabilities under the rule that no target has two partners."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.blocks import by_blocks

MAX_LOG_ODDS = 80.0  # within a row; keeps every product of weights inside float64
MAX_CAVITY = 600.0  # float64 holds its exponential
FLOOR = 1e-12  # rounding error swamps what is left of a sum below this share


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
    capacity = capacity.double()
    cavity = torch.zeros_like(logit) if cavity is None else cavity
    column, weight, none, bids = by_blocks(_opening, index, logit, cavity)
    reserved = torch.zeros_like(capacity) if reserved is None else reserved
    demand, size = torch.zeros_like(reserved), size.double()
    for _ in range(SETTINGS.sweeps):
        bids, demand = kernels.bid(column, weight, none, size, capacity, FLOOR, bids, demand, reserved)

    def closing(
        column: Tensor, weight: Tensor, none: Tensor, size: Tensor, bids: Tensor
    ) -> tuple[Tensor, ...]:
        room = kernels.room(demand.take(column), bids, FLOOR)
        share = capacity.take(column) * weight * room
        total = share.sum(1, keepdim=True) + none[:, None]
        belief = (share / total).to(logit.dtype)
        slot = belief.argmax(1, keepdim=True)
        weight, best = weight.gather(1, slot), room.gather(1, slot)
        claim = size * (weight / torch.maximum(total - weight * best, total * FLOOR))[:, 0]
        lead = torch.logit(share.gather(1, slot) / total, FLOOR)[:, 0].to(logit.dtype)
        return belief, room.to(logit.dtype).log(), slot, lead, claim

    return Balance(demand.log1p().to(logit.dtype), *by_blocks(closing, column, weight, none, size, bids))


def _opening(index: Tensor, logit: Tensor, cavity: Tensor) -> tuple[Tensor, ...]:
    """The columns, the weights of each candidate and of none, and bids that leave the cavity's room."""
    is_empty = index < 0
    top = logit.detach().masked_fill(is_empty, 0).amax(1, keepdim=True).clamp(min=0)
    weight = (logit - top).clamp(-MAX_LOG_ODDS, 0).exp().masked_fill(is_empty, 0)
    none = (-top[:, 0]).clamp(min=-MAX_LOG_ODDS).exp().double()
    return index.clamp(min=0), weight, none, 1 - cavity.clamp(min=-MAX_CAVITY).double().neg().exp()
