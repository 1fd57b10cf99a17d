"""One run of the consensus: vote, balance, and repeat until the beliefs stop changing."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.consensus.balance import balance
from pyg_edna.consensus.survival import Leaders, estimate
from pyg_edna.consensus.votes import Election, limit_reach, with_evidence
from pyg_edna.data import Candidates, Csr, Random
from pyg_edna.data.blocks import by_blocks
from pyg_edna.data.segments import segment_sum
from pyg_edna.evidence import Evidence, Groups

FIRST_TRUST = 0.3  # the weight of a vote at the start: beliefs that harden early stay wrong
LAST_TRUST = (0.7, 1.1)  # and at the end, for the least and the most exact of copies
FIRST_POWER = 1.0  # votes over an edge in t triangles repeat each other, so they weigh (1 + t)^-power
LAST_POWER = 0.7  # less where edges are lost at random, and nothing in an exact copy
BLIND_ROUNDS = 2  # until then the beliefs say too little about how edges survive
MIN_BELIEF = 0.01  # weaker beliefs cast no vote, unless the pair has nothing better
FAINT = 0.003  # a mean leading belief below which no run takes off
FAINT_TRUST = 0.9  # in place of FIRST_TRUST then
SAMPLE_ROWS = 50_000  # are plenty for that mean
MAX_SHARPENINGS = 3  # doublings of the signature's weight; more would rule out noisy partners
HORIZON = 8.0  # log-odds below a row's best at which a newcomer is not worth holding
MEMORY = 0.2  # the share of the old belief that a round keeps, against oscillation
TOLERANCE = 0.003  # converged when a round moves less than this share of the belief
MIN_FREE = 3e-3  # some share of the nodes may always lack a partner
MIN_OUTSIDE = 0.1  # the least chance, however sharp the cues, that the partner is none of the seeds
PINNED_LOG_ODDS = 60.0
SAFE_LEAD = 8.0  # a row whose best candidate leads by these log-odds is not counted again
CONTESTED = 1e-3  # a rise in the price of a row's partner that means a serious rival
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
    """Beliefs about target classes, grown from the candidates ``seeds`` that were drawn within ``groups``.

    A round counts only the rows that are still in doubt, so its cost falls as the run settles.
    """

    def __init__(
        self, evidence: Evidence, election: Election, seeds: Tensor, groups: Groups, random: Random
    ) -> None:
        self.evidence, self.election, self.random = evidence, election, random
        self.source, self.target = source, target = evidence.source, evidence.target
        self.certainty = PINNED_LOG_ODDS * evidence.pinned.float()
        self.bonuses = evidence.bonus(0), evidence.bonus(1)
        self.voice, self.log_overlap = source.adj.value, source.triangles.float().log1p()
        self.model = estimate(evidence, None)
        logit = self._weigh_seeds(seeds, groups)
        state = balance(seeds, logit, source.size, target.size)
        self._begin(Candidates(seeds, state.belief, len(target)), state.discount, state.price)

    def rounds(self, schedule: Schedule) -> Iterator[float]:
        """Run to convergence, yielding the share of the belief that each round moved."""
        progress, source = 0.0, self.source
        if schedule.noise:
            self.voice = self.voice * torch.exp(schedule.noise * self.random.normal(len(self.voice)))
        is_open = torch.ones_like(source.num_nodes, dtype=torch.bool)
        for number in range(schedule.max_rounds):
            if number >= BLIND_ROUNDS:
                self.model = estimate(self.evidence, self.leaders)
            rows = (self._in_doubt() & is_open[source.batch]).nonzero()[:, 0]
            change = self._step(rows, progress, schedule.width) if len(rows) else source.num_nodes * 0
            yield float(change.mean())
            if progress == 1 and not (is_open := change >= TOLERANCE).any():
                return
            progress = min(1.0, progress + (1 + schedule.hurry * self._settled()) / schedule.ramp)

    def review(self, beliefs: Candidates) -> Candidates:
        """What one round at full weight makes of ``beliefs``, which need not come from a consensus."""
        self._begin(beliefs, torch.zeros_like(beliefs.score), torch.zeros_like(self.price))
        self.model = estimate(self.evidence, self.leaders)
        self._step(self.evidence.rows, 1.0, beliefs.index.size(1), memory=0.0)
        return self.beliefs

    def _weigh_seeds(self, seeds: Tensor, groups: Groups) -> Tensor:
        """The seeds' log-odds. The cues make a distribution over all targets, whose log normalisers at
        the start and the end of the run become ``totals``."""
        evidence, listed = self.evidence, slice(seeds.size(1))
        others, log_count = evidence.alternatives(evidence.rows, seeds, self.random, groups)
        values = evidence.values(evidence.rows, others)
        self.first_trust, some = FIRST_TRUST, slice(None, None, 1 + len(seeds) // SAMPLE_ROWS)
        for _ in range(MAX_SHARPENINGS):
            beliefs = (values[some] @ evidence.weights() + log_count[some]).softmax(1)
            if beliefs[:, listed].amax(1).nanmean() > FAINT:
                break
            # Where all nodes look alike, beliefs are too faint to harden early and must be helped to catch.
            structure, self.first_trust = evidence.cues[0], FAINT_TRUST
            structure = replace(structure, weight=2 * structure.weight, kept=structure.kept / 2)
            self.evidence = evidence = evidence.with_cues(structure, *evidence.cues[1:])

        def normalise(log_count: Tensor, values: Tensor, certainty: Tensor) -> tuple[Tensor, ...]:
            scores = [values @ evidence.weights(progress) + log_count for progress in (0, 1)]
            totals = [score.logsumexp(1).nan_to_num(neginf=0.0) for score in scores]
            shares = [score[:, listed] - total[:, None] for score, total in zip(scores, totals, strict=True)]
            outside = [1 - share.exp().sum(1) for share in shares]
            logit = (
                shares[0] - log_count[:, listed] + (certainty - outside[0].clamp(min=MIN_FREE).log())[:, None]
            )
            return logit.nan_to_num(0.0), outside[1].clamp(min=MIN_OUTSIDE), *totals

        logit, self.outside, *self.totals = by_blocks(normalise, log_count, values, self.certainty)
        return logit

    def _begin(self, beliefs: Candidates, discount: Tensor, price: Tensor) -> None:
        self.beliefs, self.discount, self.price = beliefs, discount, price
        self.leaders = Leaders(*beliefs.best(), beliefs.score.sum(1))
        # The log-odds of lead that each row can spare.
        self.slack = torch.full_like(self.source.degree, -torch.inf)
        self.price_paid, self.claim = torch.zeros_like(self.slack), torch.zeros_like(self.slack).double()

    def _in_doubt(self) -> Tensor:
        return (self.slack <= 0) | (self.price[self.leaders.partner] > self.price_paid + CONTESTED)

    def _step(self, rows: Tensor, progress: float, width: int, memory: float = MEMORY) -> Tensor:
        """Count and balance ``rows`` while the others hold their claims. Returns each pair's change."""
        source, partner = self.source, self.leaders.partner
        index, logit, discount, old = self._score(rows, progress, width)
        reserved = segment_sum(self.claim.index_fill(0, rows, 0), partner.clamp(min=0), len(self.target))
        state = balance(index, logit, source.size[rows], self.target.size, discount, reserved)
        belief = state.belief.lerp(old, memory * (state.lead < SAFE_LEAD)[:, None].to(old))
        moved = (state.belief - old).abs().sum(1)

        everyone = _put(self.beliefs.index, rows, index), _put(self.beliefs.score, rows, belief)
        self.beliefs, self.price = Candidates(*everyone, len(self.target)), state.price
        self.discount = _put(self.discount, rows, state.discount)
        fresh = index.gather(1, state.slot)[:, 0], belief.gather(1, state.slot)[:, 0], belief.sum(1)
        self.leaders = Leaders(
            *(_put(whole, rows, part) for whole, part in zip(self.leaders, fresh, strict=True))
        )
        self.slack[rows], self.claim[rows] = state.lead - SAFE_LEAD, state.claim
        self.price_paid[rows] = state.price[fresh[0]]

        mover, entry = source.adj.entries_of(rows)
        sway = (moved * source.size[rows])[mover] * torch.exp(-self.log_overlap[entry] / 2)
        self.slack.index_add_(0, source.adj.col[entry], sway, alpha=-LARGEST_VOTE)
        change = segment_sum(moved * source.size[rows], source.batch[rows], source.num_pairs)
        return change / source.total(self.leaders.mass).clamp(min=1)

    def _score(self, rows: Tensor, progress: float, width: int) -> tuple[Tensor, ...]:
        """The new candidates of ``rows``, their log-odds, and their discounts and beliefs so far."""
        source, pair = self.source, self.source.batch[rows]
        listens = self._listens(rows, progress)
        threshold = (source.mean(self.leaders.belief) / 2).clamp(max=MIN_BELIEF)[source.batch]
        listens, ballots, silence = self.election.hear(listens, self.beliefs, threshold, self.model)

        # Cues drawn from the edges fade only as fast as matched edges take their place.
        fade = min(progress, 2 * self._settled())
        bonus = self.bonuses[0].with_value(self.bonuses[0].value.lerp(self.bonuses[1].value, fade)).take(rows)
        held, discount = self.beliefs.index.index_select(0, rows), self.discount.index_select(0, rows)
        ballots, discount = limit_reach(listens, ballots, self.price, held, discount)
        listens, ballots = with_evidence(listens, ballots, bonus)
        space = self.evidence.space(fade, rows)
        found = kernels.top_product(listens, ballots, width, held, discount, -self.price, space, HORIZON)

        # Against the candidates stand a partner that no neighbour supports, and no partner at all.
        free_source, free_target = (share[pair] for share in self._free())
        none = free_target.log() + torch.logaddexp(self.outside[rows].log(), free_source.log() - silence)
        offset = (self.certainty - self.totals[0].lerp(self.totals[1], fade))[rows] - none
        return found[0], *by_blocks(self._carry_over, *found, rows, offset)

    def _listens(self, rows: Tensor, progress: float) -> Csr:
        """The weight that each of ``rows`` gives each voter."""
        listener, entry = self.source.adj.entries_of(rows)
        exactness, survival = self.model.exactness, self.model.survival.mean(1)
        trust = _between(self.first_trust, _between(*LAST_TRUST, exactness), progress)
        power = _between(FIRST_POWER, LAST_POWER * survival**2 * (1 - exactness), progress)
        trust, power = (of_pair[self.source.batch[rows]].take(listener) for of_pair in (trust, power))
        say = self.voice.take(entry) * trust * torch.exp(-power * self.log_overlap.take(entry))
        return Csr.from_sorted(
            listener, self.election.voter.take(entry), say, (len(rows), len(self.election.node))
        )

    def _carry_over(
        self, index: Tensor, score: Tensor, origin: Tensor, rows: Tensor, offset: Tensor
    ) -> tuple[Tensor, ...]:
        is_new, slot = origin < 0, origin.clamp(min=0) + rows[:, None] * self.discount.size(1)
        discount = torch.where(is_new, -self.price.take(index), self.discount.take(slot))
        return (
            score - discount + offset[:, None],
            discount,
            self.beliefs.score.take(slot).masked_fill(is_new, 0),
        )

    def _free(self) -> tuple[Tensor, Tensor]:
        """The share of each pair's source nodes and target nodes that have no partner yet."""
        matched = self.source.total(self.leaders.mass)
        source, target = (
            (1 - matched / side.num_nodes).clamp(min=MIN_FREE) for side in (self.source, self.target)
        )
        return source, target

    def _settled(self) -> float:
        return 1 - float(torch.minimum(*self._free()).mean())


def _between(first: float, last: Any, share: Any) -> Tensor:
    return first + (last - first) * share


def _put(whole: Tensor, rows: Tensor, part: Tensor) -> Tensor:
    """The first round has every row, and may change the width."""
    return part if len(rows) == len(whole) else whole.index_copy_(0, rows, part)
