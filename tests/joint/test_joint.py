from collections import Counter
from itertools import combinations

import networkx as nx
import pytest
import torch
from graphs import generator, social, thinned, to_data
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.nn import SimpleConv

from pyg_edna import (
    EDNA,
    Alignment,
    JointAlignment,
    align,
    align_halves,
    align_jointly,
    consensus_network,
    io,
)


def copies(graph, count, rate=0.1, kept=1.0):
    """Noisy copies of parts of a graph, and for each the original node behind each of its ids."""
    graphs, origins = [], []
    for seed in range(count):
        nodes = torch.randperm(len(graph), generator=generator(50 + seed))[: int(kept * len(graph))]
        part = thinned(graph.subgraph(nodes.tolist()), rate, seed)
        data, new_id = to_data(part, seed)
        graphs.append(data)
        origins.append(torch.tensor(list(part))[new_id.argsort()])
    return graphs, origins


def accuracy(pair_of, origins):
    shares = []
    for i, j in combinations(range(len(origins)), 2):
        matching = pair_of(i, j).matching
        right = (origins[j][matching] == origins[i]) & (matching >= 0)
        shares.append(right.sum() / torch.isin(origins[i], origins[j]).sum())
    return torch.stack(shares).mean()


def true_pairs(origins, i, j):
    return (origins[i][:, None] == origins[j]).nonzero().T


@pytest.fixture(scope="module")
def solved():
    graphs, origins = copies(social(250), 4, 0.2, kept=0.9)
    return graphs, origins, align_jointly(graphs)


def test_groups_are_right_consistent_and_honest(solved):
    graphs, origins, joint = solved
    assert accuracy(joint.pair, origins) >= accuracy(lambda i, j: align(graphs[i], graphs[j]), origins) > 0.8
    assert all(own[own >= 0].bincount().max() == 1 for own in joint.groups)
    ab, bc, ac = (joint.pair(*key).matching for key in ((0, 1), (1, 2), (0, 2)))
    is_chained = (ab >= 0) & (bc[ab] >= 0)
    assert torch.equal(bc[ab][is_chained], ac[is_chained])
    group, origin, confidence = (torch.cat(each) for each in (joint.groups, origins, joint.confidence))
    sizes = group[group >= 0].bincount()
    assert sizes.min() > 1 and (sizes.diff() <= 0).all() and (confidence[group < 0] == 0).all()
    mates = (group[:, None] == group) & (origin[:, None] == origin)
    is_sure = confidence > 0.9
    assert is_sure.float().mean() > 0.8 and (mates.sum(1) > 1)[is_sure].float().mean() > 0.97


def test_the_order_of_the_graphs_decides_nothing(solved):
    graphs, origins, joint = solved
    assert (
        abs(accuracy(align_jointly(graphs[::-1]).pair, origins[::-1]) - accuracy(joint.pair, origins)) < 0.03
    )


def test_the_consensus_network_has_each_graphs_edges(solved, tmp_path):
    graphs, _, joint = solved
    expected = {}
    for number, (graph, group) in enumerate(zip(graphs, joint.groups, strict=True)):
        for edge in group[graph.edge_index].T.tolist():
            if min(edge) >= 0:
                expected.setdefault(tuple(edge), []).append(number)
    network = consensus_network(joint, graphs)
    found = zip(network.edge_index.T.tolist(), network.edge_graphs, strict=True)
    assert {tuple(edge): marks.nonzero()[:, 0].tolist() for edge, marks in found} == expected
    io.write_network(network, path := tmp_path / "all.graphml")
    read = nx.read_graphml(path, int)
    assert not read.is_directed() and len(read) == joint.num_groups and 2 * len(read.edges) == len(expected)
    assert all(own["found_in"] == " | ".join(map(str, expected[u, v])) for u, v, own in read.edges(data=True))
    assert read.nodes[int(joint.groups[2].max())]["in 2"] == str(int(joint.groups[2].argmax()))
    with pytest.raises(ValueError, match="the 4 that were aligned"):
        consensus_network(joint, graphs[:3])


def test_names_tables_and_saving(tmp_path):
    graph = social(100)
    named = {
        key: nx.relabel_nodes(thinned(graph, 0.05, n), lambda v, key=key: (key, v))
        for n, key in enumerate("abc")
    }
    joint = align_jointly(named, anchors={("a", 2): {("a", 5): ("c", 5)}})
    joint.save(path := tmp_path / "joint.npz")
    loaded = JointAlignment.load(path)
    assert loaded.to_dataframe().equals(table := joint.to_dataframe()) and loaded.settings == joint.settings
    assert len(table) == 300 and "anchors" in joint.summary()["Used"] and "3 graphs" in str(loaded)
    assert loaded.pair("a", "c").to_dict() == {("a", v): ("c", v) for v in graph}
    wide = joint.to_dataframe(wide=True)
    assert list(wide) == ["group", "size", "confidence", *"abc"]
    assert [v for _, v in wide.a] == [v for _, v in wide.b]
    with pytest.raises(ValueError, match=r"holds a pyg_edna\.JointAlignment"):
        Alignment.load(path)


@pytest.mark.parametrize("edges", [3, 6])  # so that it is taken last, or first
def test_an_unrelated_graph_is_reported_and_does_no_harm(edges):
    graphs, origins = copies(social(150), 3)
    joint = align_jointly([*graphs, to_data(nx.powerlaw_cluster_graph(150, edges, 0.3, seed=9))[0]])
    assert joint.unrelated == [3] and (joint.groups[3] < 0).all() and accuracy(joint.pair, origins) > 0.97
    assert joint.pair(0, 1).better_than_chance and not joint.pair(0, 3).better_than_chance
    assert (joint.pair(0, 3).matching < 0).all() and "3" in joint.summary()["Unrelated"]


def test_two_families_and_none():
    first, second = (copies(social(120, seed), 2)[0] for seed in (1, 2))
    kin = align_jointly([first[0], second[0], first[1], second[1]]).kin
    assert kin[0] == kin[2] != kin[1] == kin[3] and min(kin) == 0
    joint = align_jointly([first[0], second[0]], one_to_one=False)
    assert (
        joint.num_groups == 0
        and joint.to_dataframe(wide=True).empty
        and joint.to_dataframe().group.isna().all()
    )
    assert consensus_network(joint, [first[0], second[0]]).num_edges == 0


def test_known_pairs_and_constraints_hold_through_other_graphs():
    graphs, origins = copies(social(120), 4)
    ab, bc, cd = (true_pairs(origins, i, i + 1) for i in range(3))
    wrong = torch.stack([ab[0, :2], ab[1, :2].flip(0)])
    listed = torch.stack([cd[0, :3], cd[1, 3:6]])
    joint = align_jointly(
        graphs, anchors={(0, 1): wrong}, forbidden={(1, 2): bc[:, 20:30]}, allowed={(2, 3): listed}
    )
    assert (
        torch.equal(joint.pair(0, 1).matching[wrong[0]], wrong[1])
        and (joint.confidence[0][wrong[0]] == 1).all()
    )
    assert (joint.pair(1, 2).matching[bc[0, 20:30]] != bc[1, 20:30]).all()
    found = joint.pair(2, 3).matching[listed[0]]
    assert ((found == listed[1]) | (found < 0)).all() and accuracy(joint.pair, origins) > 0.8
    soft = align_jointly(graphs, anchors={(0, 1): wrong}, soft_anchors=True)
    assert torch.equal(soft.pair(0, 1).matching[ab[0, :2]], ab[1, :2])


@pytest.mark.parametrize("extra", ["x", "pos", "node_type", "edge_weight", "edge_type", "edge_attr", "prior"])
def test_each_input_reaches_the_consensus(extra):
    """A regular ring says nothing of its own."""
    graphs, origins = copies(nx.circulant_graph(60, [1, 2]), 3, 0.0)
    values, priors = torch.randn(60, 60, 3, generator=generator(0)), None
    for number, (graph, origin) in enumerate(zip(graphs, origins, strict=True)):
        own, edges = values[0, origin], values[tuple(origin[graph.edge_index])]
        turn = torch.linalg.qr(torch.randn(3, 3, generator=generator(number))).Q
        inputs = {
            "x": own,
            "pos": own @ turn + number,
            "node_type": own[:, 0].mul(2).long(),
            "edge_attr": edges,
        }
        inputs |= {"edge_weight": edges[:, 0].exp() * (1 + number), "edge_type": edges[:, 0].long()}
        if extra in inputs:
            graph[extra] = inputs[extra]
    if extra == "prior":
        priors = {(i, i + 1): 10.0**i * (origins[i][:, None] == origins[i + 1]) for i in range(2)}
    assert accuracy(align_jointly(graphs, priors).pair, origins) == 1


def test_other_methods_an_encoder_and_no_edges():
    graphs, origins = copies(social(100), 3, 0.0)
    for method in "moana", "edna-paper", EDNA(baseline="ndegree"):
        assert accuracy(align_jointly(graphs, method=method).pair, origins) > 0.6, method
    for graph, origin in zip(graphs, origins, strict=True):
        graph.x = torch.randn(100, 8, generator=generator(0))[origin]
    assert accuracy(align_jointly(graphs, encoder=SimpleConv(combine_root="cat")).pair, origins) > 0.95
    assert accuracy(align_jointly([Data(x=graph.x) for graph in graphs]).pair, origins) == 1


def test_graphs_with_types_of_node_and_batches():
    graph, sides = nx.bipartite.gnmk_random_graph(60, 40, 400, seed=0), []
    for seed in range(3):
        ids = [torch.randperm(n, generator=generator(seed)) for n in (60, 40)]
        u, v = torch.tensor(sorted(thinned(graph, 0.05, seed).edges)).T
        sides.append(typed := HeteroData())
        typed["user"].num_nodes, typed["item"].num_nodes = 60, 40
        typed["user", "item"].edge_index = torch.stack([ids[0][u], ids[1][v - 60]])
        typed["user"].node_names = ids[0].argsort().tolist()
    result = align_jointly(sides, anchors={(0, 2): {"user": {3: 3}}})
    assert (
        result["user"].pair(0, 1).to_dict() == {k: k for k in range(60)} and result["item"].num_groups == 40
    )
    graphs, origins = copies(social(80), 3)
    assert accuracy(align_jointly(Batch.from_data_list(graphs)).pair, origins) > 0.95


@pytest.mark.parametrize("has_prior", [True, False])
def test_a_group_may_hold_paralogues(has_prior):
    graph = social(120)
    doubled = graph.copy()
    doubled.add_edges_from((120 + v, u) for v in range(20, 30) for u in list(graph[v])[1:])
    (graphs, origins), (extra, new_id) = copies(graph, 3, 0.05), to_data(doubled, 7)
    graphs.append(extra)
    origins.append(torch.tensor(list(doubled))[new_id.argsort()] % 120)
    priors = {key: (origins[key[0]][:, None] == origins[key[1]]).float() for key in combinations(range(4), 2)}
    joint = align_jointly(graphs, priors if has_prior else None, one_to_one=False)
    group_of = dict(zip(origins[0].tolist(), joint.groups[0].tolist(), strict=True))
    found = Counter(
        v for v, g in zip(origins[3].tolist(), joint.groups[3].tolist(), strict=True) if g == group_of[v]
    )
    assert sum(found[v] == 2 for v in range(20, 30)) >= 8 and len(found) > 115
    assert joint.to_dataframe(wide=True)[3].str.contains("|", regex=False).sum() >= 8


def test_the_work_is_linear_in_the_number_of_graphs():
    graphs, origins = copies(social(70), 30, 0.05)
    stages = []
    joint = align_jointly(graphs, progress=lambda *stage: stages.append(stage))
    assert accuracy(joint.pair, origins) > 0.98 and len(stages) < 2 * len(graphs) and stages[-1][1] > 0.8


def test_bad_input_is_named():
    graphs, _ = copies(social(40), 3)
    pairs = torch.tensor([[0], [0]])
    for arguments, message in [
        ({"graphs": graphs[:1]}, "at least two"),
        ({"graphs": graphs[0]}, "list or a dict"),
        ({"priors": torch.ones(40, 40)}, "keys are pairs of graphs"),
        ({"priors": {(0, 1): torch.ones(40, 4)}}, "graph 0 and graph 1: prior must have shape"),
        ({"anchors": {(0, 3): pairs}}, "names the graph 3"),
        ({"anchors": {(1, 1): pairs}}, "one graph twice"),
        ({"anchors": {(0, 1): pairs + 40}}, "anchors of graph 0 and graph 1 holds node id 40"),
        (
            {"anchors": {(0, 1): pairs, (1, 2): pairs, (0, 2): torch.tensor([[1], [0]])}},
            "tie node 0 of graph 0 to node 1",
        ),
        ({"graphs": [*graphs[:2], graphs[2].clone().update({"x": torch.ones(40, 1)})]}, "only graph 2 has x"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            align_jointly(**{"graphs": graphs} | arguments)


def brain(within, across, n=100):
    """Two noisy sides, with each node's side and partner."""
    graph = nx.DiGraph()
    graph.add_nodes_from(range(2 * n))
    for shift, count, seed in (0, within, 1), (n, across, 2):
        for side in 0, n:
            edges = thinned(nx.gnm_random_graph(n, count, seed, directed=True), 0.1, side + seed).edges
            graph.add_edges_from((u + side, (v + side + shift) % (2 * n)) for u, v in edges)
    data, new_id = to_data(graph)
    old = new_id.argsort()
    return data, old >= n, new_id[(old + n) % (2 * n)]


@pytest.mark.parametrize(("within", "across"), [(500, 0), (0, 700), (300, 300)])
def test_halves_use_the_edges_within_and_across(within, across):
    graph, side, partner = brain(within, across)
    result = align_halves(graph, side)
    matched = (result.matching >= 0).nonzero()[:, 0]
    assert (result.matching == partner).float().mean() > 0.95 and result.better_than_chance
    assert torch.equal(result.matching[result.matching[matched]], matched)
    assert torch.equal(result.confidence[result.matching[matched]], result.confidence[matched])


def test_halves_take_pairs_in_either_order_and_refuse_bad_sides():
    graph, side, partner = brain(400, 200)
    left, right = ((side == value).nonzero()[:3, 0] for value in (False, True))
    prior = torch.zeros(200, 200).index_put_((torch.arange(200)[side], partner[side]), torch.tensor(2.0))
    result = align_halves(
        graph, dict(enumerate("LR"[own] for own in side.tolist())), torch.stack([right[:1], left[:1]]), prior,
        forbidden=torch.stack([left[1:], partner[left[1:]]]),
    )  # fmt: skip
    assert result.matching[left[0]] == right[0] and (result.matching[partner[left[1:]]] != left[1:]).all()
    assert (result.prior_score[result.matching == partner] == 2).all()
    for arguments, message in [
        ((side[1:],), "one entry per node"),
        ((side * 0,), "two distinct values"),
        (({0: "L"},), "no entry for node 1"),
        ((side, left[:2, None]), "on its own side"),
    ]:
        with pytest.raises(ValueError, match=message):
            align_halves(graph, *arguments)
