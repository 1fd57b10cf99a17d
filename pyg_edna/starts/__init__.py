"""Where a run begins. Each start looks at the runs so far, and proposes a beginning or passes."""

from pyg_edna.starts.all_pairs import all_pairs
from pyg_edna.starts.base import Proposal, Start
from pyg_edna.starts.isomorphism import isomorphism
from pyg_edna.starts.restarts import flawless, repair, restart
from pyg_edna.starts.rival import rival
from pyg_edna.starts.signatures import refitted, signatures
from pyg_edna.starts.softassign import softassign
from pyg_edna.starts.trees import tree_counts

__all__ = [
    "Proposal",
    "Start",
    "all_pairs",
    "flawless",
    "isomorphism",
    "refitted",
    "repair",
    "restart",
    "rival",
    "signatures",
    "softassign",
    "tree_counts",
]
