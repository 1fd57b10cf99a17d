"""Both forms of each kernel against dense formulas."""

import networkx as nx
import pytest
import torch
from graphs import dense, generator, social, sparse, to_data

from pyg_edna.sparse import kernels
from pyg_edna.sparse.hubs import split_hubs
from pyg_edna.sparse.kernels import jit

pytestmark = pytest.mark.usefixtures("each_backend", "small_blocks")
seeds = pytest.mark.parametrize("seed", range(4))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(jit, "MIN_PARALLEL_WORK", 1)
    monkeypatch.setattr(kernels.tensor, "CHUNK", 200)


def random_matrix(rows, cols, rng, density=0.15):
    return torch.randn(rows, cols, generator=rng) * (torch.rand(rows, cols, generator=rng) < density)


@pytest.mark.parametrize("density", [0, 0.2, 1])
def test_lookup(density):
    matrix = random_matrix(9, 13, generator(0), density)
    rows, cols = torch.arange(9)[:, None], torch.arange(-1, 13)
    assert torch.equal(kernels.lookup(sparse(matrix), rows, cols), torch.nn.functional.pad(matrix, (1, 0)))


def test_common_neighbors():
    matrix = dense(to_data(social(80))[0])
    adj = sparse(matrix)
    assert torch.equal(kernels.common_neighbors(adj), (matrix @ matrix)[adj.row, adj.col].long())
    assert kernels.common_neighbors(sparse(dense(to_data(nx.empty_graph(3))[0]))).numel() == 0


@seeds
def test_nearest_and_distances(seed):
    rng = generator(seed)
    source, target = torch.randn(30, 5, generator=rng), torch.randn(40, 5, generator=rng)
    low, high = torch.randint(41, (2, 30), generator=rng).sort(0).values
    index, exact = kernels.nearest(source, target, low, high, 6), torch.cdist(source, target)
    for i in range(30):
        expected = (low[i] + exact[i, low[i] : high[i]].argsort()[:6]).tolist()
        assert index[i].tolist() == expected + [-1] * (6 - len(expected))
    torch.testing.assert_close(kernels.distances(source, target, index), exact.gather(1, index.clamp(min=0)))


@seeds
def test_product(seed):
    rng = generator(seed)
    a, b, table = random_matrix(20, 30, rng), random_matrix(30, 25, rng), torch.rand(3, 3, generator=rng)
    torch.testing.assert_close(kernels.product(sparse(a), sparse(b)).to_dense(), a @ b)
    cut = (a @ b).abs().topk(4).values[:, -1:]
    torch.testing.assert_close(
        kernels.product(sparse(a), sparse(b), 4).to_dense(), a @ b * ((a @ b).abs() >= cut)
    )
    assert kernels.largest(sparse(torch.ones(3, 9)), 4).counts.tolist() == [4, 4, 4]
    a_kind, b_kind = torch.randint(3, (20,), generator=rng), torch.randint(3, (30, 25), generator=rng)
    weighted = kernels.product(sparse(a), sparse(b), kinds=(a_kind, b_kind[b != 0], table))
    torch.testing.assert_close(
        weighted.to_dense(), torch.einsum("iu,uj,iuj->ij", a, b, table[a_kind][:, b_kind])
    )


@seeds
def test_top_product(seed):
    rng = generator(seed)
    a, b = random_matrix(20, 30, rng), random_matrix(30, 25, rng)
    held = torch.rand(20, 26, generator=rng).argsort(1)[:, :3] - 1
    held_bonus, bonus = torch.randn(20, 3, generator=rng), torch.randn(25, generator=rng)
    source, target = torch.randn(20, 5, generator=rng), torch.randn(25, 5, generator=rng)
    groups = torch.randint(2, (20,), generator=rng), torch.randint(2, (25,), generator=rng)
    scale = torch.rand(20, 2, generator=rng)
    space = kernels.Space(source, target, [0, 2, 5], scale, *groups)
    index, score, origin = kernels.top_product(sparse(a), sparse(b), 6, held, held_bonus, bonus, space, 2.5)

    extra, slots = bonus.repeat(20, 1).where(a.abs() @ b.abs() > 0, -torch.inf), torch.full((20, 25), -1)
    for i, slot in (held >= 0).nonzero():
        extra[i, held[i, slot]], slots[i, held[i, slot]] = held_bonus[i, slot], slot
    exact = a @ b + extra - scale[:, :1] * torch.cdist(source[:, :2], target[:, :2])
    exact -= scale[:, 1:] * torch.cdist(source[:, 2:], target[:, 2:])
    exact = exact.where(groups[0][:, None] == groups[1], -torch.inf)
    bar = exact.where(slots >= 0, -torch.inf).amax(1, keepdim=True) - 2.5
    best = exact.where((slots >= 0) | (exact > bar), -torch.inf).topk(6)
    torch.testing.assert_close(score, best.values)
    assert torch.equal(index, best.indices.where(best.values.isfinite(), -1))
    assert torch.equal(origin, slots.gather(1, best.indices).where(index >= 0, -1))


@pytest.mark.parametrize("learnt", ["a", "b", "held_bonus", "source", "scale"])
def test_top_product_keeps_every_gradient(learnt):
    rng, group = generator(0), torch.zeros(4, dtype=torch.long)
    shapes = {"a": (4, 4), "b": (4, 4), "held_bonus": (4, 1), "source": (4, 2), "scale": (4, 1)}
    x = {
        name: torch.rand(shape, generator=rng).requires_grad_(name == learnt)
        for name, shape in shapes.items()
    }
    space = kernels.Space(x["source"], torch.zeros(4, 2), [0, 2], x["scale"], group, group)
    arguments = 4, group[:, None], x["held_bonus"], torch.zeros(4), space, torch.inf
    found = kernels.top_product(sparse(x["a"]), sparse(x["b"]), *arguments)[1].sum()
    exact = (x["a"] @ x["b"] - x["scale"] * x["source"].norm(dim=1, keepdim=True)).sum() + x[
        "held_bonus"
    ].sum()
    torch.testing.assert_close(*(torch.autograd.grad(total, x[learnt]) for total in (found, exact)))


@seeds
def test_keep_and_split_hubs(seed):
    matrix, price = random_matrix(12, 30, generator(seed), 0.3), torch.rand(30, generator=generator(seed))
    csr = sparse(matrix)
    assert torch.equal(kernels.keep(csr, csr.value > 0).to_dense(), matrix.clamp(min=0))
    best, rest = (part.to_dense() for part in split_hubs(csr, 8, price))
    place = (matrix - price).where(matrix != 0, -torch.inf).topk(8).indices
    assert torch.equal(best, torch.zeros(12, 30).scatter(1, place, matrix.gather(1, place)))
    assert torch.equal(best + rest, matrix)


@seeds
def test_sample(seed):
    rng = generator(seed)
    matrix, queries = random_matrix(12, 9, rng, 0.5), sparse(random_matrix(12, 7, rng, 0.3))
    index = torch.randint(-1, 9, (7, 4), generator=rng)
    expected = torch.nn.functional.pad(matrix, (0, 1))[queries.row[:, None], index[queries.col]]
    assert torch.equal(kernels.sample(sparse(matrix), queries, index), expected)


@seeds
def test_greedy(seed):
    row, col = torch.randint(8, (2, 40), generator=generator(seed))
    supply, capacity = torch.randint(4, (2, 8), generator=generator(seed + 9))
    got, left = kernels.greedy(row, col, supply, capacity), [supply.tolist(), capacity.tolist()]
    for i, j, amount in zip(row, col, got, strict=True):
        assert amount == min(left[0][i], left[1][j])
        left[0][i] -= int(amount)
        left[1][j] -= int(amount)


@seeds
def test_bid(seed):
    rng, (rows, cols, k) = generator(seed), (40, 12, 5)
    index = torch.rand(rows, cols, generator=rng).argsort(1)[:, :k]
    weight, bids = torch.rand(rows, k, generator=rng), torch.rand(rows, k, generator=rng).double()
    none, size, capacity, reserved = (
        0.5 + torch.rand(n, generator=rng).double() for n in (rows, rows, cols, cols)
    )
    demand = torch.zeros(cols).double().index_add(0, index.flatten(), bids.flatten())
    offer = weight / (1 + demand[index] - bids)
    expected = weight / (none[:, None] + (capacity[index] * offer).sum(1, keepdim=True) - offer)
    new, total = kernels.bid(index, weight, none, size, capacity, 1e-12, bids.clone(), demand, reserved)
    assert torch.allclose(new, expected)
    assert torch.allclose(total, reserved.index_add(0, index.flatten(), (size[:, None] * expected).flatten()))
