"""What an edge carries, as one small label that both graphs share."""

import torch
from torch import Tensor

from pyg_edna.data import Graph, Random
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import quantiles, segment_mean, shared_ids

LLOYD_STEPS = 8


def edge_labels(graphs: tuple[Graph, Graph], use_types: bool) -> tuple[list[Tensor], Tensor, Tensor]:
    """For each side a label for each edge, from 1; and for each label from 0 its type and its coordinates.

    Label 0 is "no edge", and has a type of its own. Weights and attributes are rounded to a few levels.
    """
    types = shared_ids(
        *(g.edge_type if use_types and g.edge_type is not None else g.adj.col * 0 for g in graphs)
    )
    if graphs[0].edge_attr is not None:
        level, places = _codebook(graphs)
    else:  # heavy edges say most, so their bins are narrower
        bins = SETTINGS.weight_bins if graphs[0].weighted else 1
        level = torch.cat([(_ranks(g).square() * bins).long() if bins > 1 else g.adj.col * 0 for g in graphs])
        places = torch.arange(bins, device=level.device).float()[:, None] / bins
    codes, label = (torch.cat(types) * len(places) + level).unique(return_inverse=True)
    label_type = torch.cat([codes.new_full((1,), -1), codes // len(places)])
    return (
        list((label + 1).split([len(own) for own in types])),
        label_type,
        torch.cat([places[:1], places[codes % len(places)]]),
    )


def _ranks(graph: Graph) -> Tensor:
    return quantiles(graph.adj.value, graph.batch[graph.adj.row])


def _codebook(graphs: tuple[Graph, Graph]) -> tuple[Tensor, Tensor]:
    """k-means on the attributes and the weight, each scaled within its graph to the spread of ranks."""
    parts = []
    for graph in graphs:
        assert graph.edge_attr is not None
        x = torch.cat([graph.edge_attr, _ranks(graph)[:, None]], dim=1) if graph.weighted else graph.edge_attr
        key, size = graph.batch[graph.adj.row], len(graph.sizes)
        x = x - segment_mean(x, key, size)[key]
        parts.append((x / segment_mean(x.square(), key, size).sqrt().clamp(min=1e-6)[key]).float())
    x = torch.cat(parts) * SETTINGS.drift
    if not len(x):
        return x.new_zeros(0, dtype=torch.long), x.new_zeros(1, 1)
    sample = x[Random(0, x.device).permutation(len(x))[: SETTINGS.large_sample]]
    centres = sample[: SETTINGS.width]
    for _ in range(LLOYD_STEPS):
        used, nearest = torch.cdist(sample, centres).argmin(1).unique(return_inverse=True)
        centres = segment_mean(sample, nearest, len(used))
    return torch.cdist(x, centres).argmin(1), centres
