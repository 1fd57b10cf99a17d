"""Transforms that make or change a ``PairData``."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_edna.data import PairData, Random
from pyg_edna.data.checks import check_choice
from pyg_edna.data.pair import PAIR_INDICES, SIDES
from pyg_edna.transforms.noise import RandomTransform, RemoveEdges, stream

TRACE = "traced_node_id"  # PyG takes an attribute with "node" in its name for one per node


@dataclass
class OnSides(BaseTransform):
    """Apply any PyG transform to both graphs of a pair, or to one ``side``.

    If it drops or reorders nodes, the known pairs, prior and truth follow.
    """

    transform: Callable[[Data], Data]
    side: str = "both"

    def __post_init__(self) -> None:
        check_choice("side", self.side, ("both", *SIDES))

    def forward(self, data: PairData) -> PairData:
        if not isinstance(data, PairData) or data.is_batch:
            raise TypeError(f"OnSides transforms one PairData, got {type(data).__name__}")
        for place, side in enumerate(SIDES):
            if self.side in ("both", side):
                graph, new_id = self._traced(getattr(data, side), data.anchor_index.device)
                data.set_side(side, graph)
                _renumber(data, place, new_id)
        return data

    def _traced(self, graph: Data, device: torch.device) -> tuple[Data, Tensor]:
        """The transformed graph, and the new id of each old node or -1."""
        n = graph.num_nodes
        graph[TRACE] = torch.arange(1, n + 1, device=device)  # from 1, as transforms pad new nodes with 0
        graph = self.transform(graph)
        trace = graph.pop(TRACE) if TRACE in graph else None
        if trace is None or len(trace) != graph.num_nodes:
            raise ValueError(
                f"{self.transform!r} does not carry node attributes along, so the pairs cannot follow"
            )
        new_id = trace.new_full((n + 1,), -1).index_put_(
            (trace,), torch.arange(len(trace), device=trace.device)
        )
        return graph, new_id[1:]


@dataclass
class ShuffleNodes(BaseTransform):
    """Renumber the nodes and reorder the edges at random, so that neither gives an answer away."""

    seed: int | None = None

    def forward(self, data: Data) -> Data:
        random = stream(self.seed, data.edge_index.device)
        data.num_nodes = data.num_nodes  # an inferred count could change with the ids
        return data.subgraph(random.permutation(data.num_nodes)).edge_subgraph(
            random.permutation(data.num_edges)
        )


@dataclass
class NoisyCopy(RandomTransform):
    """Pair a graph with a shuffled copy that lacks a share ``p`` of its edges, as the EDNA paper does.

    The result is a ``PairData`` with its ``truth``.
    """

    p: float = 0.05

    def forward(self, data: Data) -> PairData:
        random = stream(self.seed, data.edge_index.device)
        identity = torch.arange(data.num_nodes, device=random.device)
        pair = PairData.from_graphs(data, RemoveEdges(self.p, random.seed())(data), truth=identity)
        return shuffled(pair, random, ("target",))


class SplitAnchors(RandomTransform):
    """Move a random share ``p`` of a pair's truth to its known pairs, and leave the rest for testing."""

    def forward(self, data: PairData) -> PairData:
        truth = data.truth_index
        truth = truth[:, stream(self.seed, truth.device).permutation(truth.size(1))]
        count = round(self.p * truth.size(1))
        data.anchor_index = torch.cat([data.anchor_index, truth[:, :count]], 1)
        data.truth_index = truth[:, count:]
        return data


def shuffled(pair: PairData, random: Random, sides: tuple[str, ...] = SIDES) -> PairData:
    """The pair with each of ``sides`` shuffled on its own."""
    for side in sides:
        pair = OnSides(ShuffleNodes(random.seed()), side)(pair)
    return pair


def _renumber(pair: PairData, place: int, new_id: Tensor) -> None:
    for key in PAIR_INDICES:
        index = pair[key].clone()
        index[place] = new_id[index[place]]
        pair[key] = index[:, index[place] >= 0]
        if key == "prior_index":
            pair.prior_weight = pair.prior_weight[index[place] >= 0]
