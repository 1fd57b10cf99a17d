"""Nearest neighbours across two point sets, within groups."""

import torch
from scipy.spatial import KDTree
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data.segments import offsets

EXACT_PAIRS = 2**27  # a group with more pairs than this is searched approximately, in n log n
TREE_DIMS = 8  # a k-d tree stops pruning beyond about this many dimensions
TREE_SLACK = 1.0  # a neighbour may be this much farther, relatively, than the exact one


def nearest(source: Tensor, target: Tensor, k: int, source_group: Tensor, target_group: Tensor) -> Tensor:
    """For each source row, the ``k`` nearest target rows of its group, in order, padded with -1."""
    num_groups = int(max(source_group.max(), target_group.max())) + 1
    counts = target_group.bincount(minlength=num_groups)
    ptr, order = offsets(counts), target_group.argsort(stable=True)
    large = (counts * source_group.bincount(minlength=num_groups) > EXACT_PAIRS) & (counts > k)
    target = target[order]

    low = ptr[source_group]
    index = kernels.nearest(source, target, low, low + counts.where(~large, 0)[source_group], k)
    for group in large.nonzero()[:, 0].tolist():
        rows = source_group == group
        index[rows] = ptr[group] + _approximate(source[rows], target[ptr[group] : ptr[group + 1]], k)
    return order[index].where(index >= 0, -1)


def _approximate(source: Tensor, target: Tensor, k: int) -> Tensor:
    """Search the leading principal components with a k-d tree."""
    if source.size(1) > TREE_DIMS:
        axes = torch.linalg.eigh(target.T.cov()).eigenvectors[:, -TREE_DIMS:]
        source, target = source @ axes, target @ axes
    tree, queries = (KDTree(side.cpu().numpy(), balanced_tree=False) for side in (target, source))
    # In the order of their own tree, one query finds the cache warm from the last.
    found = tree.query(queries.data[queries.indices], k, eps=TREE_SLACK, workers=torch.get_num_threads())[1]
    index = torch.from_numpy(found).view(len(source), k)[torch.from_numpy(queries.indices).argsort()]
    return index.to(source.device)
