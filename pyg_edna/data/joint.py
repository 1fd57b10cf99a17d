"""What aligning several graphs returns."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from pyg_edna.data import archive
from pyg_edna.data.alignment import NUM_PRINTED, SURE, Alignment
from pyg_edna.data.names import named
from pyg_edna.sparse import Candidates, Csr
from pyg_edna.sparse.segments import segment_sum

_RECORD = ("kin", "ambiguous", "graph_names", "node_names", "settings")


@dataclass(frozen=True, eq=False, repr=False)
class JointAlignment:
    """Groups of nodes that correspond across several graphs. Each list has an entry for each graph.

    Attributes:
        groups: The group of each node, -1 for one that is alone. Groups count from 0, the largest first.
        confidence: The probability that each node belongs with the rest of its group; 0 if it is alone.
        kin: Equal for graphs that align better than chance with each other, -1 for one unrelated to all.
        ambiguous: Whether the graph fits the others about as well in another way, such as mirrored.
        graph_names: The keys of the graphs, the names of their files, or their places.
        node_names: The name of each node, if the graph had names.
        settings: The aligner, seed and version that made this alignment, and what was read of each graph.
        inputs: The files that it was made from, which no writer replaces. They are not saved.
    """

    groups: list[Tensor]
    confidence: list[Tensor]
    kin: list[int]
    ambiguous: list[bool]
    graph_names: list[Hashable]
    node_names: list[Sequence[Hashable] | None]
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()

    @property
    def num_groups(self) -> int:
        return int(torch.cat(self.groups).max()) + 1

    @property
    def unrelated(self) -> list[Hashable]:
        """The graphs that align with no other better than chance."""
        return [name for name, kin in zip(self.graph_names, self.kin, strict=True) if kin < 0]

    def pair(self, source: Hashable, target: Hashable) -> Alignment:
        """What the groups say of two graphs, given by place or name.

        A match is as sure as the less sure of its two nodes. Among paralogues, the surest is the partner.
        """
        i, j = (place_of(key, self.graph_names, "pair") for key in (source, target))
        if i == j:
            raise ValueError(f"pair needs two different graphs, got {source!r} and {target!r}")
        cols = (self.groups[j] >= 0).nonzero()[:, 0]
        shape = self.num_groups + 1, len(self.groups[j])  # -1 reads the spare row
        members = Csr.from_entries(self.groups[j][cols], cols, self.confidence[j][cols], shape)
        found = Candidates.from_csr(members, max(int(members.counts.max()), 1)).take(
            self.groups[i] % shape[0]
        )
        found = found.with_score(found.score.minimum(self.confidence[i][:, None]))
        read = self.settings.get("graphs", {})
        settings = {key: value for key, value in self.settings.items() if key != "graphs"}
        settings |= {side: read[k] for side, k in (("source", i), ("target", j)) if read and read[k]}
        return Alignment(
            found.index[:, 0], found.score[:, 0], found, self.kin[i] == self.kin[j] >= 0, settings=settings,
            source_names=self.node_names[i], target_names=self.node_names[j], inputs=self.inputs,
        )  # fmt: skip

    def to_dataframe(self, wide: bool = False) -> pd.DataFrame:
        """A row for each node by name: ``group``, ``graph``, ``node`` and ``confidence``.

        A node that is alone has a missing group, and comes last.

        Args:
            wide: A row for each group instead, with a column for each graph, its ``size`` and the mean
                ``confidence``. Paralogues share a cell, with ``|`` between them.
        """
        parts = zip(self.groups, self.confidence, self.graph_names, self.node_names, strict=True)
        table = pd.concat(
            pd.DataFrame(
                {
                    "group": named(None, group),
                    "graph": [name] * len(group),
                    "node": named(names, torch.arange(len(group))),
                    "confidence": confidence.cpu().numpy(),
                }
            )
            for group, confidence, name, names in parts
        ).sort_values("group", kind="stable", ignore_index=True)
        if wide:
            cells = table.groupby(["group", "graph"], sort=False).node
            is_single = self.settings.get("one_to_one", True)
            cells = cells.first() if is_single else cells.agg(lambda own: " | ".join(map(str, own)))
            whole = table.groupby("group").confidence.agg(size="size", confidence="mean")
            table = pd.concat(
                [whole, cells.unstack().reindex(columns=self.graph_names)], axis=1
            ).reset_index()
        table.attrs["inputs"] = self.inputs
        return table

    def summary(self) -> dict[str, str]:
        """Which inputs were used, and the graphs that are unrelated, apart or ambiguous."""
        sets = [
            ", ".join(str(name) for name, own in zip(self.graph_names, self.kin, strict=True) if own == kin)
            for kin in range(max(self.kin) + 1)
        ]
        mirrored = [str(name) for name, flag in zip(self.graph_names, self.ambiguous, strict=True) if flag]
        notes = {
            "Used": ", ".join(self.settings.get("used", ())),
            "Unrelated": self.unrelated and f"{', '.join(map(str, self.unrelated))}: no better than chance",
            "Related only among themselves": len(sets) > 1 and "; ".join(sets),
            "Ambiguous": mirrored
            and f"{', '.join(mirrored)}: another alignment, such as a mirror image, fits about as well and "
            "shares the confidence. A few known pairs for each graph settle it",
        }
        return {title: note for title, note in notes.items() if isinstance(note, str) and note}

    def to(self, device: torch.device | str) -> JointAlignment:
        """A copy on ``device``."""
        groups, confidence = ([own.to(device) for own in each] for each in (self.groups, self.confidence))
        return replace(self, groups=groups, confidence=confidence)

    def save(self, path: str | Path) -> None:
        """Write everything to a ``.npz`` file, which later releases read too."""
        tensors = {
            f"{name}_{number}": own
            for name in ("groups", "confidence")
            for number, own in enumerate(getattr(self, name))
        }
        archive.write(
            path, {name: getattr(self, name) for name in _RECORD}, tensors, self.inputs, archive.JOINT
        )

    @classmethod
    def load(cls, path: str | Path) -> JointAlignment:
        """What :meth:`save` wrote, on the CPU. No code in the file can run."""
        record, tensors = archive.read(path, archive.JOINT)
        try:
            record["graph_names"] = [*map(archive.hashable, record["graph_names"])]
            record["node_names"] = [own and [*map(archive.hashable, own)] for own in record["node_names"]]
            numbers = range(len(record["kin"]))
            groups, confidence = (
                [tensors[f"{name}_{n}"] for n in numbers] for name in ("groups", "confidence")
            )
            return cls(
                groups,
                confidence,
                **{key: record[key] for key in _RECORD},
                inputs=(str(Path(path).resolve()),),
            )
        except KeyError as error:
            raise ValueError(f"{path} is damaged: it lacks {error}") from error

    def __repr__(self) -> str:
        group, confidence = torch.cat(self.groups), torch.cat(self.confidence)
        notes = f", {len(self.unrelated)} unrelated" * bool(self.unrelated) + ", ambiguous" * any(
            self.ambiguous
        )
        return (
            f"JointAlignment({len(self.groups)} graphs, {int((group >= 0).sum()):,} of {len(group):,} nodes "
            f"in {self.num_groups:,} groups, "
            f"{int((confidence > SURE).sum()):,} with confidence over {SURE}"
            f"{notes})"
        )

    def __str__(self) -> str:
        notes = [f"{title}: {text}" for title, text in self.summary().items()]
        table = self.to_dataframe().to_string(index=False, max_rows=NUM_PRINTED, float_format="%.3f")
        return "\n".join([repr(self), *notes, table])


def place_of(key: object, names: Sequence[Hashable], what: str) -> int:
    """The place of the graph that has this name, or else this place."""
    for choices in names, range(len(names)):
        if key in choices:
            return choices.index(key)
    raise ValueError(f"{what} names the graph {key!r}, but the graphs are {', '.join(map(repr, names))}")


def numbered(label: Tensor, confidence: Tensor, is_grouped: Tensor) -> Tensor:
    """Labels as groups from 0, the largest and then the surest first, and -1 where the mask does not hold."""
    distinct, place, size = label[is_grouped].unique(return_inverse=True, return_counts=True)
    mean = segment_sum(confidence[is_grouped].double(), place, len(distinct)) / size
    rank = (2 * size + mean).argsort(descending=True, stable=True).argsort()
    return torch.full_like(label, -1).masked_scatter_(is_grouped, rank[place])
