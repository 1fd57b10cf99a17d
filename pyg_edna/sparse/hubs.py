"""Keep the work that a hub causes linear in its degree."""

import torch
from torch import Tensor

from pyg_edna.sparse import kernels
from pyg_edna.sparse.csr import Csr
from pyg_edna.sparse.segments import offsets


def split_hubs(matrix: Csr, reach: int, price: Tensor | None = None) -> tuple[Csr, Csr]:
    """The ``reach`` highest entries of each row, less the ``price`` of their columns, and the others."""
    hubs = (matrix.counts > reach).nonzero()[:, 0]
    if not len(hubs):
        return matrix, Csr(torch.zeros_like(matrix.ptr), matrix.col[:0], matrix.value[:0], matrix.num_cols)
    _, entry = matrix.entries_of(hubs)
    is_cut = torch.zeros_like(matrix.col, dtype=torch.bool).index_fill_(0, entry, True)
    if reach:
        merit = matrix.value.detach()[entry] - (0 if price is None else price.take(matrix.col[entry]))
        places = torch.arange(len(entry), device=entry.device)
        offers = Csr(offsets(matrix.counts[hubs]), places, merit - merit.min() + 1, len(entry))
        is_cut[entry[kernels.largest(offers, reach).col]] = False
    return kernels.keep(matrix, ~is_cut), kernels.keep(matrix, is_cut)
