"""Two graphs in one ``Data``, so that PyG's loaders, datasets and devices handle them as one."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
from torch_geometric.data.storage import GlobalStorage

from pyg_edna.data.checks import check_index, check_pairs, check_prior
from pyg_edna.data.conventions import in_agreement, with_edge_index
from pyg_edna.data.graph import Graph

SIDES = ("source", "target")
PAIR_INDICES = ("anchor_index", "prior_index", "truth_index")


class PairData(Data):
    """A source graph, a target graph, and what is known about their alignment.

    Every attribute of either graph is stored with the prefix ``source_`` or ``target_``. Known
    pairs are in ``anchor_index``, the prior in ``prior_index`` and ``prior_weight``, and the true
    pairs, which no aligner reads, in ``truth_index``. Each index is ``[2, K]``, source ids first.
    """

    @classmethod
    def from_graphs(
        cls,
        source: Data,
        target: Data,
        anchors: Tensor | None = None,
        prior: Tensor | None = None,
        truth: Tensor | None = None,
    ) -> PairData:
        """Check and join two graphs. ``prior`` is a sparse or dense ``[num_source, num_target]``."""
        pair = cls()
        source, target = in_agreement(with_edge_index(source, "source"), with_edge_index(target, "target"))
        for side, graph in zip(SIDES, (source, target), strict=True):
            Graph.from_data(graph, side)  # here, since in a batch a bad id would point into the next pair
            if graph.batch is not None:
                raise ValueError(f"{side} is a batch: make one pair of each two graphs, then batch the pairs")
            pair.set_side(side, graph)
        shape = source.num_nodes, target.num_nodes
        # Always present, if empty, so that pairs with and without them can share a batch.
        device = next((value.device for _, value in pair if isinstance(value, Tensor)), None)
        none = torch.empty(2, 0, dtype=torch.long, device=device)
        pair.anchor_index = none if anchors is None else check_index("anchors", anchors, *shape)
        pair.truth_index = none if truth is None else check_pairs("truth", truth, *shape)
        pair.prior_index, pair.prior_weight = (
            (none, none[0].float()) if prior is None else check_prior(prior, shape)
        )
        return pair

    def set_side(self, side: str, graph: Data) -> None:
        """Replace the source or the target. The caller keeps the pairs' ids in step."""
        for key in [key for key in self.to_dict() if key.startswith(f"{side}_")]:
            del self[key]
        for key, value in {**graph.to_dict(), "num_nodes": graph.num_nodes}.items():
            self[f"{side}_{key}"] = value
        self.num_nodes = sum(self._size(name) for name in SIDES if f"{name}_num_nodes" in self)

    @property
    def is_batch(self) -> bool:
        return isinstance(self, Batch)

    @property
    def source(self) -> Data:
        """The source graph; of a batch, all source graphs with their ``batch`` vector."""
        return self._side("source")

    @property
    def target(self) -> Data:
        return self._side("target")

    @property
    def anchors(self) -> Tensor | None:
        return self.anchor_index if self.anchor_index.numel() else None

    @property
    def truth(self) -> Tensor | None:
        return self.truth_index if self.truth_index.numel() else None

    @property
    def prior(self) -> Tensor | None:
        if not self.prior_weight.numel():
            return None
        shape = self._size("source"), self._size("target")
        return torch.sparse_coo_tensor(self.prior_index, self.prior_weight, shape, check_invariants=False)

    def __inc__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        if key in PAIR_INDICES:
            return torch.tensor([[self._size(side)] for side in SIDES])
        side, _, own = key.partition("_")
        return self._size(side) if side in SIDES and ("index" in own or own == "face") else 0

    def __cat_dim__(self, key: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        side, _, own = key.partition("_")
        if own == "face" and len(value) > 4:  # a data set that release 0.2.0 stored has them stacked
            return 0
        return super().__cat_dim__(own if side in SIDES else key, value, *args, **kwargs)

    def _size(self, side: str) -> int:
        size = self[f"{side}_num_nodes"]
        return size if isinstance(size, int) else int(size.sum())

    def _side(self, side: str) -> Data:
        prefix = f"{side}_"
        graph = Data(**{key.removeprefix(prefix): value for key, value in self if key.startswith(prefix)})
        sizes, graph.num_nodes = self[f"{side}_num_nodes"], self._size(side)
        if self.is_batch:
            graph.batch = torch.repeat_interleave(sizes.to(self.anchor_index.device))
        return graph


torch.serialization.add_safe_globals([PairData, DataEdgeAttr, DataTensorAttr, GlobalStorage])
