"""Neighbours vote: a pair is likely when the source's neighbours believe in the target's."""

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.consensus.survival import EdgeModel
from pyg_edna.data import Csr
from pyg_edna.data.segments import rank_within
from pyg_edna.evidence import Evidence

REACH = 256  # a hub scores every candidate but proposes only this many, or it would cost degree²


def vote(support: Tensor, expected: Tensor, survival: Tensor, doubt: Tensor) -> Tensor:
    """The log-likelihood ratio of one neighbour for a pair, less that for a pair it does not support.

    Args:
        support: The belief that the neighbour's partner is adjacent to the pair's target.
        expected: The number of edges that their degrees alone would put between those two.
        doubt: The chance that the edge is lost or the neighbour's partner unknown.
    """
    return torch.log1p(survival / doubt * support * (1 + 1 / expected))


class Election:
    """The voting on one pair of graphs. A voter is a source class with one of its kinds of edge."""

    def __init__(self, evidence: Evidence) -> None:
        source, target, num_kinds = evidence.source, evidence.target, len(evidence.likeness)
        voters, self.voter = (source.adj.col * num_kinds + source.kind).unique(return_inverse=True)
        self.node, self.kind = voters // num_kinds, voters % num_kinds
        entries = target.adj.with_value(torch.arange(len(target.kind), device=voters.device)).T
        self.adjacent = entries.with_value(target.adj.value[entries.value] / target.size[entries.row])
        self.adjacent_kind = target.kind[entries.value]
        self.volume = target.total(target.degree)[source.batch[self.node]]
        self.mean_degree = target.mean(target.degree).clamp(min=1e-9)[target.batch]
        self.source, self.target = source, target

    def ballots(self, beliefs: Csr, model: EdgeModel) -> tuple[Csr, Tensor]:
        """Each voter's vote for the targets it supports, and what it takes from every target."""
        beliefs = beliefs.take(self.node)
        mass, survival = beliefs.sum(), model.survival[self.source.batch[self.node], self.kind]
        doubt = 1 - survival * mass.clamp(max=1)
        reach = (beliefs @ self.target.degree) / (mass * self.volume)
        support = kernels.product(
            beliefs, self.adjacent, kinds=(self.kind, self.adjacent_kind, model.affinity)
        )
        row = support.row
        # Chance edges go by degree only as far as the source's own edges leave that degree unexplained.
        pull = self.mean_degree * (self.target.degree / self.mean_degree) ** (
            1 - model.explained[self.target.batch]
        )
        expected = reach[row] * pull[support.col]
        return support.with_value(vote(support.value, expected, survival[row], doubt[row])), doubt.log()

    def count(
        self, rows: Tensor, say: Tensor, ballots: Csr, bonus: Csr, held: Tensor, held_bonus: Tensor,
        price: Tensor, space: kernels.Space, k: int,
    ) -> tuple[Tensor, Tensor, Tensor]:  # fmt: skip
        """The ``k`` best targets of the sources ``rows``, as ``kernels.top_product`` returns them.

        Args:
            say: The weight of the vote that comes over each source edge.
            bonus: Sparse evidence, which enters as one more voter for each source.
        """
        listens = Csr(self.source.adj.ptr, self.voter, say, len(self.node)).take(rows)
        held, held_bonus = held[rows], held_bonus[rows]
        space = space._replace(source=space.source[rows], source_group=space.source_group[rows])
        if len(hubs := (ballots.counts > REACH).nonzero()[:, 0]):
            ballots, rest = _split(ballots, hubs, price)
            late = listens.keep(rest.counts[listens.col] > 0)
            votes = kernels.lookup(rest, late.col[:, None], held[late.row])
            held_bonus = held_bonus.index_add(0, late.row, late.value[:, None] * votes)
        if len(bonus.col):
            listens = listens.beside(Csr.identity(len(rows), rows.device))
            ballots = Csr.stack([ballots, bonus.take(rows)])
        return kernels.top_product(listens, ballots, k, held, held_bonus, -price, space)


def _split(ballots: Csr, hubs: Tensor, price: Tensor) -> tuple[Csr, Csr]:
    """The ballots with each hub's cut to its best offers, and what was cut."""
    hub, entry = ballots.entries_of(hubs)
    cut = entry[rank_within(hub, ballots.value[entry] - price[ballots.col[entry]]) >= REACH]
    rest = Csr.from_entries(ballots.row[cut], ballots.col[cut], ballots.value[cut], ballots.shape)
    return ballots.keep(torch.ones_like(ballots.col, dtype=torch.bool).index_fill_(0, cut, False)), rest
