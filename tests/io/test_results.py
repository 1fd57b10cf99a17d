"""What is written: tables, spreadsheets, networks and saved alignments."""

import json
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import torch
from graphs import social

from pyg_edna import Alignment, align, io, merged_network
from pyg_edna.files import drafted

NAMES = [
    "=1+1",
    "+A1",
    "@x",
    "-2",
    "007",
    "SEPT2",
    "<b>x</b>",
    "<r>x</r>",
    "http://a.b",
    '"q" é',
    "#tag",
    "NA",
    "{=A1}",
]


@pytest.fixture(scope="module")
def hostile():
    graph = nx.relabel_nodes(social(len(NAMES)), dict(enumerate(NAMES)))
    return align(graph, graph), graph


def test_names_stay_text_in_a_spreadsheet(hostile, tmp_path):
    io.write_table(hostile[0].to_dataframe(), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"][1:]} == {
        (n, "s", None) for n in NAMES
    }
    assert {cell.data_type for cell in sheet["C"][1:]} == {"n"}


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out.xlsx", "out.npz"])
def test_every_output_reads_back_exactly(hostile, tmp_path, name):
    result, graph = hostile
    result.save(tmp_path / name) if name.endswith("npz") else io.write_table(
        result.to_dataframe(), tmp_path / name
    )
    matches = io.read_matches(tmp_path / name)
    assert dict(zip(matches.source, matches.target, strict=True)) == result.to_dict()
    rows, partners = io.read_pairs(tmp_path / name, *io.as_graphs(graph, graph))
    assert len(rows) == len(NAMES) and torch.equal(result.matching[rows], partners)


def test_the_network_reads_back(hostile, tmp_path):
    result, graph = hostile
    io.write_network(merged_network(result, graph, graph), tmp_path / "out.graphml")
    network = nx.read_graphml(tmp_path / "out.graphml")
    assert sorted(nx.get_node_attributes(network, "source_name").values()) == sorted(NAMES)
    assert list(nx.get_edge_attributes(network, "conserved").values()) == [True] * graph.number_of_edges()


def test_top_k_tables(hostile):
    result = hostile[0]
    table, top = result.to_dataframe(2), result.topk(2)
    for row in table.itertuples():
        node = result.source_names.index(row.source)
        assert result.target_names[top.indices[node, row.rank - 1]] == row.target
        assert row.matched == (result.to_dict()[row.source] == row.target)
    assert len(table) == (top.indices >= 0).sum()


@pytest.mark.parametrize("method", ["edna", "moana"])
def test_save_and_load(tmp_path, method):
    source = nx.relabel_nodes(social(60), lambda k: ("gene", np.int64(k)))
    result = align(source, social(50), method=method, seed=7)
    result.save(tmp_path / "out.npz")
    loaded = Alignment.load(tmp_path / "out.npz")
    assert loaded.settings["seed"] == 7 and loaded.source_names == list(source)
    assert (loaded.settings, loaded.history, repr(loaded)) == (result.settings, result.history, repr(result))
    pd.testing.assert_frame_equal(loaded.to_dataframe(4), result.to_dataframe(4))
    for ours, theirs in zip(loaded.levels, result.levels, strict=True):
        assert torch.equal(ours.target_cluster, theirs.target_cluster)
        assert torch.equal(ours.candidates.score, theirs.candidates.score)


def test_version_1_still_opens():
    result = Alignment.load(Path(__file__).with_name("alignment-v1.npz"))
    assert result.to_dict() == {name: name.upper() for name in "abcdefg"}
    assert len(result.levels) == 2 and result.settings["seed"] == 3 and result.history["converged"]


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "x.npz"
    record = json.dumps({"format": "pyg_edna.Alignment", "version": 99}).encode()
    for arrays, message in (
        ({"record": np.frombuffer(record, np.uint8)}, "upgrade"),
        ({"record": np.array([{}])}, "damaged"),
    ):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match=message):
            Alignment.load(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match="damaged"):
        Alignment.load(path)


def test_no_writer_replaces_an_input(tmp_path):
    nx.write_graphml(social(20), network := tmp_path / "a.graphml")
    nx.write_edgelist(social(20), table := tmp_path / "b.tsv", data=False)
    result = align(network, table)
    with pytest.raises(ValueError, match="would replace"):
        io.write_table(result.to_dataframe().head(), table)
    with pytest.raises(ValueError, match="would replace"):
        io.write_network(merged_network(result, network, table), network)


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.tsv").write_text("old")
    with pytest.raises(KeyboardInterrupt), drafted(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
