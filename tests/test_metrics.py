import itertools
from itertools import permutations

import networkx as nx
import pytest
import torch
from graphs import generator, sparse, to_data
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.utils import from_networkx

from pyg_edna import metrics
from pyg_edna.sparse import Candidates


@given(matching=st.lists(st.integers(-1, 9), min_size=12, max_size=12), seed=st.integers(0, 99))
def test_edge_scores_against_networkx(matching, seed):
    source, target = (
        to_data(nx.gnm_random_graph(12, 30, seed))[0],
        to_data(nx.gnm_random_graph(10, 25, seed + 1))[0],
    )
    left, right = (nx.Graph(data.edge_index.T.tolist()) for data in (source, target))
    conserved = len(
        {
            frozenset((matching[u], matching[v]))
            for u, v in left.edges
            if right.has_edge(matching[u], matching[v])
        }
    )
    induced = right.subgraph(matching).number_of_edges()
    source.edge_weight = torch.rand(60)
    arguments = torch.tensor(matching), source, target
    assert metrics.edge_correctness(*arguments) == pytest.approx(conserved / 30)
    assert metrics.induced_conserved_structure(*arguments) == pytest.approx(conserved / max(induced, 1))
    assert metrics.symmetric_substructure_score(*arguments) == pytest.approx(
        conserved / (30 + induced - conserved)
    )


def test_ties_get_their_mean_over_all_orders():
    scores, truth = (
        torch.randint(3, (20, 5), generator=generator(0)),
        torch.randint(5, (20,), generator=generator(1)),
    )
    ranks = torch.tensor(
        [
            sorted(order, key=lambda j: -row[j]).index(partner) + 1.0
            for row, partner in zip(scores.tolist(), truth.tolist(), strict=True)
            for order in itertools.permutations(range(5))
        ]
    )
    for ranking in scores.float(), Candidates.from_csr(sparse(scores + 1.0), 7):
        assert metrics.mean_reciprocal_rank(ranking, truth) == pytest.approx((1 / ranks).mean().item())
        for k in 1, 3:
            assert metrics.accuracy_at_k(ranking, truth, k) == pytest.approx(
                (ranks <= k).float().mean().item()
            )


def test_missing_partners_score_nothing():
    candidates = Candidates(torch.tensor([[2, -1], [0, 1]]), torch.tensor([[1.0, 0.0], [2.0, 1.0]]), 3)
    assert metrics.accuracy_at_k(candidates, torch.tensor([0, 1]), k=9) == 0.5
    assert metrics.mean_reciprocal_rank(candidates, torch.tensor([0, 1])) == pytest.approx(0.25)
    assert metrics.accuracy(torch.tensor([-1, 2, 0, -1]), torch.tensor([-1, 2, 1, 0])) == pytest.approx(1 / 3)


def test_bad_input_is_named():
    graph = to_data(nx.path_graph(3))[0]
    with pytest.raises(ValueError, match="node id 5"):
        metrics.edge_correctness(torch.tensor([0, 1, 5]), graph, graph)
    with pytest.raises(ValueError, match="one entry per source node"):
        metrics.accuracy(torch.tensor([0, 1]), torch.tensor([0, 1, 2]))
    with pytest.raises(ValueError, match="no pair"):
        metrics.accuracy(torch.tensor([0]), torch.tensor([-1]))


@pytest.mark.parametrize("seed", range(4))
def test_the_least_edit_cost_is_networkx_s_edit_distance(seed):
    graphs, labelled = [nx.gnm_random_graph(n, 4, seed + n, directed=seed == 3) for n in (4, 5)], []
    for graph in graphs:
        nx.set_node_attributes(graph, {node: (node + seed) * len(graph) % 3 for node in graph}, "node_type")
        nx.set_edge_attributes(graph, {edge: sum(edge) % 2 for edge in graph.edges}, "edge_type")
        labelled.append(from_networkx(graph))
    costs = [metrics.edit_cost(torch.tensor(each), *labelled) for each in permutations([*range(5), -1], 4)]
    assert min(costs) == nx.graph_edit_distance(*graphs, node_match=dict.__eq__, edge_match=dict.__eq__)


def test_the_common_subgraph_leaves_out_what_differs():
    source, target = from_networkx(nx.cycle_graph(4)), from_networkx(nx.path_graph(4))
    source.x, target.x = torch.eye(2)[[0, 0, 0, 1]], torch.eye(2)[[0, 0, 0, 0]]
    common = metrics.common_subgraph(torch.tensor([3, 2, 1, 0]), source, target)
    assert common.target_id.tolist() == [3, 2, 1] and common.edge_index.tolist() == [
        [0, 1, 1, 2],
        [1, 0, 2, 1],
    ]
    with pytest.raises(ValueError, match="more than one partner"):
        metrics.edit_cost(torch.tensor([0, 0, 1, 2]), source, target)
