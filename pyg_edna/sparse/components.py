"""Connected components, on any device."""

import torch
from torch import Tensor

from pyg_edna.sparse.csr import Csr


def components(adj: Csr) -> Tensor:
    """For each node of an undirected graph, the lowest id in its component."""
    label = torch.arange(adj.num_rows, device=adj.ptr.device)
    while True:  # hook each tree to its lowest neighbour, then halve the paths: O(log n) rounds
        hooked = label.scatter_reduce(0, label[adj.row], label[adj.col], "amin")
        hooked = hooked[hooked[hooked]]
        if torch.equal(hooked, label):
            return label
        label = hooked
