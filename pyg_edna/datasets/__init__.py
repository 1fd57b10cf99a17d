"""Pairs with a known truth, for experiments."""

from pyg_edna.datasets.cells import random_cells
from pyg_edna.datasets.generated import RandomPairs, random_pair
from pyg_edna.datasets.public import ACMDBLP, PPI, FlyBrain, FoursquareTwitter, GrQc, PhoneEmail, Yeast
from pyg_edna.datasets.triples import random_triples

__all__ = [
    "ACMDBLP",
    "PPI",
    "FlyBrain",
    "FoursquareTwitter",
    "GrQc",
    "PhoneEmail",
    "RandomPairs",
    "Yeast",
    "random_cells",
    "random_pair",
    "random_triples",
]
