"""One run: anneal, and repeat the step on the rows that are still in doubt until the beliefs settle."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.inference.matching import match_classes
from pyg_edna.inference.state import Conditions, State
from pyg_edna.inference.step import step
from pyg_edna.model import Evidence, Groups, Model, Score
from pyg_edna.model.evidence import SIGNATURE
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.segments import segment_mean, segment_sum


@dataclass(frozen=True, eq=False)
class Run:
    """Beliefs about classes, the matching of nodes that they give, and its score.

    Attributes:
        is_outside: The pairs in which it found another answer than the one that the search follows.
    """

    beliefs: Candidates
    matching: Tensor
    score: Score
    is_outside: Tensor | bool = False

    @classmethod
    def of(cls, model: Model, beliefs: Candidates) -> "Run":
        beliefs = _permitted(model.evidence, beliefs)
        matching = match_classes(beliefs, model.evidence.source, model.evidence.target)
        return cls(beliefs, matching, model.score(matching))

    @classmethod
    def around(cls, model: Model, matching: Tensor, random: Random) -> "Run":
        """A matching from elsewhere, with the beliefs that one step makes of it."""
        source, target, matched = (
            model.evidence.source,
            model.evidence.target,
            (matching >= 0).nonzero()[:, 0],
        )
        shares = source.flow(matched, target, matching[matched]).scaled(SETTINGS.agreement)
        beliefs = Candidates.from_csr(shares, SETTINGS.width // 2)
        (partner, leading), done = beliefs.best(), torch.ones_like(source.num_nodes)
        state = State.initial(model.evidence, beliefs.index, model.evidence.groups, random)
        state = state._replace(
            belief=beliefs.score,
            mass=beliefs.score.sum(1),
            partner=partner,
            leading=leading,
            cavity=0 * state.cavity,
            price=0 * state.price,
        )
        state = step(model, state, Conditions.estimate(model, state, done, done < 0))
        return cls(_permitted(model.evidence, state.beliefs), matching, model.score(matching))

    @classmethod
    def either(cls, model: Model, pairs: Tensor, first: "Run", second: "Run") -> "Run":
        """``first`` in the pairs where the mask holds, and ``second`` in the others."""
        if not pairs.any():
            return second
        share = pairs[model.evidence.source.batch].float()
        return cls.of(
            model,
            Candidates.mix([first.beliefs, second.beliefs], torch.stack([share, 1 - share]), SETTINGS.width),
        )

    def agrees(self, other: "Run") -> Tensor:
        return self.beliefs.best()[0] == other.beliefs.best()[0]

    def differs(self, other: "Run") -> Tensor:
        """The mask of the classes for which both runs have a likely partner, but not the same."""
        (first, belief), (second, other_belief) = self.beliefs.best(), other.beliefs.best()
        return (first != second) & (belief > 0.5) & (other_belief > 0.5)


def infer(
    model: Model,
    seeds: Tensor,
    groups: Groups,
    random: Random,
    max_steps: int,
    report: Callable[[float], None],
) -> tuple[Run, dict[str, Any]]:
    """The run that grows from the candidates ``seeds``, which were drawn within ``groups``, and its log."""
    evidence, is_faint = _sharpened(model.evidence, seeds, groups, random)
    model, source, changes = model.given(evidence), evidence.source, []
    state = State.initial(evidence, seeds, groups, random)
    progress, is_open = torch.zeros_like(source.num_nodes), torch.ones_like(is_faint)
    slack = torch.full_like(source.degree, -torch.inf)  # the log-odds of lead that each row can spare
    fewer = torch.minimum(source.num_nodes, evidence.target.num_nodes)
    for number in range(max_steps):
        if not len(rows := (_in_doubt(evidence, state, slack) & is_open[source.batch]).nonzero()[:, 0]):
            break
        conditions = Conditions.estimate(model, state, progress, is_faint, blind=number == 0)
        state, moved = _stepped(model, state, conditions, rows, slack)
        change = source.total(moved)
        matched = source.total(state.mass)
        changes.append((change := change / matched.clamp(min=1)).mean())
        report(len(changes) / max_steps)
        is_open = is_open & ((progress < 1) | (change >= SETTINGS.tolerance))
        progress = (progress + (1 + SETTINGS.hurry * matched / fewer) / SETTINGS.ramp).clamp(max=1)
    run = Run.of(model.given(evidence.only(*evidence.given)), state.beliefs)  # lets go of the rest
    log = {
        "change": torch.stack(changes).tolist(),
        "edge term": float(run.score.edges.sum()),
        "surprise": float(run.score.surprise.mean()),
    }
    log["conserved"] = float(run.score.kept.float().mean().nan_to_num(1.0))
    log["survival"] = float(conditions.coupling.survival.mean())
    return run, log | {
        "weights": {name: float(each.weight.mean()) for name, each in evidence.potentials.items()}
    }


def _permitted(evidence: Evidence, beliefs: Candidates) -> Candidates:
    """Without the barred pairs, whose beliefs are tiny but not 0. Twins share their constraints."""
    if not (constraints := evidence.problem.constraints):
        return beliefs
    is_barred = constraints.bars(evidence.source.first[:, None], evidence.target.first[beliefs.index])
    return replace(beliefs, index=beliefs.index.masked_fill(is_barred, -1)).with_score(beliefs.score)


def _in_doubt(evidence: Evidence, state: State, slack: Tensor) -> Tensor:
    """The rows that have no lead to spare, or whose partner others believe in too."""
    partner, size = state.partner.clamp(min=0), evidence.target.size
    excess = segment_sum(state.leading * evidence.source.size, partner, len(size)) - size
    return (slack <= 0) | (excess.index_select(0, partner) > SETTINGS.min_belief)


def _stepped(
    model: Model, state: State, conditions: Conditions, rows: Tensor, slack: Tensor
) -> tuple[State, Tensor]:
    """The state after a step on ``rows``, and the belief that each row moved. It updates ``slack``."""
    new, source = step(model, state, conditions, rows), model.evidence.source
    if len(rows) < len(slack):
        for whole, part in zip(state[:-1], new[:-1], strict=True):
            whole.index_copy_(0, rows, part)
    state = new if len(rows) == len(slack) else state._replace(price=new.price)
    moved = torch.zeros_like(slack).index_copy_(0, rows, new.moved)
    slack.index_copy_(0, rows, new.lead - SETTINGS.horizon).sub_(
        source.influence @ moved, alpha=SETTINGS.horizon
    )
    return state, moved


def _sharpened(evidence: Evidence, seeds: Tensor, groups: Groups, random: Random) -> tuple[Evidence, Tensor]:
    """Where all nodes look alike, beliefs are too faint to harden early, and must be helped to catch on."""
    source, signature = evidence.source, evidence.potentials[SIGNATURE]
    first = torch.ones_like(source.num_nodes)
    if evidence.target.num_nodes.max() * SETTINGS.tolerance < 1:  # even equal beliefs are not faint
        return evidence, first > 1
    rows = evidence.rows[:: 1 + len(source) // (SETTINGS.sample * source.num_pairs)]
    index, log_count = evidence.alternatives(rows, seeds[rows], random, groups)
    values, pair = evidence.values(rows, index), source.batch[rows]
    for _ in range(SETTINGS.sharpenings):
        beliefs = ((values * evidence.weights()[pair, None]).sum(2) + log_count).softmax(1)
        leading = beliefs[:, : seeds.size(1)].amax(1).nan_to_num(1.0)
        if not (is_faint := segment_mean(leading, pair, source.num_pairs) <= SETTINGS.tolerance).any():
            break
        first = first * (1 + is_faint)
        evidence = evidence.including({SIGNATURE: replace(signature, first=first)})
    return evidence, first > 1
