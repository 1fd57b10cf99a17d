"""Both forms of each kernel against dense formulas."""

import networkx as nx
import pytest
import torch
from graphs import dense, generator, social, sparse, to_data

from pyg_edna.runtime import jit
from pyg_edna.sparse import Csr, kernels, rows
from pyg_edna.sparse.segments import rank_within

pytestmark = pytest.mark.usefixtures("each_backend", "small_blocks")
seeds = pytest.mark.parametrize("seed", range(4))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(jit, "MIN_PARALLEL_WORK", 1)
    monkeypatch.setattr(kernels.cpu, "MIN_PARALLEL_WORK", 1)
    monkeypatch.setattr(rows, "HUGE", 1)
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
    assert torch.equal(kernels.common_neighbors(adj), (matrix @ matrix)[adj.row, adj.col].int())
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
    p, q, r = (torch.rand(n, generator=rng) for n in (20, 20, 25))
    scaled = kernels.product(sparse(a), sparse(b), scale=(p, q, r)).to_dense()
    torch.testing.assert_close(scaled, a @ b * (p[:, None] + q[:, None] * r))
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
    listed, floor = random_matrix(20, 25, rng), torch.randn(20, generator=rng) - 3
    terms = held, held_bonus, bonus, space, 2.5, 3, sparse(listed), floor
    index, score, origin = kernels.top_product(sparse(a), sparse(b), 6, *terms)

    b = b * ((b != 0).cumsum(1) <= 3)
    extra, slots = (
        bonus.repeat(20, 1).where(a.abs() @ b.abs() + listed.abs() > 0, -torch.inf),
        torch.full((20, 25), -1),
    )
    for i, slot in (held >= 0).nonzero():
        extra[i, held[i, slot]], slots[i, held[i, slot]] = held_bonus[i, slot], slot
    exact = a @ b + listed + extra - scale[:, :1] * torch.cdist(source[:, :2], target[:, :2])
    exact -= scale[:, 1:] * torch.cdist(source[:, 2:], target[:, 2:])
    exact = exact.where(groups[0][:, None] == groups[1], -torch.inf)
    bar = exact.where(slots >= 0, -torch.inf).amax(1, keepdim=True) - 2.5
    best = exact.where((slots >= 0) | (exact > bar.maximum(floor[:, None])), -torch.inf).topk(6)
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
def test_keep_and_best_first(seed):
    matrix, price = random_matrix(12, 30, generator(seed), 0.3), torch.rand(30, generator=generator(seed))
    csr = sparse(matrix)
    assert torch.equal(csr.keep(csr.value > 0).to_dense(), matrix.clamp(min=0))
    csr = kernels.best_first(csr, price, 8)
    is_first = torch.arange(len(csr.col)) - csr.ptr[csr.row] < 8
    best, rest = csr.keep(is_first).to_dense(), csr.keep(~is_first).to_dense()
    place = (matrix - price).where(matrix != 0, -torch.inf).topk(8).indices
    assert torch.equal(best, torch.zeros(12, 30).scatter(1, place, matrix.gather(1, place)))
    assert torch.equal(best + rest, matrix)


@seeds
def test_sample(seed):
    rng = generator(seed)
    matrix, queries = random_matrix(12, 9, rng, 0.5), sparse(random_matrix(12, 7, rng, 0.3))
    index = torch.randint(-1, 9, (7, 4), generator=rng)
    expected = torch.nn.functional.pad(matrix * ((matrix != 0).cumsum(1) > 2), (0, 1))[
        queries.row[:, None], index[queries.col]
    ]
    assert torch.equal(kernels.sample(sparse(matrix), queries, index, 2), expected)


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
def test_auction(seed):
    rng, (n, m, k) = generator(seed), (40, 12, 5)
    index = torch.rand(n, m, generator=rng).argsort(1)[:, :k]
    weight, first = torch.rand(2, n, k, generator=rng)
    none, size, capacity, reserved = (0.5 + torch.rand(each, generator=rng) for each in (n, n, m, m))
    room = first
    for _ in range(4):
        total = none[:, None] + (capacity[index] * weight * room).sum(1, keepdim=True)
        bids, belief, last = weight / (total - weight * room), capacity[index] * weight * room / total, room
        if _ < 3:
            demand = reserved.index_add(0, index.flatten(), (size[:, None] * bids).flatten())
            room = 1 / (1 + demand[index] - bids)
    best, slot = belief.max(1, keepdim=True)
    expected = demand, belief, last, slot, (best / (1 - best))[:, 0], size * bids.gather(1, slot)[:, 0]
    found = kernels.auction(index, weight, none, first, size, capacity, reserved.double(), 3)
    torch.testing.assert_close(found, expected, check_dtype=False, rtol=1e-4, atol=1e-5)


@seeds
def test_nearest_among(seed):
    rng = generator(seed)
    source, cells = torch.randn(30, 5, generator=rng), torch.randn(9, 5, 20, generator=rng)
    chosen = torch.rand(30, 9, generator=rng).argsort(1)[:, :3]
    is_read = (torch.arange(180)[:, None] // 20 == chosen[:, None]).any(2)
    exact = torch.cdist(source, cells.mT.flatten(0, 1)).masked_fill(~is_read, torch.inf)
    assert torch.equal(kernels.nearest_among(source, cells, chosen, 7), exact.argsort(1)[:, :7])
    tied = kernels.nearest_among(source, 0 * cells, chosen, 7)
    assert all(len(set(row)) == 7 for row in tied.tolist()) and is_read.gather(1, tied).all()


def test_absent():
    held, queries = torch.randint(-1, 9, (2, 30, 5), generator=generator(0))
    assert kernels.absent(held, queries).tolist() == [
        [query not in row for query in own] for row, own in zip(held.tolist(), queries.tolist(), strict=True)
    ]


@pytest.mark.parametrize("count", [0, 30, 900])
def test_the_entries_of_a_matrix(count):
    rng = generator(count)
    (row, col), value = torch.randint(11, (2, count), generator=rng), torch.randn(count, generator=rng)
    matrix, x = Csr.from_entries(row, col, value, (12, 11)), torch.randn(11, generator=rng)
    exact = torch.zeros(12, 11).index_put_((row, col), value, accumulate=True)
    assert torch.equal(torch.stack([matrix.row, matrix.col]), exact.nonzero().T)
    assert torch.equal(Csr.indicator(row, col, (12, 11)).to_dense(), (exact != 0).float())
    found = matrix.T.to_dense(), matrix @ x, matrix.sum(), matrix.take(col[:5]).to_dense()
    torch.testing.assert_close(found, (exact.T, exact @ x, exact.sum(1), exact[col[:5]]))
    least = rows.reduced(matrix.ptr[:-1], matrix.col, None, x, "amin")
    assert torch.equal(least, x.where(exact[:11] != 0, torch.inf).amin(1).minimum(x))
    assert torch.equal(rank_within(row, value), ((row[:, None] == row) & (value[:, None] < value)).sum(1))
