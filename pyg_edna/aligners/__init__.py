"""Modules from a pair of graphs to an alignment, and the tools for writing one."""

from pyg_edna.aligners.base import Aligner
from pyg_edna.aligners.convex.final_p import FinalP
from pyg_edna.aligners.convex.moana import Moana
from pyg_edna.aligners.edna.aligner import EDNA
from pyg_edna.confidence.assess import audit
from pyg_edna.inference.matching import match
from pyg_edna.sparse.kernels import distances
from pyg_edna.sparse.neighbors import nearest

__all__ = ["EDNA", "Aligner", "FinalP", "Moana", "audit", "distances", "match", "nearest"]
