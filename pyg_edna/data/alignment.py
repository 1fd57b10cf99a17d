"""What an aligner returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor

from pyg_edna.data.candidates import Candidates
from pyg_edna.data.checks import check_count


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
        matching: The partner of each source node, one-to-one, -1 for none.
        confidence: The probability that each match is right; 0 for an unmatched node.
        candidates: The best targets of each source node; see :meth:`topk`.
        better_than_chance: Whether the pair aligns better than unrelated graphs would.
        levels: Moana's alignments of clusters, from fine to coarse.
        history: What the solver's stages reported, as plain lists and numbers.
        settings: The aligner and the seed that made this alignment.
    """

    matching: Tensor
    confidence: Tensor
    candidates: Candidates
    better_than_chance: bool = False
    levels: tuple[Level, ...] = ()
    history: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def topk(self, k: int) -> TopK:
        """The ``k`` best targets of each source node, as ``torch.topk`` gives them.

        Each row is ranked on its own, so the first column can differ from :attr:`matching`.
        Where the candidates run out, the index is -1 and the value 0.
        """
        top = self.candidates.top(check_count("k", k))
        return TopK(top.score, top.index)

    def __repr__(self) -> str:
        verdict = "better than chance" if self.better_than_chance else "no better than chance"
        return (
            f"Alignment({int((self.matching >= 0).sum()):,} of {len(self.matching):,} source nodes matched, "
            f"{int((self.confidence > 0.9).sum()):,} with confidence over 0.9, {verdict})"
        )
