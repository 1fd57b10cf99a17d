"""Plain records: what aligners take, pass between their stages, and return."""

from pyg_edna.data.alignment import Alignment, Level
from pyg_edna.data.graph import Graph
from pyg_edna.data.joint import JointAlignment
from pyg_edna.data.pair import PairData
from pyg_edna.data.problem import Problem
from pyg_edna.data.random import Random
from pyg_edna.data.solution import Solution
from pyg_edna.sparse.candidates import Candidates

__all__ = [
    "Alignment",
    "Candidates",
    "Graph",
    "JointAlignment",
    "Level",
    "PairData",
    "Problem",
    "Random",
    "Solution",
]
