"""Approximate nearest neighbours in few dimensions, on any device. A query reads some cells of a tree."""

import math

import torch
from torch import Tensor

from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import kernels
from pyg_edna.sparse.blocks import block_size

CELL = 64  # points in a cell, at most
NEARBY = 64  # cells around its own from which a query chooses
READ, ROUGH_READ = 32, 8  # of those
BRANCHES = 4  # of a node of the tree, which halves the sorts that a binary one takes


def by_cells(source: Tensor, target: Tensor, k: int, rough: bool = False) -> Tensor:
    """The cells divide the leading principal components. Within them every column counts."""
    # On principal axes few points tie, as many would on a coordinate such as the degree.
    axes = torch.linalg.eigh(
        target[:: 1 + len(target) // SETTINGS.large_sample].T.cov().reshape(source.size(1), -1)
    )
    axes, n = axes.eigenvectors[:, -SETTINGS.tree_dims :], len(target)
    queries, points = source @ axes, target @ axes
    members, cell = _tree(points, queries, max(CELL, k))
    centres, own = points[members % n].mean(1), torch.arange(len(members), device=cell.device)
    if len(own) > SETTINGS.dense_nodes:
        nearby = by_cells(centres, centres, NEARBY, rough).clamp(min=0)
    else:
        nearby = kernels.nearest(centres, centres, 0 * own, 0 * own + len(own), min(NEARBY, len(own)))
    around = centres[nearby].mT.contiguous()
    held = target[members % n].masked_fill_((members >= n)[..., None], torch.inf).mT.contiguous()
    index, count = cell.new_empty(len(source), k), min(ROUGH_READ if rough else READ, len(own))

    def search(rows: Tensor) -> None:
        home = cell[rows, None]
        read = nearby.take(kernels.nearest_among(queries[rows], around, home, count))
        # Its own cell holds its equals, but among equal centres it may not have been found.
        read[:, -1:] = read[:, -1:].where((read == home).any(1, keepdim=True), home)
        found = members.take(kernels.nearest_among(source[rows], held, read, k))
        index[rows] = found.where(found < n, -1)

    share(search, cell.argsort(stable=True).split(block_size(source) // k))
    return index


def _tree(points: Tensor, queries: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The points ``[cells, width]`` of cells of equal size, and the cell of each query.

    Ids past the end fill the cells up, and lie where the first points do.
    """
    fans, count, n = [], -(-len(points) // size), len(points)
    while count > 1:
        fans.append(min(BRANCHES, count))
        count = -(-count // fans[-1])
    members = torch.arange(math.prod(fans) * -(-n // math.prod(fans)), device=points.device)[None]
    cell, columns = members.new_zeros(len(queries)), points.T.contiguous()
    for fan in fans:
        ids = members % n
        dim = points[ids[:, :: 1 + ids.size(1) // CELL]].var(1).argmax(1, keepdim=True)
        key, order = columns.take(dim * n + ids).sort(dim=1, stable=True)
        cuts = key.view(len(key), fan, -1)[:, 1:, 0]
        members = members.gather(1, order).view(len(key) * fan, -1)
        cell = cell * fan + (queries.gather(1, dim[cell]) >= cuts[cell]).sum(1)
    return members, cell
