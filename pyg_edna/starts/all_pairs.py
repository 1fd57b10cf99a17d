"""Belief propagation over all pairs of edges: first pairs for small sparse graphs with much noise.

For each pair of nodes it weighs every way to match their neighbours, so that after d sweeps it holds the
likelihood ratio of their two trees of depth d. The main step keeps too few candidates to gather that.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.model import Model
from pyg_edna.model.dense import DensePair
from pyg_edna.runtime.jit import compiled, run_rows
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.starts.base import Proposal
from pyg_edna.starts.sinkhorn import certainty, hinted, likely, sinkhorn

GROWTH = 1.1  # of the certainty in a sweep; where the start succeeds it is over a fifth
ONE, TINY, HUGE = np.float32(1), np.float32(1e-9), np.float32(1e5)  # the bounds keep sums exact enough


def all_pairs(model: Model, runs: Sequence[Run]) -> Proposal | None:
    source, target = model.evidence.source, model.evidence.target
    work = (source.volume + source.num_nodes) * (target.volume + target.num_nodes)
    return hinted(model, runs, work <= 2 * SETTINGS.dense_nodes**2, _propagated)


def _propagated(pair: DensePair) -> Tensor:
    source, target, logit, kinds = pair.source, pair.target, pair.logit.cpu(), pair.evidence.kinds
    (n, m), arcs = logit.shape, (len(source.col), len(target.col))
    if not all(arcs):
        return source.col.new_empty(2, 0)
    # The chance that an edge of each graph has no image. The larger one cannot keep all of its own.
    lost = [1 - SETTINGS.agreement * min(1, other / own) for own, other in (arcs, arcs[::-1])]
    affinity = kinds.likeness / (kinds.likeness @ kinds.frequency)[:, None]
    table = (affinity * (1 - lost[0]) * m * m / arcs[1] / (lost[0] * lost[1]) ** 2).cpu()
    logit = logit + np.log(lost[1]) * target.counts.cpu()  # a row's own factor cancels
    beliefs, before = sinkhorn(pair.logit.cpu()), 0.0
    cavity, new, bids = torch.full(arcs, lost[0] * lost[1]), torch.empty(arcs), torch.ones(arcs)
    graphs = [each.cpu() for links in (source, target) for each in _arcs(links)]
    for _ in range(SETTINGS.max_steps):
        total = torch.empty_like(logit)
        run_rows(_sweep, n, 10 * cavity.numel(), *graphs, table, beliefs, cavity, bids, new, total)
        beliefs, cavity, new = sinkhorn(total.add_(logit)), new, cavity
        # Once enough is known the main step is cheaper, and beliefs that stop growing lead nowhere.
        if not GROWTH * before < (before := certainty(beliefs)) < 1 - SETTINGS.agreement:
            break
    return likely(beliefs).to(source.col.device)


def _arcs(links: Csr) -> tuple[Tensor, ...]:
    """Row pointers, and each arc's tail, head, reverse arc and kind."""
    reverse = links.with_value(torch.arange(len(links.col), device=links.col.device)).T.value
    return links.ptr, *(each.to(torch.uint32) for each in (links.row, links.col, reverse, links.value))


@compiled
def _sweep(
    first: int, last: int, ptr: Array, _tail: Array, head: Array, reverse: Array, kind: Array,
    t_ptr: Array, t_tail: Array, t_head: Array, t_reverse: Array, t_kind: Array,
    table: Array, beliefs: Array, cavity: Array, bids: Array, new: Array, total: Array,
) -> None:  # fmt: skip
    """``total`` gets each pair's Bethe estimate of the log sum over the matchings of its arcs.

    ``new`` gets the share of that sum which is left without each pair of arcs.
    """
    m, width = total.shape[1], len(t_head)
    sums, spread = np.empty(m, np.float32), np.empty(width, np.float32)
    for i in range(first, last):
        start, degree = ptr[i], ptr[i + 1] - ptr[i]
        weight, offer = np.empty((degree, width), np.float32), np.empty((degree, width), np.float32)
        total[i] = 0
        demand, factor = np.ones(width, np.float32), np.ones(width, np.float32)
        for a in range(degree):
            odds, belief, rest = table[kind[start + a]], beliefs[head[start + a]], cavity[reverse[start + a]]
            for f in range(width):
                weight[a, f] = min(max(odds[t_kind[f]] * belief[t_head[f]] * rest[t_reverse[f]], TINY), HUGE)
        for turn in range(2):
            for a in range(degree if turn else 0):
                for f in range(width):
                    bids[start + a, f] = weight[a, f] / max(demand[f] - offer[a, f], ONE)
            demand[:] = 1
            for a in range(degree):
                bid, room = bids[start + a], new[start + a]
                sums[:] = 1
                for f in range(width):
                    sums[t_tail[f]] += bid[f]
                for f in range(width):
                    spread[f] = sums[t_tail[f]]
                for f in range(width):
                    room[f] = max(spread[f] - bid[f], ONE)
                    offer[a, f] = weight[a, f] / room[f]
                    demand[f] += offer[a, f]
                for j in range(m if turn else 0):
                    total[i, j] += np.log(sums[j])
        for a in range(degree):
            room = new[start + a]
            for f in range(width):
                apart = room[f] * max(demand[f] - offer[a, f], ONE)
                room[f] = ONE / (apart + weight[a, f])
                factor[f] *= apart * room[f]
        for j in range(m):
            for f in range(t_ptr[j], t_ptr[j + 1]):
                total[i, j] += np.log(max(factor[f] * demand[f], TINY))
