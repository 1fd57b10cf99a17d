"""The step against a dense formula, and against exact marginals."""

import copy
import itertools

import networkx as nx
import pytest
import torch
from graphs import dense, generator, pair, sparse

from pyg_edna.data import Problem
from pyg_edna.inference import Conditions, State, step
from pyg_edna.model import Evidence, Model, Potential
from pyg_edna.model.edges import Coupling


def prepared(n, seed, beta, discount=0.0, spread=1.5):
    """All targets as candidates, with random node terms of both forms, and the dense pieces of the model."""
    graph = nx.compose(nx.path_graph(n), nx.gnm_random_graph(n, n // 2, seed))
    source, target, _ = pair(graph, 0.0, seed)
    listed, left, right = spread * torch.randn(3, n, n, generator=generator(seed))
    points, one = (left[:, :2], right[:, :2]), torch.ones(1)
    potentials = {"listed": Potential(sparse(listed), one), "near": Potential(points, one / 2)}
    model = Model().given(Evidence.of_nodes(Problem.build(source, target), potentials))
    node, index = listed - torch.cdist(*points) / 2, torch.arange(n).repeat(n, 1)
    state = State.of(model.evidence, index, node, torch.zeros(n, 2), torch.zeros(n))
    coupling = Coupling(beta * one, discount * one, 0.7 * one[:, None], one[:, None], 0 * one)
    return (
        model,
        state,
        Conditions(coupling, 0 * one, 0.3 * one, 0.3 * one, 0 * one),
        node,
        dense(source),
        dense(target),
    )


def as_dense(state):
    return state.beliefs.to_csr().to_dense().double()


def lift(b, degree):
    """One over the chance of an edge between targets of the given degrees and every target."""
    return 1 + (1 - b.sum() / (len(b) * (len(b) - 1))) * b.sum() / (degree[:, None] * b.sum(1))


@pytest.mark.parametrize("seed", range(4))
def test_a_step_equals_the_dense_formula_and_changes_nothing(seed, each_backend, setting):
    setting("sweeps", 300)
    model, state, conditions, node, a, b = prepared(10, seed, beta=0.6, discount=0.5, spread=1.0)
    before, belief = copy.deepcopy(state), as_dense(state)
    mass = belief.sum(1, keepdim=True)
    message = (1 - 0.7 * mass + 0.7 * (belief @ b) * lift(b, belief @ b.sum(1) / mass[:, 0])).log()
    odds = (node + 0.6 * (a * (1 + a @ a) ** -0.5) @ message).exp() / 0.3**2
    cavity = torch.ones_like(odds)
    for _ in range(300):
        bids = odds / (1 + (odds * cavity).sum(1, keepdim=True) - odds * cavity)
        cavity = 1 / (1 + bids.sum(0) - bids)
    expected = (odds * cavity / (1 + (odds * cavity).sum(1, keepdim=True))).lerp(belief, 0.2)
    torch.testing.assert_close(as_dense(step(model, state, conditions)), expected, atol=1e-4, rtol=0)
    assert all(map(torch.equal, state, before))


def test_beliefs_are_near_the_exact_marginals():
    """On loops it is not exact: within 0.02 on average, and a third of the edge term's effect."""
    errors, effects = [], []
    for seed in range(8):
        model, state, conditions, node, a, b = prepared(5, seed, beta=0.3, spread=2.0)
        first = as_dense(state)
        for _ in range(30):
            state = step(model, state, conditions)
        matchings = torch.tensor([*{*itertools.permutations([*range(5), *[5] * 5], 5)}])  # 5 is "no partner"
        nodes = torch.nn.functional.pad(node.double() - 2 * torch.tensor(0.3).log(), (0, 1))
        edges = torch.nn.functional.pad((0.3 + 0.7 * b * lift(b, b.sum(1))).log(), (0, 1, 0, 1))
        energy = nodes[range(5), matchings].sum(1)
        energy += 0.3 * (a * edges[matchings[:, :, None], matchings[:, None]]).sum((1, 2)) / 2
        exact = torch.einsum("m,mij->ij", energy.softmax(0), torch.eye(6).double()[matchings])[:, :5]
        errors.append((as_dense(state) - exact).abs().mean())
        effects.append((first - exact).abs().mean())
    assert sum(errors) / 8 < min(0.02, sum(effects) / 24)


def test_some_rows_step_as_they_would_among_all():
    model, state, conditions, *_ = prepared(10, 0, beta=0.5, spread=8.0)
    for _ in range(30):
        state = step(model, state, conditions)
    rows = (state.lead < 4).nonzero()[:, 0]
    some, every = step(model, state, conditions, rows), step(model, state, conditions)
    assert 0 < len(rows) < 10
    torch.testing.assert_close(as_dense(some), as_dense(every)[rows], atol=0.05, rtol=0)


def test_gradients_reach_the_models_parameters():
    model, state, *_ = prepared(10, 0, beta=0.5)
    weight, half = torch.ones(1, requires_grad=True), torch.tensor([0.5])
    model = model.given(
        model.evidence.including({"near": Potential(model.evidence.potentials["near"].data, weight)})
    )
    step(model, state, Conditions.estimate(model, state, half, half < 0)).leading.sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.all() for p in (weight, *model.edges.parameters()))
