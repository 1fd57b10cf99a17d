"""Experiments from YAML configs: pairs, methods and seeds in, a table and a plot out."""

from pyg_edna.experiments.runner import run_experiment

__all__ = ["run_experiment"]
