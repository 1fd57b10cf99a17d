"""Carry labels across an alignment."""

from typing import Literal

import pandas as pd
from torch import Tensor

from pyg_edna.data import Alignment
from pyg_edna.data.checks import check_choice, check_share
from pyg_edna.data.names import Labels, label_table, named

OTHER = {"source": "target", "target": "source"}


def transfer_labels(
    alignment: Alignment | pd.DataFrame,
    labels: Labels,
    to: Literal["source", "target"] | None = None,
    min_confidence: float = 0.0,
) -> pd.DataFrame:
    """Give each matched node its partner's labels, scored by the confidence of the match.

    If the alignment is not one-to-one, every candidate gives its labels, and a label's score is its share of
    the node's belief.

    Args:
        alignment: An alignment, or a table with ``source``, ``target`` and ``confidence``.
        labels: A table of node and label, a mapping from names to a label or a list of them, or a
            tensor with a label for each node id.
        to: The side that receives the labels. By default, the one whose names ``labels`` does not use.
        min_confidence: Less confident matches carry nothing.

    Returns:
        ``node``, ``label``, ``score`` and the ``partner`` that it came from, the highest score first.
    """
    pairs = alignment.to_dataframe() if isinstance(alignment, Alignment) else alignment
    is_soft = not getattr(alignment, "one_to_one", True)
    if is_soft and isinstance(alignment, Alignment):
        pairs, min_confidence = _beliefs(alignment, min_confidence), 0.0
    if to is not None:
        check_choice("to", to, OTHER)
    elif isinstance(labels, Tensor):
        raise ValueError('a tensor of labels does not say whose they are: pass to="source" or to="target"')
    names = getattr(alignment, f"{OTHER[to]}_names", None) if to else None
    known = label_table(labels, names).rename(columns={"node": "partner"})
    sides = [side for side in OTHER if side != to and known.partner.isin(pairs[side].dropna()).any()]
    if not sides:
        where = "the alignment" if to is None else f"the {OTHER[to]}"
        raise ValueError(
            f"the labels name no node of {where}; they start with {known.partner.head(3).tolist()}"
        )
    if len(sides) > 1:
        raise ValueError(
            "the labels name nodes of both graphs: pass --to source or --to target (in Python, to=)"
        )
    too_weak = pairs.confidence < check_share("min_confidence", min_confidence)
    titles = {OTHER[sides[0]]: "node", sides[0]: "partner", "confidence": "score"}
    kept = pairs[~too_weak].dropna(subset="target").rename(columns=titles)
    table = kept.astype({"partner": object}).merge(known.astype({"partner": object}), on="partner")
    if is_soft:  # the likeliest partner is named, and a target's shares are among the sources that chose it
        totals = (
            kept.groupby("node").score.sum() if sides == ["source"] else pd.Series(1.0, kept.node.unique())
        )
        table = table.sort_values("score", ascending=False).groupby(
            ["node", "label"], as_index=False, sort=False
        )
        table = table.agg(score=("score", "sum"), partner=("partner", "first"))
        table["score"] = (table.score / totals[table.node].to_numpy()).clip(upper=1)
    table = table[["node", "label", "score", "partner"]].sort_values("score", ascending=False, kind="stable")
    table.attrs["inputs"] = (*pairs.attrs.get("inputs", ()), *getattr(labels, "attrs", {}).get("inputs", ()))
    return table.reset_index(drop=True)


def _beliefs(alignment: Alignment, min_confidence: float) -> pd.DataFrame:
    """A row for each candidate of a node that is matched with enough confidence."""
    is_kept = (alignment.matching >= 0) & (
        alignment.confidence >= check_share("min_confidence", min_confidence)
    )
    matrix = alignment.candidates.to_csr(is_kept[:, None] & (alignment.candidates.score > 0))
    ends = {
        "source": named(alignment.source_names, matrix.row),
        "target": named(alignment.target_names, matrix.col),
    }
    pairs = pd.DataFrame(ends | {"confidence": matrix.value.cpu().numpy()})
    pairs.attrs["inputs"] = alignment.inputs
    return pairs
