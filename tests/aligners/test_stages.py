"""Baseline, anchors, heat, evolution and matching, each on its own."""

import math

import networkx as nx
import pytest
import torch
from graphs import dense, generator, pair, social, sparse, to_data

from pyg_edna import Evolution
from pyg_edna.aligners.edna import anchors, heat
from pyg_edna.baselines import BASELINES, NDegree
from pyg_edna.data import Problem, Random
from pyg_edna.inference.matching import match
from pyg_edna.model import Model
from pyg_edna.model.terms import Structure
from pyg_edna.nn import HeatDiffusion
from pyg_edna.sparse import Candidates, neighbors


def evidence_of(graph, noise):
    """The evidence from ndegree, and the true target class of each source class."""
    source, target, truth = pair(graph, noise)
    evidence = Model(structure=Structure(NDegree()))(Problem.build(source, target), Random(0)).evidence
    partner = truth[1, truth[0].argsort()]
    return evidence, evidence.target.of_node[partner[evidence.source.first]]


def test_ndegree_counts_rings_of_a_tree():
    graph = nx.barabasi_albert_graph(60, 1, seed=0)
    data, new_id = to_data(graph)
    features = NDegree(num_hops=3, discount=0.1)(data, data)[0]
    for node in graph:
        expected = torch.zeros(features.size(1))
        for other, hops in nx.single_source_shortest_path_length(graph, node, 3).items():
            expected[int(math.log2(graph.degree[other]))] += 0.1 ** max(hops - 1, 0)
        torch.testing.assert_close(features[new_id[node]], expected)


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_put_partners_near_each_other(name):
    source, target, truth = pair(social(), 0.01)
    left, right = BASELINES[name]()(source, target)
    nearest = torch.cdist(left[truth[0]], right).topk(10, largest=False).indices
    assert (nearest == truth[1, :, None]).any(1).float().mean() > 0.8


def test_margin_anchors_beat_the_baseline():
    evidence, partner = evidence_of(social(600), 0.05)
    candidates = evidence.candidates(8)
    rows, targets = anchors.by_margin(evidence, candidates, 0.1)
    assert len(rows) == len(targets.unique()) == 60
    assert (partner[rows] == targets).float().mean() > 0.2 + (
        partner == candidates.index[:, 0]
    ).float().mean()
    seeds, training = anchors.split(torch.stack([rows, targets]), Random(0))
    assert sorted(seeds[0].tolist() + training[0].tolist()) == sorted(rows.tolist())


def test_threshold_anchors_follow_eq_1():
    evidence, _ = evidence_of(social(), 0.15)
    confidence = torch.exp(-torch.cdist(*evidence.potentials["structure: signature"].data).square()).amax(1)
    rows, _ = anchors.by_threshold(evidence, evidence.candidates(2), 1.0, Random(0))
    assert set(rows.tolist()) == set(
        (confidence >= confidence.mean() + confidence.std(correction=0)).nonzero()[:, 0].tolist()
    )
    evidence, _ = evidence_of(social(), 0.003)
    with pytest.raises(ValueError, match=r"no match reaches the confidence μ \+ σ"):
        anchors.by_threshold(evidence, evidence.candidates(2), 1.0, Random(0))


@pytest.mark.parametrize("activation", [None, "sigmoid"])
def test_signals_and_fitness_follow_eq_2_to_5(activation, monkeypatch):
    monkeypatch.setattr(heat, "NUM_RIVALS", 300)
    evidence, partner = evidence_of(social(), 0.2)
    pairs = torch.stack([evidence.rows, partner])[:, evidence.target.size[partner] == 1]
    signals = heat.Heat(HeatDiffusion(3, activation=activation), evidence, pairs[:, :40], 16, Random(0))
    left, right = signals.signals
    assert torch.equal(left[pairs[0, :40]], right[pairs[1, :40]]) and len(left.unique(dim=0)) == 41
    assert left.any(1).sum() == right.any(1).sum() == 40

    taus, (rows, targets) = torch.rand(4, 3, generator=generator(0)) * 2 - 1, pairs[:, 40:140]
    for tau, fitness in zip(taus, signals.fitness(pairs[:, 40:140], taus[0])(taus), strict=True):
        left, right = signals.diffuse(tau)
        exact = (torch.cdist(left[rows].double(), right.double()).argmin(1) == targets).float().mean()
        assert abs(fitness - exact) < 0.016


def test_evolution_finds_either_sign_over_decades_in_batches():
    best, sizes = torch.tensor([-0.03, 2.0]), []

    def fitness(taus):
        sizes.append(len(taus))
        return -((taus / 0.001).asinh() - (best / 0.001).asinh()).abs().sum(1)

    tau, history = Evolution(20, 40, 40, tau_range=(0.001, 10))(fitness, torch.zeros(2), Random(0))
    assert tau == pytest.approx(best, rel=0.3)
    assert len(sizes) == len(history) == 41 and min(sizes) > 1


def test_match_takes_the_best_free_pair_first():
    scores = torch.rand(30, 20, generator=generator(0)) * (torch.rand(30, 20, generator=generator(1)) < 0.3)
    expected, taken = [-1] * 30, set()
    for i, j in sorted(scores.nonzero().tolist(), key=lambda ij: -scores[tuple(ij)]):
        if expected[i] < 0 and j not in taken:
            expected[i] = j
            taken.add(j)
    assert match(Candidates.from_csr(sparse(scores), 20), Random(0)).tolist() == expected


@pytest.mark.parametrize("width", [4, 32])
def test_approximate_neighbours_find_noisy_copies_within_groups(width, setting):
    setting("exact_pairs", 1000)
    source, noise = torch.randn(2, 2000, width, generator=generator(0))
    group, order = torch.arange(2000) % 2, torch.randperm(2000, generator=generator(1))
    index = neighbors.nearest(source, (source + 0.05 * noise)[order], 8, group, group[order])
    assert (group[order][index] == group[:, None]).all()
    assert (order[index] == torch.arange(2000)[:, None]).any(1).float().mean() > 0.95


def test_csr_against_dense():
    matrix = dense(to_data(nx.gnm_random_graph(9, 20, seed=0, directed=True))[0]) * torch.rand(
        9, 9, generator=generator(0)
    )
    csr, x = sparse(matrix), torch.randn(9, 2, dtype=torch.float64, generator=generator(1))
    assert torch.equal(csr.T.to_dense(), matrix.T)
    assert torch.equal(csr.take(torch.tensor([3, 3, 0])).to_dense(), matrix[[3, 3, 0]])
    assert torch.equal(csr.beside(csr.T).to_dense(), torch.cat([matrix, matrix.T], dim=1))
    torch.testing.assert_close(csr @ x, matrix @ x)
