import networkx as nx
import pytest
import torch
from graphs import generator, hits, kronecker_solution, pair, planted_prior, social, to_data
from torch_geometric.data import Data

from pyg_edna import EDNA, FinalP, Moana, align


@pytest.fixture
def problem():
    """Unequal sizes, weights, and an isolated node."""
    source = to_data(nx.disjoint_union(nx.gnm_random_graph(8, 14, seed=0), nx.empty_graph(1)))[0]
    target = to_data(nx.gnm_random_graph(7, 12, seed=1))[0]
    for graph in source, target:
        graph.edge_weight = graph.edge_index.sum(0) + 1.0
    prior = torch.rand(9, 7, generator=generator(0), dtype=torch.float64)
    return source, target, prior * (prior > 0.5)


@pytest.mark.parametrize("alpha", [0.2, 0.9])
@pytest.mark.parametrize("solver", ["fixed-point", "chebyshev", "top-k"])
def test_every_solver_gives_the_kronecker_solution(problem, solver, alpha, each_backend):
    source, target, prior = problem
    result = FinalP(alpha, solver, tolerance=1e-5, max_iterations=300)(source, target, prior=prior)
    scores = result.candidates.to_csr().to_dense().double() * result.history["scale"]
    torch.testing.assert_close(scores, kronecker_solution(*problem, alpha), atol=1e-4, rtol=0)
    assert result.history["converged"] and result.history["solver"] == solver


def test_chebyshev_needs_fewer_iterations_and_failure_is_reported(problem):
    def history(**settings):
        return FinalP(0.9, **settings)(*problem[:2], prior=problem[2]).history

    assert 2 * len(history()["residuals"]) < len(history(solver="fixed-point")["residuals"])
    assert not history(max_iterations=2)["converged"]
    with pytest.raises(RuntimeError, match="after 2 iterations"):
        FinalP(max_iterations=2).scores(*problem)


def test_the_solution_minimises_the_objective(problem):
    aligner = FinalP(tolerance=1e-12)
    scores = aligner.scores(*problem).requires_grad_()
    torch.testing.assert_close(scores, kronecker_solution(*problem, 0.5))
    assert torch.autograd.grad(aligner.objective(scores, *problem), scores)[0].abs().max() < 1e-9


@pytest.mark.parametrize("layout", ["dense", "sparse"])
def test_gradients_reach_the_prior_and_alpha(problem, layout):
    source, target, prior = problem
    index = prior.nonzero().T

    def solve(values, alpha):
        if layout == "sparse":
            values = torch.sparse_coo_tensor(index, values, prior.shape, check_invariants=True)
        return FinalP(alpha, tolerance=1e-13).scores(source, target, values)

    values = prior + 0.1 if layout == "dense" else prior[tuple(index)]
    alpha = torch.tensor(0.6, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(solve, (values.requires_grad_(), alpha), fast_mode=True)


def test_a_dense_solve_that_cannot_fit_is_refused_with_its_size():
    graph = Data(num_nodes=1_000_000)
    with pytest.raises(MemoryError, match=r"needs about 20,000\.0 GB"):
        align(graph, graph, method="final-p", solver="chebyshev")


@pytest.mark.parametrize(
    "aligner", [FinalP(), FinalP(solver="top-k", k=16), Moana()], ids=["dense", "top-k", "moana"]
)
def test_edges_sharpen_a_vague_prior_and_spread_known_pairs(aligner):
    source, target, truth = pair(social(), 0.05)
    assert (
        hits(aligner(source, target, prior=1e-60 * planted_prior(truth, (300, 300)).double()), truth) > 0.85
    )
    assert hits(aligner(source, target, truth[:, ::2]), truth[:, 1::2]) > 0.5


@pytest.mark.parametrize("baseline", [FinalP(), Moana()], ids=["final-p", "moana"])
@pytest.mark.parametrize(
    "stages", [{"diffusion": False}, {"consensus": False}], ids=["consensus", "diffusion"]
)
def test_edna_can_follow_either(baseline, stages):
    source, target, truth = pair(social(), 0.07)
    assert (
        hits(EDNA(baseline, **stages)(source, target), truth) > hits(baseline(source, target), truth) + 0.05
    )


@pytest.mark.parametrize("kind", [FinalP, Moana])
def test_bad_settings_are_named(kind, problem):
    for alpha in 0, 1, -0.5, float("nan"):
        with pytest.raises(ValueError, match="alpha must be strictly between 0 and 1"):
            kind(alpha=alpha)
    with pytest.raises(ValueError, match="prior holds a negative score"):
        kind()(*problem[:2], prior=-problem[2])


@pytest.mark.parametrize("method", ["final-p", "moana"])
@pytest.mark.parametrize("per_row", [3, 5, 10, 20])
def test_a_shorter_prior_is_no_worse(method, per_row):
    source, target, truth = pair(nx.gnm_random_graph(1500, 15000, seed=0), 0.1)
    prior = planted_prior(truth, (1500, 1500), per_row)
    assert hits(align(source, target, prior=prior, method=method), truth) > 0.97
