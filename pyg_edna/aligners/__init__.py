"""Modules from a pair of graphs to an alignment."""

from pyg_edna.aligners.base import Aligner
from pyg_edna.aligners.edna import EDNA

__all__ = ["EDNA", "Aligner"]
