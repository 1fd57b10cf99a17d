"""The edge term: an edge of the source survives in the target, or else its image is as likely as any pair."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.data.overlay import images
from pyg_edna.model.evidence import Evidence
from pyg_edna.model.twins import Classes
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.segments import segment_sum


class Coupling(NamedTuple):
    """The edge term's numbers at one step, for each pair of graphs.

    Attributes:
        inverse_temperature: The weight of a message.
        discount: A message over an edge in ``t`` triangles repeats others, and weighs ``(1 + t)^-discount``.
        survival: The chance ``[pairs, kinds]`` that a source edge is also a target edge.
        affinity: How much likelier than chance a surviving edge of each kind is to be of each kind.
            With relations it is sparse: the chance of each of the target's kinds, after that of any link.
        explained: The share of the target's edges that are source edges.
    """

    inverse_temperature: Tensor
    discount: Tensor
    survival: Tensor
    affinity: Tensor | Csr
    explained: Tensor


class Leaders(NamedTuple):
    """Each source class's best candidate, its belief in that one, and its belief in all of them."""

    partner: Tensor
    belief: Tensor
    mass: Tensor


class EdgeTerm(torch.nn.Module):
    """Its parameters are first guesses and schedules. The rest is estimated from the beliefs.

    Attributes:
        survival_logit: The log-odds that an edge survives, until the beliefs say otherwise.
        inverse_temperature: At the start of a run, since beliefs that harden early stay wrong; at its
            end; and at the end for an exact copy.
        discount: A factor on the discount at the end of a run. That is less for a copy, exact or not.
    """

    def __init__(self) -> None:
        super().__init__()
        self.survival_logit = _parameter(math.log(5))
        self.inverse_temperature = _parameter([0.3, 0.7, 1.1])
        self.discount = _parameter(1.0)

    def forward(
        self, evidence: Evidence, leaders: Leaders | None, progress: Tensor, is_faint: Tensor
    ) -> Coupling:
        """The coupling when each pair's run has made ``progress``. Without ``leaders``, the first guess."""
        source, target, frequency = evidence.source, evidence.target, evidence.kinds.frequency
        # A target with fewer edges per node cannot keep them all.
        density = target.mean(target.degree) / source.mean(source.degree).clamp(min=1e-9)
        overall = torch.minimum(density, self.survival_logit.sigmoid())[:, None]
        survival, explained = overall.expand(-1, len(frequency)), torch.zeros_like(density)
        changes = torch.nn.functional.normalize(evidence.kinds.likeness * frequency, p=1)
        if leaders is not None:
            seen, survived, changed = _counts(evidence, leaders)
            overall = smoothed(survived.sum(1, keepdim=True), seen.sum(1, keepdim=True), overall)
            survival = smoothed(survived, seen, overall)
            changes = smoothed(changed, changed.sum(1, keepdim=True), changes)
            explained = (overall[:, 0] * source.total(leaders.mass * source.degree) / target.volume).clamp(
                max=1
            )
        affinity: Tensor | Csr = changes / frequency
        if evidence.relations:
            survival, affinity = _translation(evidence, leaders, overall)
        exactness = explained * overall[:, 0] ** 2
        first, inexact, exact = self.inverse_temperature
        last = inexact + (exact - inexact) * exactness
        discount = self.discount * overall[:, 0] ** 2 * (1 - exactness)
        return Coupling(
            last.lerp(torch.where(is_faint, (inexact + exact) / 2, first), 1 - progress),
            1 + (discount - 1) * progress,
            survival.clamp(SETTINGS.tolerance, 1 - SETTINGS.tolerance),  # no single edge may rule a pair out
            affinity,
            explained,
        )

    def worth(self, evidence: Evidence) -> Tensor:
        """For each pair, the nats that one conserved edge adds to a matching's score.

        Chance goes by density, so that the matching with the most conserved edges scores highest.
        """
        target = evidence.target
        return (
            self.survival_logit.exp() * against_chance(target.volume / target.num_nodes**2, target.room)
        ).log1p()


def against_chance(expected: Tensor, room: Tensor) -> Tensor:
    """One over the chance of an edge where degrees alone would put ``expected``, given ``Classes.room``."""
    return 1 + room / expected


def attraction(target: Classes, explained: Tensor) -> Tensor:
    """Chance edges go by degree only as far as the source's own edges leave that degree unexplained."""
    mean = (target.volume / target.num_nodes)[target.batch]
    return mean * (target.degree.clamp(min=1e-6) / mean.clamp(min=1e-6)) ** (1 - explained[target.batch])


def smoothed(count: Tensor, total: Tensor, guess: Tensor) -> Tensor:
    return (count + SETTINGS.pseudo_count * guess) / (total + SETTINGS.pseudo_count)


def _counts(evidence: Evidence, leaders: Leaders) -> tuple[Tensor, Tensor, Tensor]:
    """If the leaders are right: the edges ``[pairs, kinds]`` seen and survived, and the changes of kind."""
    source, target, (partner, belief, _) = evidence.source, evidence.target, leaders
    shape = source.num_pairs, (num_kinds := len(evidence.kinds.likeness))
    row, col, kind, count = evidence.wiring.sample
    image = images(row, col, partner, target.adj)
    # Two neighbours that want the same lone target say nothing about their edge.
    weight = belief[row] * belief[col] * count * ((partner[row] != partner[col]) | (image >= 0))
    cell, kept = source.batch[row] * num_kinds + kind, weight * (image >= 0)
    change = kind * num_kinds + (target.kind[image] if len(target.kind) else 0)
    return (
        segment_sum(weight, cell, math.prod(shape)).view(shape),
        segment_sum(kept, cell, math.prod(shape)).view(shape),
        segment_sum(kept, change, num_kinds**2).view(num_kinds, num_kinds),
    )


def _translation(evidence: Evidence, leaders: Leaders | None, overall: Tensor) -> tuple[Tensor, Csr]:
    """Each relation's survival, and its likeliest counterparts. What is not yet known goes to any link."""
    relations = evidence.relations
    assert relations is not None
    partner, belief = (evidence.rows * 0, evidence.source.degree * 0) if leaders is None else leaders[:2]
    seen, survived, changes = relations.counts(evidence.source, evidence.target, partner, belief)
    changes = kernels.largest(changes, SETTINGS.width // 2)
    known = changes.scaled(1 / (survived + SETTINGS.new_relation)[changes.row])
    anywhere = Csr.from_sorted(
        rows := torch.arange(len(seen), device=seen.device), 0 * rows, 1 - known.sum(), (len(seen), 1)
    )
    return smoothed(survived, seen, overall), anywhere.beside(known)


def _parameter(value: float | list[float]) -> torch.nn.Parameter:
    return torch.nn.Parameter(torch.tensor(value, dtype=torch.float32))
