"""Graphs with types of node, as one graph for the aligner, and its answer by type again."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_edna.data import Alignment
from pyg_edna.data.checks import check_index, check_keys, check_prior
from pyg_edna.data.graph import node_vectors
from pyg_edna.io.convert import as_pairs, as_prior
from pyg_edna.sparse import Candidates

Ends = tuple[int, int]


def bipartite(matrix: Any) -> HeteroData:
    """A rectangular matrix as edges from the nodes of type ``row`` to those of type ``column``."""
    graph, labels = HeteroData(), matrix.axes if isinstance(matrix, pd.DataFrame) else (None, None)
    values = matrix.to_dense().cpu() if isinstance(matrix, Tensor) else matrix
    row, col, weight = scipy.sparse.find(values if scipy.sparse.issparse(values) else np.asarray(values))
    for name, size, names in zip(("row", "column"), matrix.shape, labels, strict=True):
        graph[name].num_nodes, graph[name].node_names = size, None if names is None else list(names)
    graph["row", "column"].edge_index = torch.tensor(np.stack([row, col])).long()
    graph["row", "column"].edge_weight = None if (weight == 1).all() else torch.tensor(weight).double()
    return graph


@dataclass(frozen=True)
class Typed:
    """``HeteroData``, under the names that messages call them. Nodes are numbered type by type, by name."""

    named: Mapping[str, HeteroData]

    def __post_init__(self) -> None:
        for label, graph in self.named.items():
            if not isinstance(graph, HeteroData):
                raise TypeError(
                    f"only some graphs are a HeteroData or a rectangular matrix, and {label} is not: "
                    "give all in the same form"
                )
            ends = {end for key in graph.edge_types for end in key[::2]}
            if unsized := [
                name
                for name in {*graph.node_types, *ends}
                if name not in graph.node_types or graph[name].num_nodes is None
            ]:
                raise ValueError(
                    f"{label} does not say how many nodes of type {unsized[0]!r} it has: set num_nodes"
                )
        if not self.shared:
            names = " and ".join(str(graph.node_types) for graph in self.graphs)
            raise ValueError(f"types of node match by name, but the graphs share none: they have {names}")

    @property
    def graphs(self) -> list[HeteroData]:
        return list(self.named.values())

    @property
    def shared(self) -> list[str]:
        """The types that at least two graphs have."""
        counts = Counter(name for graph in self.graphs for name in graph.node_types)
        return [name for name, count in counts.items() if count > 1]

    def spans(self, side: int) -> dict[str, slice]:
        names = sorted(self.graphs[side].node_types)
        firsts = [0, *accumulate(self.graphs[side][name].num_nodes for name in names)]
        return {name: slice(*firsts[place : place + 2]) for place, name in enumerate(names)}

    def flat(self, side: int) -> Data:
        graph, spans, label = self.graphs[side], self.spans(side), list(self.named)[side]
        edges = [
            check_index(
                f"{label}[{key}].edge_index",
                graph[key].edge_index,
                graph[key[0]].num_nodes,
                graph[key[2]].num_nodes,
            )
            for key in graph.edge_types
        ]
        device = edges[0].device if edges else None
        sizes = torch.tensor([span.stop - span.start for span in spans.values()], device=device)
        flat = Data(
            num_nodes=int(sizes.sum()), node_type=torch.repeat_interleave(sizes), node_type_names=list(spans)
        )
        if edges:
            shifts = (sizes.new_tensor([[spans[end].start] for end in key[::2]]) for key in graph.edge_types)
            flat.edge_index = torch.cat(
                [own + shift for own, shift in zip(edges, shifts, strict=True)], dim=1
            )
            flat.edge_type = torch.repeat_interleave(sizes.new_tensor([own.size(1) for own in edges]))
            flat.edge_type_names = graph.edge_types
            for key in "edge_weight", "edge_attr":
                values = self._padded(side, key, graph.edge_types, [own.size(1) for own in edges], "edge")
                flat[key] = values[:, 0] if values is not None and key == "edge_weight" else values
        for key in "x", "pos":
            flat[key] = self._padded(side, key, list(spans), sizes.tolist(), "node")
        return flat

    def pairs(self, given: Any, name: str, ends: Ends = (0, 1)) -> Tensor | None:
        """From a dict of each type's pairs, in any form that ``align`` takes."""
        found = []
        for kind, own in self._by_type(given, name, ends).items():
            sides = [self._named(side, kind) for side in ends]
            if (own := as_pairs(own, sides[0], sides[1], name)) is not None:
                found.append(
                    self._shifted(
                        check_index(f"{name}[{kind!r}]", own, sides[0].num_nodes, sides[1].num_nodes),
                        kind,
                        ends,
                    )
                )
        return torch.cat(found, dim=1) if found else None

    def prior(self, given: Any, ends: Ends = (0, 1)) -> Tensor | None:
        parts = []
        for kind, own in self._by_type(given, "prior", ends).items():
            source, target = (self._named(side, kind) for side in ends)
            index, value = check_prior(as_prior(own, source, target)[0], (source.num_nodes, target.num_nodes))
            parts.append((self._shifted(index, kind, ends), value / value.abs().max()))
        if not parts:
            return None
        index, value = (torch.cat(each, dim=-1) for each in zip(*parts, strict=True))
        return torch.sparse_coo_tensor(
            index, value, [self.graphs[side].num_nodes for side in ends], check_invariants=False
        )

    def split(self, result: Alignment) -> dict[str, Alignment]:
        found = {}
        for kind in self.shared:
            rows, cols = (self.spans(side)[kind] for side in (0, 1))
            index = (result.candidates.index[rows] - cols.start).clamp(min=-1)
            found[kind] = replace(
                result,
                matching=(result.matching[rows] - cols.start).clamp(min=-1),
                confidence=result.confidence[rows],
                candidates=Candidates(index, result.candidates.score[rows], cols.stop - cols.start),
                source_names=self.graphs[0][kind].get("node_names"),
                target_names=self.graphs[1][kind].get("node_names"),
                decisive=tuple(row - rows.start for row in result.decisive if rows.start <= row < rows.stop),
                prior_score=None if result.prior_score is None else result.prior_score[rows],
            )
        return found

    def _by_type(self, given: Any, name: str, ends: Ends) -> Mapping[str, Any]:
        if given is not None and not isinstance(given, Mapping):
            raise TypeError(
                f"for graphs with types of node, {name} must be a dict with an entry for each type"
            )
        check_keys(
            f"{name}: the type",
            given or (),
            [k for k in self.shared if all(k in self.spans(side) for side in ends)],
        )
        return given or {}

    def _named(self, side: int, kind: str) -> Data:
        store = self.graphs[side][kind]
        return Data(num_nodes=store.num_nodes, node_names=store.get("node_names"))

    def _shifted(self, pairs: Tensor, kind: str, ends: Ends) -> Tensor:
        return pairs + pairs.new_tensor([[self.spans(side)[kind].start] for side in ends])

    def _padded(self, side: int, key: str, kinds: list[Any], sizes: list[int], unit: str) -> Tensor | None:
        """The types' values below each other at one width, with zeros where any graph lacks them."""
        values = {}
        for kind, size in zip(kinds, sizes, strict=True):
            both: list[Any] = [
                graph[kind].get(key) if kind in graph.node_types + graph.edge_types else None
                for graph in self.graphs
            ]
            if all(own is not None and len(own) for own in both):
                for label, own in zip(self.named, both, strict=True):
                    if own.shape[1:] != both[0].shape[1:]:
                        raise ValueError(
                            f"{key} of {kind!r} has the shape {list(both[0].shape)} "
                            f"in {next(iter(self.named))} but {list(own.shape)} in {label}"
                        )
                values[kind] = node_vectors(f"{key} of {kind!r}", both[side], size, unit).float()
        if not values:
            return None
        widest = max(values.values(), key=lambda own: own.size(1))
        parts = (values.get(kind, widest.new_zeros(size, 0)) for kind, size in zip(kinds, sizes, strict=True))
        return torch.cat([torch.nn.functional.pad(own, (0, widest.size(1) - own.size(1))) for own in parts])
