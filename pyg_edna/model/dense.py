"""One pair of a batch with its node terms for all pairs of nodes, for stages that run on small pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pyg_edna.data import Graph
from pyg_edna.model.evidence import Evidence
from pyg_edna.sparse import Csr
from pyg_edna.sparse.segments import offsets


@dataclass(frozen=True, eq=False)
class DensePair:
    """The pair ``number``, whose nodes are ``rows`` and ``cols``. Its own ids count from 0."""

    evidence: Evidence
    number: int
    rows: slice
    cols: slice

    @classmethod
    def each(cls, evidence: Evidence, pairs: Tensor) -> Iterator["DensePair"]:
        """Those where the mask holds."""
        problem = evidence.problem
        rows, cols = (offsets(graph.sizes).tolist() for graph in (problem.source, problem.target))
        for number in pairs.nonzero()[:, 0].tolist():
            yield cls(evidence, number, slice(*rows[number : number + 2]), slice(*cols[number : number + 2]))

    @cached_property
    def source(self) -> Csr:
        """The kind of each link; ``target`` likewise."""
        return _links(self.evidence.problem.source, self.evidence.kinds.source, self.rows)

    @cached_property
    def target(self) -> Csr:
        return _links(self.evidence.problem.target, self.evidence.kinds.target, self.cols)

    @property
    def groups(self) -> tuple[Tensor, Tensor]:
        rows, cols = self._classes
        return self.evidence.groups[0][rows], self.evidence.groups[1][cols]

    @cached_property
    def logit(self) -> Tensor:
        """What the user's inputs say of each pair against a random partner, or -inf across groups."""
        (rows, cols), (left, right), evidence = self._classes, self.groups, self.evidence
        is_open = left[:, None] == right
        if not evidence.given:
            return is_open.float().log()
        logit = evidence.only(*evidence.given).logits(rows, cols.expand(len(rows), -1))
        logit = logit.where(is_open, -torch.inf)
        mean = logit.logsumexp(1, keepdim=True) - is_open.sum(1, keepdim=True).log()
        return (logit - mean).where(is_open, -torch.inf)

    @property
    def _classes(self) -> tuple[Tensor, Tensor]:
        return self.evidence.source.of_node[self.rows], self.evidence.target.of_node[self.cols]


def _links(graph: Graph, kind: Tensor, nodes: slice) -> Csr:
    return graph.links.with_value(kind).block(nodes)
