"""Generated single cells, each measured by two assays that share no feature."""

from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.data.checks import check_count

STATE, WIDTHS = 6, (30, 20)  # the dimensions of a cell's hidden state, and of the two assays


class Cells(NamedTuple):
    """Two matrices with a row for each cell, the true pairs in a random order, and the source's types."""

    source: Tensor
    target: Tensor
    truth: Tensor
    types: Tensor


def random_cells(num_cells: int = 1000, num_types: int = 5, noise: float = 0.3, seed: int = 0) -> Cells:
    """A lineage in which each type branches off an earlier one. The first types are the commonest."""
    random, count = Random(seed), check_count("num_types", num_types)
    ends = 3 * random.normal(count + 1, STATE)
    parent = (random.uniform(count) * torch.arange(1, count + 1)).long()
    for number in range(count):
        ends[number + 1] = ends[parent[number]] + ends[number + 1] / 2
    shares = torch.arange(count, 0, -1.0).add(1).cumsum(0)
    types = torch.searchsorted(shares, random.uniform(check_count("num_cells", num_cells)) * shares[-1])
    state = ends[parent[types]].lerp(ends[types + 1], random.uniform(num_cells, 1) ** 0.3)
    state = state - state.mean(0) + noise * random.normal(num_cells, STATE)
    truth = torch.stack([random.permutation(num_cells) for _ in WIDTHS])
    source, target = (
        (
            (state @ torch.linalg.qr(random.normal(width, STATE)).Q.T)
            + 3 * random.normal(width)
            + noise / 2 * random.normal(num_cells, width)
        )[ids.argsort()]
        for width, ids in zip(WIDTHS, truth, strict=True)
    )
    return Cells(source, target, truth, types[truth[0].argsort()])
