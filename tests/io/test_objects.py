"""Graphs and pairs in memory: what they hold is used, or named as unused."""

import networkx as nx
import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from graphs import generator, hits, named_edges, pair, social
from scipy.spatial import Delaunay
from torch_geometric.data import Batch, Data, HeteroData

from pyg_edna import EDNA, PairData, align, io, metrics
from pyg_edna.nn import Consensus


def molecules():
    """A ring whose elements and bonds have no symmetry, listed from two different atoms."""
    sides = []
    for start in 0, 3:
        ring = nx.Graph()
        for atom in np.roll(range(7), start).tolist():
            ring.add_node(atom, element="CCNCOCC"[atom], charge=[atom**2, 1.0])
        ring.add_edges_from((atom, (atom + 1) % 7, {"bond": "-=-#---"[atom]}) for atom in range(7))
        sides.append(ring)
    return sides


@pytest.mark.parametrize("attributes", [{"node_type": "element"}, {"edge_type": "bond"}, {"x": ["charge"]}])
def test_networkx_attributes_are_used_when_named(attributes):
    result = align(*molecules(), attributes=attributes)
    assert result.to_dict() == {atom: atom for atom in range(7)}
    assert result.settings["used"] == ["edges", *attributes]
    assert (
        sum(f"attribute {key!r}" in result.summary()["Source"] for key in ("element", "charge", "bond")) == 2
    )


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"node_type": "symbol"}, r"source: no node has the attribute 'symbol'; they have \['element'"),
        ({"x": "element"}, "should hold numbers"),
        ({"node_types": "element"}, "did you mean 'node_type'"),
    ],
)
def test_bad_attributes_are_named(attributes, message):
    with pytest.raises(ValueError, match=message):
        align(*molecules(), attributes=attributes)


def test_unread_attributes_are_named_and_can_be_given_a_role():
    source, target, truth = pair(nx.cycle_graph(30))
    for graph, ids in zip((source, target), truth, strict=True):
        graph.place = torch.randn(30, 3, generator=generator(0))[ids.argsort()]
    source.edge_attr = torch.ones(60, 2)
    printed = str(align(source, target, truth[:, :1]))
    assert "Used: edges, anchors\nNot used: source.edge_attr, source.place, target.place\n" in printed
    result = align(source, target, attributes={"x": "place"})
    assert hits(result, truth) == 1 and result.settings["unused"] == ["source.edge_attr"] and source.x is None


@pytest.mark.parametrize("padded", [None, 90])
def test_dense_adjacency(padded):
    source, target, truth = pair(nx.gnm_random_graph(60, 400, seed=0, directed=True), 0.05)
    source.x = target.x = torch.ones(60, 1)
    dense = [T.ToDense(padded)(graph) for graph in (source, target)]
    for result in (
        align(*dense),
        align(dense[0], target),
        *align(Batch.from_data_list([PairData.from_graphs(*dense)])),
    ):
        assert (
            len(result.matching) == 60
            and hits(result, truth) == 1
            and "source.adj" in result.settings["used"]
        )
    assert metrics.edge_correctness(result, *dense) == metrics.edge_correctness(result, source, target)
    with pytest.raises(ValueError, match="one graph's square matrix"):
        align(Batch.from_data_list(dense), Batch.from_data_list(dense))


def test_faces_are_edges_and_batch_along_their_last_axis():
    pairs = []
    for n in 40, 55:
        pos, order = torch.rand(n, 2, generator=generator(n)), torch.randperm(n, generator=generator(0))
        face = torch.tensor(Delaunay(pos).simplices.T).long()
        meshes = Data(pos=pos, face=face), Data(pos=pos[order.argsort()], face=order[face])
        assert torch.equal(align(*meshes).matching, order)
        pairs.append(PairData.from_graphs(*map(T.FaceToEdge(remove_faces=False), meshes), truth=order))
    batch = Batch.from_data_list(pairs)
    assert torch.equal(batch.source.face, Batch.from_data_list([each.source for each in pairs]).face)
    assert all(hits(result, each.truth) == 1 for result, each in zip(align(batch), pairs, strict=True))


def test_two_sets_of_nodes_in_one_data_are_refused():
    graph = Data(x_s=torch.ones(2, 1), x_t=torch.ones(3, 1), edge_index=torch.tensor([[0, 1], [2, 0]]))
    with pytest.raises(ValueError, match="source has x_s and x_t"):
        align(graph, graph)


def test_homogeneous_types_match_by_name():
    sizes, graphs = {"author": 30, "paper": 40}, []
    links = {("author", "writes", "paper"): 150, ("paper", "cites", "paper"): 120}
    for step in 1, -1:
        graph = HeteroData()
        for name in list(sizes)[::step]:
            graph[name].num_nodes = sizes[name]
        for key in list(links)[::step]:
            ends = [torch.randint(sizes[key[k]], (links[key],), generator=generator(k)) for k in (0, 2)]
            graph[key].edge_index = torch.stack(ends)
        graphs.append(graph.to_homogeneous())
    for result in align(*graphs), EDNA()(*graphs), align(PairData.from_graphs(*graphs)):
        assert torch.equal(result.matching, torch.arange(70).roll(30))
    assert graphs[1].node_type[0] == 0


def test_a_consensus_layer_is_refused():
    with pytest.raises(TypeError, match="consensus must be True or False"):
        EDNA(consensus=Consensus(3))


def test_arrays_as_graphs():
    graph = nx.gnm_random_graph(20, 60, seed=0)
    edges, expected = np.array(graph.edges), named_edges(io.as_graphs(graph, graph)[0])
    for array in nx.to_numpy_array(graph), nx.to_numpy_array(graph) > 0, edges, edges.T, edges.astype(float):
        assert named_edges(io.as_graphs(array, array)[0]) == expected
    weighted = np.column_stack([edges, edges.sum(1) / 2])
    assert named_edges(io.as_graphs(weighted, weighted)[0]) == {edge: sum(edge) / 2 for edge in expected}
    with pytest.raises(ValueError, match=r"square adjacency matrix.*\[5, 7, 2\]"):
        align(np.ones((5, 7, 2)), graph)


def test_arrays_as_pairs_and_priors():
    source, target, truth = pair(nx.cycle_graph(20))
    known, prior = truth[:, :7:3].numpy(), np.eye(20)[truth[1, truth[0].argsort()]]
    for given in {"anchors": known}, {"anchors": known.T[::-1]}, {"prior": prior[::-1].copy()[::-1]}:
        assert hits(align(source, target, **given), truth) == 1
    assert hits(align(source, target, start=(prior, np.eye(20))), truth) == 1
    with pytest.raises(ValueError, match="its rows or its columns"):
        align(source, target, np.array([[0, 1], [2, 3]]))


def test_integers_in_an_array_are_names_where_names_are_integers():
    source, target = nx.cycle_graph(range(19, -1, -1)), nx.cycle_graph(20)
    known = np.array([[0, 5], [1, 6], [3, 8]])
    assert align(source, target, known).to_dict() == {k: (k + 5) % 20 for k in range(20)}
    written = nx.relabel_nodes(social(20), str)
    assert align(written, written, known.astype(str)).to_dict()["3"] == "8"
    with pytest.raises(ValueError, match="names or their places"):
        align(written, written, known)
