"""Several aligned networks as one."""

from collections.abc import Hashable, Iterable, Mapping

import torch
from torch_geometric.data import Batch, Data

from pyg_edna.data import Graph, JointAlignment
from pyg_edna.io.convert import GraphLike, all_as_graphs, check_nodes
from pyg_edna.sparse.segments import segment_mean


def consensus_network(
    joint: JointAlignment, graphs: Iterable[GraphLike] | Mapping[Hashable, GraphLike]
) -> Data:
    """A node for each group, under the group's number, and an edge wherever any graph has one.

    Args:
        graphs: Those that were aligned, in the same order or under the same keys.

    Returns:
        A ``Data`` on the CPU. ``node_graphs`` ``[groups, graphs]`` and ``edge_graphs`` ``[edges, graphs]``
        mark the graphs that have each, and ``edge_weight`` counts those. ``confidence`` is the mean of
        a group's nodes. ``members`` has their names for each group and graph.
        :func:`pyg_edna.io.write_network` writes it as GraphML.
    """
    joint, n, names = joint.to("cpu"), joint.num_groups, joint.graph_names
    if isinstance(graphs, Mapping):
        graphs = [graphs[name] for name in names] if set(graphs) == set(names) else graphs.values()
    if len(given := graphs.to_data_list() if isinstance(graphs, Batch) else list(graphs)) != len(names):
        raise ValueError(f"graphs must be the {len(names)} that were aligned, got {len(given)}")
    labels, keys = [f"graph {name!r}" for name in names], []
    members: list[list[list[Hashable]]] = [[[] for _ in names] for _ in range(n)]
    for number, data in enumerate(all_as_graphs(dict(zip(labels, given, strict=True)))):
        group, own = joint.groups[number], joint.node_names[number]
        check_nodes(data, labels[number], own, len(group))
        adj = Graph.from_data(data, labels[number]).adj
        row, col = group[adj.row.cpu()], group[adj.col.cpu()]
        keys.append((row * n + col)[(row >= 0) & (col >= 0) & (row != col)])
        for name, place in zip(own or range(len(group)), group.tolist(), strict=True):
            if place >= 0:
                members[place][number].append(name)
    key, edge = torch.cat(keys).unique(return_inverse=True)
    edge_graphs = torch.zeros(len(key), len(names), dtype=torch.bool)
    edge_graphs[edge, torch.repeat_interleave(torch.tensor([*map(len, keys)]))] = True
    group, confidence = torch.cat(joint.groups), torch.cat(joint.confidence)
    return Data(
        edge_index=torch.stack([key // max(n, 1), key % max(n, 1)]),
        edge_weight=edge_graphs.sum(1).float(),
        edge_graphs=edge_graphs,
        node_graphs=torch.stack([torch.isin(torch.arange(n), own) for own in joint.groups], dim=1),
        confidence=segment_mean(confidence[group >= 0], group[group >= 0], n),
        members=members,
        graph_names=names,
        inputs=joint.inputs,
        num_nodes=n,
    )
