"""PyG transforms for graphs and for pairs."""

from pyg_edna.transforms.noise import AddEdges, FeatureNoise, RemoveEdges, RemoveNodes
from pyg_edna.transforms.pairs import NoisyCopy, OnSides, ShuffleNodes, SplitAnchors

__all__ = [
    "AddEdges",
    "FeatureNoise",
    "NoisyCopy",
    "OnSides",
    "RemoveEdges",
    "RemoveNodes",
    "ShuffleNodes",
    "SplitAnchors",
]
