import warnings

import networkx as nx
import pytest
import torch
from graphs import dense, normalised, social, to_data
from torch_geometric.data import InMemoryDataset
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import Compose, ToUndirected

from pyg_edna.aligners.convex import factorisation
from pyg_edna.transforms import MoanaCoarsening, RemoveEdges

COARSEN = MoanaCoarsening(3)


@pytest.mark.parametrize(
    "graph", [social(60), nx.star_graph(40), nx.empty_graph(9), nx.gnm_random_graph(50, 40, seed=0)]
)
def test_factorisation_against_dense_algebra(graph):
    data = to_data(graph)[0]
    factors, matrix, identity = COARSEN.read(COARSEN(data)), normalised(data), torch.eye(len(graph)).double()
    for level in 1, 2, 3:
        rotation, active, before = (
            factors.rotation(level).to_dense(),
            factors.active(level),
            factors.active(level - 1),
        )
        torch.testing.assert_close(rotation @ rotation.T, identity)
        assert (rotation != 0).sum(1).max() <= 2 and torch.equal(rotation[~before], identity[~before])
        matrix = rotation @ matrix @ rotation.T
        torch.testing.assert_close(factors.rotated(level).to_dense(), matrix)
        coarse, cluster = factors.coarse_graph(level), factors.clusters(level)
        torch.testing.assert_close(dense(coarse), matrix[active][:, active], atol=1e-6, rtol=0)
        assert (
            len(torch.stack([factors.clusters(level - 1), cluster]).unique(dim=1).T) == before.sum()
        )  # nested
        assert cluster.bincount().max() <= 2**level and coarse.num_nodes == active.sum() < 0.8 * before.sum()
    kept = matrix * ((active[:, None] & active) | identity.bool())
    torch.testing.assert_close(factors.core_diagonal.to_dense(), kept)
    assert factors.error() == pytest.approx((matrix - kept).norm().item(), abs=1e-6)


def test_a_large_hub_does_not_stall_it():
    assert MoanaCoarsening(5).read(to_data(nx.star_graph(20_000))[0]).active(5).sum() < 20_000 / 25


def test_a_stale_factorisation_is_not_used():
    changed = RemoveEdges(0.3, seed=0)(COARSEN(to_data(social(60))[0]))
    fresh = changed.clone()
    del fresh.moana_checksum
    assert torch.equal(COARSEN.read(changed).angle, COARSEN.read(fresh).angle)


class Graphs(InMemoryDataset):
    processed_file_names = ("graphs.pt",)

    def __init__(self, root):
        super().__init__(root, pre_transform=Compose([ToUndirected(), COARSEN]), log=False)
        self.load(self.processed_paths[0])

    def process(self):
        self.save([self.pre_transform(to_data(social(n))[0]) for n in (20, 35, 30)], self.processed_paths[0])


def test_as_pre_transform_without_pickle_and_through_workers(tmp_path, monkeypatch):
    Graphs(tmp_path)
    with warnings.catch_warnings(action="error"):  # PyG warns when it falls back to pickle
        dataset = Graphs(tmp_path)
    monkeypatch.delattr(factorisation, "_factorise")
    (batch,) = DataLoader(dataset, batch_size=3, num_workers=1)
    blocks = torch.block_diag(*(COARSEN.read(data).rotation(2).to_dense() for data in dataset))
    assert torch.equal(COARSEN.read(batch).rotation(2).to_dense(), blocks)


def test_runs_inside_workers():
    class Lazy(list):
        def __getitem__(self, index):
            return COARSEN(super().__getitem__(index))

    graphs = Lazy([to_data(social(3000))[0]])
    expected = graphs[0]
    (batch,) = DataLoader(graphs, num_workers=1, multiprocessing_context="fork")
    assert torch.equal(batch.moana_parent_index, expected.moana_parent_index)
