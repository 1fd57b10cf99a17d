"""Choose which rows of a symmetric matrix to rotate together."""

import torch
from torch import Tensor

from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.segments import rank_within, scramble, segment_max

NUM_SUITORS = 8  # the most similar rows that each row considers
COLUMN_REACH = 32  # of a column's largest entries count, or a hub's would cost its degree squared
NUM_HANDSHAKES = 8  # each pairs off most of what is left
STRUCTURE_TIE = 1e-7  # ties go by structure first, so that isomorphic graphs get like clusters
ID_TIE = 1e-12


def pair_up(rows: Csr, batch: Tensor) -> tuple[Tensor, Tensor]:
    """Disjoint pairs, greedily by the cosine of their rows. At least half of the rows get one."""
    n = rows.num_rows
    unit = rows.scaled(rows.scaled(rows.value).sum().clamp(min=1e-30).rsqrt()[rows.row])
    trait = unit @ (unit @ unit.sum())
    unit = unit.scaled(1 + STRUCTURE_TIE * (trait / (1 + trait.abs()))[unit.row])
    similar = kernels.product(unit, kernels.largest(unit.T, COLUMN_REACH), NUM_SUITORS + 1)
    similar = similar.keep((similar.row != similar.col) & (similar.value > 0))
    first, second = similar.row.minimum(similar.col), similar.row.maximum(similar.col)
    score = similar.value + ID_TIE * (scramble(first * n + second) % 1024) / 1024
    # Rows that want the same partner, such as a hub's leaves, are alike too; so are rows that want none.
    wish = (-1 - batch).index_put(
        (similar.row[(best := _is_best(score, similar.row, n))],), similar.col[best]
    )

    partner = torch.full_like(batch, -1)
    for _ in range(NUM_HANDSHAKES):
        is_open = (partner[first] < 0) & (partner[second] < 0)
        first, second, score = first[is_open], second[is_open], score[is_open]
        won = _is_best(
            score.repeat(2),
            torch.cat([first, second]),
            n,
            torch.arange(len(score), device=batch.device).repeat(2),
        )
        won = won.view(2, -1).all(0)
        partner[first[won]], partner[second[won]] = second[won], first[won]

    lone = (partner < 0).nonzero()[:, 0]
    key, order = wish[lone].sort(stable=True)
    lone, place = lone[order], rank_within(key - key.min() if len(key) else key, torch.zeros_like(key))
    follows = (place % 2 == 1).nonzero()[:, 0]
    partner[lone[follows - 1]] = lone[follows]
    kept = (partner > torch.arange(n, device=batch.device)).nonzero()[:, 0]
    return kept, partner[kept]


def _is_best(score: Tensor, key: Tensor, n: int, name: Tensor | None = None) -> Tensor:
    """One entry for each key: the highest score, and among equals the highest ``name``."""
    name = torch.arange(len(key), device=key.device) if name is None else name
    name = name.where(score == segment_max(score, key, n)[key], -1)
    return name == segment_max(name, key, n)[key]
