"""What every aligner promises."""

import copy
import random
import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import psutil
import pytest
import torch
from graphs import hits, pair, planted_prior, social, to_data
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

from pyg_edna import align
from pyg_edna.api import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)

SHAPES = {
    "one node": nx.empty_graph(1),
    "edgeless": nx.empty_graph(6),
    "one edge": nx.path_graph(2),
    "star": nx.star_graph(40),
    "clique": nx.complete_graph(7),
    "disconnected": nx.disjoint_union_all([nx.cycle_graph(5), nx.karate_club_graph(), nx.empty_graph(3)]),
}


def assert_valid(result, source, target):
    matching, confidence, top = result.matching, result.confidence, result.topk(20)
    assert (matching.dtype, confidence.dtype) == (torch.long, torch.float32)
    assert matching.shape == confidence.shape == (source.num_nodes,)
    assert matching.min() >= -1 and matching.max() < target.num_nodes
    assert len(matching[matching >= 0].unique()) == (matching >= 0).sum()
    assert ((confidence >= 0) & (confidence <= 1)).all() and not confidence[matching < 0].any()
    assert top.indices.shape == top.values.shape == (source.num_nodes, 20)
    assert top.values.isfinite().all() and top.indices.max() < target.num_nodes
    for values, indices in zip(top.values, top.indices, strict=True):
        count = int((indices >= 0).sum())
        assert len(indices[:count].unique()) == count and (indices[count:] == -1).all()
        assert (values[:count].diff() <= 0).all()


@pytest.mark.parametrize("left", SHAPES)
@pytest.mark.parametrize("right", ["one node", "edgeless", "disconnected"])
def test_odd_shapes_in_either_order(method, left, right):
    a, b = to_data(SHAPES[left])[0], to_data(SHAPES[right], seed=1)[0]
    assert_valid(align(a, b, method=method), a, b)
    assert_valid(align(b, a, method=method), b, a)


@st.composite
def messy_graphs(draw):
    n = draw(st.integers(1, 12))
    edges = draw(st.lists(st.tuples(st.integers(0, n - 1), st.integers(0, n - 1)), max_size=25))
    index = torch.tensor(edges, dtype=torch.long).view(-1, 2).T
    return Data(edge_index=torch.cat([index, index.flip(0)], dim=1), num_nodes=n)


@given(source=messy_graphs(), target=messy_graphs())
def test_any_small_pair_gives_a_valid_result(method, source, target):
    assert_valid(align(source, target, method=method), source, target)


@pytest.mark.parametrize("flip", [False, True])
def test_unequal_sizes_with_trailing_isolated_nodes(method, flip, each_backend):
    source, target, truth = pair(social(120), 0.01)
    target.num_nodes += 15
    if flip:
        source, target, truth = target, source, truth.flip(0)
    result = align(source, target, method=method)
    assert_valid(result, source, target)
    assert hits(result, truth) > 0.8


def test_self_loops_and_duplicate_edges_change_nothing(method):
    source, target, _ = pair(social(100), 0.02)
    messy = Data(num_nodes=100)
    messy.edge_index = torch.cat(
        [source.edge_index, source.edge_index[:, :50], torch.arange(30).repeat(2, 1)], 1
    )
    assert torch.equal(
        align(messy, target, method=method).matching, align(source, target, method=method).matching
    )


def test_same_seed_same_result_and_nothing_else_is_touched(method):
    source, target, truth = pair(social(100), 0.1)
    given = {"anchors": truth[:, :10].clone(), "prior": planted_prior(truth, (100, 100)).to_dense()}
    before = copy.deepcopy((source, target, given))

    def states():
        return (
            torch.get_rng_state().tolist(),
            str(np.random.get_state()),
            random.getstate(),
            torch.get_num_threads(),
        )

    start = states()
    first, second = (align(source, target, **given, method=method, seed=3) for _ in range(2))
    assert states() == start
    assert torch.equal(first.matching, second.matching) and torch.equal(first.confidence, second.confidence)
    for now, then in zip((source, target), before, strict=False):
        assert set(now.keys()) == set(then.keys()) and torch.equal(now.edge_index, then.edge_index)
    assert all(torch.equal(given[key], before[2][key]) for key in given)


def test_known_pairs_are_kept_even_if_wrong(method):
    source, target, truth = pair(social(100))
    anchors = torch.stack([truth[0, :6], truth[1, :6].roll(1)])
    result = align(source, target, anchors, method=method)
    assert torch.equal(result.matching[anchors[0]], anchors[1])
    assert (result.confidence[anchors[0]] > 0.99).all()


def test_ids_do_not_leak_the_answer(method):
    star = Data(edge_index=torch.tensor([[0] * 200, list(range(1, 201))]), num_nodes=201)
    star.edge_index = torch.cat([star.edge_index, star.edge_index.flip(0)], dim=1)
    result = align(star, star, method=method)
    assert result.matching[0] == 0
    assert (result.matching == torch.arange(201)).sum() < 30
    assert result.confidence[1:].max() <= 1 / 200 + 1e-6


def test_unrelated_graphs_get_no_confidence(method):
    result = align(to_data(social(seed=1))[0], to_data(social(seed=2))[0], method=method)
    assert not result.better_than_chance
    assert (result.confidence > 0.9).float().mean() < 0.01


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_no_square_matrix(method):
    script = f"""
import resource, pyg_edna
from pyg_edna.datasets import random_pair
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
pyg_edna.align(random_pair(100), method={method!r})
pair, before = random_pair(30_000, 6, noise=0.0), peak()
pyg_edna.align(pair, method={method!r})
print(peak() - before)
"""
    growth = int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    assert growth < 30_000**2  # one byte a pair


def path(**changes):
    return Data(**{"edge_index": torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), "num_nodes": 3} | changes)


@pytest.mark.parametrize(
    ("source", "given", "message"),
    [
        (path(edge_index=torch.tensor([[0, 3], [3, 0]])), {}, "source.edge_index holds node id 3"),
        (path(edge_index=torch.tensor([[0, -1], [-1, 0]])), {}, "node id -1"),
        (path(edge_index=torch.zeros(3, 2, dtype=torch.long)), {}, r"shape \[2, K\], got \[3, 2\]"),
        (path(edge_index=torch.zeros(2, 2)), {}, "must hold integers"),
        (path(edge_weight=torch.tensor([1, 1, 1, torch.nan])), {}, "edge_weight holds NaN"),
        (path(edge_weight=torch.ones(3)), {}, "one entry per edge"),
        (path(edge_weight=torch.ones(4)), {}, "only the source has edge_weight"),
        (path(x=torch.full((3, 2), torch.nan)), {}, "x holds NaN"),
        (path(x=torch.ones(2, 2)), {}, "one entry per node"),
        (path(x=torch.ones(3, 2)), {}, "only the source has x"),
        (path(batch=torch.tensor([0, 1, 0])), {}, "source.batch must number separate"),
        (Data(num_nodes=0), {}, "no nodes"),
        ([[0, 1]], {}, "must be a torch_geometric Data"),
        (path(), {"anchors": torch.tensor([[0], [7]])}, "anchors holds node id 7"),
        (path(), {"anchors": torch.tensor([[0, 1], [2, 2]])}, "target node 2 more than one partner"),
        (path(), {"prior": torch.ones(3, 4)}, r"prior must have shape .* \[3, 3\], got \[3, 4\]"),
        (path(), {"prior": torch.zeros(3, 3)}, "prior is all zero"),
        (path(), {"prior": torch.full((3, 3), torch.nan).to_sparse()}, "prior holds NaN"),
        (path(), {"seed": 0.5}, "seed must be an integer"),
        (path(), {"min_confidence": 90}, "between 0 and 1"),
    ],
)
def test_bad_input_is_named(method, source, given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        align(source, path(), method=method, **given)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("x", {"x": torch.eye(3)}),
        ("node_type", {"node_type": torch.tensor([0, 1, 2])}),
        ("edge_type", {"edge_type": torch.tensor([0, 0, 1, 1])}),
        ("edge_weight", {"edge_weight": torch.tensor([1.0, 1.0, 9.0, 9.0])}),
        ("directed edges", {"edge_index": torch.tensor([[0, 1], [1, 2]])}),
    ],
)
def test_inputs_are_used_or_refused(method, name, changes):
    """Only the extra input tells the two ends of the path apart."""
    graph = path(**changes)
    if name in METHODS[method]().uses:
        for seed in range(5):
            assert align(graph, graph, method=method, seed=seed).matching.tolist() == [0, 1, 2]
    else:
        with pytest.raises(ValueError, match=f"no use for {name}"):
            align(graph, graph, method=method)


def test_a_job_that_cannot_fit_is_refused_with_its_size(method, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    with pytest.raises(MemoryError, match=r"needs about 0\.2 GB, and 0\.1 GB are free"):
        align(Data(num_nodes=100_000), Data(num_nodes=100_000), method=method)


def test_torch_settings_of_the_caller_do_no_harm(method):
    source, target, truth = pair(social(100), 0.02)
    source.num_nodes += 3
    hard = to_data(social(40, seed=1))[0], to_data(social(40, seed=2))[0]
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            assert hits(align(source, target, method=method), truth) > 0.7
            assert_valid(
                align(*hard, truth[:, :0], planted_prior(truth[:, :0], (40, 40)), method=method), *hard
            )
    finally:
        torch.set_default_dtype(torch.float32)
