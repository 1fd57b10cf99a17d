"""The contract that every aligner keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna import __version__
from pyg_edna.data import Alignment, Graph, Level, Problem, Random, Solution
from pyg_edna.data.checks import check_share
from pyg_edna.data.conventions import unread
from pyg_edna.data.problem import Start
from pyg_edna.runtime.memory import check_memory
from pyg_edna.runtime.threads import in_blocks
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.segments import offsets

# Less than any large job has taken, so that nothing that would fit is refused.
NODE_BYTES, EDGE_BYTES = 800, 50
SMALL_EDGES = 10_000  # entries, below which a second thread gains nothing
OPTIONAL = {"pos", "edge_attr"}  # many data sets carry them unasked, so a method may pass them over

Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """The :data:`Progress` of a caller who wants none."""


class Aligner(torch.nn.Module, ABC):
    """A configured method. Subclasses say which inputs they use and solve a checked problem."""

    one_to_one = True

    @property
    @abstractmethod
    def uses(self) -> set[str]:
        """The optional inputs, as ``Problem.given`` names them, that it honours. Others are refused."""

    @property
    def takes_start(self) -> bool:
        return "start" in self.uses

    @abstractmethod
    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution: ...

    @in_blocks()
    def forward(
        self,
        source: Data,
        target: Data | None = None,
        anchors: Tensor | None = None,
        prior: Tensor | None = None,
        seed: int = 0,
        *,
        start: Start | None = None,
        forbidden: Tensor | None = None,
        allowed: Tensor | None = None,
        min_confidence: float = 0.0,
        progress: Progress | None = None,
    ) -> Alignment | list[Alignment]:
        """Align a pair or a batch. The arguments are those of :func:`pyg_edna.align`."""
        check_share("min_confidence", min_confidence)
        problem = Problem.build(source, target, anchors, prior, start, forbidden, allowed)
        ignored = problem.given() & OPTIONAL - self.uses
        problem = problem.without(ignored) if ignored else problem
        solution = self.solved(problem, seed, progress)
        settings = {"aligner": repr(self), "seed": int(seed), "min_confidence": float(min_confidence)}
        settings |= {"version": __version__, "one_to_one": self.one_to_one}
        sides = {"source": problem.source.data, "target": problem.target.data}
        settings["unused"] = [
            f"{side}.{key}" for side, data in sides.items() for key in sorted({*unread(data), *ignored})
        ]
        results = list(_split(solution, problem, min_confidence, settings))
        return results if problem.source.data.batch is not None else results[0]

    def solved(self, problem: Problem, seed: int, progress: Progress | None = None) -> Solution:
        """:meth:`solve`, once the problem is known to suit the method and to fit in memory."""
        with self._solving(problem):
            return self.solve(problem, Random(seed, problem.device), progress or silent)

    def guess(self, problem: Problem, seed: int) -> Tensor:
        """A matching without confidence, which a method may find with less work."""
        return self.solved(problem, seed).matching

    @contextmanager
    def _solving(self, problem: Problem) -> Iterator[None]:
        self.check(problem)
        nodes, edges = sum(problem.shape), len(problem.source.adj.col) + len(problem.target.adj.col)
        needed = NODE_BYTES * nodes + EDGE_BYTES * edges
        check_memory(
            needed, problem.device, f"aligning {nodes:,} nodes", "use a larger machine or smaller batches"
        )
        with (
            in_blocks(edges < SMALL_EDGES),
            torch.no_grad(),
            torch.autocast(problem.device.type, enabled=False),
        ):
            yield

    def check(self, problem: Problem) -> None:
        if unused := problem.given() - self.uses - OPTIONAL:
            remedy = "add the reverse edges" if unused == {"directed edges"} else "leave that out"
            raise ValueError(
                f"this method ({type(self).__name__}) defines no use for {' or '.join(sorted(unused))}: "
                f'{remedy}, or use method="edna" with its consensus stage'
            )


def _split(
    solution: Solution, problem: Problem, minimum: float, settings: dict[str, Any]
) -> Iterator[Alignment]:
    """One alignment per pair, in that pair's own node ids."""
    source_ptr, target_ptr = (offsets(graph.sizes) for graph in (problem.source, problem.target))
    shift, kept = (
        target_ptr[problem.source.batch],
        (solution.matching >= 0) & (solution.confidence >= minimum),
    )
    matching, confidence = (
        (solution.matching - shift).where(kept, -1),
        solution.confidence.where(kept, 0).float(),
    )
    scores = None
    if problem.prior is not None:
        entry = kernels.find(problem.prior, torch.arange(len(kept), device=kept.device), solution.matching)
        scores = problem.prior.value.detach()[entry].where(kept & (entry >= 0), torch.nan)
    index = (solution.candidates.index - shift[:, None]).clamp(min=-1)
    spans = [[slice(*ends) for ends in pairwise(ptr.tolist())] for ptr in (source_ptr, target_ptr)]
    given = {name: pairs.tolist() for name, pairs in problem.given_by_pair().items()}
    verdicts, read = solution.better_than_chance.tolist(), [*map(_notes, (problem.source, problem.target))]
    for number, (rows, cols, verdict) in enumerate(zip(*spans, verdicts, strict=True)):
        candidates = Candidates(index[rows], solution.candidates.score[rows], cols.stop - cols.start)
        levels = tuple(_level_of_pair(level, rows, cols) for level in solution.levels)
        found = matching[rows], confidence[rows], candidates, verdict, levels, solution.history
        useless = [name for name, pairs in solution.useless.items() if pairs[number]]
        notes = {
            "used": [
                "edges",
                *(name for name, pairs in given.items() if pairs[number] and name not in useless),
            ],
            "unused": settings["unused"] + [f"{name} (no better than chance)" for name in useless],
        }
        decisive = (
            () if solution.decisive is None else tuple(solution.decisive[rows].nonzero()[:, 0].tolist())
        )
        own = scores[rows] if scores is not None and given["prior"][number] else None
        yield Alignment(
            *found,
            decisive=decisive,
            prior_score=own,
            **_provenance([side[number] for side in read], (rows, cols), settings | notes),
        )


def _notes(graph: Graph) -> list[dict[str, Any]]:
    """What the readers noted on each graph of a batch."""
    keys, count = ("node_names", "summary", "path", "edges_from"), len(graph.sizes)
    notes = {key: graph.data[key] for key in keys if key in graph.data}
    if graph.data.batch is None:
        return [notes]
    return [
        {key: each[number] for key, each in notes.items() if len(each) == count} for number in range(count)
    ]


def _provenance(
    sides: list[dict[str, Any]], spans: tuple[slice, slice], settings: dict[str, Any]
) -> dict[str, Any]:
    """The fields of an alignment that come from the notes on its two graphs."""
    fields: dict[str, Any] = {"settings": dict(settings), "inputs": ()}
    for side, notes, nodes in zip(("source", "target"), sides, spans, strict=True):
        # PyG's transforms may drop nodes and leave their names.
        if isinstance(names := notes.get("node_names"), list) and len(names) == nodes.stop - nodes.start:
            fields[f"{side}_names"] = names
        if isinstance(notes.get("summary"), str):
            fields["settings"][side] = notes["summary"]
        if isinstance(origin := notes.get("edges_from"), str):
            fields["settings"]["used"] = [*fields["settings"]["used"], f"{side}.{origin}"]
        if isinstance(notes.get("path"), str):
            fields["inputs"] += (notes["path"],)
    return fields


def _level_of_pair(level: Level, rows: slice, cols: slice) -> Level:
    """The clusters of a pair are numbered in one run, like its nodes."""
    source, target = level.source_cluster[rows], level.target_cluster[cols]
    own, shift = slice(int(source.min()), int(source.max()) + 1), int(target.min())
    index = (level.candidates.index[own] - shift).clamp(min=-1)
    candidates = Candidates(index, level.candidates.score[own], int(target.max()) + 1 - shift)
    return Level(source - own.start, target - shift, candidates, (level.matching[own] - shift).clamp(min=-1))
