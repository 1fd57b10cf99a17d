"""Tree counts: first pairs for large sparse graphs whose nodes all look alike to the signature.

Each shape of tree that hangs from a node gives one number about it. Any one is weak, since a tree
of k edges seldom survives whole, but there are many shapes and they are nearly independent.
"""

import torch
from torch import Tensor

from pyg_edna.data import Csr
from pyg_edna.evidence.twins import Classes

MAX_EDGES = 7  # in a tree, which makes 85 shapes
CLIP = 2.5  # standard deviations; products of counts have heavy tails
EDGE_CORRELATION = 0.85  # of a count between the graphs, for each edge in its tree
RIDGE = 1e-4  # keeps shapes apart that a regular graph makes equal
NUM_HUBS = 6000  # nodes of highest degree, whose counts say most, are compared all against all
MIN_NODES = 1000  # fewer cannot estimate the counts' covariance, and restarts do as well
KEPT_SHARE = 0.15  # of those nodes become pairs


def tree_pairs(source: Classes, target: Classes, pairs: Tensor) -> Csr:
    """Likely partners, in the pairs of the batch where the mask holds."""
    found = [source.batch.new_empty(2, 0)]
    sizes = torch.minimum(source.batch.bincount(), target.batch.bincount())
    for pair in (pairs & (sizes >= MIN_NODES)).nonzero()[:, 0]:
        (rows, x, edges), (cols, y, _) = (_hubs(side, side.batch == pair) for side in (source, target))
        # The log-likelihood ratio of correlated normal counts.
        correlation = EDGE_CORRELATION**edges
        weight = correlation / (1 - correlation**2)
        costs = [side.square() @ (weight * correlation / 2) for side in (x, y)]
        score = ((x * weight) @ y.T).sub_(costs[0][:, None]).sub_(costs[1])
        rivals = score.logsumexp(1, keepdim=True) / 2, score.logsumexp(0) / 2
        lead, partner = score.sub_(rivals[0]).sub_(rivals[1]).max(1)
        best = lead.topk(int(KEPT_SHARE * len(lead))).indices
        found.append(torch.stack([rows[best], cols[partner[best]]]))
    row, col = torch.cat(found, dim=1)
    return Csr.indicator(row, col, (len(source), len(target)))


def _hubs(side: Classes, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The masked classes of highest degree, their uncorrelated counts, and the edges of each count's tree."""
    adj = side.adj.submatrix(mask, mask)
    degree = adj.sum()[:, None]
    hubs = degree[:, 0].topk(min(NUM_HUBS, len(degree))).indices
    # A branch is an edge with a tree at its end, and a tree a product of branches, each listed once.
    branches: list[tuple[Tensor, int]] = []
    products = [[(torch.ones_like(degree[:, 0]), 0)]]  # by size: values, and the last branch in each
    trees, sums, counts = _Whitener(), _Whitener(), _Whitener()
    edges, out = [], []
    for size in range(1, MAX_EDGES + 1):
        tree = torch.stack([value for value, _ in products[-1]], dim=1)
        total = adj @ (trees(tree).clamp(-CLIP, CLIP) if size > 1 else tree)
        out.append(counts(total / degree.clamp(min=1).sqrt() if size > 1 else total)[hubs])
        edges += [size] * total.size(1)
        if size < MAX_EDGES:
            branches += [(column, size) for column in sums(total).clamp(-CLIP, CLIP).T]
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
