"""Belief propagation on the model: a state, one pure step, and the driver that repeats it."""

from pyg_edna.inference.balance import balance, compete
from pyg_edna.inference.driver import Run, infer
from pyg_edna.inference.state import Conditions, State
from pyg_edna.inference.step import step

__all__ = ["Conditions", "Run", "State", "balance", "compete", "infer", "step"]
