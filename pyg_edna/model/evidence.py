"""A problem as the model sees it: classes of twins, kinds of edge, and the node terms' potentials."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import accumulate

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.model.edge_kinds import EdgeKinds
from pyg_edna.model.potential import Coordinates, Potential
from pyg_edna.model.refinement import look_alikes
from pyg_edna.model.relations import Arcs, Relations, has_relations
from pyg_edna.model.twins import Classes
from pyg_edna.model.wiring import Wiring
from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.neighbors import nearest
from pyg_edna.sparse.segments import offsets, scramble, segment_max, segment_sum, shared_ids

SIGNATURE = "structure: signature"
RESOLUTION = 4096  # of coordinates in a hash: coarse enough to hide the order of sums

Groups = tuple[Tensor, Tensor]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Everything here is over classes of twins, not nodes.

    Attributes:
        potentials: By name, as ``"term: view"``.
        groups: Only classes of the same group may pair up: same pair of a batch, type and pin.
        pinned: The source classes whose partner is known for certain.
        colours: A hash of each class's group and of what the user's inputs say about it.
        symmetry: How many nodes of its own graph each class cannot be told from, itself included.
        relations: The typed edges, if their types have to be translated.
    """

    problem: Problem
    source: Classes
    target: Classes
    kinds: EdgeKinds
    wiring: Wiring
    potentials: dict[str, Potential]
    groups: Groups
    pinned: Tensor
    colours: Groups
    symmetry: Groups
    relations: Relations | None = None
    _joined: dict[tuple[str, ...], Coordinates] = field(default_factory=dict, init=False)
    _summed: dict[tuple[Csr, ...], Csr] = field(default_factory=dict)  # outlives a change of the weights

    @classmethod
    def of(cls, problem: Problem, potentials: dict[str, Potential], random: Random) -> Evidence:
        """From potentials over nodes. The problem's anchors are pinned."""
        kinds, groups = EdgeKinds.of(problem), node_groups(problem)
        given = [potential for potential in potentials.values() if potential.last == 1]
        colours = [_colours(given, side, groups[side], random) for side in (0, 1)]
        graphs, streams = (
            (problem.source, problem.target),
            [Random(random.seed(), random.device) for _ in colours],
        )
        is_relational = has_relations(problem)
        left, right = sides = share(
            Classes.of, graphs, (kinds.source, kinds.target), colours, streams, [is_relational] * 2
        )
        colours = [colour[side.first] for side, colour in zip(sides, colours, strict=True)]
        symmetry = share(look_alikes, sides, colours)
        relations = Relations(*map(Arcs.of, graphs, sides)) if is_relational else None
        return cls(
            problem, left, right, kinds, Wiring.of(left, right, len(kinds.likeness), relations),
            {name: replace(each, data=_merged(each.data, left, right)) for name, each in potentials.items()},
            (groups[0][left.first], groups[1][right.first]),
            torch.isin(left.first, problem.anchors[0]),
            (colours[0], colours[1]), (symmetry[0], symmetry[1]), relations,
        )  # fmt: skip

    @classmethod
    def of_nodes(cls, problem: Problem, potentials: dict[str, Potential]) -> Evidence:
        """With each node in a class of its own, under its own id, and no pins."""
        kinds, count = EdgeKinds.of(problem), int(problem.target.batch.max()) + 1
        left, right = (
            Classes.singletons(problem.source, kinds.source, count),
            Classes.singletons(problem.target, kinds.target, count),
        )
        wiring, groups = Wiring.of(left, right, len(kinds.likeness)), (left.batch, right.batch)
        return cls(
            problem,
            left,
            right,
            kinds,
            wiring,
            potentials,
            groups,
            left.size < 0,
            groups,
            (left.size, right.size),
        )

    @property
    def rows(self) -> Tensor:
        return torch.arange(len(self.source), device=self.pinned.device)

    @property
    def given(self) -> list[str]:
        """The potentials that come from the user's inputs and not from the edges."""
        return [name for name, potential in self.potentials.items() if potential.last == 1]

    @property
    def informed(self) -> list[str]:
        """Those of ``given`` that prefer some pairs, as opposed to barring them."""
        return [name for name in self.given if not name.startswith("constraints: ")]

    @property
    def is_fitted(self) -> bool:
        """Whether some weight beside the signature's is to be fitted to the beliefs."""
        return sum(potential.fit != "fixed" for potential in self.potentials.values()) > 1

    @property
    def eagerness(self) -> Tensor:
        """Log-odds that each source has a partner, which the node terms' sum over targets would cancel.

        With ``alpha``, a source whose best target has a better suitor gives way to that one.
        """
        share, zero = self.potentials.get("prior: share"), torch.zeros_like(self.source.degree)
        if share is None or share.fit != "fixed" or not isinstance(share.data, Csr):
            return zero
        best = segment_max(share.data.value, share.data.row, len(zero))
        return (share.weight * (best - SETTINGS.luck)).where(share.data.counts > 0, 0)

    def only(self, *names: str) -> Evidence:
        return replace(self, potentials={name: self.potentials[name] for name in names})

    def including(self, potentials: dict[str, Potential]) -> Evidence:
        return replace(self, potentials=self.potentials | potentials)

    def values(self, rows: Tensor, index: Tensor) -> Tensor:
        """Each potential's value ``[rows, k, potentials]`` for the targets ``index`` of ``rows``."""

        def stacked(index: Tensor, rows: Tensor) -> tuple[Tensor]:
            return (torch.stack([each.values(rows, index) for each in self.potentials.values()], dim=2),)

        return by_blocks(stacked, index, rows)[0]

    def logits(self, rows: Tensor, index: Tensor) -> Tensor:
        """The weighted sum of ``values``, before any potential fades."""
        return (self.values(rows, index) * self.weights()[self.source.batch[rows], None]).sum(2)

    def weights(self, fade: Tensor | float = 0.0) -> Tensor:
        """``[pairs, potentials]``."""
        each = [
            potential.weight_at(fade).expand(self.source.num_pairs) for potential in self.potentials.values()
        ]
        return torch.stack(each, dim=1)

    def node_terms(self, fade: Tensor | float, rows: Tensor) -> tuple[kernels.Space, Csr]:
        """The weighted potentials of ``rows``: those that are distances, and the sum of the sparse ones."""
        weights, names, pair = self.weights(fade), list(self.potentials), self.source.batch[rows]
        is_sparse = [isinstance(each.data, Csr) for each in self.potentials.values()]
        is_on = weights.any(0).tolist()
        active = [n for n in range(len(names)) if is_on[n] and not is_sparse[n]]
        (source, target), bounds = self._coordinates(tuple(names[n] for n in active))
        space = kernels.Space(
            source[rows], target, bounds, weights[:, active][pair], self.groups[0][rows], self.groups[1]
        )
        if len(active) == sum(is_on):
            return space, Csr(rows.new_zeros(len(rows) + 1), rows[:0], weights.new_empty(0), len(self.target))
        listed = self._listed().take(rows)
        return space, listed.with_value(
            (listed.value * weights[:, [n for n in range(len(names)) if is_sparse[n]]][pair[listed.row]]).sum(
                1
            )
        )

    def candidates(self, k: int, groups: Groups | None = None, rough: bool = True) -> Candidates:
        """The ``k`` targets with the most evidence for each source, best first.

        ``rough`` is enough where neighbours will propose what the search misses.
        """
        groups, (space, bonus) = groups or self.groups, self.node_terms(0.0, self.rows)
        space = space._replace(source_group=groups[0], target_group=groups[1])
        scale = space.weight.new_zeros(self.source.num_pairs, space.weight.size(1))
        scale = scale.index_copy_(0, self.source.batch, space.weight)
        scale = scale.repeat_interleave(self.rows.new_tensor(space.bounds).diff(), dim=1)
        near = nearest(
            space.source * scale[self.source.batch],
            space.target * scale[self.target.batch],
            k,
            *groups,
            rough=rough,
        )
        zeros = bonus.value.new_zeros(near.shape), bonus.value.new_zeros(len(self.target))
        silent = Csr(torch.zeros_like(bonus.ptr), near.new_empty(0), bonus.value.new_empty(0), len(near))
        none = silent, replace(silent, num_cols=len(self.target))
        index, score, _ = kernels.top_product(*none, k, near, *zeros, space, torch.inf, listed=bonus)
        return Candidates(index, score.masked_fill_(index < 0, 0), len(self.target))

    def alternatives(
        self, rows: Tensor, index: Tensor, random: Random, groups: Groups | None = None
    ) -> tuple[Tensor, Tensor]:
        """The candidates ``index`` and a sample of the other targets, for sums over all targets.

        Returns:
            The target ids, and the log of the number of target nodes that each stands for.
        """
        source_group, target_group = groups or self.groups
        counts = target_group.bincount(minlength=int(source_group.max()) + 1)
        starts, members, size = offsets(counts), target_group.argsort(stable=True), SETTINGS.width

        def extend(index: Tensor, group: Tensor, turn: Tensor) -> tuple[Tensor, Tensor]:
            count, slots = counts[group], torch.arange(size, device=index.device)
            place = slots.where(count <= size, (draws.index_select(0, turn) * count).long())  # or take all
            sample = members.take((starts[group] + place).clamp(max=len(members) - 1))
            share = (slots < count) * (count.float() / size).clamp(min=1)
            share = share * kernels.absent(index, sample)
            index = torch.cat([index, sample], dim=1)
            share = torch.cat([(index[:, :-size] >= 0).float(), share], dim=1)
            return index, torch.log(share * self.target.size.take(index))

        # Rows share their draws, so that the sampled targets stay in the cache.
        draws = random.uniform(min(len(rows), SETTINGS.sample * self.source.num_pairs), size)
        turn = torch.arange(len(rows), device=rows.device) % max(len(draws), 1)
        index, log_count = by_blocks(extend, index, source_group[rows, None], turn)
        return index, log_count

    def _coordinates(self, names: tuple[str, ...]) -> tuple[Coordinates, list[int]]:
        """Side by side, and where each one's columns start."""
        blocks = [data for name in names if isinstance(data := self.potentials[name].data, tuple)]
        if names not in self._joined:
            self._joined.clear()
            source, target = (
                torch.cat([side.degree.new_empty(len(side), 0), *(block[n] for block in blocks)], dim=1)
                for n, side in enumerate((self.source, self.target))
            )
            self._joined[names] = source, target
        return self._joined[names], [0, *accumulate(block[0].size(1) for block in blocks)]

    def _listed(self) -> Csr:
        """The sparse potentials in one matrix, whose entries have a value for each."""
        parts = tuple(each.data for each in self.potentials.values() if isinstance(each.data, Csr))
        if parts not in self._summed:
            unit, none = torch.eye(len(parts), device=self.pinned.device, dtype=torch.float32), self.rows[:0]
            empty = Csr.from_sorted(none, none, unit[:0], (len(self.source), len(self.target)))
            spread = (
                part.with_value(part.value[:, None] * own) for part, own in zip(parts, unit, strict=True)
            )
            self._summed[parts] = Csr.sum_of([empty, *spread])
        return self._summed[parts]


def node_groups(problem: Problem) -> Groups:
    """Equal for the nodes that may pair up."""
    keys = []
    for graph, pinned in zip((problem.source, problem.target), problem.anchors, strict=True):
        key = graph.batch if graph.node_type is None else graph.batch + scramble(graph.node_type)
        keys.append(key.index_put((pinned,), -1 - torch.arange(len(pinned), device=key.device)))
    return shared_ids(*keys)


def _colours(potentials: list[Potential], side: int, group: Tensor, random: Random) -> Tensor:
    """A hash of all that the potentials say about each node, so that twins agree in every one."""
    colour = scramble(group)
    for data in (potential.data for potential in potentials):
        if isinstance(data, Csr):
            own, other = (data.row, data.col) if side == 0 else (data.col, data.row)
            entries = scramble(scramble(other) + (data.value * RESOLUTION).round().long())
            colour = scramble(colour + segment_sum(entries, own, len(group)))
        else:
            bits = (data[side] * RESOLUTION).round().long()
            colour = scramble(colour + (bits * random.integers(2**62, bits.size(1))).sum(1))
    return colour


def _merged(data: Coordinates | Csr, left: Classes, right: Classes) -> Coordinates | Csr:
    if not isinstance(data, Csr):
        return data[0][left.first], data[1][right.first]
    data = data.take(left.first)
    data = data.keep(right.first[right.of_node[data.col]] == data.col)
    return Csr.from_entries(data.row, right.of_node[data.col], data.value, (len(left), len(right)))
