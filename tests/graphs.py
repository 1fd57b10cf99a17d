"""Graphs for tests. Ids are always shuffled, since many mistakes look right on the identity."""

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from pyg_edna.sparse import Csr


def generator(seed):
    return torch.Generator().manual_seed(seed)


def to_data(graph, seed=0):
    """The graph as a shuffled Data, and the new id of each node in networkx's order."""
    graph = nx.convert_node_labels_to_integers(graph)
    new_id = torch.randperm(len(graph), generator=generator(seed))
    edges = new_id[torch.tensor(list(graph.edges), dtype=torch.long).view(-1, 2).T]
    edges = edges if graph.is_directed() else torch.cat([edges, edges.flip(0)], dim=1)
    order = torch.randperm(edges.size(1), generator=generator(seed))
    return Data(edge_index=edges[:, order], num_nodes=len(graph)), new_id


def thinned(graph, rate, seed=0):
    graph, rng = graph.copy(), np.random.default_rng(seed)
    graph.remove_edges_from([edge for edge in graph.edges if rng.random() < rate])
    return graph


def pair(graph, rate=0.0, seed=0):
    """Source, target with a share of the edges lost, and the true pairs."""
    (source, left), (target, right) = (
        to_data(graph, 2 * seed),
        to_data(thinned(graph, rate, seed), 2 * seed + 1),
    )
    return source, target, torch.stack([left, right])


def social(n=300, seed=0):
    return nx.powerlaw_cluster_graph(n, 4, 0.3, seed=seed)


def hits(result, truth):
    return (result.matching[truth[0]] == truth[1]).float().mean().item()


def dense(data):
    adj = torch.zeros(data.num_nodes, data.num_nodes, dtype=torch.float64)
    weight = torch.ones(data.num_edges) if data.edge_weight is None else data.edge_weight
    return adj.index_put_(tuple(data.edge_index), weight.double(), accumulate=True)


def sparse(matrix):
    row, col = matrix.nonzero().T
    return Csr.from_entries(row, col, matrix[row, col], tuple(matrix.shape))


def planted_prior(truth, shape, per_row=10, seed=0):
    """Equal scores on the true pairs and on random decoys."""
    rows = torch.arange(shape[0]).repeat(per_row - 1)
    decoys = torch.stack([rows, torch.randint(shape[1], rows.shape, generator=generator(seed))])
    index = torch.cat([truth, decoys], dim=1).unique(dim=1)
    return torch.sparse_coo_tensor(index, torch.ones(index.size(1)), shape, check_invariants=True).coalesce()


def normalised(data):
    adj = dense(data)
    root = torch.linalg.pinv(torch.diag(adj.sum(1))).sqrt()
    return root @ adj @ root


def kronecker_solution(source, target, prior, alpha):
    """FINAL-P's scores in closed form."""
    system = torch.eye(prior.numel()) - alpha * torch.kron(normalised(source), normalised(target))
    return torch.linalg.solve(system, (1 - alpha) * prior.double().flatten()).view_as(prior)


def named_edges(graph):
    """The weight of each edge, or None, by the names of its ends."""
    weights = [None] * graph.num_edges if graph.edge_weight is None else graph.edge_weight.tolist()
    ends = ((graph.node_names[u], graph.node_names[v]) for u, v in graph.edge_index.T.tolist())
    return dict(zip(ends, weights, strict=True))
