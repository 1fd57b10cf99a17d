"""Structural embeddings that give EDNA its first candidates."""

from pyg_edna.baselines.base import Baseline
from pyg_edna.baselines.ndegree import NDegree
from pyg_edna.baselines.regal import REGAL
from pyg_edna.baselines.signature import Signature
from pyg_edna.baselines.struc2vec import Struc2Vec

BASELINES: dict[str, type[Baseline]] = {
    "signature": Signature,
    "ndegree": NDegree,
    "regal": REGAL,
    "struc2vec": Struc2Vec,
}

__all__ = ["BASELINES", "REGAL", "Baseline", "NDegree", "Signature", "Struc2Vec"]
