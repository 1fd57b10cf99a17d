"""What an aligner returns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_edna.data import archive
from pyg_edna.data.checks import check_count, check_length, check_tensor
from pyg_edna.data.names import named
from pyg_edna.sparse.candidates import Candidates

SURE = 0.9  # the confidence above which a match is called sure
NUM_PRINTED = 5


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


@dataclass(frozen=True, eq=False)
class Level:
    """An alignment of clusters.

    Attributes:
        source_cluster: The cluster of each source node.
        target_cluster: The cluster of each target node.
        candidates: The best target clusters of each source cluster, with their scores.
        matching: The target cluster of each source cluster, one-to-one, -1 for none.
    """

    source_cluster: Tensor
    target_cluster: Tensor
    candidates: Candidates
    matching: Tensor


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Which target node each source node is, and how far to trust that.

    Attributes:
        matching: The partner of each source node, -1 for none.
        confidence: The probability that each match is right; 0 for an unmatched node.
        candidates: The best targets of each source node; see :meth:`topk`.
        better_than_chance: Whether the pair aligns better than unrelated graphs would.
        levels: Moana's alignments of clusters, from fine to coarse.
        history: What the solver's stages reported, as plain lists and numbers.
        settings: The aligner, seed and version that made this alignment, and what was read of each graph.
        source_names: The name of each source node, if the graph had names; ``target_names`` likewise.
        inputs: The files that it was made from, which no writer replaces. They are not saved.
        decisive: If another alignment fits about as well, such as a mirror image, a few source nodes
            whose true partners would settle it. Otherwise empty.
        prior_score: If there was a prior, its score for each match; NaN where it has none.
    """

    matching: Tensor
    confidence: Tensor
    candidates: Candidates
    better_than_chance: bool = False
    levels: tuple[Level, ...] = ()
    history: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    source_names: Sequence[Hashable] | None = None
    target_names: Sequence[Hashable] | None = None
    inputs: tuple[str, ...] = ()
    decisive: tuple[int, ...] = ()
    prior_score: Tensor | None = None

    @property
    def one_to_one(self) -> bool:
        """Whether it was made under the rule that no target has two partners."""
        return self.settings.get("one_to_one", True)

    def coupling(self) -> Tensor:
        """The candidates' scores as a sparse matrix ``[num_source, num_target]``."""
        matrix = self.candidates.to_csr()
        index = torch.stack([matrix.row, matrix.col])
        return torch.sparse_coo_tensor(index, matrix.value, matrix.shape, check_invariants=False).coalesce()

    def project(self, values: Tensor | np.ndarray) -> Tensor:
        """For each source node, the mean of ``values`` ``[num_target, ...]`` over its candidates, by belief.

        One-hot labels give each label's share. A node without candidates gets NaN.
        """
        values = check_tensor("values", values).to(self.matching.device)
        check_length("values", values, self.candidates.num_targets, "target node", range(1, values.dim() + 1))
        values, matrix = values if values.is_floating_point() else values.float(), self.candidates.to_csr()
        mean = (matrix @ values.reshape(len(values), -1)) / matrix.sum().to(values)[:, None]
        return mean.view(-1, *values.shape[1:])

    def topk(self, k: int) -> TopK:
        """The ``k`` best targets of each source node, as ``torch.topk`` gives them.

        Each row is ranked on its own, so the first column can differ from :attr:`matching`.
        Where the candidates run out, the index is -1 and the value 0.
        """
        top = self.candidates.top(check_count("k", k))
        return TopK(top.score, top.index)

    def to_dict(self) -> dict[Hashable, Hashable]:
        """The partner of each matched source node, by name."""
        sources = self.source_names or range(len(self.matching))
        targets = self.target_names or range(self.candidates.num_targets)
        return {sources[row]: targets[col] for row, col in enumerate(self.matching.tolist()) if col >= 0}

    def to_dataframe(self, k: int | None = None) -> pd.DataFrame:
        """``source``, ``target`` and ``confidence`` by name, the most confident first.

        An unmatched node has a missing target. If there was a prior, ``prior`` has its score for the match.
        With ``k``, there is a row for each of a node's ``k`` best
        candidates instead: ``source``, ``target``, ``score``, ``rank``, and whether it is ``matched``.
        """
        rows = self.confidence.argsort(descending=True, stable=True)
        if k is None:
            cols, extras = self.matching[rows], {"confidence": self.confidence[rows]}
            extras |= {} if self.prior_score is None else {"prior": self.prior_score[rows]}
        else:
            score, index = (part[rows] for part in self.topk(k))
            place, rank = (index >= 0).nonzero().T
            rows, cols = rows[place], index[place, rank]
            extras = {"score": score[place, rank], "rank": rank + 1, "matched": cols == self.matching[rows]}
        ends = {"source": named(self.source_names, rows), "target": named(self.target_names, cols)}
        table = pd.DataFrame(ends | {title: column.cpu().numpy() for title, column in extras.items()})
        table.attrs["inputs"] = self.inputs
        return table

    def summary(self) -> dict[str, str]:
        """What was read of each graph and of a prior's file, which inputs were used, and any rival answer."""
        titles = {
            "source": "Source",
            "target": "Target",
            "prior": "Prior",
            "used": "Used",
            "unused": "Not used",
        }
        notes = {title: self.settings.get(key) for key, title in titles.items()}
        if self.decisive:
            names = ", ".join(
                str((self.source_names or range(len(self.matching)))[row]) for row in self.decisive
            )
            notes["Ambiguous"] = (
                "another alignment, such as a mirror image, fits about as well and shares the confidence. "
                f"To settle it, give as anchors the true partners of {names}"
            )
        return {
            title: note if isinstance(note, str) else ", ".join(note) for title, note in notes.items() if note
        }

    def to(self, device: torch.device | str) -> Alignment:
        """A copy on ``device``."""
        record, tensors = self._parts()
        moved = {name: tensor.to(device) for name, tensor in tensors.items()}
        return self._from_parts(record, moved, self.inputs)

    def save(self, path: str | Path) -> None:
        """Write everything to a ``.npz`` file, which later releases read too."""
        archive.write(path, *self._parts(), self.inputs)

    @classmethod
    def load(cls, path: str | Path) -> Alignment:
        """What :meth:`save` wrote, on the CPU. No code in the file can run."""
        record, tensors = archive.read(path)
        try:
            for side in "source_names", "target_names":
                record[side] = record[side] and list(map(archive.hashable, record[side]))
            record["decisive"] = tuple(record.get("decisive", ()))  # version 1 has none
            return cls._from_parts(record, tensors, (str(Path(path).resolve()),))
        except KeyError as error:
            raise ValueError(f"{path} is damaged: it lacks {error}") from error

    def _parts(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        parts: list[Alignment | Level] = [self, *self.levels]
        record = {name: getattr(self, name) for name in _RECORD}
        record["num_targets"] = [part.candidates.num_targets for part in parts]
        tensors: dict[str, Tensor] = {}
        for number, part in enumerate(parts):
            own = {name: value for name, value in vars(part).items() if isinstance(value, Tensor)}
            own |= {"index": part.candidates.index, "score": part.candidates.score}
            tensors |= {f"{name}_{number}": tensor for name, tensor in own.items()}
        return record, tensors

    @classmethod
    def _from_parts(
        cls, record: dict[str, Any], tensors: dict[str, Tensor], inputs: tuple[str, ...]
    ) -> Alignment:
        def fields(number: int, *names: str) -> dict[str, Any]:
            index, score = tensors[f"index_{number}"], tensors[f"score_{number}"]
            own = {name: tensors[f"{name}_{number}"] for name in ("matching", *names)}
            return own | {"candidates": Candidates(index, score, record["num_targets"][number])}

        numbers = range(1, len(record["num_targets"]))
        levels = tuple(Level(**fields(number, "source_cluster", "target_cluster")) for number in numbers)
        plain = {name: record[name] for name in _RECORD}
        return cls(
            **fields(0, "confidence"),
            **plain,
            levels=levels,
            inputs=inputs,
            prior_score=tensors.get("prior_score_0"),
        )

    def __repr__(self) -> str:
        verdict = "better than chance" if self.better_than_chance else "no better than chance"
        return (
            f"Alignment({int((self.matching >= 0).sum()):,} of {len(self.matching):,} source nodes matched, "
            f"{int((self.confidence > SURE).sum()):,} with confidence over {SURE}, {verdict}"
            f"{', ambiguous' * bool(self.decisive)})"
        )

    def __str__(self) -> str:
        read = [f"{title}: {text}" for title, text in self.summary().items()]
        expected = f"Expected to be right: about {float(self.confidence.sum()):,.0f}"
        table = self.to_dataframe().to_string(index=False, max_rows=NUM_PRINTED, float_format="%.3f")
        return "\n".join([repr(self), *read, expected, table])


_RECORD = ("better_than_chance", "history", "settings", "source_names", "target_names", "decisive")
