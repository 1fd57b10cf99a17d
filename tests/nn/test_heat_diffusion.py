import copy

import networkx as nx
import pytest
import torch
from graphs import dense, generator, to_data
from torch.func import functional_call
from torch_geometric import EdgeIndex
from torch_geometric.nn import APPNP, GCNConv, Sequential

from pyg_edna.nn import HeatDiffusion

forms = pytest.mark.parametrize(
    ("normalization", "activation"),
    [(None, "sigmoid"), (None, None), ("sym", None), ("rw", None), ("sym", "sigmoid")],
)


@pytest.fixture
def graph():
    """Directed and weighted, with isolated nodes."""
    data = to_data(
        nx.disjoint_union(nx.gnm_random_graph(12, 50, seed=0, directed=True), nx.empty_graph(2, nx.DiGraph))
    )[0]
    data.edge_weight = torch.rand(50, generator=generator(0), dtype=torch.float64) + 0.1
    data.x = torch.randn(14, 3, generator=generator(1), dtype=torch.float64)
    return data


def layer(*arguments, **options):
    module = HeatDiffusion(3, *arguments, **options).double()
    module.tau.data = torch.randn(module.tau.shape, generator=generator(2), dtype=torch.float64) / 3
    return module


def formula(graph, tau, normalization, activation):
    adj, x = dense(graph).T, graph.x
    degree = torch.diag(adj.sum(1))
    root = torch.linalg.pinv(degree).sqrt()
    laplacian = {None: degree - adj, "sym": root @ (degree - adj) @ root, "rw": root @ root @ (degree - adj)}
    for t in tau:
        flow = t * (laplacian[normalization] @ x)
        x = x + torch.sigmoid(flow) if activation else x - flow
    return x


@forms
@pytest.mark.parametrize("channels", [None, 3])
def test_equals_the_dense_formula(graph, normalization, activation, channels):
    module = layer(normalization, activation, channels=channels)
    expected = formula(graph, module.tau, normalization, activation)
    torch.testing.assert_close(module(graph.x, graph.edge_index, graph.edge_weight), expected)
    module.unit_rows = True
    torch.testing.assert_close(
        module(graph.x, graph.edge_index, graph.edge_weight), expected / expected.norm(dim=1)[:, None]
    )


@forms
@pytest.mark.parametrize("learn_weights", [False, True])
def test_gradcheck(graph, normalization, activation, learn_weights):
    module = layer(normalization, activation)
    inputs = graph.x.requires_grad_(), module.tau, graph.edge_weight.requires_grad_(learn_weights)
    assert torch.autograd.gradcheck(
        lambda x, tau, w: functional_call(module, {"tau": tau}, (x, graph.edge_index, w)), inputs
    )


@forms
def test_a_population_equals_its_members(graph, normalization, activation):
    taus, rows = torch.randn(5, 3, generator=generator(3), dtype=torch.float64) / 3, torch.tensor([4, 0, 9])
    diffusion = layer(normalization, activation)
    laplacian = diffusion.laplacian(graph.edge_index, graph.edge_weight, graph.num_nodes)
    outputs = diffusion.population(graph.x, laplacian, rows)(taus)
    for tau, output in zip(taus, outputs, strict=True):
        torch.testing.assert_close(output, formula(graph, tau, normalization, activation)[rows])


@pytest.mark.filterwarnings("ignore:Sparse")
def test_every_form_of_adjacency(graph):
    module, transposed = layer(), dense(graph).T
    expected = formula(graph, module.tau, "sym", None)
    torch.testing.assert_close(module(graph.x, EdgeIndex(graph.edge_index), graph.edge_weight), expected)
    for adj_t in transposed.to_sparse(), transposed.to_sparse_csr():
        torch.testing.assert_close(module(graph.x, adj_t), expected)


def test_copies_compiles_and_keeps_no_graph(graph):
    module = layer()
    module(graph.x, graph.edge_index[:, :9])
    expected = formula(graph, module.tau, "sym", None)
    for other in module, copy.deepcopy(module), torch.compile(module, fullgraph=True, backend="aot_eager"):
        torch.testing.assert_close(other(graph.x, graph.edge_index, graph.edge_weight), expected)


def test_trains_in_sequential_under_autocast(graph):
    model = Sequential(
        "x, edge_index",
        [
            (GCNConv(3, 4), "x, edge_index -> x"),
            torch.nn.Linear(4, 4),
            (HeatDiffusion(2), "x, edge_index -> x"),
        ],
    )
    exact = model(graph.x.float(), graph.edge_index)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        out = model(graph.x.float(), graph.edge_index)
    torch.testing.assert_close(out.float(), exact, atol=0.1, rtol=0.1)
    out.square().sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in model.parameters())


def test_bad_input_is_named(graph):
    with pytest.raises(ValueError, match="num_steps must be an integer of at least 1"):
        HeatDiffusion(0)
    with pytest.raises(ValueError, match="out of range for 5 nodes"):
        HeatDiffusion(1)(graph.x[:5], graph.edge_index)
    with pytest.raises(ValueError, match="one entry per edge"):
        HeatDiffusion(1)(graph.x, graph.edge_index, torch.ones(3))


def test_with_a_source_and_unit_steps_it_is_appnp():
    edge_index, x = to_data(nx.karate_club_graph())[0].edge_index, torch.randn(34, 3, generator=generator(0))
    layer = HeatDiffusion(5, source=True)
    layer.tau.data.fill_(1)
    assert torch.allclose(layer(x, edge_index), APPNP(5, 0.1, add_self_loops=False)(x, edge_index), atol=1e-5)
    laplacian, rows = layer.laplacian(edge_index, torch.ones(edge_index.size(1)), 34), torch.arange(4)
    assert torch.allclose(
        layer.population(x, laplacian, rows)(layer.tau[None])[0], layer(x, edge_index)[:4], atol=1e-4
    )
    layer(x, edge_index).square().sum().backward()
    assert len(layer.tau.grad.unique()) == 5  # without a source, equal τ get equal gradients
