"""Moana's coarsening as a transform."""

from dataclasses import dataclass

from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from pyg_edna.aligners.convex.factorisation import Factorisation
from pyg_edna.data import Graph, PairData
from pyg_edna.data.checks import check_count
from pyg_edna.transforms.pairs import OnSides


@dataclass
class MoanaCoarsening(BaseTransform):
    """Add the multiresolution factorisation of "Multilevel Network Alignment" (Zhang et al.) to a graph.

    It is stored in plain ``moana_*`` tensors, which :class:`Moana` reuses and :meth:`read` opens.
    A ``PairData`` gets it on both sides.

    Args:
        num_levels: The number of levels of rotations; each about halves the clusters.
    """

    num_levels: int = 5

    def __post_init__(self) -> None:
        check_count("num_levels", self.num_levels)

    def forward(self, data: Data) -> Data:
        if isinstance(data, PairData):
            return OnSides(self)(data)
        graph = Graph.from_data(data)
        return data.update(Factorisation.of(graph, self.num_levels).attributes(graph))

    def read(self, data: Data) -> Factorisation:
        """The factorisation of a graph or batch; made afresh if missing or if the edges have changed."""
        return Factorisation.of(Graph.from_data(data), self.num_levels)
