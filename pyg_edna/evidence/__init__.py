"""What is known about pairs of nodes before the edges are matched."""

from pyg_edna.evidence.evidence import Cue, Evidence, Groups
from pyg_edna.evidence.gather import gather
from pyg_edna.evidence.twins import Classes
from pyg_edna.evidence.weigh import reweigh

__all__ = ["Classes", "Cue", "Evidence", "Groups", "gather", "reweigh"]
