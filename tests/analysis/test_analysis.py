"""What is computed from an alignment, against networkx and plain sets."""

import networkx as nx
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_edna import Alignment, io, merged_network, metrics, predict_edges, transfer_labels
from pyg_edna.sparse import Candidates


def made(source, target, partners, confidence):
    matching = torch.tensor([list(target).index(partners[n]) if n in partners else -1 for n in source])
    confidence = torch.tensor([confidence.get(n, 0.0) for n in source])
    candidates = Candidates(matching[:, None], confidence[:, None], len(target))
    return Alignment(matching, confidence, candidates, source_names=list(source), target_names=list(target))


@st.composite
def cases(draw):
    directed, rng = draw(st.booleans()), draw(st.randoms(use_true_random=False))
    source, target = (
        nx.relabel_nodes(
            nx.gnp_random_graph(n, 0.3, draw(st.integers(0, 999)), directed), f"{side}{{}}".format
        )
        for side, n in (("s", 12), ("t", 14))
    )
    partners = dict(zip(rng.sample(list(source), 10), rng.sample(list(target), 10), strict=True))
    confidence = {node: rng.randint(1, 8) / 8 for node in partners}
    return source, target, partners, confidence, made(source, target, partners, confidence)


@given(cases())
def test_component_and_neighbourhoods(case):
    source, target, partners, _, result = case
    graphs = io.as_graphs(source, target)
    conserved = source.edge_subgraph(e for e in source.edges if target.has_edge(*map(partners.get, e)))
    pieces = [conserved.subgraph(nodes) for nodes in nx.connected_components(conserved.to_undirected())]
    sizes = [(len(piece), piece.number_of_edges()) for piece in pieces] or [(0, 0)]
    found = metrics.largest_conserved_component(result, *graphs)
    assert found in sizes and found.edges == max(edges for _, edges in sizes)

    total = 0
    for node, partner in partners.items():
        mapped = {partners[n] for n in nx.all_neighbors(source, node) if n in partners}
        actual = set(nx.all_neighbors(target, partner))
        total += len(mapped & actual) / len(mapped | actual) if mapped | actual else 1
    assert metrics.neighborhood_consistency(result, *graphs) == pytest.approx(total / len(source))


@given(cases())
def test_predictions_and_the_merged_network(case):
    source, target, partners, confidence, result = case
    key, back = tuple if source.is_directed() else frozenset, {b: a for a, b in partners.items()}
    belief, expected = confidence | {partners[node]: value for node, value in confidence.items()}, {}
    for side, has, lacks, to in ("target", source, target, partners), ("source", target, source, back):
        for u, v in has.edges:
            if u in to and v in to and not lacks.has_edge(to[u], to[v]):
                expected[side, key((to[u], to[v]))] = belief[u] * belief[v]
    table = predict_edges(result, source, target)
    assert len(table) == len(expected) and table.score.is_monotonic_decreasing
    assert {(row.graph, key((row.node_a, row.node_b))): row.score for row in table.itertuples()} == expected

    merged = merged_network(result, source, target)
    merged = nx.relabel_nodes(
        merged, {n: v["source_name"] or v["target_name"] for n, v in merged.nodes.items()}
    )
    renamed = nx.relabel_nodes(target, back)
    assert set(merged) == {*source, *renamed}
    assert {key((u, v)): flag for u, v, flag in merged.edges(data="conserved")} == {
        key(edge): source.has_edge(*edge) and renamed.has_edge(*edge)
        for edge in [*source.edges, *renamed.edges]
    }


def test_labels():
    result = made("abc", "xyz", {"a": "y", "b": "x"}, {"a": 0.5, "b": 1.0})
    labels = {"a": ["p", "q"], "b": "p", "c": "r"}
    rows = [["x", "p", 1.0, "b"], ["y", "p", 0.5, "a"], ["y", "q", 0.5, "a"]]
    assert transfer_labels(result, labels).to_numpy().tolist() == rows
    assert transfer_labels(result, labels, min_confidence=0.9).to_numpy().tolist() == rows[:1]
    assert transfer_labels(result, pd.Series({"y": 7})).to_numpy().tolist() == [["a", 7, 0.5, "y"]]
    assert transfer_labels(result, torch.tensor([5, 6, 7]), "target").label.tolist() == [6, 5]
    assert metrics.go_consistency(result, torch.tensor([5, 6, 7]), torch.tensor([6, 0, 0])) == 0.5
    assert metrics.go_consistency(result, labels, {"y": ["p", "r"], "x": "p", "z": "p"}) == pytest.approx(
        2 / 3
    )
    for bad, message in ({"a": 1, "x": 1}, "--to source or --to target"), ({"k": 1}, "no node"):
        with pytest.raises(ValueError, match=message):
            transfer_labels(result, bad)


def test_other_graphs_are_refused():
    graph = nx.path_graph("abc")
    with pytest.raises(ValueError, match="target does not have the nodes that were aligned"):
        predict_edges(made(graph, graph, {"a": "a"}, {"a": 1.0}), graph, nx.path_graph("cba"))
