"""A coarse match by shape: entropic Gromov–Wasserstein between weighted landmarks, from many starts."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.aligners.soft.regions import Regions
from pyg_edna.data import Random
from pyg_edna.data.alignment import SURE
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import segment_sum

NUM_LANDMARKS, NUM_STARTS, NUM_FINALISTS = 192, 48, 12
BLURS = torch.logspace(-1.3, -2.1, 20).tolist()  # of the entropy, falling, in squared mean distances
TOLERANCE = 0.04  # a free energy that is higher by this share makes an answer e times less likely
MISFIT = 0.22  # the share of a blind coupling's distortion at which two shapes are as likely to differ as not
SMOOTHING = 2.0  # the duration of the heat that carries the landmarks' coordinates to their surroundings


class Landmarks(NamedTuple):
    """Each stands for the regions nearest to it. Their exact ``mass`` is what tells clusters apart."""

    of_region: Tensor
    mass: Tensor
    distance: Tensor

    @classmethod
    def of(cls, regions: Regions, positions: Tensor, random: Random) -> Landmarks:
        count = len(regions) if len(regions) <= NUM_LANDMARKS else NUM_LANDMARKS // 2
        own = positions[random.permutation(len(regions))[:count]]
        used, of_region = (positions @ own.T).argmax(1).unique(return_inverse=True)
        mass, distance = segment_sum(regions.mass, of_region, len(used)), torch.cdist(own[used], own[used])
        return cls(of_region, mass, distance / (mass @ distance @ mass).clamp(min=1e-6))


class Answers(NamedTuple):
    """Couplings ``[answers, sources, targets]`` of the landmarks, the best first, and the chance of each.

    What the chances lack of 1 is that the two shapes are not the same.
    """

    couplings: Tensor
    chance: Tensor


def transport(source: Landmarks, target: Landmarks, cost: Tensor | None, random: Random) -> Answers:
    """With a ``cost`` for each two landmarks, the one answer that it leads to."""
    if cost is not None:
        start = (-cost / cost.mean().clamp(min=1e-9) * SETTINGS.hops).softmax(1)[None]
        return Answers(_descend(source, target, start, cost, BLURS)[0], cost.new_ones(1))
    # A start takes two random pairs of landmarks as right.
    rows, cols = (random.integers(len(side.mass), NUM_STARTS, 2) for side in (source, target))
    gaps = source.distance[rows][..., None] - target.distance[cols][:, :, None]
    plans, energy = _descend(source, target, (-4 * gaps.square().sum(1)).softmax(2), 0, BLURS[:8])
    finalists = _distinct(plans, energy)[:NUM_FINALISTS]
    plans, energy = _descend(source, target, plans[finalists], 0, BLURS[8:])
    order = _distinct(plans, energy)
    both = torch.stack([plans[order[0]], source.mass[:, None] * target.mass])
    best, blind = (_distortion(source, target, both) * both).sum((1, 2))
    is_same = SURE / (1 + (best / blind.clamp(min=1e-9) / MISFIT) ** 4)  # shape alone is never sure
    return Answers(
        plans[order], is_same * (-energy[order] / (TOLERANCE * energy.min().clamp(min=1e-9))).softmax(0)
    )


def coordinates(coupling: Tensor, sides: list[Regions], landmarks: list[Landmarks]) -> list[Tensor]:
    """For each side's regions, shared axes on which coupled landmarks are near: correspondence analysis."""
    roots = coupling.sum(1).sqrt().clamp(min=1e-6), coupling.sum(0).sqrt().clamp(min=1e-6)
    left, values, right = torch.linalg.svd(coupling / roots[0][:, None] / roots[1], full_matrices=False)
    axes = slice(1, SETTINGS.parts + 2)
    scale = values[axes] / values[axes].norm().clamp(min=SETTINGS.min_belief)
    return [
        side.diffuse(
            (own[:, axes] * scale / root[:, None])[marks.of_region] * side.volume[:, None],
            scale.new_tensor(SMOOTHING),
        )
        for side, marks, own, root in zip(sides, landmarks, (left, right.T), roots, strict=True)
    ]


def _descend(
    source: Landmarks, target: Landmarks, plans: Tensor, cost: Tensor | float, blurs: list[float]
) -> tuple[Tensor, Tensor]:
    """Mirror descent on ``½ Σ (C[i, k] − D[j, l])² P[i, j] P[k, l] + ⟨cost, P⟩``, and the free energy."""
    p, q = source.mass[:, None], target.mass[:, None]
    plans, scale = plans * p / plans.sum(2, keepdim=True), torch.ones_like(q).expand(len(plans), -1, -1)

    for blur in blurs:
        slope = _distortion(source, target, plans) + cost
        kernel = ((slope.amin(2, keepdim=True) - slope) / blur).clamp_(min=-30).exp_().mul_(q.T)
        for _ in range(SETTINGS.sweeps):
            scale = q / (kernel.mT @ (p / (kernel @ scale)))
        plans = p / (kernel @ scale) * kernel * scale.mT
    entropy = torch.xlogy(plans, plans / p / q.T)
    return plans, ((_distortion(source, target, plans) / 2 + cost) * plans + blurs[-1] * entropy).sum((1, 2))


def _distortion(source: Landmarks, target: Landmarks, plans: Tensor) -> Tensor:
    """What each pair of landmarks adds to it, given the others."""
    c, d = source.distance, target.distance
    return c**2 @ source.mass[:, None] + plans.sum(1, keepdim=True) @ d**2 - 2 * c @ plans @ d


def _distinct(plans: Tensor, energy: Tensor) -> list[int]:
    """From the best up, those that move over a quarter of the mass from where any better one has it."""
    apart, kept = (torch.cdist(plans.flatten(1), plans.flatten(1), p=1) > 1 / 2).tolist(), list[int]()
    for number in energy.argsort().tolist():
        kept += [number] * all(apart[number][other] for other in kept)
    return kept
