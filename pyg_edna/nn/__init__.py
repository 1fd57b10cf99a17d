"""Layers on tensors, for use in any model."""

from pyg_edna.nn.consensus import Consensus
from pyg_edna.nn.heat_diffusion import HeatDiffusion
from pyg_edna.nn.loss import MatchingLoss

__all__ = ["Consensus", "HeatDiffusion", "MatchingLoss"]
