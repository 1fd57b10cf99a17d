"""NumPy arrays and DataFrames as graphs and as pairs."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_edna.io.edges import Edges, check_declared
from pyg_edna.io.lookup import Names
from pyg_edna.io.titles import may_be_weight, titled_columns


def array_edges(array: np.ndarray, name: str) -> Edges:
    """A square adjacency matrix, or edges as ``[2, E]``, ``[E, 2]``, or ``[E, 3]`` with weights."""
    if array.ndim != 2 or not (len(array) in (2, array.shape[1]) or array.shape[1] in (2, 3)):
        raise ValueError(
            f"{name} must be a square adjacency matrix, or edges [2, E], [E, 2] or [E, 3], "
            f"got shape {list(array.shape)}"
        )
    is_numeric = array.dtype.kind in "biufc"
    if len(array) == array.shape[1] and is_numeric:
        return Edges.of_matrix(array, form="a matrix")
    rows = array.T if len(array) == 2 != array.shape[1] else array
    weight = rows[:, 2].astype(float) if rows.shape[1] == 3 else None
    if not is_numeric:
        return Edges.between(
            pd.Series(rows[:, 0]), pd.Series(rows[:, 1]), weight=weight, form="an array of edges"
        )
    if (index := _whole(rows[:, :2].T, name)).min(initial=0) < 0:
        raise ValueError(f"{name} holds the negative node id {index.min()}")
    return Edges(
        range(check_declared(int(index.max(initial=0)) + 1)), index, weight, form="an array of edges"
    )


def array_pairs(array: np.ndarray, sides: Sequence[Names], name: str) -> Tensor | pd.DataFrame:
    """Ids as a tensor, or names as a table. Integers are names where the nodes' names are integers."""
    if array.ndim == 1 and array.dtype.kind in "iuf":
        return torch.from_numpy(_whole(array, name))
    if array.ndim != 2 or 2 not in array.shape:
        raise ValueError(f"{name} must have shape [2, K] or [K, 2], got {list(array.shape)}")
    if array.shape == (2, 2) and array[0, 1] != array[1, 0]:
        raise ValueError(
            f"{name} is 2 by 2, so its pairs may be its rows or its columns: "
            "pass a dict, or a tensor [2, K] with the sources in its first row"
        )
    pairs = array if len(array) == 2 else array.T
    if array.dtype.kind not in "iuf":
        return pd.DataFrame(pairs.T)
    pairs = _whole(pairs, name)
    if all(isinstance(names[0], Integral) for names in sides):
        is_numbered = all(list(names) == list(range(len(names))) for names in sides)
        return torch.from_numpy(pairs) if is_numbered else pd.DataFrame(pairs.T)
    if any(isinstance(names[0], Integral) or str(names[0]).isdecimal() for names in sides):
        raise ValueError(
            f"{name} holds numbers, which may be the nodes' names or their places: "
            "pass the names as they are in node_names, or the places as a tensor"
        )
    return torch.from_numpy(pairs)


def frame_edges(frame: pd.DataFrame, name: str) -> Edges:
    is_square = len(frame) == frame.shape[1] and frame.index.is_unique
    is_labelled = is_square and set(map(str, frame.index)) == set(map(str, frame.columns))
    if is_labelled and (
        len(frame) > 3 or frame.index.dtype.kind != "i"
    ):  # three unnamed rows are three edges
        matrix = frame.rename(columns=str)[frame.index.map(str)].to_numpy(float)
        return Edges.of_matrix(matrix, frame.index.tolist(), form="a DataFrame")
    rows = frame.iloc[:, frame_columns(frame, name)]
    if rows.isna().to_numpy().any():
        raise ValueError(f"{name} has a missing value in the row {rows.index[rows.isna().any(axis=1)][0]!r}")
    if rows.shape[1] > 3 or (rows.shape[1] == 3 and not pd.api.types.is_numeric_dtype(rows.iloc[:, 2])):
        raise ValueError(
            f"{name} has the columns {list(frame.columns)}: pass only the two nodes and optionally a weight"
        )
    rows = rows if may_be_weight(rows.columns[-1]) else rows.iloc[:, :2]
    others = [title for title in frame.columns if title not in rows.columns]
    return Edges.between(
        rows.iloc[:, 0],
        rows.iloc[:, 1],
        weight=rows.iloc[:, 2].to_numpy(float) if rows.shape[1] == 3 else None,
        form=f"the columns {list(rows.columns)}",
        unused=[f"the columns {others}"] * bool(others),
    )


def frame_columns(frame: pd.DataFrame, name: str) -> list[int]:
    """The titled ends and weight, or else all the columns."""
    titled = titled_columns(list(frame.columns))
    if frame.shape[1] < 2:
        raise ValueError(f"{name} needs at least 2 columns, but has {list(frame.columns)}")
    if len(titled) == 2 and frame.shape[1] == 3:
        other = ({0, 1, 2} - set(titled)).pop()
        is_weight = pd.api.types.is_numeric_dtype(frame.iloc[:, other]) and other > max(titled)
        return titled + [other] * is_weight
    return titled or list(range(frame.shape[1]))


def _whole(array: np.ndarray, name: str) -> np.ndarray:
    """``np.loadtxt`` gives ids as floats."""
    if not np.isfinite(array).all() or (array != array.round()).any():
        raise ValueError(f"{name} must hold whole numbers where it names nodes")
    return np.ascontiguousarray(array, np.int64)
