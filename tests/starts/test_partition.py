"""Exact isomorphism, against networkx."""

import networkx as nx
import pytest
import torch
from graphs import hits, pair, planted_prior

from pyg_edna import align, metrics
from pyg_edna.sparse import Csr
from pyg_edna.starts.partition import find_isomorphism


def search(left, right, budget=10**7):
    n, edges = len(left), torch.tensor(list(nx.disjoint_union(left, right).to_directed().edges)).T
    adj = Csr.indicator(*edges, (2 * n, 2 * n))
    return find_isomorphism(adj.with_value(adj.value.long()), torch.zeros(2 * n, dtype=torch.long), n, budget)


def test_small_regular_graphs_agree_with_networkx():
    verdicts = []
    for seed in range(150):
        left, right = (nx.empty_graph(8) for _ in range(2))
        for number, graph in enumerate((left, right)):
            graph.add_edges_from(nx.random_regular_graph(2 + seed % 3, 8, seed=2 * seed + number).edges)
        verdicts.append((partner := search(left, right)) is not None)
        assert verdicts[-1] == nx.is_isomorphic(left, right)
        assert partner is None or all(right.has_edge(*partner[[u, v]].tolist()) for u, v in left.edges)
    assert 20 < sum(verdicts) < 130


def test_the_search_gives_up_at_its_budget():
    ring = nx.cycle_graph(100)
    assert search(ring, ring) is not None and search(ring, ring, 100) is None


@pytest.mark.parametrize(
    "graph",
    [
        nx.path_graph(400),
        nx.tutte_graph(),
        nx.hypercube_graph(6),
        nx.random_regular_graph(3, 300, seed=0),
        nx.disjoint_union_all([nx.cycle_graph(k) for k in range(3, 15)]),
        nx.disjoint_union_all([nx.petersen_graph()] * 20),
    ],
)
def test_an_exact_copy_is_matched_whole(graph):
    source, target, _ = pair(graph)
    assert metrics.edge_correctness(align(source, target), source, target) == 1


def test_a_prior_chooses_among_the_isomorphisms():
    source, target, truth = pair(nx.disjoint_union_all([nx.path_graph(k % 5 + 4) for k in range(100)]))
    known = truth[:, torch.arange(600) % 2 == 0]
    assert hits(align(source, target, prior=planted_prior(known, (600, 600))), truth) > 0.8
