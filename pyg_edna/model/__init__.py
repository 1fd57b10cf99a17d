"""The model: what makes one matching likelier than another. docs/model.md states it."""

from pyg_edna.model.evidence import Evidence, Groups
from pyg_edna.model.model import Model
from pyg_edna.model.potential import Potential
from pyg_edna.model.score import Score
from pyg_edna.model.terms import NodeTerm
from pyg_edna.model.twins import Classes

__all__ = ["Classes", "Evidence", "Groups", "Model", "NodeTerm", "Potential", "Score"]
