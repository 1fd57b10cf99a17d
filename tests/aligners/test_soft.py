"""Alignment in which many nodes may share a target."""

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.sparse
import torch
from click.testing import CliRunner
from graphs import dense, generator, pair, social, to_data
from scipy.spatial.distance import cdist
from torch_geometric.data import Batch, Data

import pyg_edna
from pyg_edna import Alignment, Evolution, PairData, io
from pyg_edna.aligners.soft.regions import Regions
from pyg_edna.cli import main
from pyg_edna.data import Graph, Random
from pyg_edna.datasets import random_cells


def target_types(cells):
    return torch.empty_like(cells.types).index_put_((cells.truth[1],), cells.types[cells.truth[0]])


def carried(result, own, theirs):
    return (result.project(torch.eye(9)[theirs]).argmax(1) == own).float().mean()


def clusters(sizes, width, seed):
    types = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    types = types[torch.randperm(len(types), generator=generator(seed))]
    return 4 * torch.eye(width)[types] + torch.randn(len(types), width, generator=generator(seed)) / 2, types


def known_by_type(left, right, counts):
    ends = [
        torch.cat([(side == kind).nonzero()[:n, 0] for kind, n in enumerate(counts)])
        for side in (left, right)
    ]
    return torch.stack(ends)


@pytest.mark.parametrize("tau", [0.5, 300.0])
def test_heat_of_any_duration_is_the_matrix_exponential(tau):
    data, _ = to_data(nx.connected_watts_strogatz_graph(60, 4, 0.05, seed=0))
    regions, adj = Regions.of(Graph.from_data(data), Random(0)), dense(data).numpy()
    expected = (
        scipy.linalg.expm(tau * (adj / adj.sum(1, keepdims=True) - np.eye(60))) / adj.sum(0) * adj.sum()
    )
    found = regions.diffuse(torch.eye(60), torch.tensor(tau))[regions.of_node][:, regions.of_node]
    assert np.allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize(("n", "known"), [(400, 0), (400, 9), (4000, 0), (4000, 200)])
def test_cell_types_are_carried_over(n, known):
    cells = random_cells(n, seed=1)
    result = pyg_edna.align(cells.source, cells.target, cells.truth[:, :known], one_to_one=False)
    assert carried(result, cells.types, target_types(cells)) > 0.85 and result.better_than_chance
    assert torch.equal(result.matching[cells.truth[0, :known]], cells.truth[1, :known])
    assert len(result.matching.unique()) < n and not result.one_to_one


def test_unequal_shares_are_not_forced_together_and_a_missing_type_stays_unmatched():
    (x, left), (y, right) = clusters([300, 60, 150, 150], 10, 0), clusters([60, 300, 150], 12, 1)
    result = pyg_edna.align(x, y, known_by_type(left, right, [15, 15, 15]), one_to_one=False)
    assert (result.matching[left == 3] == -1).float().mean() > 0.95
    assert (right[result.matching] == left)[left < 3].float().mean() > 0.97


def test_two_equal_answers_are_reported():
    (x, _), (y, _) = clusters([200, 200], 8, 0), clusters([200, 200], 6, 1)
    result = pyg_edna.align(x, y, one_to_one=False)
    assert result.decisive and result.confidence.max() < 0.6 and "Ambiguous" in result.summary()


def test_false_known_pairs_and_shapeless_graphs_are_no_better_than_chance():
    cells = random_cells(400)
    false = torch.stack([cells.truth[0, :40], cells.truth[1, 40:80]])
    assert not pyg_edna.align(cells.source, cells.target, false, one_to_one=False).better_than_chance
    shapeless = pyg_edna.align(*(to_data(social(300, seed))[0] for seed in range(2)), one_to_one=False)
    assert not shapeless.better_than_chance and shapeless.confidence.mean() < 0.3


@pytest.mark.parametrize("is_noise", [False, True])
def test_shared_features_settle_equal_shapes_unless_they_are_noise(is_noise):
    (x, left), (y, right) = clusters([150] * 3, 8, 0), clusters([150] * 3, 8, 1)
    source, target = io.neighbor_graph(x), io.neighbor_graph(y)
    source.x, target.x = torch.randn(2, 450, 8, generator=generator(5)) if is_noise else (x, y)
    result = pyg_edna.align(source, target, one_to_one=False)
    assert ("x" in result.settings["used"]) != is_noise and (is_noise or carried(result, left, right) > 0.99)


def test_evolution_mends_a_poor_first_guess_at_tau():
    cells = random_cells(1000, num_types=8, seed=2)
    graphs, far = [io.neighbor_graph(side) for side in cells[:2]], pyg_edna.nn.HeatDiffusion(1)
    far.tau.data.fill_(0.1)
    history = pyg_edna.align(*graphs, cells.truth[:, :60], one_to_one=False, diffusion=far).history
    fitness = [generation["fitness"] for generation in history["evolution"][0]]
    assert history["tau"][0] > 0.11 and fitness == sorted(fitness)


def test_tau_evolves_for_a_fitness_of_one_s_own():
    wanted, first = torch.tensor([[0.2, -1.0]]), torch.full((1, 2), 0.5)
    search = Evolution(generations=30, patience=30, good_enough=0)
    tau, history = search.maximize(lambda tau: -torch.dist(tau, wanted), first)
    assert torch.allclose(tau, wanted, atol=0.15) and history[-1]["fitness"] > history[0]["fitness"]


def test_the_coupling_the_projection_and_the_labels_agree(tmp_path):
    cells = random_cells(200)
    pyg_edna.align(cells.source, cells.target, cells.truth[:, :10], one_to_one=False).save(tmp_path / "a.npz")
    result, theirs = Alignment.load(tmp_path / "a.npz"), target_types(cells)
    coupling = result.coupling().to_dense()
    assert torch.allclose(
        result.project(cells.target), coupling @ cells.target / coupling.sum(1, keepdim=True), atol=1e-4
    )
    table = pyg_edna.transfer_labels(result, theirs, to="source")
    shares = (coupling @ torch.eye(5)[theirs])[table.node.tolist(), table.label.tolist()]
    assert np.allclose(table.score, shares, atol=1e-5) and table.node.duplicated().any()
    assert np.allclose(
        pyg_edna.transfer_labels(result, cells.types, to="target").groupby("node").score.sum(), 1
    )
    with pytest.raises(ValueError, match=r"values must have one entry per target node \(200\)"):
        result.project(torch.ones(7))


def test_a_batch_gives_what_its_pairs_give_alone():
    samples = [random_cells(n) for n in (90, 150)]
    graphs = [
        [Data(edge_index=io.neighbor_graph(x).edge_index, num_nodes=len(x)) for x in cells[:2]]
        for cells in samples
    ]
    pairs = [PairData.from_graphs(*graphs[0]), PairData.from_graphs(*graphs[1], samples[1].truth[:, :9])]
    for result, own in zip(pyg_edna.align(Batch.from_data_list(pairs), one_to_one=False), pairs, strict=True):
        assert torch.equal(result.matching, pyg_edna.align(own, one_to_one=False).matching)


@pytest.mark.parametrize(
    "graph", [nx.path_graph(2), nx.star_graph(5), nx.disjoint_union(nx.cycle_graph(4), nx.empty_graph(3))]
)
@pytest.mark.parametrize("known", [0, 1])
def test_tiny_graphs_and_isolated_nodes(graph, known):
    source, target, truth = pair(graph)
    result = pyg_edna.align(source, target, truth[:, :known], one_to_one=False)
    assert result.confidence.isfinite().all() and result.candidates.score.isfinite().all()
    assert torch.equal(result.matching >= 0, dense(source).sum(1) > 0)


def test_with_a_prior_paralogues_share_their_target():
    graph = social(200)
    doubled = nx.Graph([*graph.edges, *((200 + u, v) for u in range(100, 130) for v in graph[u])])
    doubled = nx.convert_node_labels_to_integers(doubled, ordering="sorted")
    (source, left), (target, right) = (
        to_data(nx.Graph({n: doubled[n] for n in sorted(doubled)}), 0),
        to_data(graph, 1),
    )
    partner = right[[*range(200), *range(100, 130)]]
    prior = (
        torch.rand(230, 200, generator=generator(0))
        .sub(0.97)
        .relu()
        .sign()
        .index_put_((left, partner), torch.ones(()))
    )
    result = pyg_edna.align(source, target, prior=prior, one_to_one=False)
    assert (result.matching[left] == partner).float().mean() > 0.97


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, pd.DataFrame, anndata.AnnData])
def test_neighbour_graphs_go_by_correlation(form):
    x = np.random.default_rng(0).normal(size=(80, 12))
    near = cdist(x, x, "correlation").argsort(1)[:, 1:5]
    expected = nx.to_numpy_array(nx.Graph(dict(enumerate(near.tolist()))), range(80))
    assert np.array_equal(dense(io.neighbor_graph(form(x), 4)), expected)


def test_wide_sparse_counts_are_reduced_first():
    x, types = clusters([100, 100], 400, 0)
    rates = (x / 8 + 3 * (torch.arange(400) % 2 == types[:, None])).relu().numpy()
    graph = io.neighbor_graph(scipy.sparse.csr_array(np.random.default_rng(0).poisson(rates)))
    assert torch.equal(*types[graph.edge_index])


@pytest.mark.parametrize("suffix", [".h5ad", ".csv"])
def test_cells_on_the_command_line(suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = random_cells(300, seed=1)
    for name, x in ("a", cells.source), ("b", cells.target):
        table = pd.DataFrame(x.numpy(), [f"{name}{n}" for n in range(300)]).add_prefix("gene")
        table.to_csv(f"{name}.csv") if suffix == ".csv" else anndata.AnnData(table).write_h5ad(f"{name}.h5ad")
    pd.Series(target_types(cells).numpy(), table.index).map("type{}".format).to_csv("types.csv", header=False)
    for line in (
        f"align a{suffix} b{suffix} --neighbors 10 --many-to-one -o out.tsv --save out.npz --report out.html",
        "transfer out.npz types.csv -o carried.tsv",
    ):
        assert (ran := CliRunner().invoke(main, line.split(), catch_exceptions=False)).exit_code == 0, (
            ran.output
        )
    best = pd.read_csv("carried.tsv", sep="\t").drop_duplicates("node")
    assert (
        best.label.str[4:].astype(int).to_numpy()
        == cells.types[best.node.str[1:].astype(int).tolist()].numpy()
    ).mean() > 0.8


def test_a_table_of_samples_without_names_is_refused(tmp_path):
    np.savetxt(tmp_path / "x.tsv", np.random.default_rng(0).random((20, 5)), delimiter="\t")
    with pytest.raises(ValueError, match="needs each sample's name in its first column"):
        io.neighbor_graph(tmp_path / "x.tsv")
