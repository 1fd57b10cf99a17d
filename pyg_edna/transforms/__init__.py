"""PyG transforms for graphs and for pairs."""

from pyg_edna.transforms.coarsening import MoanaCoarsening
from pyg_edna.transforms.noise import AddEdges, FeatureNoise, RemoveEdges, RemoveNodes
from pyg_edna.transforms.pairs import NoisyCopy, OnSides, ShuffleNodes, SplitAnchors

__all__ = [
    "AddEdges",
    "FeatureNoise",
    "MoanaCoarsening",
    "NoisyCopy",
    "OnSides",
    "RemoveEdges",
    "RemoveNodes",
    "ShuffleNodes",
    "SplitAnchors",
]
