"""The consensus stage as a layer that trains."""

import math

import torch
from torch import Tensor
from torch_geometric.typing import Adj
from torch_geometric.utils import is_sparse, to_edge_index

from pyg_edna import kernels
from pyg_edna.consensus import balance
from pyg_edna.consensus.survival import FIRST_GUESS
from pyg_edna.consensus.votes import vote
from pyg_edna.data import Csr
from pyg_edna.data.checks import check_count, check_index
from pyg_edna.data.segments import segment_sum

INITIAL_TRUST = 0.5
TINY = 1e-12


class Consensus(torch.nn.Module):
    r"""Neighbours vote on a fixed set of candidates, differentiably.

    In each round a pair's logit is its given score plus
    :math:`\beta_t \sum_{u \in N(i)} \log(1 + c\,y_{uj} / q_{uj})`,
    where :math:`y_{uj}` is the belief that :math:`u`'s partner is a neighbour of :math:`j` and
    :math:`q_{uj}` the chance of that by degrees alone. The beliefs are then balanced so that no
    target has two partners. :math:`\log \beta_t` is :attr:`log_trust` and :math:`\log c` is :attr:`log_odds`.

    Args:
        num_rounds: The number of rounds.

    Shapes:
        ``index`` holds distinct target ids for each source, ``[num_source, k]``, with -1 in an empty
        slot. ``score`` has their log-odds against having none of them. The output is the log of
        each one's probability, ``[num_source, k]``.
    """

    def __init__(self, num_rounds: int = 3) -> None:
        super().__init__()
        self.log_trust = torch.nn.Parameter(torch.empty(check_count("num_rounds", num_rounds)))
        self.log_odds = torch.nn.Parameter(torch.empty(()))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        torch.nn.init.constant_(self.log_trust, math.log(INITIAL_TRUST))
        torch.nn.init.constant_(self.log_odds, math.log(FIRST_GUESS / (1 - FIRST_GUESS)))

    def forward(
        self, score: Tensor, index: Tensor, source_edge_index: Adj, target_edge_index: Adj,
        target_batch: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        """``target_batch`` tells each target node's pair, for a batch of pairs."""
        if score.dim() != 2 or score.shape != index.shape:
            raise ValueError(
                f"score and index must be [num_source, k], got {list(score.shape)} and {list(index.shape)}"
            )
        score = score if score.dtype == torch.float64 else score.float()  # odds overflow half precision
        slot, giver, cell, receiver, degree, volume = _wiring(
            index, source_edge_index, target_edge_index, target_batch
        )
        ones, degree, volume = torch.ones_like(index[:, 0]), degree.to(score.dtype), volume.to(score.dtype)
        own_degree = degree[index]

        belief = balance(index, score, ones, torch.ones_like(degree)).belief
        for trust in self.log_trust.exp():
            support = segment_sum(belief.flatten()[slot], cell, len(receiver))
            reach = (belief * own_degree / volume[index]).sum(1) / belief.sum(1).clamp(min=TINY)
            expected = reach[giver] * own_degree.flatten()[receiver]
            votes = vote(support, expected.clamp(min=TINY), self.log_odds.exp()).to(score.dtype)
            logit = score + trust * segment_sum(votes, receiver, score.numel()).view_as(score)
            belief = balance(index, logit, ones, torch.ones_like(degree)).belief
        return belief.clamp(min=TINY).log()

    def extra_repr(self) -> str:
        return str(len(self.log_trust))


@torch.compiler.disable
def _wiring(
    index: Tensor, source_edges: Adj, target_edges: Adj, target_batch: Tensor | None
) -> tuple[Tensor, ...]:
    """Which beliefs support which candidates; the same in every round.

    A cell is one neighbour's say on one candidate. Returns the slot of each supporting belief, the
    neighbour of each cell, the cell of each supporting belief, the slot that each cell votes on,
    and each target's degree and its graph's total degree.
    """
    (n, k), target_edges = index.shape, _edge_index(target_edges)
    m = (
        1 + int(torch.cat([index.flatten(), target_edges.flatten()]).max())
        if target_batch is None
        else len(target_batch)
    )
    source, target = (
        _adjacency("source", _edge_index(source_edges), n),
        _adjacency("target", target_edges, max(m, 1)),
    )
    # Walk from each candidate (i, j) over i's edges to u, and ask which of u's candidates neighbour j.
    edge, own = (index[source.row] >= 0).nonzero().T
    giver, receiver = source.col[edge], source.row[edge] * k + own
    cell, theirs = (kernels.find(target, index.flatten()[receiver, None], index[giver]) >= 0).nonzero().T
    used, cell = cell.unique(return_inverse=True)
    batch = torch.zeros_like(target.counts) if target_batch is None else target_batch
    volume = segment_sum(target.counts, batch, int(batch.max()) + 1)[batch].clamp(min=1)
    return giver[used][cell] * k + theirs, giver[used], cell, receiver[used], target.counts, volume


def _edge_index(edges: Adj) -> Tensor:
    return to_edge_index(edges)[0].flip(0) if is_sparse(edges) else edges


def _adjacency(side: str, edge_index: Tensor, n: int) -> Csr:
    row, col = check_index(f"{side}_edge_index", edge_index, n, n)
    return Csr.indicator(row[row != col], col[row != col], (n, n))
