"""The score, and the fit of the weights."""

import math

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import dense, generator, pair, social
from scipy.optimize import minimize
from torch_geometric.data import Batch

from pyg_edna.data import Problem, Random
from pyg_edna.model import Model, fit


def model_of(source, target):
    return Model()(Problem.build(source, target), Random(0))


@pytest.mark.parametrize("seed", range(3))
def test_the_score_equals_the_dense_formula_alone_and_in_a_batch(seed):
    source, target, truth = pair(social(40, seed), 0.2, seed)
    matching, a, b = truth[1, truth[0].argsort()], dense(source), dense(target)
    matching[:5], matching[5:9] = -1, matching[5:9].roll(1)
    own, image = a[5:, 5:], b[matching[5:]][:, matching[5:]]
    survival, expected = (own * image).sum() / own.sum(), torch.outer(*[b.sum(1)[matching[5:]]] * 2) / b.sum()
    chance = expected / (expected + 1 - b.sum() / (40 * 39))
    edges = (own * (1 - survival + (survival * image / chance).nan_to_num(0)).log()).sum() / 2
    total = float(edges) - math.log(math.comb(40, 35) * math.perm(40, 35))
    assert float(model_of(source, target).score(matching).odds) == pytest.approx(total, abs=1e-2)
    worth = math.log(1 + 5 * (1 + (1 - b.sum() / (40 * 39)) / (b.sum() / 40**2)))
    objective = worth * (own * image).sum() / 2 + total - edges
    assert float(model_of(source, target).score(matching).total) == pytest.approx(float(objective), abs=1e-2)
    batches = (Batch.from_data_list([graph, graph]) for graph in (source, target))
    totals = model_of(*batches).score(torch.cat([matching, (matching + 40).where(matching >= 0, -1)])).odds
    assert totals.tolist() == pytest.approx([total] * 2, abs=1e-2)


@pytest.mark.parametrize("extra", ["edge_weight", "edge_type", "x"])
def test_the_truth_scores_best_where_every_matching_conserves_every_edge(extra):
    source, target, truth = pair(nx.complete_graph(30))
    values = torch.randint(4, (30, 30), generator=generator(0))
    for graph, ids in zip((source, target), truth, strict=True):
        own = (values + values.T)[ids.argsort()]
        graph[extra] = own.float() if extra == "x" else own[:, ids.argsort()][tuple(graph.edge_index)]
    model, matching = model_of(source, target), truth[1, truth[0].argsort()]
    swapped = torch.cat([matching[:4].flip(0), matching[4:]])
    right, near, wrong = (model.score(each) for each in (matching, swapped, matching.roll(1)))
    assert right.total > near.total > wrong.total and right.presence == 0


def test_each_pairs_weights_are_those_that_scipy_finds():
    values, offset = torch.randn(80, 9, 3, generator=generator(0)), torch.rand(80, 9, generator=generator(1))
    values[:40, 0] += torch.tensor([1.0, -1.0, 0.3])
    values[40:, 0] += torch.tensor([0.0, 5.0, 1.0])
    values, start = values - values[:, :1], torch.full((2, 3), 3.0)
    for found, x, o in zip(
        fit._newton(values, offset, torch.arange(80) // 40, start),
        values.split(40),
        offset.split(40),
        strict=True,
    ):

        def loss(w, x=x, o=o):
            return float((x.double() @ torch.tensor(w) + o).logsumexp(1).sum()) + ((w - 3) ** 2).sum() / 40

        best = minimize(loss, np.full(3, 3.0), bounds=[(0, None)] * 3)
        assert found.min() >= 0 and loss(found.double().numpy()) < best.fun + 0.05
