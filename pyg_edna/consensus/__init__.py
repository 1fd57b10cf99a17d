"""The consensus stage: neighbours vote on each other's matches until they agree."""

from pyg_edna.consensus.balance import balance, compete
from pyg_edna.consensus.fit import Fit
from pyg_edna.consensus.rounds import Run, Schedule
from pyg_edna.consensus.votes import Election

__all__ = ["Election", "Fit", "Run", "Schedule", "balance", "compete"]
