"""Modules from a pair of graphs to an alignment."""

from pyg_edna.aligners.base import Aligner
from pyg_edna.aligners.edna import EDNA
from pyg_edna.aligners.final_p import FinalP
from pyg_edna.aligners.moana import Moana

__all__ = ["EDNA", "Aligner", "FinalP", "Moana"]
