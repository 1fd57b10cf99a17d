"""Where the nodes are: ``pos``, whatever its shift, scale, rotation or reflection."""

import math

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.model.potential import Potential
from pyg_edna.model.terms.base import NodeTerm
from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.neighbors import nearest

NUM_TURNS = 24  # first rotations for each angle that a rotation has, and as many reflections
NUM_POINTS = 96  # of the larger cloud, on which the starts are tried
BLURS = torch.logspace(-0.65, -1.05, 10).tolist()  # falling, in units of the cloud's radius
NUM_REFINEMENTS = 6


class Positions(NodeTerm):
    """The distance once the source's points are laid on the target's, in units of the usual error.

    A pair whose points fit as well in two ways gets no weight, so that the edges decide or show the symmetry.
    """

    def __init__(self, weight: float = 2.0) -> None:
        super().__init__(weight)

    def forward(self, problem: Problem, random: Random) -> dict[str, Potential]:
        if problem.source.pos is None or problem.target.pos is None:
            return {}
        clouds = (
            problem.source.pos.split(problem.source.sizes.tolist()),
            problem.target.pos.split(problem.target.sizes.tolist()),
        )
        streams = [Random(random.seed(), random.device) for _ in range(problem.num_pairs)]
        source, target = map(torch.cat, zip(*share(_registered, *clouds, streams), strict=True))
        return {"pos": Potential((source, target), self.weight)}


def _registered(source: Tensor, target: Tensor, random: Random) -> tuple[Tensor, Tensor]:
    """By soft matching of samples from many first rotations, and then by the nearest of all points."""
    source, target = ((x - x.mean(0)).float() for x in (source, target))
    source, target = (x / x.square().sum(1).mean().sqrt().clamp(min=1e-30) for x in (source, target))
    few, many = (_landmarks(x, NUM_POINTS / max(len(source), len(target))) for x in (source, target))
    turns = _first_turns(source, target, random)
    moved = few @ turns
    for blur in BLURS:
        weight = _closeness(moved, many, blur)
        weight = weight / (weight.sum(2, keepdim=True) + SETTINGS.min_belief)
        weight = weight / (weight.sum(1, keepdim=True) * len(many) / len(few)).clamp(min=1)
        turns, shifts = _similarity(
            few,
            weight @ many / weight.sum(2, keepdim=True).clamp(min=1e-20),
            weight.sum(2),
            many,
            weight.sum(1),
        )
        moved = few @ turns + shifts

    # The best few are judged on all of the target's points.
    order, fits = (
        _closeness(moved, many, BLURS[-1])
        .sum(2)
        .add(SETTINGS.min_belief)
        .log()
        .sum(1)
        .argsort(descending=True),
        [],
    )
    is_new = ~(
        torch.cdist(moved[order].flatten(1), moved[order].flatten(1)) < BLURS[0] * len(few) ** 0.5
    ).tril(-1).any(1)
    sample = source[random.permutation(len(source))[: SETTINGS.sample]]
    for start in order[is_new][: SETTINGS.runs + 1]:
        fit = _refined(few, many, turns[start], shifts[start])
        fits.append(
            fit if len(few) + len(many) == len(source) + len(target) else _refined(sample, target, *fit[1:])
        )
    fits.sort(key=lambda fit: float(fit[0]))
    error, turn, shift = fits[0]
    is_tied = any(
        other < error * (1 + SETTINGS.tolerance * SETTINGS.width) + 1e-4 and torch.dist(turn, own) > BLURS[0]
        for other, own, _ in fits[1:]
    )
    scale = (not is_tied) / error.clamp(min=BLURS[-1] / len(target))
    return (source @ turn + shift) * scale, target * scale


def _landmarks(points: Tensor, share: float) -> Tensor:
    """The points furthest from their neighbours, which tend to be the same in two views of one cloud."""
    if share >= 1:
        return points
    group = points.new_zeros(len(points), dtype=torch.long)
    gap = kernels.distances(points, points, nearest(points, points, SETTINGS.hops, group, group)).sum(1)
    return points[gap.topk(min(max(int(share * len(points)), SETTINGS.width), len(points))).indices]


def _first_turns(source: Tensor, target: Tensor, random: Random) -> Tensor:
    """Orthogonal matrices: the identity, those that lay principal axes on each other, and random ones."""
    d = source.size(1)
    axes = [torch.linalg.eigh(x.T @ x).eigenvectors for x in (source, target)]
    signs = 1 - 2 * (
        torch.arange(2 ** min(d, 3), device=source.device)[:, None]
        >> torch.arange(d - 1, -1, -1).to(source.device)
        & 1
    )
    if d == 2:
        angle = torch.arange(NUM_TURNS).to(source) * 2 * math.pi / NUM_TURNS
        others = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
        others = torch.cat([others, others.flip(1)])
    else:
        q, r = torch.linalg.qr(random.normal(2 * NUM_TURNS * min(d * (d - 1) // 2, 3), d, d))
        others = q * r.diagonal(dim1=1, dim2=2).sign()[:, None]
    return torch.cat([torch.eye(d).to(source)[None], axes[0] * signs[:, None] @ axes[1].T, others])


def _closeness(moved: Tensor, target: Tensor, blur: float) -> Tensor:
    squares = moved.square().sum(2, keepdim=True) + target.square().sum(1) - 2 * moved @ target.T
    return squares.div_(-2 * blur**2).clamp_(min=-30).exp_()


def _similarity(
    source: Tensor, images: Tensor, weight: Tensor, target: Tensor, taken: Tensor
) -> tuple[Tensor, Tensor]:
    """The scaled orthogonal maps and shifts that take ``source`` nearest to its weighted ``images``.

    The scale matches the spread of the ``taken`` targets, as least squares would shrink the source.
    """
    weight, taken = (each / each.sum(1, keepdim=True).clamp(min=1e-30) for each in (weight, taken))
    centre, aim = weight[:, None] @ source, weight[:, None] @ images
    left, _, right = torch.linalg.svd(((source - centre) * weight[..., None]).mT @ (images - aim))
    spreads = [
        (share * (x - mean).square().sum(2)).sum(1)
        for share, x, mean in ((weight, source, centre), (taken, target, aim))
    ]
    turns = left @ right * (spreads[1] / spreads[0].clamp(min=1e-12)).sqrt().clamp(1 / 2, 2)[:, None, None]
    return turns, aim - centre @ turns


def _refined(source: Tensor, target: Tensor, turn: Tensor, shift: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Iterated closest points, which weighs outliers down. Returns the usual error, the map and the shift."""
    groups = [x.new_zeros(len(x), dtype=torch.long) for x in (source, target)]
    for _ in range(NUM_REFINEMENTS):
        index = nearest(moved := source @ turn + shift, target, 1, groups[0], groups[1])
        distance, images = kernels.distances(moved, target, index)[:, 0], target[index[:, 0]]
        weight = (-(distance / (2 * distance.median()).clamp(min=1e-6)).square()).exp()[None]
        turn, shift = (each[0] for each in _similarity(source, images[None], weight, images, weight))
    return distance.clamp(max=2 * distance.median()).mean(), turn, shift
