"""Everything an aligner is given, checked once at the door."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data.alignment import Alignment
from pyg_edna.data.checks import check_index, check_pairs, check_prior
from pyg_edna.data.constraints import Constraints
from pyg_edna.data.conventions import in_agreement, paired_columns, with_edge_index
from pyg_edna.data.extras import with_extras
from pyg_edna.data.graph import Graph, node_vectors
from pyg_edna.data.pair import PairData
from pyg_edna.runtime.threads import share
from pyg_edna.sparse.csr import Csr

Embeddings = tuple[Tensor, Tensor]
Start = Alignment | Tensor | Embeddings
Names = tuple[str, str]
SIDES = "the source", "the target"


@dataclass(frozen=True, eq=False)
class Problem:
    """Two graphs, or two batches of graphs, and what is known about their alignment.

    Attributes:
        anchors: Known pairs ``[2, K]``, one-to-one.
        prior: Scores of pairs, source by target.
        start: Scored pairs, or an embedding of each side, to begin from.
        constraints: The pairs that are ruled out.
    """

    source: Graph
    target: Graph
    anchors: Tensor
    prior: Csr | None = None
    start: Csr | Embeddings | None = None
    constraints: Constraints | None = None

    @classmethod
    def build(
        cls,
        source: Data,
        target: Data | None = None,
        anchors: Tensor | None = None,
        prior: Tensor | None = None,
        start: Start | None = None,
        forbidden: Tensor | None = None,
        allowed: Tensor | None = None,
    ) -> Problem:
        if isinstance(source, PairData):
            twice = (anchors, source.anchors), (prior, source.prior)
            if target is not None or any(given is not None and own is not None for given, own in twice):
                raise TypeError(
                    "a PairData holds its own target, and this one anchors or a prior: pass it alone"
                )
            anchors, prior = (own if given is None else given for given, own in twice)
            source, target = source.source, source.target
        source, target = in_agreement(with_edge_index(source, "source"), with_edge_index(target, "target"))
        source, target = with_extras(source, target)
        left, right = (share if source.num_edges > 2**16 else map)(
            Graph.from_data, (source, target), ("source", "target")
        )
        check_comparable(left, right)
        shape, device = (left.num_nodes, right.num_nodes), left.batch.device
        known = left.batch.new_empty(2, 0) if anchors is None else _anchors(anchors, shape).to(device)
        if left.node_type is not None and right.node_type is not None:
            clashes = known[:, left.node_type[known[0]] != right.node_type[known[1]]].T
            if len(clashes):
                raise ValueError(f"anchors pair the nodes {clashes[0].tolist()}, whose node_type differs")
        scores = None if prior is None else _prior(prior, shape, device)
        begin = None if start is None else _start(start, shape, device)
        limits = {
            name: known[:, :0] if pairs is None else check_index(name, pairs, *shape).to(device)
            for name, pairs in (("forbidden", forbidden), ("allowed", allowed))
        }
        for name, pairs in ("anchors", known), ("prior", scores), ("start", begin), *limits.items():
            if isinstance(pairs, Csr):
                pairs = torch.stack([pairs.row, pairs.col])
            if isinstance(pairs, Tensor) and (left.batch[pairs[0]] != right.batch[pairs[1]]).any():
                raise ValueError(f"{name} joins nodes of different pairs in the batch")
        constraints = (
            Constraints.of(**limits, shape=shape) if any(map(Tensor.numel, limits.values())) else None
        )
        if constraints and len(clashes := known[:, constraints.bars(known[0], known[1])].T):
            row, col = (
                repr(graph.node_names[node]) if "node_names" in graph and graph.batch is None else node
                for graph, node in zip((source, target), clashes[0].tolist(), strict=True)
            )
            raise ValueError(
                f"anchors pair source node {row} with {col}, which forbidden or allowed rules out"
            )
        return cls(left, right, known, scores, begin, constraints)

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.num_nodes, self.target.num_nodes

    @property
    def device(self) -> torch.device:
        return self.anchors.device

    @cached_property
    def num_pairs(self) -> int:
        return int(self.source.batch[-1]) + 1

    def flipped(self) -> Problem:
        """The same problem with source and target exchanged."""
        prior = None if self.prior is None else self.prior.T
        start = self.start.T if isinstance(self.start, Csr) else self.start and (self.start[1], self.start[0])
        return Problem(
            self.target,
            self.source,
            self.anchors.flip(0),
            prior,
            start,
            self.constraints and self.constraints.flipped(),
        )

    def select(self, pairs: Tensor) -> Problem:
        """The pairs of a batch where the mask holds."""
        rows, cols = pairs[self.source.batch], pairs[self.target.batch]
        known = Csr.indicator(self.anchors[0], self.anchors[1], self.shape).submatrix(rows, cols)
        prior = None if self.prior is None else self.prior.submatrix(rows, cols)
        start = (
            self.start.submatrix(rows, cols)
            if isinstance(self.start, Csr)
            else self.start and (self.start[0][rows], self.start[1][cols])
        )
        graphs = self.source.select(pairs), self.target.select(pairs)
        return Problem(
            *graphs,
            torch.stack([known.row, known.col]),
            prior if prior and len(prior.col) else None,
            start,
            self.constraints and self.constraints.submatrix(rows, cols),
        )

    def without(self, names: Collection[str]) -> Problem:
        """As if the inputs that :meth:`given` calls so had been left out."""
        prior, start = (None if name in names else getattr(self, name) for name in ("prior", "start"))
        return replace(
            self,
            source=self.source.without(names),
            target=self.target.without(names),
            prior=prior,
            start=start,
        )

    def pairs_with(self, rows: Tensor) -> Tensor:
        """The mask of the pairs that hold any of the source nodes ``rows``."""
        return self.source.batch[rows].bincount(minlength=self.num_pairs) > 0

    def vectors(self) -> dict[str, Embeddings]:
        """The features and the embeddings to start from, if given."""
        x = {} if self.source.x is None or self.target.x is None else {"x": (self.source.x, self.target.x)}
        return x | ({"start": self.start} if isinstance(self.start, tuple) else {})

    def given(self) -> set[str]:
        """The names of the optional inputs that are present."""
        return {name for name, pairs in self.given_by_pair().items() if pairs.any()}

    def given_by_pair(self) -> dict[str, Tensor]:
        """For each optional input, the mask of the pairs that have it."""
        source, every = self.source, self.source.sizes > 0
        shared = {"x": source.x, "node_type": source.node_type, "edge_type": source.edge_type}
        shared |= {"edge_attr": source.edge_attr, "pos": source.pos}
        given = {name: every & (value is not None) for name, value in shared.items()}
        given |= {
            "edge_weight": every & source.weighted,
            "directed edges": source.asymmetric | self.target.asymmetric,
        }
        given["anchors"] = self.pairs_with(self.anchors[0])
        limits = {name: getattr(self.constraints, name, None) for name in ("forbidden", "allowed")}
        for name, value in ("prior", self.prior), ("start", self.start), *limits.items():
            given[name] = (
                self.pairs_with(value.row) if isinstance(value, Csr) else every & (value is not None)
            )
        return given


def check_comparable(source: Graph, target: Graph, names: Names = SIDES) -> None:
    if source.batch.device != target.batch.device:
        raise ValueError(f"{names[0]} is on {source.batch.device} but {names[1]} is on {target.batch.device}")
    if source.batch[-1] != target.batch[-1]:
        raise ValueError(f"source holds {source.batch[-1] + 1} graphs but target {target.batch[-1] + 1}")
    sides = {"edge_weight": (source.weighted, target.weighted)}
    for name in "x", "node_type", "edge_type":
        sides[name] = getattr(source, name) is not None, getattr(target, name) is not None
    for name, (in_source, in_target) in sides.items():
        if in_source != in_target:
            raise ValueError(
                f"only {names[in_target]} has {name}: give it to {names[in_source]} too, or to neither"
            )
    if source.x is not None and target.x is not None:
        _check_widths("x", source.x, target.x, names)


def _check_widths(name: str, source: Tensor, target: Tensor, names: Names = SIDES) -> None:
    if source.size(1) != target.size(1):
        raise ValueError(
            f"{name} has {source.size(1)} columns in {names[0]} but {target.size(1)} in {names[1]}"
        )


def _anchors(anchors: Tensor, shape: tuple[int, int]) -> Tensor:
    pairs = check_index("anchors", anchors, *shape)
    key = (pairs[0] * shape[1] + pairs[1]).unique()
    pairs = torch.stack([key // shape[1], key % shape[1]])
    for side, ids in zip(("source", "target"), pairs, strict=True):
        if len(repeated := (ids.bincount() > 1).nonzero()):
            raise ValueError(f"anchors give {side} node {int(repeated[0])} more than one partner")
    return pairs


def _prior(prior: Tensor, shape: tuple[int, int], device: torch.device) -> Csr:
    index, value = check_prior(prior, shape)
    row, col = index.to(device)
    return Csr.from_sorted(row, col, value.to(device), shape)


def _start(start: Start, shape: tuple[int, int], device: torch.device) -> Csr | Embeddings:
    if isinstance(start, tuple | list) and len(start) == 2:
        start = start[0], paired_columns("start", *start)
        left, right = (node_vectors(f"start[{k}]", start[k], shape[k]).to(device) for k in (0, 1))
        _check_widths("start", left, right)
        return left, right
    row, col = check_pairs("start", start.matching if isinstance(start, Alignment) else start, *shape).to(
        device
    )
    return Csr.indicator(row, col, shape)
