"""The starts that hold all pairs of nodes, each on a kind of graph where the main step fails."""

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import generator, hits, pair, thinned, to_data
from torch_geometric.data import Batch, Data

import pyg_edna
from pyg_edna import PairData
from pyg_edna.starts.sinkhorn import sinkhorn
from pyg_edna.starts.softassign import residual, whitened


def rewired(n, degree, noise, seed):
    graph, rng = nx.gnp_random_graph(n, degree / n, seed), np.random.default_rng(seed)
    other = graph.copy()
    other.remove_edges_from([edge for edge in graph.edges if rng.random() < noise])
    other.add_edges_from(nx.gnp_random_graph(n, noise * degree / n, seed + 1).edges)
    (source, left), (target, right) = to_data(graph, seed), to_data(other, seed + 1)
    return source, target, torch.stack([left, right])


def complete(matrix, order):
    index = (~torch.eye(len(matrix), dtype=torch.bool)).nonzero().T
    return Data(edge_index=order[index], edge_weight=matrix[tuple(index)], num_nodes=len(matrix))


@pytest.mark.parametrize("shape", [(6, 6), (4, 9), (9, 4)])
def test_sinkhorn_fills_the_shorter_side(shape):
    beliefs = sinkhorn(torch.randn(shape, generator=generator(0)))
    sums = sorted([beliefs.sum(0), beliefs.sum(1)], key=len)
    assert torch.allclose(sums[0], torch.ones(()), atol=0.02) and sums[1].max() < 1.02


def test_whitening_cuts_the_singular_values():
    points = torch.randn(40, 3, generator=generator(0))
    matrix = points @ points.T + 0.1 * torch.randn(40, 40, generator=generator(1))
    expected = torch.linalg.svdvals(residual(matrix)[0]).clamp(max=0.5 * 40**0.5)
    assert torch.allclose(torch.linalg.svdvals(whitened(matrix, 0.5)), expected, atol=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_dense_random_graphs(seed):
    source, target, truth = rewired(150, 60, 0.1, seed)
    assert hits(pyg_edna.align(source, target), truth) == 1


def test_the_convex_relaxation_leads_on_where_softassign_alone_hardens_too_early():
    source, target, truth = rewired(300, 60, 0.27, 0)
    assert hits(pyg_edna.align(source, target, effort=0), truth) == 1


def test_sparse_random_graphs_with_a_quarter_rewired():
    source, target, truth = rewired(300, 4, 0.25, 1)
    assert hits(pyg_edna.align(source, target), truth) > 0.8


def test_many_users_of_few_items():
    items = np.random.default_rng(0).integers(40, size=(1500, 4))
    graph = nx.Graph((-1 - user, int(item)) for user, own in enumerate(items) for item in own)
    source, target, truth = pair(graph, 0.05)
    assert hits(pyg_edna.align(source, target), truth) > 0.9


@pytest.mark.parametrize(("rank", "shared", "noise"), [(20, 0, 0.3), (3, 0.1, 0.05)])
def test_full_matrices_whether_their_fine_structure_is_shared_or_noise(rank, shared, noise):
    rng = generator(0)
    matrix = torch.corrcoef(torch.randn(90, rank, generator=rng))
    matrix += shared * matrix.std() * torch.randn(90, 90, generator=rng)
    orders = torch.stack([torch.randperm(90, generator=rng) for _ in range(2)])
    views = [matrix + noise * matrix.std() * torch.randn(90, 90, generator=rng) for _ in orders]
    graphs = [complete(view + view.T, order) for view, order in zip(views, orders, strict=True)]
    assert hits(pyg_edna.align(*graphs), orders) > 0.9


def test_each_pair_of_a_batch_gets_the_start_that_it_needs():
    cases = [rewired(100, 40, 0.05, 0), pair(nx.path_graph(5)), rewired(200, 4, 0.2, 2)]
    results = pyg_edna.align(Batch.from_data_list([PairData.from_graphs(*case[:2]) for case in cases]))
    assert hits(results[0], cases[0][2]) == 1 and hits(results[2], cases[2][2]) > 0.8


def test_a_mirror_image_that_only_a_dense_start_can_find_shares_the_confidence():
    half = nx.gnp_random_graph(200, 0.1, seed=0)
    graph = nx.Graph([*half.edges, *((u ^ 1, v ^ 1) for u, v in half.edges)])
    source, target = (to_data(thinned(graph, 0.08, seed), seed)[0] for seed in range(2))
    result = pyg_edna.align(source, target)
    assert result.decisive and (result.confidence > 0.9).float().mean() < 0.1
