"""The messages that the edges send: a pair is likely when the source's neighbours believe in the target's."""

import torch
from torch import Tensor

from pyg_edna.inference.state import Conditions
from pyg_edna.model import Evidence
from pyg_edna.model.edges import attraction
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.rows import entries_of


def messages(
    evidence: Evidence, beliefs: Candidates, conditions: Conditions, rows: Tensor
) -> tuple[Csr, Csr, Tensor]:
    """Neighbour ``u`` tells ``i`` about ``j``: ``log(1 − s·mass(u) + s·support(u, j) / q(u, j))``.

    That is the same for all targets that ``u``'s candidates do not touch, so the rest is sparse.

    Returns:
        The weight that each of ``rows`` gives each sender; each sender's message, less what it tells
        every target; and for each row, the weighted sum of that common part.
    """
    source, target, wiring, coupling = evidence.source, evidence.target, evidence.wiring, conditions.coupling
    ptr, entry = entries_of(wiring.senders.ptr, rows)
    sender = wiring.senders.col.index_select(0, entry)
    is_heard = torch.zeros_like(wiring.node, dtype=torch.bool).index_fill_(0, sender, True)
    heard, place = is_heard.nonzero()[:, 0], is_heard.cumsum(0) - 1
    node, kind = wiring.node.index_select(0, heard), wiring.kind.index_select(0, heard)
    pair = source.batch.index_select(0, node)

    def weigh(entry: Tensor, sender: Tensor) -> tuple[Tensor, Tensor]:
        sender = place.index_select(0, sender)
        own = pair.index_select(0, sender) if source.num_pairs > 1 else pair[:1]
        share = (wiring.overlap.index_select(0, entry) * -coupling.discount[own]).exp()
        return sender, wiring.senders.value.index_select(0, entry) * coupling.inverse_temperature[own] * share

    sender, weight = by_blocks(weigh, entry, sender)
    weights = Csr(ptr, sender, weight, len(node))
    del entry

    sent = (beliefs := beliefs.take(node)).to_csr(beliefs.score > conditions.threshold[pair, None])
    mass, survival = sent.sum(), coupling.survival[pair, kind]
    common = 1 - survival * mass.clamp(max=1)
    adjacent = wiring.adjacent.with_value(wiring.adjacent.value.to(mass.dtype))
    # The odds times `against_chance(reach · attraction, room)`, as the product scales its entries.
    reach = (sent @ target.degree.to(mass.dtype)) / (mass.clamp(min=1e-30) * target.volume[pair])
    odds = survival / common
    scale = (
        odds,
        odds * target.room[pair] / reach.clamp(min=1e-20),
        1 / attraction(target, coupling.explained),
    )
    if isinstance(coupling.affinity, Csr):
        lifted = kernels.product(
            *_through_relations(sent, kind, coupling.affinity, wiring.fans, adjacent), scale=scale
        )
    else:
        lifted = kernels.product(sent, adjacent, None, (kind, wiring.adjacent_kind, coupling.affinity), scale)
    values = lifted.value.log1p() if lifted.value.requires_grad else lifted.value.log1p_()
    return weights, lifted.with_value(values), weights @ common.log()


def with_hubs(
    sent: Csr, weights: Csr, held: Tensor, votes: Tensor, price: Tensor, offers: int
) -> tuple[Csr, Tensor]:
    """A hub proposes only its best ``offers``, but its whole message reaches the candidates that are held.

    Returns:
        The messages with their offers first, and ``votes`` with all that the offers leave out.
    """
    if not (is_hub := sent.counts > offers).any():
        return sent, votes
    sent = kernels.best_first(sent, price, offers) if offers else sent
    late = weights.keep(is_hub.index_select(0, weights.col)).T
    return sent, votes.index_add(0, late.col, late.value[:, None] * kernels.sample(sent, late, held, offers))


def _through_relations(
    sent: Csr, kind: Tensor, translation: Csr, fans: Csr | None, adjacent: Csr
) -> tuple[Csr, Csr]:
    """Factors that carry a belief along those of its target's relations that the sender's may be."""
    assert fans is not None
    arcs = Csr(torch.cat([fans.value, adjacent.ptr[-1:]]), adjacent.col, adjacent.value, adjacent.num_cols)
    steps = translation.take(kind[sent.row])
    fan = kernels.find(fans, sent.col[steps.row], steps.col)
    steps = Csr(steps.ptr, fan, steps.value * sent.value[steps.row], arcs.num_rows).keep(fan >= 0)
    return Csr(steps.ptr[sent.ptr], steps.col, steps.value, steps.num_cols), arcs
