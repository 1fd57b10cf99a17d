"""Network alignment for PyTorch Geometric: given two graphs, find which node is which."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_edna.aligners import EDNA, Aligner, FinalP, Moana
    from pyg_edna.api import align
    from pyg_edna.clusters import cluster_levels
    from pyg_edna.data import Alignment, PairData
    from pyg_edna.evolve import Evolution
    from pyg_edna.io import read_graph

__version__ = "0.1.0"
__all__ = [
    "EDNA",
    "Aligner",
    "Alignment",
    "Evolution",
    "FinalP",
    "Moana",
    "PairData",
    "align",
    "cluster_levels",
    "read_graph",
]

# Names load on first use, so that the command line can answer --help without importing torch.
_HOMES = {
    "align": "api",
    "Aligner": "aligners",
    "EDNA": "aligners",
    "FinalP": "aligners",
    "Moana": "aligners",
    "cluster_levels": "clusters",
    "Alignment": "data",
    "PairData": "data",
    "Evolution": "evolve",
    "read_graph": "io",
}
_MODULES = ("baselines", "datasets", "io", "metrics", "nn", "transforms")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"pyg_edna.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"pyg_edna.{name}")
    raise AttributeError(f"module 'pyg_edna' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
