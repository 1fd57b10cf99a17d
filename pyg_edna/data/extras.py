"""``pos`` and ``edge_attr``, which many data sets carry unasked. They are used where all graphs' compare."""

from copy import copy

import torch
from torch import Tensor
from torch_geometric.data import Data


def with_extras(*originals: Data) -> list[Data]:
    """The graphs with the ``roles`` of those two, and with the types that they imply.

    Integer and one-hot attributes of edges are types. So are the elements and bonds of ``from_smiles``.
    """
    graphs, roles = [copy(graph) for graph in originals], dict[str, str]()
    is_molecule = all(
        "smiles" in g and g.x is not None and g.x.dim() == 2 and not g.x.is_floating_point() for g in graphs
    )
    if _compare(graphs, "pos", "num_nodes"):
        roles["pos"] = "pos"
    if _compare(graphs, "edge_attr", "num_edges"):
        roles["edge_attr"] = "edge_attr"
        rows = torch.cat([graph.edge_attr.reshape(graph.num_edges, -1) for graph in graphs])
        is_categorical = not rows.is_floating_point() or bool(((rows == 0) | (rows == 1)).all())
        if is_categorical and all("edge_type" not in graph for graph in graphs):
            roles["edge_attr"], types = (
                "edge_type",
                (rows[:, :1] if is_molecule else rows).unique(dim=0, return_inverse=True)[1],
            )
            for graph, own in zip(graphs, types.split([graph.num_edges for graph in graphs]), strict=True):
                graph.edge_type = own
    for graph in graphs:
        graph.roles = roles
        if is_molecule and "node_type" not in graph:
            graph.node_type = graph.x[:, 0]
    return graphs


def extra(data: Data, key: str) -> Tensor | None:
    """The attribute, if it has its own role."""
    roles = data.get("roles")
    return data[key] if isinstance(roles, dict) and roles.get(key) == key else None


def _compare(graphs: list[Data], key: str, count: str) -> bool:
    return all(
        isinstance(own := graph.get(key), Tensor)
        and own.shape[1:] == graphs[0][key].shape[1:]
        and own.layout == torch.strided
        and own.dim() in (1, 2)
        and len(own) == getattr(graph, count)
        and own.numel()
        and own.isfinite().all()
        for graph in graphs
    )
