"""One step of belief propagation."""

import torch
from torch import Tensor

from pyg_edna.inference.balance import balance
from pyg_edna.inference.messages import messages
from pyg_edna.inference.state import Conditions, State
from pyg_edna.model import Model
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.hubs import split_hubs
from pyg_edna.sparse.segments import segment_sum


def step(
    model: Model, state: State, conditions: Conditions, rows: Tensor | None = None, propose: bool = True
) -> State:
    """Sum each candidate's node terms and messages, then balance the beliefs for the one-to-one rule.

    It changes none of its arguments, and is differentiable in all of them.

    Args:
        rows: The source classes to update, while the others hold their claims. The result has only
            these rows. By default, all.
        propose: Whether neighbours may propose new candidates, which then compete for the slots.
    """
    evidence = model.evidence
    rows = evidence.rows if rows is None else rows
    pair, held, cavity = evidence.source.batch[rows], state.candidates[rows], state.cavity[rows]
    weights, sent, common = messages(evidence, state.beliefs, conditions, rows)

    # A hub proposes only its best offers, but its whole message reaches the candidates that are held.
    sent, rest = split_hubs(sent, SETTINGS.reach if propose else 0, state.price.detach())
    if len(rest.col):
        late = weights.keep(rest.counts[weights.col] > 0).T
        cavity = cavity.index_add(0, late.col, late.value[:, None] * kernels.sample(rest, late, held))
    space, listed = evidence.node_terms(conditions.fade, rows)
    if len(listed.col):  # the sparse potentials are one more sender for each row
        weights, sent = weights.beside(Csr.identity(len(rows), rows.device)), Csr.stack([sent, listed])
    width, horizon = (SETTINGS.width, SETTINGS.horizon) if propose else (held.size(1), -torch.inf)
    index, score, origin = kernels.top_product(
        weights, sent, width, held, cavity, -state.price, space, horizon
    )

    # Against the candidates stand a partner that no neighbour supports, and no partner at all.
    normaliser, outside = state.normaliser[rows], state.outside[rows]
    none = torch.logaddexp(outside.log(), conditions.free_source[pair].log() - common)
    offset = (
        conditions.free_target[pair].log()
        + none
        + normaliser[:, 0].lerp(normaliser[:, 1], conditions.fade[pair])
    )

    def carry_over(
        index: Tensor, score: Tensor, origin: Tensor, rows: Tensor, offset: Tensor
    ) -> tuple[Tensor, ...]:
        is_new, slot = origin < 0, origin.clamp(min=0) + rows[:, None] * state.candidates.size(1)
        cavity = torch.where(is_new, -state.price.take(index), state.cavity.take(slot))
        return score - cavity - offset[:, None], cavity, state.belief.take(slot).masked_fill(is_new, 0)

    logit, cavity, old = by_blocks(carry_over, index, score, origin, rows, offset)
    reserved = segment_sum(state.claim.index_fill(0, rows, 0), state.partner.clamp(min=0), len(state.price))
    new = balance(index, logit, evidence.source.size[rows], evidence.target.size, cavity, reserved)
    belief = new.belief.lerp(old, SETTINGS.damping * (new.lead < SETTINGS.horizon)[:, None].to(old))
    partner, leading = (each.gather(1, new.slot)[:, 0] for each in (index, belief))
    rest_of_row = new.lead, new.claim, (new.belief - old).abs().sum(1), normaliser, outside
    return State(index, belief, new.cavity, partner, leading, *rest_of_row, new.price)
