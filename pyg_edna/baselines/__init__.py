"""Structural embeddings that give EDNA its first candidates."""

from pyg_edna.baselines.base import Baseline
from pyg_edna.baselines.ndegree import NDegree
from pyg_edna.baselines.signature import Signature

BASELINES: dict[str, type[Baseline]] = {"signature": Signature, "ndegree": NDegree}

__all__ = ["BASELINES", "Baseline", "NDegree", "Signature"]
