"""Plain records: what aligners take, pass between their stages, and return."""

from pyg_edna.data.alignment import Alignment, Level
from pyg_edna.data.candidates import Candidates
from pyg_edna.data.csr import Csr
from pyg_edna.data.graph import Graph
from pyg_edna.data.pair import PairData
from pyg_edna.data.problem import Problem
from pyg_edna.data.random import Random

__all__ = ["Alignment", "Candidates", "Csr", "Graph", "Level", "PairData", "Problem", "Random"]
