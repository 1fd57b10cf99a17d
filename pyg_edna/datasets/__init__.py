"""Pairs with a known truth, for experiments."""

from pyg_edna.datasets.generated import RandomPairs, random_pair

__all__ = ["RandomPairs", "random_pair"]
