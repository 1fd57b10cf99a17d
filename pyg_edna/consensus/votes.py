"""Neighbours vote: a pair is likely when the source's neighbours believe in the target's."""

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.consensus.survival import EdgeModel
from pyg_edna.data import Candidates, Csr
from pyg_edna.data.blocks import by_blocks
from pyg_edna.data.segments import offsets
from pyg_edna.evidence import Evidence

REACH = 256  # a hub scores every candidate but proposes only this many, or it would cost degree²


def vote(support: Tensor, expected: Tensor, odds: Tensor) -> Tensor:
    """The log-likelihood ratio of one neighbour for a pair, less that for a pair it does not support.

    Args:
        support: The belief that the neighbour's partner is adjacent to the pair's target.
        expected: The number of edges that their degrees alone would put between those two.
        odds: The chance that the edge survives, over that of its loss or of an unknown partner.
    """
    return torch.log1p(odds * support * (1 + 1 / expected))


class Election:
    """The voting on one pair of graphs. A voter is a source class with one of its kinds of edge."""

    def __init__(self, evidence: Evidence) -> None:
        source, target, num_kinds = evidence.source, evidence.target, len(evidence.likeness)
        voters, self.voter = (source.adj.col * num_kinds + source.kind).unique(return_inverse=True)
        self.node, self.kind = voters // num_kinds, voters % num_kinds
        entries = target.adj.with_value(torch.arange(len(target.kind), device=voters.device)).T
        shares = target.adj.value[entries.value] / target.size[entries.row]
        self.adjacent = Csr(entries.ptr, entries.col, shares, entries.num_cols)
        self.adjacent_kind = target.kind[entries.value]
        self.volume = target.total(target.degree)
        self.mean_degree = target.mean(target.degree).clamp(min=1e-9)[target.batch]
        self.source, self.target = source, target

    def hear(
        self, listens: Csr, beliefs: Candidates, threshold: Tensor, model: EdgeModel
    ) -> tuple[Csr, Csr, Tensor]:
        """The votes that some sources listen to.

        Args:
            listens: For each of those sources, the weight that it gives each voter.
            threshold: For each source class, the belief below which it casts no vote.

        Returns:
            ``listens`` over only the voters heard, their ballots, and what they take from every target.
        """
        is_heard = torch.zeros_like(self.node, dtype=torch.bool).index_fill_(0, listens.col, True)
        node, kind = self.node[is_heard], self.kind[is_heard]
        listens = Csr(listens.ptr, (is_heard.cumsum(0) - 1)[listens.col], listens.value, len(node))
        pair, beliefs = self.source.batch[node], beliefs.take(node)
        sent = beliefs.to_csr(beliefs.score > threshold[node, None])
        mass, survival = sent.sum(), model.survival[pair, kind]
        doubt = 1 - survival * mass.clamp(max=1)
        support = kernels.product(sent, self.adjacent, kinds=(kind, self.adjacent_kind, model.affinity))

        # Chance edges go by degree only as far as the source's own edges leave that degree unexplained.
        power = 1 - model.explained[self.target.batch]
        pull = self.mean_degree * (self.target.degree / self.mean_degree) ** power
        reach = (sent @ self.target.degree) / (mass * self.volume[pair])
        odds = survival / doubt

        def cast(value: Tensor, row: Tensor, col: Tensor) -> tuple[Tensor]:
            return (vote(value, reach.take(row) * pull.take(col), odds.take(row)),)

        (votes,) = by_blocks(cast, support.value, support.row, support.col)
        return listens, Csr(support.ptr, support.col, votes, support.num_cols), listens @ doubt.log()


def limit_reach(
    listens: Csr, ballots: Csr, price: Tensor, held: Tensor, held_bonus: Tensor
) -> tuple[Csr, Tensor]:
    """The ballots with each hub's cut short, and ``held_bonus`` with what was cut for the ``held``."""
    if not (ballots.counts > REACH).any():
        return ballots, held_bonus
    ballots, rest = _split(ballots, price)
    late = listens.keep(rest.counts[listens.col] > 0).T
    return ballots, held_bonus.index_add(0, late.col, late.value[:, None] * kernels.sample(rest, late, held))


def with_evidence(listens: Csr, ballots: Csr, bonus: Csr) -> tuple[Csr, Csr]:
    """The sparse evidence ``bonus`` as one more voter for each listener."""
    if not len(bonus.col):
        return listens, ballots
    return listens.beside(Csr.identity(bonus.num_rows, bonus.ptr.device)), Csr.stack([ballots, bonus])


def _split(ballots: Csr, price: Tensor) -> tuple[Csr, Csr]:
    """The ballots with each hub's cut to its best offers, and what was cut."""
    hubs = (ballots.counts > REACH).nonzero()[:, 0]
    _, entry = ballots.entries_of(hubs)
    regret = price.take(ballots.col[entry]) - ballots.value[entry]
    offers = Csr(
        offsets(ballots.counts[hubs]),
        torch.arange(len(entry), device=entry.device),
        regret.max() + 1 - regret,
        len(entry),
    )
    is_cut = torch.zeros_like(ballots.col, dtype=torch.bool).index_fill_(0, entry, True)
    is_cut[entry[kernels.largest(offers, REACH).col]] = False
    return ballots.keep(~is_cut), ballots.keep(is_cut)
