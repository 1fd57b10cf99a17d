import networkx as nx
import pytest
import torch
from graphs import generator, kronecker_solution, pair, planted_prior, social, to_data

from pyg_edna import Moana, align, cluster_levels, metrics
from pyg_edna.aligners.convex import factorisation
from pyg_edna.data import Level
from pyg_edna.sparse import Candidates
from pyg_edna.transforms import MoanaCoarsening


def scores_of(result):
    return result.candidates.to_csr().to_dense().double() * result.history["scale"]


def turn(data, level):
    factors = MoanaCoarsening(3).read(data)
    return torch.linalg.multi_dot(
        [factors.rotation(step).to_dense() for step in range(level, 0, -1)]
        + [torch.eye(data.num_nodes).double()]
    )


@pytest.fixture
def problem():
    return to_data(social(24))[0], to_data(social(20, seed=1))[0], torch.rand(24, 20, generator=generator(0))


def test_interpolation_is_perfect_at_every_level(problem, each_backend):
    source, target, prior = problem
    result = Moana(3, tolerance=1e-7, k=None, core_diagonal=False, refine=False)(source, target, prior=prior)
    exact = kronecker_solution(*problem, 0.5)
    torch.testing.assert_close(scores_of(result), exact, atol=1e-5, rtol=0)
    for number, level in enumerate(result.levels, 1):
        rows, cols = (MoanaCoarsening(3).read(data).active(number) for data in (source, target))
        expected = (turn(source, number) @ exact @ turn(target, number).T)[rows][:, cols]
        found = level.candidates.to_csr().to_dense().double() * result.history["scale"]
        torch.testing.assert_close(found, expected, atol=1e-5, rtol=0)


def test_the_four_blocks_solve_the_cut_equation(problem):
    source, target, prior = problem
    a, b = (
        turn(d, 3).T @ MoanaCoarsening(3).read(d).core_diagonal.to_dense() @ turn(d, 3)
        for d in (source, target)
    )
    scores = scores_of(Moana(3, tolerance=1e-7, k=None, refine=False)(source, target, prior=prior))
    torch.testing.assert_close(scores, 0.5 * a @ scores @ b + 0.5 * prior, atol=1e-5, rtol=0)


def test_the_error_bound_holds_where_it_applies(problem):
    """Near twins rotate almost without loss."""
    graph = to_data(nx.lexicographic_product(nx.random_regular_graph(3, 8, seed=0), nx.path_graph(2)))[0]
    graph.edge_weight = 1 + 0.01 * torch.sin(graph.edge_index.prod(0))
    prior, aligner = (
        torch.rand(16, 16, generator=generator(0)),
        Moana(1, tolerance=1e-7, k=None, refine=False),
    )
    scores = scores_of(aligner(graph, graph, prior=prior))
    error = (kronecker_solution(graph, graph, prior, 0.5) - scores).norm() / scores.norm()
    assert 1e-5 < error <= aligner.error_bound(graph, graph) < 1
    assert aligner.error_bound(*problem[:2]) == float("inf")


def test_the_transform_is_reused(monkeypatch):
    source, target, _ = pair(social(100), 0.05)
    expected, prepared = (
        align(source, target, method="moana"),
        [MoanaCoarsening()(g) for g in (source, target)],
    )
    monkeypatch.delattr(factorisation, "_factorise")
    assert torch.equal(align(*prepared, method="moana").matching, expected.matching)


def test_karate_clusters_match_and_follow_the_clubs():
    club = nx.karate_club_graph()
    source, target, truth = pair(club)
    moana = align(
        source, target, prior=planted_prior(truth, (34, 34), per_row=3), method="moana", num_levels=3
    )
    with_officer = torch.tensor([club.nodes[node]["club"] == "Officer" for node in club]).float()
    for levels in moana.levels, cluster_levels(align(source, target), source, target, 3):
        assert all(metrics.cluster_accuracy(level, truth) > 0.85 for level in levels)
        cluster = levels[-1].source_cluster[truth[0]]
        assert (levels[-1].matching[cluster] == levels[-1].target_cluster[truth[1]]).float().mean() > 0.85
        share = (cluster.bincount(with_officer) / cluster.bincount())[cluster]
        assert (share.round() == with_officer).float().mean() > 0.8


def test_cluster_accuracy_by_hand():
    clusters = torch.tensor([0, 0, 0, 1, 1, 2])
    candidates = Candidates(
        torch.tensor([[0, 1], [0, 1], [0, -1]]), torch.tensor([[2.0, 1], [2, 1], [1, 0]]), 3
    )
    level, truth = (
        Level(clusters, clusters, candidates, torch.tensor([0, 1, -1])),
        torch.tensor([0, 1, 5, 3, 4, -1]),
    )
    assert metrics.cluster_accuracy(level, truth, top=0.3) == 0.5
    assert metrics.cluster_accuracy(level, truth, top=0.6) == 1
