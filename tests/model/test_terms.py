"""Each kind of evidence, on a pair that structure alone cannot solve."""

import networkx as nx
import pytest
import torch
from graphs import generator, hits, pair, planted_prior, social, thinned, to_data
from torch_geometric.data import Batch

from pyg_edna import align
from pyg_edna.baselines import Signature
from pyg_edna.confidence.chance import vouched
from pyg_edna.data import Problem

N = 60


@pytest.fixture
def torus():
    """Every node looks the same."""
    return pair(nx.grid_2d_graph(6, 10, periodic=True))


def put_on_nodes(source, target, truth, name, values, noise=0):
    for graph, ids in zip((source, target), truth, strict=True):
        graph[name] = (values + noise * (graph is target))[ids.argsort()]


def put_on_edges(source, target, truth, name, matrix):
    for graph, ids in zip((source, target), truth, strict=True):
        graph[name] = matrix[tuple(ids.argsort()[graph.edge_index])]


def symmetric(matrix):
    return matrix.triu() + matrix.triu(1).T


def test_structure_alone_is_unsure(torus):
    assert align(*torus[:2]).confidence.max() <= 1 / N + 1e-6


def test_anchors(torus):
    source, target, truth = torus
    assert hits(align(source, target, truth[:, [0, 13, 35]]), truth) == 1


@pytest.mark.parametrize("width", [1, 8, 200])
def test_noisy_features(torus, width):
    x, noise = torch.randn(2, N, width, generator=generator(0))
    put_on_nodes(*torus, "x", 1000 * x, noise=100 * noise)
    assert hits(align(*torus[:2]), torus[2]) == 1


def test_features_without_any_edge():
    source, target, truth = pair(nx.empty_graph(200))
    x, noise = torch.randn(2, 200, 16, generator=generator(0))
    put_on_nodes(source, target, truth, "x", x, noise=0.2 * noise)
    result = align(source, target)
    assert hits(result, truth) == 1 and result.better_than_chance


def test_useless_features_do_no_harm():
    source, target, truth = pair(social(), 0.1)
    source.x, target.x = torch.randn(2, 300, 8, generator=generator(0))
    assert hits(align(source, target), truth) > 0.97


def test_node_types_always_agree(torus):
    source, target, truth = torus
    put_on_nodes(*torus, "node_type", torch.randint(4, (N,), generator=generator(0)))
    assert hits(align(source, target), truth) == 1
    target.node_type = target.node_type.roll(1) + 1
    matching = align(source, target).matching
    assert torch.equal(source.node_type[matching >= 0], target.node_type[matching[matching >= 0]])
    assert (matching[source.node_type == 0] == -1).all()


@pytest.mark.parametrize("scale", [1e-20, 1.0, 1e20])
def test_prior_on_any_scale(torus, scale):
    source, target, truth = torus
    assert hits(align(source, target, prior=scale * planted_prior(truth, (N, N), per_row=6)), truth) == 1


def test_dense_prior_of_negated_distances(torus):
    source, target, truth = torus
    prior = -torch.rand(N, N, generator=generator(0)).index_put(tuple(truth), torch.tensor(0.0))
    assert hits(align(source, target, prior=prior), truth) == 1


def test_truth_outside_the_prior_is_found():
    source, target, truth = pair(social(), 0.1)
    assert hits(align(source, target, prior=planted_prior(truth[:, :100], (300, 300))), truth) > 0.97


def test_weights_on_a_complete_graph():
    source, target, truth = pair(nx.complete_graph(40))
    put_on_edges(source, target, truth, "edge_weight", symmetric(torch.rand(40, 40, generator=generator(0))))
    target.edge_weight = 7 * target.edge_weight**2
    assert hits(align(source, target), truth) == 1


def test_direction_in_a_tournament():
    source, target, truth = pair(nx.tournament.random_tournament(40, seed=0), 0.02)
    assert hits(align(source, target), truth) == 1


def test_edge_types(torus):
    put_on_edges(*torus, "edge_type", symmetric(torch.randint(3, (N, N), generator=generator(0))))
    assert hits(align(*torus[:2]), torus[2]) == 1


def test_start_from_embeddings_or_another_alignment(torus):
    source, target, truth = torus
    z, noise = torch.randn(2, N, 16, generator=generator(0))
    embeddings = z[truth[0].argsort()], (z + noise)[truth[1].argsort()]
    half_wrong = truth.clone()
    half_wrong[1, ::2] = truth[1, ::2][torch.randperm(N // 2, generator=generator(0))]
    for start in embeddings, half_wrong, half_wrong[1, truth[0].argsort()]:
        assert hits(align(source, target, start=start), truth) == 1


def test_soft_anchors_correct_the_wrong_ones():
    source, target, truth = pair(social(), 0.15)
    anchors = truth[:, :100].clone()
    anchors[1, :10] = anchors[1, :10].roll(1)
    assert hits(align(source, target, anchors, soft_anchors=True), truth[:, :10]) == 1


def test_confidence_is_calibrated_on_a_partial_overlap():
    graph = social(800)
    keep = torch.rand(2, 800, generator=generator(0)) < 0.8
    sides = [thinned(graph, 0.1, k).subgraph(keep[k].nonzero()[:, 0].tolist()) for k in (0, 1)]
    (source, left), (target, right) = (to_data(side, k) for k, side in enumerate(sides))
    place = dict(zip(sides[1], right.tolist(), strict=True))
    partner = torch.tensor([place.get(node, -2) for node in sides[0]])[left.argsort()]
    known = (partner >= 0).nonzero()[:40, 0]
    anchors = torch.stack([known, partner[known]])

    result = align(source, target, anchors)
    assert abs(result.confidence.mean() - (result.matching == partner).float().mean()) < 0.07
    sure = align(source, target, anchors, min_confidence=0.9).matching
    assert torch.equal(sure, result.matching.where(result.confidence >= 0.9, -1))
    assert (sure == partner).sum() > max(0.95 * (sure >= 0).sum(), 0.6 * (partner >= 0).sum())


@pytest.mark.parametrize(
    "make", [lambda s: nx.random_labeled_tree(500, seed=s), lambda s: nx.gnm_random_graph(300, 900, s)]
)
def test_shared_motifs_are_not_taken_for_an_alignment(make):
    result = align(to_data(make(1))[0], to_data(make(2))[0])
    assert not result.better_than_chance and result.confidence.max() < 0.9


@pytest.mark.parametrize("related", [True, False])
def test_a_prior_that_the_edges_bear_out_beats_chance(related):
    shared = nx.gnm_random_graph(600, 200, seed=0)
    graphs = [to_data(nx.compose(shared, nx.gnm_random_graph(600, 2000, seed=k)), k) for k in (1, 2)]
    (source, target), truth = (graph for graph, _ in graphs), torch.stack([ids for _, ids in graphs])
    partners = truth[1] if related else truth[1, torch.randperm(600, generator=generator(5))]
    prior = torch.zeros(600, 600).index_put_((truth[0], partners), torch.tensor(1.0))
    assert vouched(Problem.build(source, target, prior=prior)).tolist() == [related]
    assert align(source, target, prior=prior, method="final-p").better_than_chance == related


def test_a_prior_made_from_structure_vouches_for_nothing():
    source, target = (to_data(nx.random_geometric_graph(1000, 0.06, seed=k), k)[0] for k in (1, 2))
    prior = (-10 * torch.cdist(*Signature()(source, target))).exp()
    assert not vouched(Problem.build(source, target, prior=prior))


@pytest.mark.parametrize("extra", ["ones", "anchor", "batch-mate"])
def test_an_extra_input_does_not_switch_off_the_chance_check(extra):
    trees = [to_data(nx.random_labeled_tree(400, seed=seed))[0] for seed in (1, 2)]
    if extra == "ones":
        trees[0].x = trees[1].x = torch.ones(400, 1)
    if extra == "batch-mate":
        mates = pair(nx.gnm_random_graph(100, 300, seed=0, directed=True))
        trees = [Batch.from_data_list(list(graphs)) for graphs in zip(trees, mates, strict=False)]
    result = align(*trees, torch.tensor([[0], [0]]) if extra == "anchor" else None)
    result = result[0] if extra == "batch-mate" else result
    assert not result.better_than_chance and (result.confidence > 0.9).sum() == (extra == "anchor")


@pytest.mark.parametrize("seed", range(4))
def test_conserving_the_edges_of_complete_graphs_proves_nothing(seed):
    graphs = [to_data(nx.complete_graph(40))[0] for _ in range(2)]
    for side, graph in enumerate(graphs):
        noise = torch.randn(40, 80, generator=generator(2 * seed + side))
        graph.edge_weight = symmetric(noise.corrcoef())[tuple(graph.edge_index)]
    result = align(*graphs)
    assert not result.better_than_chance and result.confidence.max() < 0.9
