"""PyG's several ways to hold one graph, brought to the one that aligners read."""

from copy import copy
from typing import Any

from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.transforms import FaceToEdge
from torch_geometric.utils import is_sparse, to_edge_index

from pyg_edna.data.checks import check_finite, check_integers, check_tensor

READ = ("edge_index", "edge_weight", "edge_type", "x", "node_type")
NOTES = (
    "num_nodes",
    "batch",
    "ptr",
    "node_names",
    "summary",
    "path",
    "node_type_names",
    "edge_type_names",
    "edges_from",
    "roles",
    "no_partner",
)


def with_edge_index(data: Data, name: str) -> Data:
    """The graph with its ``adj``, ``adj_t`` or ``face`` as an ``edge_index``, unless it has one."""
    if not isinstance(data, Data):
        raise TypeError(f"{name} must be a torch_geometric Data, got {type(data).__name__}")
    if "x" not in data and {"x_s", "x_t"} <= set(data.keys()):
        raise ValueError(
            f"{name} has x_s and x_t, so it holds two sets of nodes: pass two graphs as two Data, "
            "and a bipartite graph as a HeteroData"
        )
    origin = next((key for key in ("adj_t", "adj", "face") if key in data), None)
    if origin is None or (data.edge_index is not None and data.edge_index.numel()):
        return data
    data = copy(data)
    if origin == "face":
        face = check_integers(f"{name}.face", data.face)
        if face.dim() != 2 or len(face) not in (3, 4):
            raise ValueError(f"{name}.face must have shape [3, F] or [4, F], got {list(face.shape)}")
        data.num_nodes = data.num_nodes
        data.edge_index = FaceToEdge()(
            Data(face=face, num_nodes=max(data.num_nodes, int(face.max()) + 1))
        ).edge_index
    else:
        data = _from_matrix(data, origin, name)
    del data[origin]
    data.edges_from = origin
    return data


def dbp15k_graphs(data: Data) -> tuple[Data, Data]:
    """The two graphs in an item of PyG's ``DBP15K``. An entity's features are the sum of its words'."""
    source, target = (
        Data(
            x=data[f"x{k}"].sum(1) if data[f"x{k}"].dim() == 3 else data[f"x{k}"],
            edge_index=data[f"edge_index{k}"],
            edge_type=data[f"rel{k}"],
        )
        for k in (1, 2)
    )
    return source, target


def in_agreement(*originals: Data) -> list[Data]:
    """The graphs with their named types and their titled features in one order."""
    graphs = [copy(graph) for graph in originals]
    for kind in "node_type", "edge_type":
        # ``to_homogeneous`` numbers the types in the order of their declaration, and so does each file.
        names = [graph.get(f"{kind}_names", getattr(graph, f"_{kind}_names", None)) for graph in graphs]
        if None in names or any(kind not in graph or graph.batch is not None for graph in graphs):
            continue
        shared = sorted(set().union(*names), key=repr)
        number = {name: place for place, name in enumerate(shared)}
        for graph, own in zip(graphs, names, strict=True):
            if len(graph[kind]) and graph[kind].max() >= len(own):
                raise ValueError(
                    f"{kind} holds {int(graph[kind].max())}, but only {len(own)} types have names"
                )
            graph[kind] = graph[kind].new_tensor([number[name] for name in own])[graph[kind]]
            graph[f"{kind}_names"] = shared
    for graph in graphs[1:]:
        if graphs[0].x is not None and graph.x is not None:
            graph.x = paired_columns("x", graphs[0].x, graph.x)
    return graphs


def paired_columns(name: str, source: Any, target: Any) -> Any:
    """``target`` with its columns in the order of ``source``'s, if both were read from files."""
    if not (hasattr(source, "titles") and hasattr(target, "titles")):
        return target
    titles = [[title.casefold() for title in side.titles] for side in (source, target)]
    if titles[0] == titles[1]:
        return target
    own = [
        [t for t in side.titles if t.casefold() not in other]
        for side, other in zip((source, target), titles[::-1], strict=True)
    ]
    if any(own) or any(len(set(each)) < len(each) for each in titles):
        cause = (
            f"only the source has {own[0]} and only the target {own[1]}"
            if any(own)
            else "a title is repeated"
        )
        raise ValueError(
            f"{name}: columns pair up by title, but {cause}: give both files the same titles, or none"
        )
    paired = target[:, [titles[1].index(title) for title in titles[0]]]
    paired.titles = source.titles
    return paired


def unread(data: Data) -> list[str]:
    """The attributes that no aligner reads."""
    known = {*READ, *NOTES, *data.get("roles", ())}
    keys = (key for key in data.keys() if key not in known)  # noqa: SIM118, as Data iterates over items
    return sorted(key.removeprefix("unordered_") for key in keys if not key.startswith("moana_"))


def _from_matrix(data: Data, key: str, name: str) -> Data:
    matrix, label = data[key], f"{name}.{key}"
    if is_sparse(matrix):
        n, (index, weight) = matrix.size(0), to_edge_index(matrix)
    else:
        matrix = check_finite(label, check_tensor(label, matrix))
        mask = data.get("mask")
        if (
            matrix.dim() not in (2, 3)
            or len(matrix) != matrix.size(1)
            or (mask is not None and mask.dim() > 1)
        ):
            raise ValueError(
                f"{label} must be one graph's square matrix, got shape {list(matrix.shape)}: "
                "for a batch, make a PairData of each two graphs"
            )
        n = len(matrix)
        if mask is not None and len(mask) == n and mask[: int(mask.sum())].all():  # ``ToDense`` pads
            data, n = _without_padding(data, n, int(mask.sum())), int(mask.sum())
        matrix = matrix[:n, :n].reshape(n, n, -1)
        index = matrix.any(2).nonzero().T
        weight = matrix[index[0], index[1]].squeeze(1)
    for stale in {"edge_weight", "edge_type"} & set(data.keys()) if key == "adj" else ():
        data[f"unordered_{stale}"] = data.pop(stale)  # a matrix has lost the order of the edges
    if weight is not None and weight.dim() > 1:
        data.edge_attr, weight = weight, None
    data.edge_index, data.num_nodes = index.flip(0) if key == "adj_t" else index, n
    data.edge_weight = None if weight is None or (weight == 1).all() else weight
    return data


def _without_padding(data: Data, padded: int, n: int) -> Data:
    del data["mask"]
    for key in "x", "pos", "y":
        if isinstance(value := data.get(key), Tensor) and value.dim() and len(value) == padded:
            data[key] = value[:n]
    return data
