"""Two graphs laid over each other by a matching."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Alignment, Graph
from pyg_edna.data.checks import check_matching
from pyg_edna.sparse import Csr, kernels
from pyg_edna.sparse.blocks import by_blocks


@dataclass(frozen=True, eq=False)
class Overlay:
    source: Graph
    target: Graph
    matching: Tensor

    @classmethod
    def of(cls, alignment: Alignment | Tensor, source: Data, target: Data) -> Overlay:
        left, right = Graph.from_data(source, "source"), Graph.from_data(target, "target")
        matching = check_matching("matching", matching_of(alignment), left.num_nodes, right.num_nodes)
        return cls(left, right, matching.to(left.batch.device))

    def flipped(self) -> Overlay:
        return Overlay(self.target, self.source, self.inverse)

    @property
    def directed(self) -> bool:
        return self.source.directed or self.target.directed

    @cached_property
    def inverse(self) -> Tensor:
        """A partner of each target node, or -1."""
        return inverted(self.matching, self.target.num_nodes)

    @cached_property
    def images(self) -> Tensor:
        """For each entry of the source's adjacency, the target's entry that it falls on, or -1."""
        return images(self.source.adj.row, self.source.adj.col, self.matching, self.target.adj)

    @cached_property
    def link_images(self) -> Tensor:
        """The same for the ``links``, which have no direction."""
        return images(self.source.links.row, self.source.links.col, self.matching, self.target.links)

    @property
    def in_target(self) -> Tensor:
        """The mask of the source's edges that are conserved."""
        return self.images >= 0

    @cached_property
    def in_source(self) -> Tensor:
        """The mask of the target's edges that are conserved."""
        return self.images[self.in_target].bincount(minlength=len(self.target.adj.col)) > 0


def inverted(matching: Tensor, num_targets: int) -> Tensor:
    rows = (matching >= 0).nonzero()[:, 0]
    return matching.new_full((num_targets,), -1).index_put_((matching[rows],), rows)


def images(row: Tensor, col: Tensor, partner: Tensor, target: Csr) -> Tensor:
    """The entry of ``target`` that each edge falls on when its ends go to their ``partner``, or -1."""

    def found(row: Tensor, col: Tensor) -> tuple[Tensor]:
        row = partner.index_select(0, row)
        return (kernels.find(target, row.clamp(min=0), partner.index_select(0, col).where(row >= 0, -1)),)

    return by_blocks(found, row, col)[0]


def matching_of(alignment: Alignment | Tensor) -> Tensor:
    return alignment.matching if isinstance(alignment, Alignment) else check_matching("matching", alignment)
