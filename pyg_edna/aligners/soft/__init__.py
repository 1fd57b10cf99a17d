"""Soft alignment, in which many nodes may share a target: samples of one population, and paralogues."""
