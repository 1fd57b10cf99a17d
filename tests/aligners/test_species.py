"""Networks that share few edges, with a prior that knows their families."""

import networkx as nx
import numpy as np
import pytest
import torch
from graphs import hits, pair, planted_prior, social

import pyg_edna
from pyg_edna import Alignment, metrics
from pyg_edna.data import Problem, Random
from pyg_edna.datasets.varied import varied_pair
from pyg_edna.inference.matching import by_prior


@pytest.mark.parametrize("seed", range(3))
def test_edges_that_say_next_to_nothing_leave_the_prior_in_charge(seed):
    species = varied_pair("cliques", 600, (), True, seed, pairing="species")
    rows, cols = by_prior(Problem.build(species).prior, Random(0))
    alone = torch.full((species.source.num_nodes,), -1).index_put_((rows,), cols)
    result = pyg_edna.align(species)
    assert hits(result, species.truth) >= metrics.accuracy(alone, species.truth) - 0.03
    assert not result.prior_score[result.matching >= 0].isnan().any()


def test_alpha_trades_the_prior_against_the_edges():
    source, target, truth = pair(social(200), 0.1)
    other = torch.stack([truth[0], torch.cat([truth[1, :150], truth[1, 150:].roll(1)])])
    prior = planted_prior(other, (200, 200), per_row=1)
    low, high = (pyg_edna.align(source, target, prior=prior, alpha=alpha) for alpha in (0.02, 0.9))
    assert hits(low, other) == 1 and hits(high, truth) > 0.97
    with pytest.raises(ValueError, match="alpha must be strictly between"):
        pyg_edna.EDNA(alpha=1)


def test_each_match_has_its_prior_score(tmp_path):
    source, target, truth = pair(social(60), 0.05)
    prior = torch.zeros(60, 60).index_put_(tuple(truth[:, :40]), torch.arange(1.0, 41))
    pyg_edna.align(source, target, prior=prior).save(tmp_path / "result.npz")
    table = Alignment.load(tmp_path / "result.npz").to_dataframe()
    expected = prior.numpy()[table.source.to_numpy(int), table.target.to_numpy(int)]
    assert np.array_equal(table.prior, np.where(expected > 0, expected, np.nan), equal_nan=True)
    assert "prior" not in pyg_edna.align(source, target).to_dataframe()


def test_a_planted_complex_is_the_one_module_above_chance():
    graphs = [nx.gnm_random_graph(1000, 2500, seed) for seed in range(2)]
    for graph in graphs:
        graph.add_edges_from(nx.complete_graph(16).edges)
    table = pyg_edna.conserved_modules(pyg_edna.align(*graphs), *graphs)
    first = table[table.module == 1]
    # Nothing tells its members apart, so one may find all of its candidates taken.
    assert ((first.source < 16) & (first.target < 16)).sum() >= 15 and len(first) == first.nodes.iloc[0]
    image = nx.relabel_nodes(
        graphs[0].subgraph(first.source), dict(zip(first.source, first.target, strict=True))
    )
    assert first.edges.iloc[0] == sum(graphs[1].has_edge(*edge) for edge in image.edges)
    assert {*table.module[table.log_odds > 0]} == {1} and table.module.max() > 1


@pytest.mark.parametrize(
    "method", [pyg_edna.Moana(), pyg_edna.FinalP(solver="top-k")], ids=["moana", "top-k"]
)
def test_long_rows_of_equal_scores_are_ranked_as_by_the_exact_solver(method):
    source, target, truth = pair(social(1000), 0.05)
    prior = planted_prior(truth, (1000, 1000), per_row=80)
    exact = hits(pyg_edna.align(source, target, prior=prior, method="final-p", solver="chebyshev"), truth)
    assert hits(pyg_edna.align(source, target, prior=prior, method=method), truth) > exact - 0.08
