"""Sparse matrices and the kernels on them. Nothing here knows about alignment."""

from pyg_edna.sparse.candidates import Candidates
from pyg_edna.sparse.csr import Csr

__all__ = ["Candidates", "Csr"]
