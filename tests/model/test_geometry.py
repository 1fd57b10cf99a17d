"""``pos`` and ``edge_attr``."""

import networkx as nx
import pytest
import torch
from graphs import generator, hits, pair, social
from torch_geometric.data import Data

import pyg_edna
from pyg_edna import io


def turned(points, seed):
    turn = torch.linalg.qr(torch.randn(points.size(1), points.size(1), generator=generator(seed))).Q
    return 7 * points @ turn + 100


@pytest.mark.parametrize(("n", "dims"), [(25, 2), (60, 3), (1500, 2)])
def test_positions_count_whatever_their_shift_scale_and_rotation(n, dims):
    points = torch.rand(n, dims, generator=generator(0)) ** 2
    source, target, truth = pair(nx.gnm_random_graph(n, n // 2, seed=0), 0.5)
    source.pos = points[truth[0].argsort()]
    target.pos = turned(points + 0.02 / n**0.5 * torch.randn(n, dims, generator=generator(1)), 2)[
        truth[1].argsort()
    ]
    assert hits(pyg_edna.align(source, target), truth) > 0.9


def test_symmetric_positions_settle_nothing():
    source, target, truth = pair(nx.grid_2d_graph(7, 7))
    points = torch.cartesian_prod(*[torch.arange(7.0)] * 2)
    source.pos, target.pos = points[truth[0].argsort()], turned(points, 0)[truth[1].argsort()]
    assert (pyg_edna.align(source, target).confidence > 0.6).sum() == 1  # the centre


def test_a_layout_that_says_nothing_changes_nothing():
    source, target, _ = pair(nx.random_labeled_tree(300, seed=0), 0.05)
    plain = pyg_edna.align(source, target)
    source.pos, target.pos = torch.rand(2, 300, 2, generator=generator(0))
    assert torch.equal(pyg_edna.align(source, target).matching, plain.matching)


@pytest.mark.parametrize("form", ["vectors", "one-hot", "integers"])
def test_edge_attributes_tell_complete_graphs_apart(form):
    index, order = (~torch.eye(30, dtype=torch.bool)).nonzero().T, torch.randperm(30, generator=generator(0))
    values = torch.randn(870, 4, generator=generator(1))
    views = [values + 0.1 * torch.randn(870, 4, generator=generator(seed)) for seed in (2, 3)]
    forms = {
        "vectors": lambda x: x,
        "one-hot": lambda x: torch.eye(4)[x.argmax(1)],
        "integers": lambda x: x.argmax(1),
    }
    graphs = [
        Data(edge_index=ends, edge_attr=forms[form](x), num_nodes=30)
        for ends, x in zip((index, order[index]), views, strict=True)
    ]
    assert torch.equal(pyg_edna.align(*graphs).matching, order)


def test_molecules_in_the_form_of_from_smiles_keep_their_elements():
    def molecule(elements, seed):
        graph = io.neighbor_graph(torch.rand(len(elements), 2, generator=generator(seed)), 2)
        x = torch.column_stack([torch.tensor(elements), torch.zeros(len(elements), 8, dtype=torch.long)])
        return Data(
            x=x,
            edge_index=graph.edge_index,
            edge_attr=torch.ones(graph.num_edges, 3, dtype=torch.long),
            smiles="C",
        )

    source, target = molecule([6] * 8 + [7, 8, 8], 0), molecule([8, 7, 7] + [6] * 9, 1)
    matching = pyg_edna.align(source, target).matching
    assert (matching >= 0).sum() == 10 and torch.equal(
        source.x[matching >= 0], target.x[matching[matching >= 0]]
    )


def test_other_methods_pass_them_over_and_say_so():
    source, target, _ = pair(social(40))
    source.pos, target.pos = torch.rand(2, 40, 2, generator=generator(0))
    assert pyg_edna.align(source, target, method="moana").settings["unused"] == ["source.pos", "target.pos"]
