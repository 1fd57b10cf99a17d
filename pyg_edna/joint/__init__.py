"""Several graphs at once, and the two halves of one."""

from pyg_edna.joint.api import align_jointly
from pyg_edna.joint.halves import align_halves

__all__ = ["align_halves", "align_jointly"]
