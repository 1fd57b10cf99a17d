"""The node terms. Each is one kind of evidence, in one file."""

from pyg_edna.model.terms.base import NodeTerm, even_odds
from pyg_edna.model.terms.features import Features
from pyg_edna.model.terms.positions import Positions
from pyg_edna.model.terms.prior import Prior
from pyg_edna.model.terms.structure import Structure

__all__ = ["Features", "NodeTerm", "Positions", "Prior", "Structure", "even_odds"]
