"""Useless inputs, rival answers, and the assessor."""

import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from graphs import generator, hits, pair, planted_prior, social, thinned, to_data
from torch_geometric.data import Batch

from pyg_edna import Alignment, PairData, align
from pyg_edna.api import METHODS
from pyg_edna.cli import main
from pyg_edna.confidence import assessor
from pyg_edna.confidence.figures import Figures
from pyg_edna.experiments import training
from pyg_edna.viz import write_report

ROOT = Path(__file__).parents[2]


def with_noise(source, target, name):
    graphs, n = [source.clone(), target.clone()], source.num_nodes
    for seed, graph in enumerate(graphs):
        values = torch.rand(n, n, generator=generator(seed))
        if name == "x":
            graph.x = values[:, :8]
        elif name != "prior":
            values = (values + values.T)[tuple(graph.edge_index)]
            graph[name] = values if name == "edge_weight" else (2 * values).long()
    return *graphs, None, planted_prior(source.edge_index[:, :0], (n, n)) if name == "prior" else None


@pytest.mark.parametrize("name", ["x", "prior", "edge_weight", "edge_type"])
def test_an_input_of_noise_changes_nothing(name):
    source, target, _ = pair(nx.gnm_random_graph(400, 600, seed=0), 0.05)
    plain, result = align(source, target), align(*with_noise(source, target, name))
    assert torch.equal(result.matching, plain.matching) and torch.equal(result.confidence, plain.confidence)
    assert plain.better_than_chance and f"Not used: {name} (no better than chance)" in str(result)


def test_each_pair_of_a_batch_keeps_only_its_useful_input():
    source, target, truth = pair(nx.grid_2d_graph(10, 12))
    noisy, useful = with_noise(source, target, "x")[:2], with_noise(source, target, "x")[:2]
    useful[1].x[truth[1]] = useful[0].x[truth[0]]
    first, second = align(Batch.from_data_list([PairData.from_graphs(*graphs) for graphs in (noisy, useful)]))
    assert first.confidence.max() <= 0.25 and first.settings["used"] == ["edges"]
    assert hits(second, truth) == 1 and second.confidence.min() > 0.9 and "x" in second.settings["used"]


def test_a_prior_that_hardly_prefers_one_twin_does_not_decide():
    graph = social(200)
    graph.add_edges_from((hub, 200 + 2 * hub + leaf) for hub in range(20) for leaf in (0, 1))
    source, target, truth = pair(graph)
    prior = 1 + 1e-3 * torch.rand(240, 240, generator=generator(0))
    prior[tuple(truth[:, :200])] += 1
    confidence = align(source, target, prior=prior).confidence[truth[0]]
    assert confidence[:200].min() > 0.9 and confidence[200:].max() < 0.65


def two_sides(seed):
    """A graph that is its own mirror image, seen twice with other edges lost."""
    half = social(150, seed)
    graph = nx.Graph(
        [(2 * u + side, 2 * v + (side + (u + v) % 3 // 2) % 2) for u, v in half.edges for side in (0, 1)]
    )
    graph = nx.compose(nx.empty_graph(300), graph)
    (source, left), (target, right) = (to_data(thinned(graph, 0.1, 2 * seed + k), k) for k in (0, 1))
    return source, target, torch.stack([left, right])


@pytest.mark.parametrize("seed", range(3))
def test_a_mirror_image_shares_the_confidence_until_the_named_nodes_settle_it(seed):
    source, target, truth = two_sides(seed)
    result, partner = align(source, target), truth[1, truth[0].argsort()]
    assert result.better_than_chance and 0.3 < result.confidence.median() < 0.65 and result.decisive
    assert (result.topk(2).indices == partner[:, None]).any(1).float().mean() > 0.9
    named = torch.tensor(result.decisive)
    settled = align(source, target, torch.stack([named, partner[named]]))
    assert hits(settled, truth) > 0.95 and settled.confidence.median() > 0.9 and not settled.decisive


def test_a_rotation_is_reported_saved_and_shown(tmp_path):
    ring = nx.cycle_graph([f"n{k}" for k in range(40)])
    result = align(ring, ring)
    names = [result.source_names[row] for row in result.decisive]
    assert len(names) >= 2 and ", ".join(names) in str(result) and "ambiguous" in repr(result)
    assert align(ring, ring, {name: name for name in names}).to_dict() == {name: name for name in ring}
    result.save(tmp_path / "ring.npz")
    assert Alignment.load(tmp_path / "ring.npz").decisive == result.decisive
    write_report(result, ring, ring, tmp_path / "ring.html")
    assert ", ".join(names) in (tmp_path / "ring.html").read_text("utf-8")
    assert not align(*pair(social(), 0.1)[:2]).decisive


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_geometric_graphs_are_called_that(seed):
    result = align(*(to_data(nx.random_geometric_graph(300, 0.09, seed=2 * seed + k))[0] for k in (0, 1)))
    assert not result.better_than_chance and (result.confidence > 0.9).float().mean() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_calibrated(method):
    right, confidence = [], []
    for seed, noise in enumerate([0.02, 0.05, 0.1, 0.2]):
        source, target, truth = pair(nx.powerlaw_cluster_graph(400, 2, 0.5, seed), noise, seed)
        result = align(source, target, prior=planted_prior(truth[:, :300], (400, 400)), method=method)
        right.append(result.matching[truth[0]] == truth[1])
        confidence.append(result.confidence[truth[0]])
    right, confidence = torch.cat(right).numpy(), torch.cat(confidence).numpy()
    assert (
        np.abs(np.bincount(np.minimum(10 * confidence, 9).astype(int), right - confidence)).sum()
        < 0.07 * 1600
    )


def test_the_shipped_weights_are_small_and_the_config_rebuilds_their_like(tmp_path):
    assert assessor.WEIGHTS.stat().st_size < 200_000
    config = tomllib.loads((ROOT / "configs" / "assessor.toml").read_text("utf-8"))
    config = training.Training.model_validate(
        config | {"sizes": [10, 40], "nodes_per_batch": 600, "matches": {"steps": 200, "blur": 0}}
    )
    data = training.joined([training.examples(config, seed) for seed in range(4)])
    training.train(config, data).save(tmp_path / "weights.npz")
    with np.load(tmp_path / "weights.npz") as built, np.load(assessor.WEIGHTS) as shipped:
        assert {name: array.shape for name, array in built.items()} == {
            name: array.shape for name, array in shipped.items()
        }
    trained = assessor.Assessor.load(tmp_path / "weights.npz")
    confidence = data.scale * trained(Figures(data.nodes, data.pairs), data.pair)[0]
    assert confidence[data.right > 0].mean() > confidence[data.right == 0].mean() + 0.3


def test_the_quick_gate(tmp_path):
    result = CliRunner().invoke(
        main, ["gate", "--quick", "--plot", str(tmp_path / "gate.png")], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    assert "geometric" in result.output and (tmp_path / "gate.png").stat().st_size
