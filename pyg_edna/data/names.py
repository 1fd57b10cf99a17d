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


def label_table(labels: Labels) -> pd.DataFrame:
    """Distinct rows of ``node`` and ``label``.

    Args:
        labels: A table of those two, a mapping from names to a label or a list of them, or a label
            for each node id.
    """
    if isinstance(labels, pd.DataFrame):
        if labels.shape[1] != 2:
            raise ValueError(f"labels must have two columns, node and label, got {list(labels.columns)}")
        table = labels.set_axis(["node", "label"], axis=1)
    else:
        rows = enumerate(labels.tolist()) if isinstance(labels, Tensor) else labels.items()
        table = pd.DataFrame(rows, columns=["node", "label"])
    return table.explode("label").dropna().drop_duplicates()
