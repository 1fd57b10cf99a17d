"""Tree counts: first pairs for large sparse graphs whose nodes all look alike to the signature.

Each shape of tree that hangs from a node gives one number about it. Any one is weak, since a tree
of k edges seldom survives whole, but there are many shapes and they are nearly independent.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.model import Classes, Model
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr
from pyg_edna.starts.base import Proposal

RIDGE = 1e-4  # keeps shapes apart that a regular graph makes equal


def tree_counts(model: Model, runs: Sequence[Run]) -> Proposal | None:
    """For pairs on which no run has done better than luck, and whose counts' covariance can be estimated."""
    source, target = model.evidence.source, model.evidence.target
    failed = torch.stack([run.score.surprise for run in runs]).amax(0) < SETTINGS.luck
    found = [source.batch.new_empty(2, 0)]
    sizes = torch.minimum(source.batch.bincount(), target.batch.bincount())
    for pair in (failed & (sizes >= SETTINGS.sample)).nonzero()[:, 0]:
        (rows, x, edges), (cols, y, _) = (_hubs(side, side.batch == pair) for side in (source, target))
        # The log-likelihood ratio of correlated normal counts.
        correlation = model.edges.survival_logit.sigmoid() ** edges
        weight = correlation / (1 - correlation**2)
        costs = [side.square() @ (weight * correlation / 2) for side in (x, y)]
        score = ((x * weight) @ y.T).sub_(costs[0][:, None]).sub_(costs[1])
        rivals = score.logsumexp(1, keepdim=True) / 2, score.logsumexp(0) / 2
        lead, partner = score.sub_(rivals[0]).sub_(rivals[1]).max(1)
        best = lead.topk(int(SETTINGS.tree_share * len(lead))).indices
        found.append(torch.stack([rows[best], cols[partner[best]]]))
    row, col = torch.cat(found, dim=1)
    return Proposal(Csr.indicator(row, col, (len(source), len(target)))) if len(row) else None


def _hubs(side: Classes, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The masked classes of highest degree, their uncorrelated counts, and the edges of each count's tree."""
    adj = side.adj.submatrix(mask, mask)
    degree = adj.sum()[:, None]
    hubs = degree[:, 0].topk(min(SETTINGS.large_sample, len(degree))).indices
    # A branch is an edge with a tree at its end, and a tree a product of branches, each listed once.
    branches: list[tuple[Tensor, int]] = []
    products = [[(torch.ones_like(degree[:, 0]), 0)]]  # by size: values, and the last branch in each
    trees, sums, counts = _Whitener(), _Whitener(), _Whitener()
    edges, out = [], []
    for size in range(1, SETTINGS.tree_edges + 1):
        tree = torch.stack([value for value, _ in products[-1]], dim=1)
        total = adj @ (trees(tree).clamp(-SETTINGS.tree_clip, SETTINGS.tree_clip) if size > 1 else tree)
        out.append(counts(total / degree.clamp(min=1).sqrt() if size > 1 else total)[hubs])
        edges += [size] * total.size(1)
        if size < SETTINGS.tree_edges:
            branches += [
                (column, size) for column in sums(total).clamp(-SETTINGS.tree_clip, SETTINGS.tree_clip).T
            ]
            products.append(
                [
                    (value * column, number)
                    for number, (column, own) in enumerate(branches)
                    for value, last in products[size - own]
                    if last <= number
                ]
            )
    return mask.nonzero()[hubs, 0], torch.cat(out, dim=1), degree.new_tensor(edges)


class _Whitener:
    """Makes columns standard, and uncorrelated with each other and with all that it has returned."""

    def __init__(self) -> None:
        self.earlier: list[Tensor] = []

    def __call__(self, x: Tensor) -> Tensor:
        x = x - x.mean(0)
        for basis in self.earlier:
            x = x.addmm_(basis, basis.T @ x, alpha=-1 / len(x))
        values, vectors = torch.linalg.eigh((x.T @ x).double() / len(x))
        # The symmetric root keeps each column near its own shape, so that both graphs agree on it.
        root = vectors * (values.clamp(min=0) + RIDGE * (1 + values[-1])).rsqrt() @ vectors.T
        self.earlier.append(x @ root.float())
        return self.earlier[-1]
