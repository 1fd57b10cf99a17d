"""Users' names and labels for nodes, as pandas columns."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd
from torch import Tensor

Labels: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, Any] | Tensor


def named(names: Sequence[Hashable] | None, ids: Tensor) -> Any:
    """The names of the nodes ``ids``, missing for -1. Without names, the ids themselves."""
    index = ids.cpu().numpy()
    if names is None:
        return pd.arrays.IntegerArray(index, index < 0)
    return pd.Series(names).convert_dtypes().array.take(index, allow_fill=True)


def label_table(labels: Labels, names: Sequence[Hashable] | None = None) -> pd.DataFrame:
    """Distinct rows of ``node`` and ``label``.

    Args:
        labels: A table of those two, a mapping from names to a label or a list of them, or a label
            for each node id.
        names: The names of those ids.
    """
    if isinstance(labels, pd.DataFrame):
        if labels.shape[1] != 2:
            raise ValueError(f"labels must have two columns, node and label, got {list(labels.columns)}")
        table = labels.set_axis(["node", "label"], axis=1)
    elif isinstance(labels, Tensor):
        if names and len(names) != len(labels):
            raise ValueError(f"labels must have one entry per node ({len(names)}), got {len(labels)}")
        table = pd.DataFrame(
            zip(names or range(len(labels)), labels.tolist(), strict=True), columns=["node", "label"]
        )
    else:
        table = pd.DataFrame(labels.items(), columns=["node", "label"])
    return table.explode("label").dropna().drop_duplicates()
