"""Several graphs and what is known about their pairs, checked once at the door."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Graph
from pyg_edna.data.checks import check_index, check_prior
from pyg_edna.data.constraints import Constraints
from pyg_edna.data.conventions import in_agreement
from pyg_edna.data.extras import with_extras
from pyg_edna.data.problem import check_comparable
from pyg_edna.sparse import Csr
from pyg_edna.sparse.components import components
from pyg_edna.sparse.segments import expand, segment_max

ByPair = Mapping[tuple[int, int], Tensor]


@dataclass(frozen=True, eq=False)
class Family:
    """The nodes of all graphs are numbered in one run.

    Attributes:
        known: For each node, a label that it shares with those that known pairs tie it to.
        prior: The scores of all pairs of graphs, in both directions and on one scale.
        constraints: By pair of graphs, in their own ids.
    """

    graphs: list[Graph]
    names: list[str]
    known: Tensor
    prior: Csr | None
    constraints: dict[tuple[int, int], Constraints]

    @classmethod
    def build(
        cls, named: Mapping[str, Data], anchors: ByPair, priors: ByPair, forbidden: ByPair, allowed: ByPair
    ) -> Family:
        """The graphs are under the names that messages call them, and the pairs under their places."""
        names = list(named)
        graphs = list(map(Graph.from_data, with_extras(*in_agreement(*named.values())), names))
        for graph, name in zip(graphs, names, strict=True):
            if graph.batch[-1] > 0:
                raise ValueError(f"{name} is a batch: pass its to_data_list()")
            check_comparable(graphs[0], graph, (names[0], name))
        sizes, none = [graph.num_nodes for graph in graphs], graphs[0].batch.new_empty(2, 0)
        firsts, shape = none.new_tensor([0, *accumulate(sizes)]), (sum(sizes), sum(sizes))

        def checked(what: str, given: ByPair, i: int, j: int) -> Tensor:
            label = f"{what} of {names[i]} and {names[j]}"
            return check_index(label, given.get((i, j), none), sizes[i], sizes[j]).to(none.device)

        tied = torch.cat(
            [none, *(checked("anchors", anchors, *key) + firsts[[*key], None] for key in anchors)], 1
        )
        scores = []
        for (i, j), prior in priors.items():
            try:
                index, value = (each.to(none.device) for each in check_prior(prior, (sizes[i], sizes[j])))
            except ValueError as error:
                raise ValueError(f"{names[i]} and {names[j]}: {error}") from error
            index, value = index + firsts[[i, j], None], _on_one_scale(index[0], value, sizes[i])
            share = 1 / (1 + ((j, i) in priors))
            scores += [
                Csr.from_entries(row, col, share * value, shape) for row, col in (index, index.flip(0))
            ]
        constraints = {
            (i, j): Constraints.of(
                checked("forbidden", forbidden, i, j), checked("allowed", allowed, i, j), (sizes[i], sizes[j])
            )
            for i, j in sorted({*forbidden, *allowed})
        }
        known = components(Csr.indicator(tied[0], tied[1], shape).both_ways())
        return cls(graphs, names, known, Csr.sum_of(scores) if scores else None, constraints)

    @cached_property
    def spans(self) -> list[slice]:
        """The nodes of each graph."""
        return [slice(*ends) for ends in pairwise([0, *accumulate(graph.num_nodes for graph in self.graphs)])]

    @cached_property
    def owner(self) -> Tensor:
        """The graph of each node."""
        return torch.repeat_interleave(self.known.new_tensor([graph.num_nodes for graph in self.graphs]))

    def describe(self, node: int) -> str:
        graph, own = self.graphs[number := int(self.owner[node])], node - self.spans[number].start
        return (
            f"node {(graph.data.get('node_names') or range(graph.num_nodes))[own]!r} of {self.names[number]}"
        )

    def mask(self, numbers: Sequence[int]) -> Tensor:
        """Of the nodes of those graphs."""
        return torch.isin(self.owner, self.owner.new_tensor(numbers))

    def clashes(self, label: Tensor) -> Tensor:
        """The pairs of nodes ``[2, K]`` that have the same label but must not be in one group."""
        key, order = (label * len(self.graphs) + self.owner).sort(stable=True)
        found = [torch.stack([order[:-1], order[1:]])[:, key[:-1] == key[1:]]]
        if self.graphs[0].node_type is not None:
            types = torch.cat([graph.node_type for graph in self.graphs if graph.node_type is not None])
            is_odd = (label[order].diff() == 0) & (types[order].diff() != 0)
            found.append(torch.stack([order[:-1], order[1:]])[:, is_odd])
        return torch.cat([*found, self.barred(label)], dim=1)

    def barred(self, label: Tensor) -> Tensor:
        """Those of the clashes that ``forbidden`` or ``allowed`` make."""
        found = [label.new_empty(2, 0)]
        for (i, j), limits in self.constraints.items():
            left, right = (label[self.spans[number]] for number in (i, j))
            right, order = right.sort()
            low, high = (torch.searchsorted(right, left, right=side) for side in (False, True))
            rows, place = expand(low, high - low)
            pairs = torch.stack([rows + self.spans[i].start, order[place] + self.spans[j].start])
            found.append(pairs[:, limits.bars(rows, order[place])])
        return torch.cat(found, dim=1)


def _on_one_scale(row: Tensor, value: Tensor, num_rows: int) -> Tensor:
    """Positive, and 1 for a usual node's best score, so that scores of different pairs can be added."""
    value = value.detach().double()
    if (lowest := value.min()) < 0:
        value = value - lowest + (value.max() - lowest).clamp(min=1) * torch.finfo(torch.float32).eps
    best = segment_max(value, row, num_rows)
    return value / best[best > 0].median()
