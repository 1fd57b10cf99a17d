"""How well a match's edge weights agree, beside its rivals'. Heavy edges decide, unlike in a count."""

import torch
from torch import Tensor

from pyg_edna.data import Graph, Problem
from pyg_edna.data.overlay import inverted
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.segments import quantiles

TAIL = 2 / 3  # ranks become weights with a tail like that of counts


def profile_figures(problem: Problem, matching: Tensor) -> list[Tensor]:
    """The cosine of each match's weights; its lead over another target, a swap, and the likest source."""
    if not problem.source.weighted:
        return [torch.zeros_like(matching, dtype=torch.float32)] * 4
    (n, m), rows = problem.shape, torch.arange(len(matching), device=matching.device)
    owner, own_ids = inverted(matching, m), rows.where(matching >= 0, -1)
    source, target = _profiles(problem.source, own_ids, n), _profiles(problem.target, owner, n)
    own = source.scaled(kernels.lookup(target, matching.clamp(min=0)[source.row], source.col)).sum()
    across, within = (
        Candidates.from_csr(kernels.product(source, kernels.largest(side.T, SETTINGS.reach), k), k)
        for side, k in ((target, SETTINGS.width // 2), (source, 2))
    )
    is_rival, other = (across.index >= 0) & (across.index != matching[:, None]), owner[across.index]
    # A cosine that is not among a row's best is at most its last.
    back = (across.score[other] * (across.index[other] == matching[:, None, None])).sum(2)
    behind = own[:, None] - across.score
    swap = behind + (own[other] - back.maximum(across.score[other, -1])) * (other >= 0)
    leads = behind.where(is_rival, 1).amin(1), swap.where(is_rival, 1).amin(1), own - within.score[:, 1]
    return [
        own * (matching >= 0),
        *((lead / SETTINGS.min_belief).asinh() * (matching >= 0) for lead in leads),
    ]


def _profiles(graph: Graph, name: Tensor, width: int) -> Csr:
    """Unit rows of the weights out of and into each node, by the ``name`` of the other end."""
    adj = graph.adj.with_value((1 - quantiles(graph.adj.value, graph.batch[graph.adj.row])) ** -TAIL)
    ways = [Csr(way.ptr, name[way.col], way.value, width) for way in (adj, adj.T)[: 1 + graph.directed]]
    ways = [way.keep(way.col >= 0) for way in ways]
    both = Csr.sum_of([ways[0].beside(ways[-1])])
    return both.scaled(both.scaled(both.value).sum().rsqrt()[both.row])
