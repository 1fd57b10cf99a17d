"""Nearest neighbours across two point sets, within groups."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from pyg_edna.runtime.threads import num_threads, share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import offsets

LEAF_SIZE = 64  # scanning a leaf is cheaper than descending further
QUERY_BLOCK = 30_000  # queries that take well under a second, so that Ctrl-C gets through
TIE_SPREAD = 1e-9  # of the largest coordinate: below float32's resolution
TREE_SLACK = 1.0  # a neighbour may be this much farther, relatively, than the exact one


def nearest(source: Tensor, target: Tensor, k: int, source_group: Tensor, target_group: Tensor) -> Tensor:
    """For each source row, the ``k`` nearest target rows of its group, in order, padded with -1."""
    num_groups = int(max(source_group.max(), target_group.max())) + 1
    counts = target_group.bincount(minlength=num_groups)
    ptr, order = offsets(counts), target_group.argsort(stable=True)
    large = (counts * source_group.bincount(minlength=num_groups) > SETTINGS.exact_pairs) & (counts > k)
    target = target[order]

    low = ptr[source_group]
    index = kernels.nearest(source, target, low, low + counts.where(~large, 0)[source_group], k)
    for group in large.nonzero()[:, 0].tolist():
        rows = source_group == group
        index[rows] = ptr[group] + _approximate(source[rows], target[ptr[group] : ptr[group + 1]], k)
    return order[index].where(index >= 0, -1)


def _approximate(source: Tensor, target: Tensor, k: int) -> Tensor:
    """Search the leading principal components with a k-d tree."""
    if source.size(1) > SETTINGS.tree_dims:
        axes = torch.linalg.eigh(target.T.cov()).eigenvectors[:, -SETTINGS.tree_dims :]
        source, target = source @ axes, target @ axes
    points, queries = (side.cpu().numpy() for side in (target, source))
    # Equal points would share one leaf of any size, which each query then reads whole.
    spread = TIE_SPREAD * max(float(np.abs(points).max()), 1e-20)
    points = points + np.random.default_rng(0).uniform(-spread, spread, points.shape)
    # With both sides in the order of their own tree, each query finds the cache warm from the last.
    point_order, query_order = (tree.indices for tree in share(_tree, (points, queries)))
    tree, index = _tree(points[point_order]), np.empty((len(source), k), np.int64)
    for rows in np.array_split(query_order, 1 + len(source) // QUERY_BLOCK):
        found = tree.query(queries[rows], k, eps=TREE_SLACK, workers=num_threads())[1]
        index[rows] = point_order[found].reshape(-1, k)
    return torch.from_numpy(index).to(source.device)


def _tree(points: np.ndarray) -> KDTree:
    return KDTree(points, LEAF_SIZE, balanced_tree=False)
