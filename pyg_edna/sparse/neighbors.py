"""Nearest neighbours across two point sets, within groups."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.cells import by_cells
from pyg_edna.sparse.segments import offsets

LEAF_SIZE = 64  # targets that it takes to make a cluster
QUERY_BLOCK = 30_000  # queries that take well under a second, so that Ctrl-C gets through
LISTS, PROBES = 1024, 48  # of the inverted file: the clusters of the targets, and those that a query reads
CODE_COLUMNS = 4  # share one code of four bits
SHORTLIST = 4  # times k are found by their codes, and then ranked exactly


def nearest(
    source: Tensor,
    target: Tensor,
    k: int,
    source_group: Tensor,
    target_group: Tensor,
    wide: bool = False,
    rough: bool = False,
) -> Tensor:
    """For each source row, the ``k`` nearest target rows of its group, in order, padded with -1.

    Args:
        wide: Whether every column counts. Otherwise a large group is searched on its leading components.
        rough: Whether a miss is cheap, so that the search is approximate sooner and reads less.
    """
    limit = SETTINGS.exact_products // source.size(1) if wide else SETTINGS.exact_pairs
    limit //= 16 if rough and source.size(1) <= SETTINGS.tree_dims else 1
    num_groups = int(max(source_group.max(), target_group.max())) + 1
    counts = target_group.bincount(minlength=num_groups)
    ptr, order = offsets(counts), target_group.argsort(stable=True)
    large = (counts * source_group.bincount(minlength=num_groups) > limit) & (counts > k)
    search: Any = _by_inverted_file if wide else partial(by_cells, rough=rough)
    if num_groups == 1 and large:
        return search(source, target, k)

    target = target[order]
    low = ptr[source_group]
    index = kernels.nearest(source, target, low, low + counts.where(~large, 0)[source_group], k)
    for group in large.nonzero()[:, 0].tolist():
        rows = source_group == group
        found = search(source[rows], target[ptr[group] : ptr[group + 1]], k)
        index[rows] = (ptr[group] + found).where(found >= 0, -1)
    return order[index].where(index >= 0, -1)


def _by_inverted_file(source: Tensor, target: Tensor, k: int) -> Tensor:
    """Faiss reads the codes of the nearest clusters' members. It runs on the threads that ``share`` gives."""
    import faiss  # slow to load, and seldom needed

    def as_array(rows: Tensor) -> np.ndarray:
        faiss.omp_set_num_threads(1)
        return torch.nn.functional.pad(rows, (0, width - rows.size(1))).cpu().numpy()

    def search(rows: Tensor) -> Tensor:
        found = torch.from_numpy(index.search(as_array(rows), SHORTLIST * k)[1]).to(rows.device)
        return Candidates(found, -kernels.distances(rows, target, found), len(target)).top(k).index

    codes, lists = -(-source.size(1) // CODE_COLUMNS), min(LISTS, 1 + len(target) // LEAF_SIZE)
    index: Any = faiss.index_factory(width := codes * CODE_COLUMNS, f"IVF{lists},PQ{codes}x4fs")
    index.cp.min_points_per_centroid, index.pq.cp.min_points_per_centroid, index.nprobe = 1, 1, PROBES
    index.train(as_array(target[:: max(1, len(target) // (LEAF_SIZE * LISTS))]))
    for rows in target.split(QUERY_BLOCK):
        index.add(as_array(rows))
    return torch.cat(share(search, source.split(QUERY_BLOCK // 8)))
