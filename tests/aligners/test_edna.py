import networkx as nx
import pytest
import torch
from graphs import hits, pair, social, to_data
from torch_geometric.transforms import ToSparseTensor

from pyg_edna import EDNA, Evolution, align, metrics, read_graph
from pyg_edna.transforms import NoisyCopy


def test_noisy_copy(each_backend):
    source, target, truth = pair(social(), 0.2)
    result = align(source, target)
    assert hits(result, truth) > 0.95 and result.better_than_chance


@pytest.mark.parametrize(("method", "noise", "goal"), [("edna", 0.25, 0.91), ("edna-paper", 0.05, 0.92)])
def test_the_papers_protein_network(data_folder, method, noise, goal):
    problem = NoisyCopy(noise, seed=0)(read_graph(data_folder / "graphs" / "ppi.tsv"))
    assert hits(align(problem, method=method), problem.truth) > goal


def test_each_stage_adds_accuracy():
    source, target, truth = pair(social(600), 0.1)
    baseline, diffused, whole = (
        hits(align(source, target, method=method), truth)
        for method in (EDNA.paper(diffusion=False), EDNA.paper(), EDNA())
    )
    assert baseline + 0.2 < diffused <= whole


def test_evolution_keeps_a_rising_history_and_leaves_the_module_alone():
    aligner = EDNA.paper(evolution=Evolution(generations=5, patience=5, good_enough=2.0), effort=0)
    tau = aligner.diffusion.tau.clone()
    history = aligner(*pair(social(), 0.1)[:2]).history
    fitness = [generation["fitness"] for generation in history["evolution"][0]]
    assert len(fitness) == 6 and fitness == sorted(fitness) and fitness[-1] > fitness[0]
    assert history["tau"] == pytest.approx(history["evolution"][0][-1]["tau"])
    assert torch.equal(aligner.diffusion.tau, tau)


def test_an_easy_pair_takes_one_run_and_a_hard_one_more():
    easy = align(*pair(social(), 0.05)[:2]).history["runs"]
    assert len(easy) == 1 and len(easy[0]["change"]) < 15
    unrelated = to_data(social(100, 1))[0], to_data(social(100, 2))[0]
    counts = [len(align(*unrelated, effort=effort).history["runs"]) for effort in (0, 1, 2)]
    assert 1 < counts[0] < counts[1] < counts[2]


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.cycle_graph(30),
        nx.grid_2d_graph(8, 8),
        nx.balanced_tree(2, 5),
        nx.random_regular_graph(3, 60, seed=0),
        nx.disjoint_union_all([nx.cycle_graph(3)] * 40),
    ],
    ids=["karate", "ring", "grid", "tree", "regular", "triangles"],
)
def test_isomorphic_graphs_conserve_every_edge(graph):
    source, target, _ = pair(graph)
    assert metrics.edge_correctness(align(source, target), source, target) == 1


def test_confidence_is_one_over_the_orbit():
    graph = nx.karate_club_graph()
    graph.add_edges_from([(0, 40), (40, 41), (0, 42), (42, 43)])  # mirror images that are not twins
    graph = nx.convert_node_labels_to_integers(nx.Graph(graph.edges))
    images = list(nx.vf2pp_all_isomorphisms(graph, graph))
    orbit = torch.tensor([len({image[node] for image in images}) for node in graph])
    source, target, truth = pair(graph)
    assert align(source, target).confidence[truth[0]] == pytest.approx(1 / orbit, abs=0.05)


def test_thousands_of_twins_all_find_a_partner():
    graph = social(100)
    graph.add_edges_from((hub, 100 + 2000 * hub + leaf) for hub in (0, 1) for leaf in range(2000))
    source, target, truth = pair(graph)
    result = align(source, target)
    assert metrics.edge_correctness(result, source, target) == 1
    assert result.confidence[truth[0, 100:]] == pytest.approx(torch.full((4000,), 1 / 2000), rel=0.05)
    assert torch.equal(result.topk(1).indices[:, 0], result.matching)


def test_nodes_without_a_partner_stay_unmatched():
    graph = social(400)
    (source, left), (target, right) = to_data(graph), to_data(graph.subgraph(range(340)).copy(), seed=1)
    result = align(source, target)
    assert hits(result, torch.stack([left[:340], right])) > 0.97
    assert (result.matching[left[340:]] == -1).float().mean() > 0.9


def test_sparse_adjacency_reads_like_edge_index():
    source, target, _ = pair(social(100), 0.05)
    to_sparse = ToSparseTensor(layout=torch.sparse_csr)
    assert torch.equal(align(to_sparse(source), to_sparse(target)).matching, align(source, target).matching)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "magic"}, "method must be one of 'edna'"),
        ({"baseline": "magic"}, "baseline must be one of"),
        ({"effort": -1}, "effort must be"),
        ({"method": EDNA(), "effort": 2}, "already configured"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        align(*pair(nx.path_graph(3))[:2], **settings)
