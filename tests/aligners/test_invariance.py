"""What must not change the default method's answer."""

import pytest
import torch
from graphs import generator, pair, social, to_data
from torch_geometric.data import Batch, Data

from pyg_edna import align
from pyg_edna.api import METHODS
from pyg_edna.datasets import random_pair


@pytest.fixture(scope="module")
def solved():
    source, target, _ = pair(social(200), 0.15)
    return source, target, align(source, target)


def assert_alike(matching, confidence, expected):
    """Random draws go by id, so only close calls may differ."""
    sure = expected.confidence > 0.9
    assert sure.float().mean() > 0.9 and torch.equal(matching[sure], expected.matching[sure])
    assert (confidence - expected.confidence).abs().mean() < 0.02


def test_relabelling(solved):
    source, target, expected = solved
    left, right = (torch.randperm(200, generator=generator(seed)) for seed in (5, 6))
    result = align(
        Data(edge_index=left[source.edge_index], num_nodes=200),
        Data(edge_index=right[target.edge_index], num_nodes=200),
    )
    assert_alike(right.argsort()[result.matching[left]], result.confidence[left], expected)


def test_swapping_the_sides(solved):
    source, target, expected = solved
    back = align(target, source)
    assert torch.equal(back.matching[expected.matching], torch.arange(200))
    assert_alike(expected.matching, back.confidence[expected.matching], expected)


@pytest.mark.parametrize("name", ["x", "node_type", "edge_weight", "edge_type", "prior"])
def test_constant_inputs(solved, name):
    graphs = [graph.clone() for graph in solved[:2]]
    for graph in graphs * (name != "prior"):
        graph[name] = torch.full((graph.num_edges if "edge" in name else 200,), 3)
    result = align(*graphs, prior=torch.ones(200, 200) if name == "prior" else None)
    assert_alike(result.matching, result.confidence, solved[2])


def test_batch_mates(solved):
    mates = [(to_data(social(n, 1))[0], to_data(social(n, 2))[0]) for n in (20, 300)]
    mates[0][0].edge_index = mates[0][0].edge_index[:, ::2]  # directed
    results = align(*map(Batch.from_data_list, zip(*mates, solved[:2], strict=True)))
    assert [result.better_than_chance for result in results] == [False, False, True]
    assert_alike(results[2].matching, results[2].confidence, solved[2])


@pytest.mark.parametrize("method", METHODS)
def test_the_number_of_threads(method):
    made, usual, results = random_pair(3000, 3, noise=0.1), torch.get_num_threads(), []
    try:
        for count in 1, 3:
            torch.set_num_threads(count)
            results.append(align(made, method=method))
    finally:
        torch.set_num_threads(usual)
    assert torch.equal(results[0].matching, results[1].matching)
    assert torch.equal(results[0].confidence, results[1].confidence)
