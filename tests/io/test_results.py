"""What is written: tables, spreadsheets, networks and saved alignments."""

import gc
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
from pyg_edna.runtime.files import drafted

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


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out.csv", "out.xlsx", "out.npz"])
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


def test_csv_protects_only_the_names_that_a_spreadsheet_would_change(tmp_path):
    safe = ["TP53", "17", "-2", "é ß", "a,b", 'say "x"', "MARK2", "YAL001C", "1a2b", "#tag"]
    changed = [
        "=1+1",
        '=A("x")',
        "+A1",
        "@x",
        "007",
        "1e5",
        "1.10",
        "SEPT2",
        "2-Mar",
        "1/2",
        "TRUE",
        "9" * 16,
    ]
    table = pd.DataFrame({"source": safe + changed, "target": "x", "confidence": 0.5})
    io.write_table(table, tmp_path / "out.csv")
    formulas = ['="' + name.replace('"', '""') + '"' for name in changed]
    assert pd.read_csv(tmp_path / "out.csv", dtype=str).source.tolist() == safe + formulas
    assert io.read_matches(tmp_path / "out.csv").source.tolist() == safe + changed


@pytest.mark.parametrize(
    ("name", "suffix"),
    [("x;=1+1", "csv"), ("=" * 300, "csv"), ("x" * 40_000, "xlsx")],
    ids=lambda text: text[:6],
)
def test_a_name_that_a_spreadsheet_cannot_keep_is_refused(tmp_path, name, suffix):
    with pytest.raises(ValueError, match=r"\.tsv"):
        io.write_table(pd.DataFrame({"source": [name]}), tmp_path / f"out.{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("rows", [1, 5000])
@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.xlsx"])
def test_a_full_disk_names_the_file(tmp_path, name, rows):
    resource = pytest.importorskip("resource")
    (path := tmp_path / name).write_text("old")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5, usual[1]))
    try:
        with pytest.raises(OSError, match=f"nothing was written.*{name}"):
            io.write_table(pd.DataFrame({"source": ["name"] * rows}), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    gc.collect()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
