import networkx as nx
import pytest
import torch
from graphs import dense, planted_prior, social, to_data
from torch_geometric.transforms import Compose, LargestConnectedComponents, ToUndirected, VirtualNode

from pyg_edna import PairData
from pyg_edna import transforms as T


@pytest.fixture
def graph():
    data = to_data(social(500))[0]
    data.edge_weight, data.x = data.edge_index.sum(0) + 1.0, torch.arange(500.0)[:, None]
    return data


def test_remove_edges(graph):
    before, after = dense(graph), dense(T.RemoveEdges(0.2, seed=0)(graph))
    assert torch.equal(after, after.T) and torch.equal(after, before * (after > 0))
    assert (after > 0).sum() / (before > 0).sum() == pytest.approx(0.8, abs=0.03)
    assert torch.equal(dense(graph), before)
    assert dense(T.RemoveEdges(1.0, seed=0)(graph)).any(1).all()


def test_seeds(graph):
    def draw(seed):
        return T.RemoveEdges(0.2, seed)(graph).edge_index

    assert torch.equal(draw(1), draw(1)) and not torch.equal(draw(None), draw(None))


def test_add_edges(graph):
    noisy = T.AddEdges(0.3, seed=0)(graph)
    before, after = dense(graph), dense(noisy)
    assert (
        torch.equal(after, after.T) and torch.equal(after * (before > 0), before) and not after.diag().any()
    )
    assert (after > 0).sum() == noisy.num_edges == pytest.approx(1.3 * graph.num_edges, rel=0.02)


def test_feature_noise(graph):
    assert (T.FeatureNoise(0.5, seed=0)(graph).x - graph.x).std() == pytest.approx(
        0.5 * graph.x.std().item(), rel=0.1
    )


def test_noisy_copy_is_shuffled_and_knows_its_truth(graph):
    pair = T.NoisyCopy(0.0, seed=0)(graph)
    left, right = pair.truth
    assert torch.equal(dense(pair.source)[left][:, left], dense(pair.target)[right][:, right])
    assert torch.equal(pair.source.x[left], pair.target.x[right]) and (left == right).sum() < 10


def test_pairs_follow_their_nodes(graph):
    identity = torch.arange(500).repeat(2, 1)
    pair = PairData.from_graphs(
        graph, graph, prior=planted_prior(identity, (500, 500), per_row=1), truth=identity
    )
    change = Compose([T.RemoveNodes(0.3), LargestConnectedComponents(), T.ShuffleNodes(), VirtualNode()])
    out = Compose([T.SplitAnchors(0.2, seed=0), T.OnSides(change)])(pair)
    assert 150 < out.prior_weight.numel() == out.truth.size(1) + out.anchors.size(1) < 300
    for left, right in out.truth, out.anchors, out.prior_index:
        assert torch.equal(out.source.x[left], out.target.x[right])
    assert pair.source.num_nodes == pair.truth.size(1) == 500


def test_a_stock_transform_reaches_both_sides():
    arrow = to_data(nx.path_graph(4, nx.DiGraph))[0]
    out = T.OnSides(ToUndirected())(PairData.from_graphs(arrow, arrow))
    assert out.source.num_edges == out.target.num_edges == 6
