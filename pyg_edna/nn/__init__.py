"""Layers on tensors, for use in any model."""

from pyg_edna.nn.heat_diffusion import HeatDiffusion

__all__ = ["HeatDiffusion"]
