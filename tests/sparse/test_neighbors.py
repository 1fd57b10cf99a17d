import pytest
import torch
from graphs import generator, hits, pair, social, sparse

import pyg_edna
from pyg_edna.sparse import kernels
from pyg_edna.sparse.neighbors import nearest


def noisy_points(n, width):
    points, order = torch.randn(n, width, generator=generator(0)), torch.randperm(n, generator=generator(1))
    return (points + torch.randn(n, width, generator=generator(2)))[order], points, order


@pytest.mark.usefixtures("each_backend")
def test_wide_neighbours_are_exact_within_groups():
    source, target, _ = noisy_points(300, 200)
    groups = [torch.randint(3, (300,), generator=generator(seed)) for seed in (3, 4)]
    distance = torch.cdist(source.double(), target.double()).masked_fill(
        groups[0][:, None] != groups[1], torch.inf
    )
    found = nearest(source, target, 5, *groups, wide=True)
    assert torch.allclose(distance.gather(1, found), distance.topk(5, largest=False).values, atol=1e-4)


@pytest.mark.usefixtures("each_backend")
@pytest.mark.parametrize("width", [1, 4, 20])
def test_cells_find_nearly_all_neighbours_among_ties_too(setting, width):
    setting("exact_pairs", 1)
    setting("dense_nodes", 40)  # so that the cells' own neighbours are found in cells
    target = torch.randn(5001, width, generator=generator(0)) * 0.6 ** torch.arange(width)
    target[:, 0] = target[:, 0].round()
    source, group = (
        target[:500] + 0.01 * torch.randn(500, width, generator=generator(1)),
        torch.zeros(5001).long(),
    )
    found, distance = (
        nearest(source, target, 5, group[:500], group),
        torch.cdist(source.double(), target.double()),
    )
    assert all(len(set(row)) == 5 and min(row) >= 0 for row in found.tolist())
    assert (distance.gather(1, found)[:, 0] <= distance.amin(1) + 1e-6).float().mean() > 0.97


def test_the_inverted_file_finds_the_partners_on_any_number_of_threads(setting):
    setting("exact_products", 1)
    source, target, order = noisy_points(4000, 130)
    group, threads = torch.zeros(4000, dtype=torch.long), torch.get_num_threads()
    found = nearest(source, target, 4, group, group, wide=True)
    assert (found[:, 0] == order).float().mean() > 0.97
    torch.set_num_threads(1)
    try:
        assert torch.equal(found, nearest(source, target, 4, group, group, wide=True))
    finally:
        torch.set_num_threads(threads)


def test_wide_features_lose_nothing_to_the_sketch():
    source, target, truth = pair(social(500), 0.9)
    x = torch.randn(500, 1000, generator=generator(0))
    source.x, target.x = (
        (x + 1.8 * torch.randn(x.shape, generator=generator(k + 1)))[truth[k].argsort()] for k in (0, 1)
    )
    assert hits(pyg_edna.align(source, target), truth) > 0.99


@pytest.mark.usefixtures("each_backend")
def test_sandwich_at_is_the_dense_product():
    a, s, b, at = (
        torch.rand(shape, generator=generator(k)).sub(0.6).relu()
        for k, shape in enumerate([(9, 9), (9, 7), (7, 7), (9, 7)])
    )
    assert torch.allclose(kernels.sandwich_at(*map(sparse, (a, s, b, at))), (a @ s @ b.T)[at > 0])
