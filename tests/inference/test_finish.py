from itertools import permutations

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import dense, generator, social, to_data
from torch_geometric.data import Batch

import pyg_edna
from pyg_edna import PairData, metrics
from pyg_edna.data import Problem, Random
from pyg_edna.inference.embedding import embed
from pyg_edna.model import Model


def small_pair(seed, directed=False, largest=8):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(3, largest + 1, 2).tolist()
    graphs = [
        nx.gnp_random_graph(n, rng.uniform(0.2, 0.7), 2 * seed + k, directed) for k, n in enumerate(sizes)
    ]
    return [to_data(graph, seed + k)[0] for k, graph in enumerate(graphs)]


def most_conserved(source, target):
    small, large = sorted([dense(source), dense(target)], key=len)
    images = torch.tensor(list(permutations(range(len(large)), len(small))))
    return (large[images[:, :, None], images[:, None]] * small).sum((1, 2)).max().item()


@pytest.mark.parametrize("directed", [False, True])
def test_small_pairs_conserve_as_many_edges_as_enumeration_finds(directed):
    pairs = [small_pair(seed, directed) for seed in range(100)]
    results = pyg_edna.align(Batch.from_data_list([PairData.from_graphs(*each) for each in pairs]))
    found = [
        metrics.common_subgraph(result, *each).num_edges for result, each in zip(results, pairs, strict=True)
    ]
    assert sum(own == most_conserved(*each) for own, each in zip(found, pairs, strict=True)) >= 99


@pytest.mark.parametrize("seed", range(6))
def test_the_matching_has_the_highest_score_of_the_model(seed):
    source, target = small_pair(seed, directed=bool(seed % 2), largest=5)
    model = Model()(Problem.build(source, target), Random(0))
    n, m = source.num_nodes, target.num_nodes
    every = {*permutations([*range(m), *[-1] * (n - m)], n)}
    best = max(model.score(torch.tensor(matching)).total for matching in every)
    assert model.score(pyg_edna.align(source, target).matching).total >= best - 1e-3


@pytest.mark.parametrize("seed", range(40))
def test_the_exact_search_agrees_with_vf2(seed):
    piece, whole = nx.gnm_random_graph(7, 7 + seed % 6, seed), nx.gnm_random_graph(12, 22, seed + 100)
    arrays = []
    for graph in piece, whole:
        adj = nx.to_scipy_sparse_array(graph)
        arrays += [adj.indptr.astype(int), adj.indices.astype(int), np.zeros(adj.nnz, int)]
    partner, preference = np.full(7, -1), np.random.default_rng(seed).random((7, 12), np.float32)
    found = embed(*arrays, np.ones((1, 1), bool), preference, partner, 10**7)
    assert found == nx.isomorphism.GraphMatcher(whole, piece).subgraph_is_monomorphic()
    assert not found or (
        len({*partner}) == 7 and all(whole.has_edge(*partner[[u, v]]) for u, v in piece.edges)
    )


@pytest.mark.parametrize("is_source", [True, False])
def test_a_labelled_piece_is_placed_whole(is_source):
    graph = social(800)
    nodes = sorted(list(nx.dfs_preorder_nodes(graph, 700))[:40])
    labels = torch.randint(5, (800,), generator=generator(0))
    (piece, own), (whole, ids) = (
        to_data(nx.subgraph_view(graph, filter_node=nodes.__contains__), 1),
        to_data(graph, 2),
    )
    piece.node_type, whole.node_type = labels[nodes][own.argsort()], labels[ids.argsort()]
    graphs = (piece, whole) if is_source else (whole, piece)
    assert metrics.common_subgraph(pyg_edna.align(*graphs), *graphs).num_edges == piece.num_edges
