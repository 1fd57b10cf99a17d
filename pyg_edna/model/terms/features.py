"""Vectors on the nodes: ``x``, and embeddings that were given as a start."""

import torch
from torch import Tensor

from pyg_edna.baselines.signature import neighbor_mean
from pyg_edna.data import Problem, Random
from pyg_edna.model.evidence import RESOLUTION
from pyg_edna.model.potential import Potential
from pyg_edna.model.terms.base import NodeTerm
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.neighbors import nearest
from pyg_edna.sparse.segments import offsets, scramble, segment_mean, segment_sum

FLAT = 1e-6  # a spread that is only rounding error


class Features(NodeTerm):
    """Three views, as nothing says which suits the vectors: by column, by angle, and the neighbours' mean.

    Each is scaled so that a random pair is one unit apart.
    """

    def forward(self, problem: Problem, random: Random) -> dict[str, Potential]:
        return {
            f"{name} {view}": potential
            for name, vectors in problem.vectors().items()
            for view, potential in self._views(problem, torch.cat(vectors), random).items()
        }

    def _views(self, problem: Problem, x: Tensor, random: Random) -> dict[str, Potential]:
        x = x.double() if x.size(1) <= SETTINGS.feature_dims else x
        if not (span := x.amax(0) - x.amin(0)).any():  # such as the ones that stand in for missing features
            return {}
        views = {
            "by column": (x - x.amin(0)) / span.where(span > 0, 1),
            "by angle": torch.nn.functional.normalize(x),
        }
        views = {view: _sketch(z.float(), random) for view, z in views.items()}
        own = views["by angle" if x.size(1) > 2 else "by column"].split(problem.shape)
        views["nearby"] = torch.cat(
            [neighbor_mean(problem.source, own[0]), neighbor_mean(problem.target, own[1])]
        )
        batch, potentials = torch.cat([problem.source.batch, problem.target.batch]), {}
        for view, z in views.items():
            z = z - segment_mean(z, batch, problem.num_pairs)[batch]
            spread = (2 * segment_mean(z.square().sum(1), batch, problem.num_pairs)).sqrt()
            if (spread > FLAT).any():
                source, target = (z / spread.where(spread > FLAT, torch.inf)[batch, None]).split(
                    problem.shape
                )
                last = SETTINGS.redundancy if view == "nearby" else 1.0
                potentials[view] = Potential((source, target), self.weight, last=last)
        if (close := nearest_by_angle(problem, x.detach())) is not None:
            potentials["nearest"] = Potential(close, self.weight)
        return potentials


def nearest_by_angle(problem: Problem, x: Tensor) -> Csr | None:
    """Where a sketch or a tree would lose columns, each source's nearest targets by the exact cosine.

    A value is the lead over the last of them, in standard deviations of a random pair's cosine.
    """
    is_large = bool((problem.source.sizes * problem.target.sizes).max() > SETTINGS.exact_pairs)
    if x.size(1) <= (SETTINGS.tree_dims if is_large else SETTINGS.feature_dims):
        return None
    rows, cols = problem.source.batch, problem.target.batch
    batch = torch.cat([rows, cols])
    unit = (segment_sum(x, batch, problem.num_pairs) / batch.bincount()[:, None])[batch].sub_(x).float()
    source, target = unit.div_(unit.norm(dim=1, keepdim=True).clamp(min=1e-30)).split(problem.shape)
    index = nearest(source, target, 2 * SETTINGS.width, rows, cols, wide=True)
    cosine = 1 - kernels.distances(source, target, index).square() / 2
    anyone = offsets(problem.target.sizes)[rows] + scramble(index.sum(1)) % problem.target.sizes[rows]
    chance = 1 - kernels.distances(source, target, anyone[:, None])[:, 0].square() / 2
    spread = segment_mean(chance.square(), rows, problem.num_pairs).sqrt().clamp(min=FLAT)
    lead = (cosine - cosine.where(index >= 0, 1).amin(1, keepdim=True)) / spread[rows, None]
    return Csr.sum_of([Candidates(index, lead, len(target)).to_csr(lead > 1 / RESOLUTION)])


def _sketch(x: Tensor, random: Random) -> Tensor:
    x = x - x.mean(0)
    if x.size(1) <= SETTINGS.feature_dims:
        return x
    # A sketch leans to the leading components, yet keeps rare columns apart, which PCA would drop.
    return x @ torch.linalg.qr(x.T @ (x @ random.normal(x.size(1), SETTINGS.feature_dims))).Q
