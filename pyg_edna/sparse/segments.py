"""Tensor helpers for values that are grouped by an integer key."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pyg_edna.runtime import jit
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.sorting import sorted_entries


def offsets(counts: Tensor) -> Tensor:
    """Where each segment starts, and one past the end of the last."""
    return torch.cat([counts.new_zeros(1), counts.cumsum(0)])


def expand(starts: Tensor, counts: Tensor, size: int | None = None) -> tuple[Tensor, Tensor]:
    """Every position in the ranges ``[start, start + count)``, as (range number, position).

    A GPU need not be waited for if their number, ``size``, is given.
    """
    segment = torch.repeat_interleave(counts, output_size=size)
    shift = starts - offsets(counts)[:-1]
    return segment, torch.arange(len(segment), device=starts.device) + shift[segment]


def segment_sum(values: Tensor, key: Tensor, size: int) -> Tensor:
    """The sum of the rows of ``values`` for each key."""
    if size == 1:  # many times faster than adding up in one slot
        return values.sum(0, keepdim=True, dtype=values.dtype)
    if values.dim() > 1:
        return scatter(values, key, dim_size=size)
    return values.new_zeros(size).scatter_add_(0, key, values)


def segment_mean(values: Tensor, key: Tensor, size: int, weight: Tensor | None = None) -> Tensor:
    """The weighted mean of the rows of ``values`` for each key; 0 for a key without weight."""
    if size == 1 and weight is None and len(key):
        return values.sum(0, keepdim=True) / len(key)
    weight = values.new_ones(len(key)) if weight is None else weight.to(values.dtype)
    weight = weight.view(-1, *[1] * (values.dim() - 1))
    return segment_sum(values * weight, key, size) / segment_sum(weight, key, size).clamp(min=1e-30)


def segment_max(values: Tensor, key: Tensor, size: int) -> Tensor:
    """The largest value for each key; 0 for a key without values."""
    return scatter(values, key, dim_size=size, reduce="max")


def falling(score: Tensor) -> Tensor:
    """Integers in [0, 2³²) that rise as the scores fall. torch sorts integers several times faster."""
    if score.dtype != torch.float32:
        return score.neg().unique(return_inverse=True)[1]
    bits = (score + 0.0).view(torch.int32)  # adding zero turns -0 into 0
    return bits.bitwise_xor_((bits >> 31) & (2**31 - 1)).long().neg_().add_(2**31 - 1)


def rank_within(key: Tensor, score: Tensor) -> Tensor:
    """Each entry's place among those with its key: 0 for the highest score, ties in order."""
    if not jit.is_plain(key):  # without waiting for the number of keys
        order = (key * 2**32 + falling(score.detach())).argsort(stable=True)
        places = torch.arange(len(key), device=key.device) - torch.searchsorted(key[order], key[order])
        return torch.empty_like(order).scatter_(0, order, places)
    shape = int(key.max()) + 1 if len(key) else 0, 2**32
    ptr, _, order, _ = sorted_entries(key, falling(score.detach()), shape)
    places = torch.empty_like(order).scatter_(0, order, torch.arange(len(key), device=key.device))
    return places.sub_(ptr.index_select(0, key))


def quantiles(values: Tensor, key: Tensor) -> Tensor:
    """Each value's rank among those with its key as a share in (0, 1), with ties at their middle."""
    distinct, rank = values.unique(return_inverse=True)
    _, place, counts = (key * len(distinct) + rank).unique(return_inverse=True, return_counts=True)
    sizes = key.bincount()
    middle = (counts.cumsum(0) - counts.double() / 2)[place] - offsets(sizes)[key]
    return (middle / sizes[key]).float().clamp(max=1 - 1e-6)


def poisson_surprise(count: Tensor, expected: Tensor) -> Tensor:
    """Minus the log of Chernoff's bound on the chance of so high a count."""
    return (torch.xlogy(count, count / expected) - count + expected).where(count > expected, 0)


def scramble(key: Tensor) -> Tensor:
    """A 64-bit hash of each integer. Sums of such hashes stand for multisets."""
    return by_blocks(_scramble, key)[0]


def _scramble(key: Tensor) -> tuple[Tensor]:
    key = key + 0x2545F4914F6CDD1D
    key = key.bitwise_xor_(key >> 31).mul_(0x7FB5D329728EA185)
    key = key.bitwise_xor_(key >> 27).mul_(0x21DADEF4BC2DD44D)
    return (key.bitwise_xor_(key >> 33),)


def shared_ids(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Renumber two sets of labels from 0, so that equal labels stay equal across the sets."""
    ids = torch.cat([source, target]).unique(return_inverse=True)[1]
    return ids[: len(source)], ids[len(source) :]
