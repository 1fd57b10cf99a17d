"""Edges from graphs whose nodes and edges hold dicts of attributes, as networkx's do."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from pyg_edna.io.edges import Edges
from pyg_edna.io.options import ChoiceError

ROLES = ("x", "node_type", "edge_weight", "edge_type")

Values = Mapping[Any, Any]


def attributed_edges(
    nodes: Mapping[Any, Values], edges: Sequence[tuple[Any, Any, Values]], chosen: Mapping[str, Any]
) -> Edges:
    """``chosen`` names the attribute for some of the ``ROLES``, or for ``x`` a list of them."""
    place = {node: number for number, node in enumerate(nodes)}
    items = {"node": nodes.values(), "edge": [values for *_, values in edges]}
    unused = {kind: _keys(each) for kind, each in items.items()}
    keys = {kind: list(each) for kind, each in unused.items()}

    def column(kind: str, key: Hashable, complete: bool = True) -> list[Any]:
        values = [each.get(key) for each in items[kind]]
        if values and key not in keys[kind]:
            raise ChoiceError(f"no {kind} has the attribute {key!r}; they have {keys[kind]}")
        if complete and (missing := sum(value is None for value in values)):
            raise ChoiceError(f"{missing:,} of {len(values):,} {kind}s lack the attribute {key!r}")
        unused[kind].pop(key, None)
        return values

    x, node_type, weight, edge_type = map(chosen.get, ROLES)
    node_values: dict[str, Any] = {}
    if x is not None:
        titles = x if isinstance(x, list) else [x]
        node_values["x"] = torch.cat([_numbers(column("node", key), key) for key in titles], dim=1)
    if node_type is not None:
        codes, names = pd.factorize(pd.Series(column("node", node_type), dtype=object), use_na_sentinel=False)
        node_values |= {"node_type": torch.from_numpy(codes), "node_type_names": list(names)}
    return Edges.of_pairs(
        list(nodes),
        [(place[u], place[v]) for u, v, _ in edges],
        [] if weight is None else column("edge", weight, complete=False),
        types=None if edge_type is None else pd.Series(column("edge", edge_type), dtype=object),
        node_values=node_values,
        unused=[f"the {kind} attribute {key!r}" for kind, each in unused.items() for key in each],
    )


def _keys(items: Collection[Values]) -> dict[Hashable, None]:
    return {key: None for values in items for key, value in values.items() if value is not None and key != ""}


def _numbers(values: list[Any], key: Hashable) -> torch.Tensor:
    try:
        return torch.from_numpy(np.array(values, float).reshape(len(values), -1))
    except (TypeError, ValueError) as error:
        raise ChoiceError(
            f"the attribute {key!r} should hold numbers, as many on each node; labels go into node_type"
        ) from error
