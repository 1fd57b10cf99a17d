"""Vectors on the nodes: ``x``, and embeddings that were given as a start."""

import torch
from torch import Tensor

from pyg_edna.baselines.signature import neighbor_mean
from pyg_edna.data import Problem, Random
from pyg_edna.model.potential import Potential
from pyg_edna.model.terms.base import NodeTerm
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import segment_mean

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
        return potentials


def _sketch(x: Tensor, random: Random) -> Tensor:
    x = x - x.mean(0)
    if x.size(1) <= SETTINGS.feature_dims:
        return x
    # A sketch leans to the leading components, yet keeps rare columns apart, which PCA would drop.
    return x @ torch.linalg.qr(x.T @ (x @ random.normal(x.size(1), SETTINGS.feature_dims))).Q
