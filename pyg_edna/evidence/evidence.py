"""Node-level evidence: how likely two nodes are to be partners before any edge is matched."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.data import Candidates, Csr, Random
from pyg_edna.data.blocks import by_blocks
from pyg_edna.data.segments import offsets
from pyg_edna.evidence.edge_kinds import EdgeKinds
from pyg_edna.evidence.twins import Classes
from pyg_edna.neighbors import nearest

NUM_SAMPLES = 16  # random targets per node that stand for all those outside its candidates

Groups = tuple[Tensor, Tensor]


@dataclass(frozen=True, eq=False)
class Cue:
    """One kind of evidence. It adds ``weight`` times its value to the log-odds of a pair.

    Attributes:
        data: Coordinates for each side, where the value is minus the distance, or sparse values.
        kept: The share of the weight that is left once the edges have spoken. Cues drawn from
            the edges fade, because they would count the same facts twice.
        limit: The most weight that fitting may give it.
        hint: Whether it is a list of guessed pairs. Beliefs echo a hint, so they cannot weigh it.
    """

    name: str
    data: tuple[Tensor, Tensor] | Csr
    weight: float
    kept: float = 1.0
    limit: float = float("inf")
    hint: bool = False

    def weight_at(self, progress: float) -> float:
        return self.weight * (1 + (self.kept - 1) * progress)

    def values(self, rows: Tensor, index: Tensor) -> Tensor:
        if isinstance(self.data, Csr):
            return kernels.lookup(self.data, rows[:, None], index)
        return -kernels.distances(self.data[0][rows], self.data[1], index)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two graphs of twin classes and the cues about them.

    Attributes:
        groups: Only classes of the same group may pair up: same pair of a batch, type and pin.
        pinned: The source classes whose partner is known for certain.
        symmetry: How many nodes of its own graph each class cannot be told from, itself included.
    """

    source: Classes
    target: Classes
    cues: tuple[Cue, ...]
    groups: Groups
    pinned: Tensor
    kinds: EdgeKinds
    symmetry: Groups

    @property
    def likeness(self) -> Tensor:
        return self.kinds.likeness

    @property
    def rows(self) -> Tensor:
        return torch.arange(len(self.source), device=self.pinned.device)

    @cached_property
    def kind_frequency(self) -> Tensor:
        """The share of each kind among the target's edges, never zero."""
        counts = self.target.kind.bincount(minlength=len(self.likeness)) + 1
        return counts.float() / counts.sum()

    def with_cues(self, *cues: Cue) -> Evidence:
        return replace(self, cues=cues)

    def values(self, rows: Tensor, index: Tensor) -> Tensor:
        """Each cue's value ``[rows, k, cues]`` for the targets ``index`` of the sources ``rows``."""

        def stacked(index: Tensor, rows: Tensor) -> tuple[Tensor]:
            return (torch.stack([cue.values(rows, index) for cue in self.cues], dim=2),)

        return by_blocks(stacked, index, rows)[0]

    def weights(self, progress: float = 0.0) -> Tensor:
        return self.likeness.new_tensor([cue.weight_at(progress) for cue in self.cues])

    def space(self, progress: float = 0.0, rows: Tensor | slice = slice(None)) -> kernels.Space:
        """The cues that are coordinates, each scaled by its weight, for the sources ``rows``."""
        blocks = [
            (cue.data[0][rows], cue.data[1], cue.data[1].new_full(cue.data[1].shape[1:], weight))
            for cue in self.cues
            if not isinstance(cue.data, Csr) and ((weight := cue.weight_at(progress)) or cue is self.cues[0])
        ]
        source, target, scale = (torch.cat(part, dim=-1) for part in zip(*blocks, strict=True))
        bounds = [0, *accumulate(block[0].size(1) for block in blocks)]
        return kernels.Space(
            source.mul_(scale), target.mul_(scale), bounds, self.groups[0][rows], self.groups[1]
        )

    def bonus(self, progress: float = 0.0) -> Csr:
        """The weighted sum of the sparse cues."""
        empty = Csr.indicator(self.rows[:0], self.rows[:0], (len(self.source), len(self.target)))
        sparse = [(cue.data, cue.weight_at(progress)) for cue in self.cues if isinstance(cue.data, Csr)]
        return Csr.sum_of([empty, *(matrix.scaled(weight) for matrix, weight in sparse)])

    def search(self, k: int, groups: Groups | None = None) -> Candidates:
        """The ``k`` targets with the most evidence for each source, best first."""
        groups, space = groups or self.groups, self.space()
        space = space._replace(source_group=groups[0], target_group=groups[1])
        near = nearest(space.source, space.target, k, *groups)
        identity = Csr.identity(len(near), near.device)
        zeros = space.source.new_zeros(near.shape), space.source.new_zeros(len(self.target))
        index, score, _ = kernels.top_product(identity, self.bonus(), k, near, *zeros, space, torch.inf)
        return Candidates(index, score.masked_fill(index < 0, 0), len(self.target))

    def alternatives(
        self, rows: Tensor, index: Tensor, random: Random, groups: Groups | None = None
    ) -> tuple[Tensor, Tensor]:
        """The candidates ``index`` and a sample of the other targets, for sums over all targets.

        Returns:
            The target ids, and the log of the number of target nodes that each stands for.
        """
        source_group, target_group = groups or self.groups
        counts = target_group.bincount(minlength=int(source_group.max()) + 1)
        starts, members = offsets(counts), target_group.argsort(stable=True)

        def extend(index: Tensor, group: Tensor) -> tuple[Tensor, Tensor]:
            draws = random.integers(2**62, len(index), NUM_SAMPLES) % counts[group].clamp(min=1)
            sample = members.take((starts[group] + draws).clamp(max=len(members) - 1))
            is_new = torch.stack([(index != column[:, None]).all(1) for column in sample.T], dim=1)
            share = torch.cat([(index >= 0).float(), is_new.float() * counts[group] / NUM_SAMPLES], dim=1)
            index = torch.cat([index, sample], dim=1)
            return index, torch.log(share * self.target.size.take(index))

        index, log_count = by_blocks(extend, index, source_group[rows, None])
        return index, log_count
