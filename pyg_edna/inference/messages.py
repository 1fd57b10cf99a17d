"""The messages that the edges send: a pair is likely when the source's neighbours believe in the target's."""

import torch
from torch import Tensor

from pyg_edna.inference.state import Conditions
from pyg_edna.model import Evidence
from pyg_edna.model.edges import against_chance, attraction
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.blocks import by_blocks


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
    receiver, entry = wiring.senders.entries_of(rows)
    strength, discount = (each[source.batch[rows]].take(receiver) for each in coupling[:2])
    weight = (
        wiring.senders.value.take(entry)
        * strength
        * torch.exp(-discount * wiring.overlap.take(wiring.link.take(entry)))
    )
    is_heard = torch.zeros_like(wiring.node, dtype=torch.bool).index_fill_(
        0, sender := wiring.senders.col.take(entry), True
    )
    node, kind = wiring.node[is_heard], wiring.kind[is_heard]
    weights = Csr.from_sorted(receiver, (is_heard.cumsum(0) - 1)[sender], weight, (len(rows), len(node)))

    pair, beliefs = source.batch[node], beliefs.take(node)
    sent = beliefs.to_csr(beliefs.score > conditions.threshold[pair, None])
    mass, survival = sent.sum(), coupling.survival[pair, kind]
    common = 1 - survival * mass.clamp(max=1)
    adjacent = wiring.adjacent.with_value(wiring.adjacent.value.to(mass.dtype))
    if isinstance(coupling.affinity, Csr):
        support = _through_relations(sent, kind, coupling.affinity, wiring.fans, adjacent)
    else:
        support = kernels.product(sent, adjacent, kinds=(kind, wiring.adjacent_kind, coupling.affinity))
    reach = (sent @ target.degree.to(mass.dtype)) / (mass.clamp(min=1e-30) * target.volume[pair])
    odds, room, degree = survival / common, target.room[pair], attraction(target, coupling.explained)

    def message(support: Tensor, row: Tensor, col: Tensor) -> tuple[Tensor]:
        lift = against_chance(reach.take(row) * degree.take(col), room.take(row))
        return (torch.log1p(odds.take(row) * support * lift),)

    (values,) = by_blocks(message, support.value, support.row, support.col)
    return weights, Csr(support.ptr, support.col, values, support.num_cols), weights @ common.log()


def _through_relations(sent: Csr, kind: Tensor, translation: Csr, fans: Csr | None, adjacent: Csr) -> Csr:
    """Each belief goes on along those of its target's relations that the sender's relation may be."""
    assert fans is not None
    arcs = Csr(torch.cat([fans.value, adjacent.ptr[-1:]]), adjacent.col, adjacent.value, adjacent.num_cols)
    steps = translation.take(kind[sent.row])
    fan = kernels.find(fans, sent.col[steps.row], steps.col)
    steps = Csr(steps.ptr, fan, steps.value * sent.value[steps.row], arcs.num_rows).keep(fan >= 0)
    return kernels.product(Csr(steps.ptr[sent.ptr], steps.col, steps.value, steps.num_cols), arcs)
