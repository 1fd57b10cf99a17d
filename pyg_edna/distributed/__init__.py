"""Many pairs, in this process or on Ray."""

from pyg_edna.distributed.many import align_many

__all__ = ["align_many"]
