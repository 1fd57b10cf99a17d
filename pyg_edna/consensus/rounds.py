"""One run of the consensus: vote, balance, and repeat until the beliefs stop changing."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_edna.consensus.balance import balance
from pyg_edna.consensus.survival import estimate
from pyg_edna.consensus.votes import Election
from pyg_edna.data import Candidates, Random
from pyg_edna.data.segments import segment_sum
from pyg_edna.evidence import Evidence, Groups

FIRST_TRUST = 0.3  # the weight of a vote at the start: beliefs that harden early stay wrong
LAST_TRUST = (0.7, 1.1)  # and at the end, for the least and the most exact of copies
FIRST_POWER = 1.0  # votes over an edge in t triangles repeat each other, so they weigh (1 + t)^-power
LAST_POWER = (0.6, 0.0)  # in an exact copy every edge counts in full
BLIND_ROUNDS = 2  # until then the beliefs say too little about how edges survive
MIN_BELIEF = 0.01  # weaker beliefs cast no vote, unless the pair has nothing better
MEMORY = 0.2  # the share of the old belief that a round keeps, against oscillation
TOLERANCE = 0.008  # converged when a round moves less than this share of the belief
MIN_FREE = 3e-3  # some share of the nodes may always lack a partner
MIN_OUTSIDE = 0.1  # the least chance, however sharp the cues, that the partner is none of the seeds
PINNED_LOG_ODDS = 60.0
SAFE_LEAD = 8.0  # a row whose best candidate leads by these log-odds is not counted again
LARGEST_VOTE = 10.0  # about the most that one neighbour's change of mind takes from that lead


@dataclass(frozen=True)
class Schedule:
    """How patient a run is.

    Attributes:
        width: Candidates per node.
        ramp: The rounds over which votes gain their full weight.
        hurry: How many times faster the ramp gets once every node has found a partner.
        max_rounds: When to give up on convergence.
        noise: The spread of the log of a random weight on each vote, so that close calls differ between runs.
    """

    width: int
    ramp: int
    hurry: float
    max_rounds: int
    noise: float = 0.0


class Run:
    """Beliefs about target classes, grown from the candidates ``seeds`` that were drawn within ``groups``."""

    def __init__(
        self, evidence: Evidence, election: Election, seeds: Tensor, groups: Groups, random: Random
    ) -> None:
        self.evidence, self.election, self.random = evidence, election, random
        self.source, self.target = source, target = evidence.source, evidence.target
        self.certainty = PINNED_LOG_ODDS * evidence.pinned[:, None]
        self.bonuses = evidence.bonus(0), evidence.bonus(1)
        self.log_overlap = source.triangles.log1p()
        self.model = estimate(evidence, None)
        self.voice = source.adj.value

        # The cues make a distribution over all targets. These are its log normalisers, first and last.
        others, log_count = evidence.alternatives(evidence.rows, seeds, random, groups)
        values = evidence.values(evidence.rows, others)
        scores = [values @ evidence.weights(progress) for progress in (0, 1)]
        self.totals = [
            (score + log_count).logsumexp(1, keepdim=True).nan_to_num(neginf=0.0) for score in scores
        ]

        first, last = ((s - total)[:, : seeds.size(1)] for s, total in zip(scores, self.totals, strict=True))
        outside = [1 - (logit + log_count[:, : seeds.size(1)]).exp().sum(1) for logit in (first, last)]
        self.logit = first - outside[0].clamp(min=MIN_FREE).log()[:, None] + self.certainty
        self.outside = outside[1].clamp(min=MIN_OUTSIDE)
        self.state = balance(seeds, self.logit, source.size, target.size)
        self.beliefs = Candidates(seeds, self.state.belief, len(target))
        self.drift = torch.full_like(source.degree, torch.inf)  # of the neighbours, since a row was counted

    def rounds(self, schedule: Schedule) -> Iterator[float]:
        """Run to convergence, yielding the share of the belief that each round moved."""
        progress = 0.0
        self.voice = self.voice * torch.exp(schedule.noise * self.random.normal(len(self.voice)))
        for number in range(schedule.max_rounds):
            if number >= BLIND_ROUNDS:
                self.model = estimate(self.evidence, self.beliefs)
            yield (change := self.step(progress, schedule.width))
            if progress == 1 and change < TOLERANCE:
                return
            progress = min(1.0, progress + (1 + schedule.hurry * self._settled()) / schedule.ramp)

    def review(self, beliefs: Candidates) -> Candidates:
        """What one round at full weight makes of ``beliefs``, which need not come from a consensus."""
        self.beliefs, self.model = beliefs, estimate(self.evidence, beliefs)
        self.state = self.state._replace(discount=torch.zeros_like(beliefs.score), price=self.state.price * 0)
        self.step(1.0, self.logit.size(1))
        return self.beliefs.with_score(self.state.belief)

    def step(self, progress: float, width: int) -> float:
        source, target, beliefs, state = self.source, self.target, self.beliefs, self.state
        threshold = (source.mean(beliefs.score.amax(1)) / 2).clamp(max=MIN_BELIEF)[source.batch, None]
        ballots, against = self.election.ballots(beliefs.to_csr(beliefs.score > threshold), self.model)
        trust = _ramp(FIRST_TRUST, LAST_TRUST, self.model.exactness, progress)[source.edge_batch]
        power = _ramp(FIRST_POWER, LAST_POWER, self.model.exactness, progress)[source.edge_batch]
        say = self.voice * trust * torch.exp(-power * self.log_overlap)

        # Cues drawn from the edges fade only as fast as matched edges take their place.
        fade = min(progress, 2 * self._settled())
        bonus = self.bonuses[0].with_value(self.bonuses[0].value.lerp(self.bonuses[1].value, fade))
        rows = self._undecided(width)
        index, score, origin = self.election.count(
            rows,
            say,
            ballots,
            bonus,
            beliefs.index,
            state.discount,
            state.price,
            self.evidence.space(fade),
            width,
        )
        discount = _carry(state.discount[rows], origin, -state.price[index])
        old = _carry(beliefs.score[rows], origin, 0.0)

        # Against the candidates stand a partner that no neighbour supports, and no partner at all.
        free_source, free_target = (share[source.batch] for share in self._free())
        silence = segment_sum(say * against[self.election.voter], source.adj.row, len(source))
        none = torch.logaddexp(
            (free_target * self.outside).log(), (free_source * free_target).log() - silence
        )[:, None]
        logit = score - discount + (self.certainty - self.totals[0].lerp(self.totals[1], fade) - none)[rows]

        index, old = _put(beliefs.index, rows, index), _put(beliefs.score, rows, old)
        self.logit = _put(self.logit, rows, logit)
        self.state = balance(
            index, self.logit, source.size, target.size, _put(state.discount, rows, discount)
        )
        self.beliefs = Candidates(index, self.state.belief.lerp(old, MEMORY), len(target))
        moved = (self.state.belief - old).abs().sum(1)
        self.drift = self.drift.index_fill(0, rows, 0) + source.adj.with_value(say) @ moved
        return float((source.total(moved) / source.total(self.beliefs.score.sum(1)).clamp(min=1)).mean())

    def _undecided(self, width: int) -> Tensor:
        """The rows whose lead could be gone, given how far their neighbours have moved."""
        if self.beliefs.index.size(1) != width:
            return self.evidence.rows
        odds = (self.logit + self.state.discount).masked_fill(self.beliefs.index < 0, -torch.inf)
        best, slot = odds.max(1, keepdim=True)
        lead = best[:, 0] - odds.scatter_(1, slot, 0.0).amax(1)
        return (~(lead > SAFE_LEAD + LARGEST_VOTE * self.drift)).nonzero()[:, 0]

    def _free(self) -> tuple[Tensor, Tensor]:
        """The share of each pair's source nodes and target nodes that have no partner yet."""
        matched = self.source.total(self.beliefs.score.sum(1))
        source, target = (
            (1 - matched / side.num_nodes).clamp(min=MIN_FREE) for side in (self.source, self.target)
        )
        return source, target

    def _settled(self) -> float:
        return 1 - float(torch.minimum(*self._free()).mean())


def _ramp(first: float, last: tuple[float, float], exactness: Tensor, progress: float) -> Tensor:
    return first + (last[0] + (last[1] - last[0]) * exactness - first) * progress


def _carry(old: Tensor, origin: Tensor, default: Tensor | float) -> Tensor:
    """Values of the old slots, moved to the new ones."""
    return old.gather(1, origin.clamp(min=0)).where(origin >= 0, default)


def _put(whole: Tensor, rows: Tensor, part: Tensor) -> Tensor:
    return part if len(rows) == len(whole) else whole.index_copy(0, rows, part)
