"""Grow the groups a few graphs at a time, and place each graph again as the others come to say more."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pyg_edna.aligners.base import Aligner, Progress
from pyg_edna.data import Random
from pyg_edna.joint.consensus import Consensus
from pyg_edna.joint.groups import Groups
from pyg_edna.joint.placing import Placement, place
from pyg_edna.settings import SETTINGS

Run = Callable[[Sequence[Callable[[], Placement]]], list[Placement]]


class Rounds:
    """The number of placements is linear in that of the graphs.

    Attributes:
        kin: Sets of graphs that share groups.
        related: The graphs that have fitted others better than chance.
        ambiguous: The graphs that fit the others about as well in another way.
        used: The optional inputs that helped to place any graph.
    """

    def __init__(
        self, groups: Groups, aligner: Aligner, run: Run, random: Random, progress: Progress
    ) -> None:
        self.groups, self.aligner, self.run, self.random, self.progress = (
            groups,
            aligner,
            run,
            random,
            progress,
        )
        self.kin: list[list[int]] = []
        self.related: set[int] = set()
        self.ambiguous: set[int] = set()
        self.used: set[str] = set()
        self.heard: dict[int, int] = {}  # how many graphs each was last placed against
        self.moved: dict[int, float] = {}  # and the share of its nodes that changed their group then

    def solve(self) -> None:
        """The graphs with the most edges come first, whatever order they were given in."""
        graphs = self.groups.family.graphs
        waiting = sorted(range(len(graphs)), key=lambda n: (-len(graphs[n].adj.col), -graphs[n].num_nodes))
        for reference, number in self._founders(waiting):
            if (
                reference in waiting
                and number in waiting
                and self._place([number], [reference], "adding graphs")
            ):
                self.kin.append(members := [reference, number])
                self.heard[reference], self.moved[reference] = 1, 1.0
                waiting = self._grow(members, [n for n in waiting if n not in members])
                # The more graphs there are, the less a further round changes what one of them hears.
                for _ in range(max(SETTINGS.placements // len(members), 1) * (len(members) > 2)):
                    self._refine(members, SETTINGS.tolerance / 4)

    def _founders(self, order: list[int]) -> Iterator[tuple[int, int]]:
        """Graphs of like size are the likeliest to be related."""
        for gap in range(1, SETTINGS.runs + 1):
            yield from zip(order, order[gap:], strict=False)

    def _grow(self, members: list[int], waiting: list[int]) -> list[int]:
        """Returns those that stay out. A graph that fails is tried again once there is more to match."""
        for _ in range(SETTINGS.runs):
            failed, count = list[int](), 0
            while waiting:
                block, waiting = waiting[: (size := _block_size(members))], waiting[size:]
                joined = self._place(block, members, "adding graphs")
                failed, count = (
                    failed + [n for n in block if n not in joined],
                    count + len(joined) * bool(failed),
                )
                members += joined
                self._refine(members, 1.0)
            if not (waiting := failed) or not count:
                break
        return waiting

    def _refine(self, members: list[int], tolerance: float) -> None:
        """Those that have much more to hear than last time, or that moved more than ``tolerance``."""
        enough = min(len(members) - 1, SETTINGS.width)
        stale = [n for n in members if 2 * self.heard[n] <= enough or self.moved[n] > tolerance]
        stale = [stale[place] for place in self.random.permutation(len(stale)).tolist()]
        for first in range(0, len(stale), size := _block_size(members)):
            block = stale[first : first + size]
            self._place(block, [n for n in members if n not in block], "refining")

    def _place(self, block: list[int], others: list[int], stage: str) -> list[int]:
        """Returns those of ``block`` that have a place."""
        groups = self.groups
        self.progress(stage, len(self.heard) / len(groups.family.graphs))
        consensus = Consensus.of(groups.family, groups.label, groups.fit, others, self.random)
        former = {n: consensus.matching(groups.label, n) if n in self.heard else None for n in block}
        tasks = [
            partial(place, self.aligner, consensus.problem(n), former[n], self.random.seed()) for n in block
        ]
        found = dict(zip(block, self.run(tasks), strict=True))
        self.moved |= dict.fromkeys(block, 0.0)
        self.heard |= {n: len(others) for n in block if n in self.heard}
        found = {n: each for n, each in found.items() if each.is_worthwhile}
        for n, each in found.items():
            if (before := former[n]) is None:
                self.moved[n] = float(2 * len(others) <= SETTINGS.width)
            else:  # twins change places for ever
                self.moved[n] = float(((each.matching != before) & (each.confidence > 1 / 2)).float().mean())
            self.heard[n] = len(others)
            self.related |= {n, *others[:1]} if each.better_than_chance else set()
            self.ambiguous = self.ambiguous | {n} if each.is_ambiguous else self.ambiguous - {n}
        self.used.update(*(each.used for each in found.values()))
        groups.join(consensus, found)
        return list(found)


def _block_size(members: list[int]) -> int:
    """Graphs that are placed side by side do not hear each other, so they are few beside the rest."""
    return max(1, len(members) // 5)
