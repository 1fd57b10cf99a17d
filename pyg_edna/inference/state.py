"""What a step reads and writes."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.inference.balance import balance
from pyg_edna.model import Evidence, Groups, Model
from pyg_edna.model.edges import Coupling, Leaders
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.blocks import by_blocks

PINNED = 60.0  # log-odds that nothing outweighs


class State(NamedTuple):
    """Beliefs about the partner of each source class. All but ``price`` have a row for each.

    Attributes:
        candidates: Target classes ``[n, k]``, -1 in an empty slot.
        belief: The probability of each. What a row lacks of 1 is "none of these".
        mass: Their sum.
        cavity: The log of the chance that the other rows leave each candidate free.
        partner: The leading candidate, ``leading`` the belief in it, and ``lead`` its undamped log-odds.
        claim: What the row adds to the demand for its leading candidate.
        moved: How much belief the last step moved.
        normaliser: The log of the node terms' sum over all targets, ``[n, 2]``: before and after they fade.
        outside: The node terms' probability of a partner that was not among the first candidates.
        price: For each target class, the log-odds that a newcomer would pay for it.
    """

    candidates: Tensor
    belief: Tensor
    cavity: Tensor
    mass: Tensor
    partner: Tensor
    leading: Tensor
    lead: Tensor
    claim: Tensor
    moved: Tensor
    normaliser: Tensor
    outside: Tensor
    price: Tensor

    @classmethod
    def of(
        cls, evidence: Evidence, index: Tensor, logit: Tensor, normaliser: Tensor, outside: Tensor
    ) -> "State":
        """From the candidates' log-odds against having none of them."""
        found = balance(index, logit, evidence.source.size, evidence.target.size)
        partner, leading = (each.gather(1, found.slot)[:, 0] for each in (index, found.belief))
        mass = found.belief.sum(1)
        rest = found.lead, torch.zeros_like(found.claim), mass.clone(), normaliser, outside
        return cls(index, found.belief, found.cavity, mass, partner, leading, *rest, found.price)

    @classmethod
    def initial(cls, evidence: Evidence, seeds: Tensor, groups: Groups, random: Random) -> "State":
        """The beliefs that the node terms alone give to the candidates ``seeds``, drawn within ``groups``."""
        listed, weights = (
            slice(seeds.size(1)),
            torch.stack([evidence.weights(0.0), evidence.weights(1.0)], dim=2),
        )

        bonus = PINNED * evidence.pinned.float() + evidence.eagerness

        def normalise(log_count: Tensor, index: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
            scores = torch.bmm(
                evidence.values(rows, index), weights[evidence.source.batch[rows]]
            ).mT.contiguous()
            totals = (scores + log_count[:, None]).logsumexp(2).nan_to_num(neginf=0.0)
            shares = scores[:, :, listed] - totals[..., None]
            outside = (1 - (shares + log_count[:, None, listed]).exp().sum(2)).clamp(min=SETTINGS.tolerance)
            certainty = bonus[rows, None]
            return shares[:, 0] + certainty - outside[:, :1].log(), totals - certainty, outside[:, 1]

        index, log_count = evidence.alternatives(evidence.rows, seeds, random, groups)
        return cls.of(evidence, seeds, *by_blocks(normalise, log_count, index, evidence.rows))

    @property
    def beliefs(self) -> Candidates:
        return Candidates(self.candidates, self.belief, len(self.price))


class Conditions(NamedTuple):
    """The numbers that a step takes as given, for each pair of graphs.

    Attributes:
        fade: From 0 to 1, how far the potentials that are drawn from the edges have faded.
        free_source: The share of the source's nodes that have no partner; ``free_target`` likewise.
        threshold: The belief below which no message is sent.
    """

    coupling: Coupling
    fade: Tensor
    free_source: Tensor
    free_target: Tensor
    threshold: Tensor

    @classmethod
    def estimate(
        cls, model: Model, state: State, progress: Tensor, is_faint: Tensor, blind: bool = False
    ) -> "Conditions":
        """The M step of EM, at each pair's ``progress``. If ``blind``, survival is only guessed."""
        source, target = model.evidence.source, model.evidence.target
        leaders = Leaders(state.partner, state.leading, state.mass)
        matched = source.total(leaders.mass)
        free = [(1 - matched / side.num_nodes).clamp(min=SETTINGS.tolerance) for side in (source, target)]
        # What is drawn from the edges fades only as fast as matched edges take its place.
        fade = torch.minimum(progress, 2 * (1 - torch.minimum(*free)))
        threshold = (source.mean(leaders.belief) / 2).clamp(max=SETTINGS.min_belief)
        threshold = threshold / 4 if model.evidence.relations else threshold  # a relation leads to few nodes
        return cls(
            model.edges(model.evidence, None if blind else leaders, progress, is_faint),
            fade,
            free[0],
            free[1],
            threshold,
        )
