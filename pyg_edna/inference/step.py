"""One step of belief propagation."""

import torch
from torch import Tensor

from pyg_edna.inference.balance import balance
from pyg_edna.inference.messages import messages, with_hubs
from pyg_edna.inference.state import Conditions, State
from pyg_edna.model import Model
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.segments import segment_sum


def step(
    model: Model, state: State, conditions: Conditions, rows: Tensor | None = None, propose: bool = True
) -> State:
    """Sum each candidate's node terms and messages, then balance the beliefs for the one-to-one rule.

    It changes none of its arguments, and is differentiable in all of them.

    Args:
        rows: The source classes to update, in order, while the others hold their claims. The result has only
            these rows. By default, all.
        propose: Whether neighbours may propose new candidates, which then compete for the slots.
    """
    evidence = model.evidence
    rows = evidence.rows if rows is None else rows

    def own(values: Tensor) -> Tensor:
        return values if len(rows) == len(values) else values.index_select(0, rows)

    pair, held, cavity = own(evidence.source.batch), own(state.candidates), own(state.cavity)
    weights, sent, common = messages(evidence, state.beliefs, conditions, rows)

    offers = SETTINGS.offers if propose else 0
    sent, cavity = with_hubs(sent, weights, held, cavity, state.price.detach(), offers)

    # Against the candidates stand a partner that no neighbour supports, and no partner at all.
    normaliser, outside = own(state.normaliser), own(state.outside)
    none = torch.logaddexp(outside.log(), conditions.free_source[pair].log() - common)
    offset = (
        conditions.free_target[pair].log()
        + none
        + normaliser[:, 0].lerp(normaliser[:, 1], conditions.fade[pair])
    )

    # A newcomer that could not come near to sending a message would only take up a slot.
    floor = offset + (SETTINGS.negligible * conditions.threshold[pair]).log()
    space, listed = evidence.node_terms(conditions.fade, rows)
    width, horizon = (SETTINGS.width, SETTINGS.horizon) if propose else (held.size(1), -torch.inf)
    index, score, origin = kernels.top_product(
        weights, sent, width, held, cavity, -state.price, space, horizon, offers, listed, floor.detach()
    )

    def carry_over(
        index: Tensor, score: Tensor, origin: Tensor, offset: Tensor, *held: Tensor
    ) -> tuple[Tensor, ...]:
        is_new, slot = origin < 0, origin.clamp(min=0)
        cavity = torch.where(is_new, -state.price.take(index), held[0].gather(1, slot))
        return score - cavity - offset[:, None], cavity, held[1].gather(1, slot).masked_fill(is_new, 0)

    def damp(new: Tensor, old: Tensor, lead: Tensor) -> tuple[Tensor, ...]:
        belief = new.lerp(old, SETTINGS.damping * (lead < SETTINGS.horizon)[:, None].to(old))
        return belief, belief.sum(1), (new - old).abs().sum(1)

    del weights, sent, space  # the largest arrays of a run
    logit, cavity, old = by_blocks(
        carry_over, index, score, origin, offset, own(state.cavity), own(state.belief)
    )
    del score, origin
    reserved = segment_sum(state.claim.index_fill(0, rows, 0), state.partner.clamp(min=0), len(state.price))
    new = balance(index, logit, own(evidence.source.size), evidence.target.size, cavity, reserved)
    belief, mass, moved = by_blocks(damp, new.belief, old, new.lead)
    partner, leading = (each.gather(1, new.slot)[:, 0] for each in (index, belief))
    rest_of_row = partner, leading, new.lead, new.claim, moved, normaliser, outside
    return State(index, belief, new.cavity, mass, *rest_of_row, new.price)
