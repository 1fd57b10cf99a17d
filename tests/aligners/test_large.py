"""What only large or hard pairs reach. Work is counted, never timed."""

import networkx as nx
import pytest
import torch
from graphs import generator, hits, pair, social, thinned, to_data
from torch_geometric.data import Data

from pyg_edna import align, metrics
from pyg_edna.datasets import random_pair
from pyg_edna.model import twins
from pyg_edna.runtime import memory
from pyg_edna.sparse import blocks, kernels


def num_runs(result):
    return len(result.history["runs"])


@pytest.fixture
def terms(monkeypatch):
    """The number of terms in each sparse product."""
    counts = []

    def counted(kernel):
        def call(a, b, *rest, **options):
            reach = rest[6] if len(rest) > 6 else b.num_cols  # top_product reads only so far
            counts.append(int(b.counts.clamp(max=reach)[a.col].sum()))
            return kernel(a, b, *rest, **options)

        return call

    for name in "product", "top_product":
        monkeypatch.setattr(kernels, name, counted(getattr(kernels, name)))
    return counts


@pytest.mark.parametrize("method", ["edna", "final-p", "moana"])
def test_a_hub_costs_its_degree_not_the_square(terms, method):
    graph = nx.gnm_random_graph(10_000, 40_000, seed=0)
    graph.add_edges_from((10_000, node) for node in range(10_000))
    source, target, truth = pair(graph)
    result = align(source, target, method=method)
    assert result.matching[truth[0, -1]] == truth[1, -1] and hits(result, truth) > 0.9
    assert max(terms) < 3000 * 10_000  # hubs reach 256 targets, and rows keep 64


def test_a_hundred_thousand_identical_leaves(terms):
    source, target, _ = pair(nx.star_graph(100_000))
    assert metrics.edge_correctness(align(source, target), source, target) == 1 and max(terms) < 200_000


def test_blocks_and_regions_change_no_answer(monkeypatch):
    monkeypatch.setattr(blocks, "CPU_BLOCK", 1000)
    monkeypatch.setattr(twins, "CACHED_NODES", 10)
    x = torch.randn(777, 9, generator=generator(0))
    sums, doubled = blocks.by_blocks(lambda rows: (rows.sum(1), 2 * rows), x)
    assert torch.allclose(sums, x.sum(1)) and torch.equal(doubled, 2 * x)
    graph = social(400)
    graph.add_edges_from((0, leaf) for leaf in range(400, 404))
    source, target, truth = pair(graph)
    result = align(source, target)
    assert hits(result, truth[:, :400]) == 1
    assert result.confidence[truth[0, 400:]] == pytest.approx(torch.full((4,), 0.25), abs=0.01)


def test_tree_counts_start_a_pair_whose_nodes_look_alike():
    made = random_pair(20_000, noise=0.3, hubs=0)
    result = align(made)
    assert metrics.accuracy(result, made.truth) > 0.99


def test_flawless_regions_shorten_the_search_and_stay_honest():
    grid = nx.grid_2d_graph(50, 50)
    streets = nx.Graph([edge for k, edge in enumerate(grid.edges) if hash((k, 1)) % 10 < 7])
    source, target, truth = pair(streets, 0.05)
    result = align(source, target)
    sure = truth[:, result.confidence[truth[0]] > 0.9]
    assert num_runs(result) < num_runs(align(source, to_data(social(300))[0]))
    assert sure.size(1) > 0.7 * len(streets) and hits(result, sure) > 0.97


def test_a_restart_that_repeats_the_first_run_ends_the_search():
    graph = social(1000)
    (source, left), (target, right) = (to_data(thinned(graph, 0.05, seed), seed) for seed in (1, 2))
    result = align(source, target)
    assert num_runs(result) == 2 and hits(result, torch.stack([left, right])) > 0.99
    assert num_runs(align(source, target, effort=1.5)) > 2


@pytest.mark.parametrize(
    ("own", "limits"),
    [
        ("0::/", {"memory.max": 4e9}),
        ("0::/slurm/job_7/step_0", {"slurm/job_7/memory.max": 4e9, "slurm/job_7/step_0/memory.max": "max"}),
        ("5:cpu:/\n4:memory:/slurm/job_7\n0::/", {"memory/slurm/memory.limit_in_bytes": 4e9}),
        ("4:memory:/docker/hidden", {"memory/memory.limit_in_bytes": 4e9}),
    ],
)
def test_a_job_beyond_its_cgroups_limit_is_refused(monkeypatch, tmp_path, own, limits):
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    for name, value in {"own": own, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value:.0f}\n" if isinstance(value, float) else value)
    graph = Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=3_000_000)
    with pytest.raises(MemoryError, match=r"aligning 6,000,000 nodes needs about \d.\d GB"):
        align(graph, graph)
