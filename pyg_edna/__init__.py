"""Network alignment for PyTorch Geometric: given two graphs, find which node is which."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_edna.aligners import EDNA, Aligner, FinalP, Moana
    from pyg_edna.aligners.convex.levels import cluster_levels
    from pyg_edna.aligners.edna.evolve import Evolution
    from pyg_edna.analysis import (
        consensus_network,
        conserved_modules,
        merged_network,
        predict_edges,
        relation_map,
        transfer_labels,
    )
    from pyg_edna.api import align
    from pyg_edna.data import Alignment, JointAlignment, PairData
    from pyg_edna.distributed import align_many
    from pyg_edna.io import read_graph
    from pyg_edna.joint import align_halves, align_jointly

__version__ = "0.2.0"
__all__ = [
    "EDNA",
    "Aligner",
    "Alignment",
    "Evolution",
    "FinalP",
    "JointAlignment",
    "Moana",
    "PairData",
    "align",
    "align_halves",
    "align_jointly",
    "align_many",
    "cluster_levels",
    "consensus_network",
    "conserved_modules",
    "merged_network",
    "predict_edges",
    "read_graph",
    "relation_map",
    "transfer_labels",
]

# Names load on first use, so that the command line can answer --help without importing torch.
_HOMES = {
    "align": "api",
    "align_many": "distributed",
    "align_jointly": "joint",
    "align_halves": "joint",
    "read_graph": "io",
    "JointAlignment": "data",
    "Alignment": "data",
    "PairData": "data",
    "EDNA": "aligners",
    "FinalP": "aligners",
    "Moana": "aligners",
    "Aligner": "aligners",
    "Evolution": "aligners.edna.evolve",
    "cluster_levels": "aligners.convex.levels",
    "transfer_labels": "analysis",
    "predict_edges": "analysis",
    "merged_network": "analysis",
    "consensus_network": "analysis",
    "relation_map": "analysis",
    "conserved_modules": "analysis",
}
_MODULES = ("baselines", "datasets", "io", "metrics", "model", "nn", "transforms", "viz")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"pyg_edna.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"pyg_edna.{name}")
    raise AttributeError(f"module 'pyg_edna' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
