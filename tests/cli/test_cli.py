import csv
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import networkx as nx
import pytest
from click.testing import CliRunner
from graphs import social, thinned

from pyg_edna import JointAlignment, api
from pyg_edna.cli import commands, main


def write(name, rows):
    Path(name).write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")


def write_pair(graph, noise=0.0):
    """Node k is "é k" in the source and its reversed digits in the target, so the orders differ."""
    truth = {f"é {k}": f"{k:04}"[::-1] for k in graph}
    write("a.tsv", [(f"é {u}", f"é {v}") for u, v in graph.edges])
    write("b.tsv", [(truth[f"é {u}"], truth[f"é {v}"]) for u, v in thinned(graph, noise).edges])
    write("truth.tsv", truth.items())
    return truth


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def matches(name="out.tsv"):
    with open(name, encoding="utf-8") as file:
        return {row["source"]: row["target"] for row in csv.DictReader(file, delimiter="\t")}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_align_then_evaluate():
    truth = write_pair(social(200), 0.05)
    result = run("align a.tsv b.tsv -o out.tsv")
    assert (
        result.exit_code == 0
        and "Source: 200 nodes" in result.output
        and "better than chance" in result.output
    )
    assert Path("out.tsv").read_text(encoding="utf-8").startswith("source\ttarget\tconfidence\n")
    assert matches() == truth
    assert "Accuracy: 100.0% of 200" in run("evaluate a.tsv b.tsv out.tsv --truth truth.tsv").output
    assert "ICS 100.0%" in run("evaluate a.tsv b.tsv out.tsv").output


def test_unrelated_graphs_are_called_that():
    write("a.tsv", social(200, seed=1).edges)
    write("b.tsv", social(200, seed=2).edges)
    assert "NO BETTER THAN CHANCE" in run("align a.tsv b.tsv -o out.tsv --min-confidence 0.9").output
    assert list(matches().values()) == [""] * 200
    assert "Matched: 0 of 200" in run("evaluate a.tsv b.tsv out.tsv").output


@pytest.mark.parametrize(
    "options",
    [
        "--anchors known.tsv",
        "--anchors truth.tsv --soft-anchors",
        "--prior prior.tsv",
        "--start truth.tsv",
        "--features xa.tsv xb.tsv",
        "--embeddings xa.tsv xb.tsv",
        "--node-types ta.tsv tb.tsv",
    ],
)
def test_evidence_by_name_solves_a_ring(options):
    truth = write_pair(nx.cycle_graph(20))
    write("known.tsv", [("source", "target"), *list(truth.items())[:8:3]])
    write("prior.tsv", [(*pair, 5) for pair in truth.items()] + [("absent", "0000", 1)])
    for side, names in ("a", truth), ("b", truth.values()):
        write(f"x{side}.tsv", [("name", "f", "g"), *sorted((name, k, k % 3) for k, name in enumerate(names))])
        write(f"t{side}.tsv", [(name, f"type{k * k // 30}") for k, name in enumerate(names)])
    result = run(f"align a.tsv b.tsv -o out.tsv {options}")
    assert matches() == truth
    assert ("skipped 1 rows with unknown names: 'absent'" in result.output) == ("prior" in options)


def test_edge_types_are_matched_by_name():
    write("a.tsv", [("a", "b", "binds"), ("b", "c", "blocks")])
    write("b.tsv", [("x", "y", "blocks"), ("y", "z", "binds")])
    run("align a.tsv b.tsv -o out.tsv --type-column 3")
    assert matches() == {"a": "z", "b": "y", "c": "x"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("align a.tsv b.tsv -o ./a.tsv", "would replace a.tsv"),
        ("align a.tsv b.tsv -o truth.tsv --anchors truth.tsv", "would replace truth.tsv"),
        ("align a.tsv b.tsv -o nowhere/out.tsv", "does not exist"),
        ("align a.tsv missing.tsv -o out.tsv", "missing.tsv"),
        ("align b.tsv a.tsv -o out.tsv --anchors truth.tsv", "source names come first"),
        ("align a.tsv b.tsv -o out.tsv --directed --method edna-paper", "no use for directed edges"),
        ("align a.tsv b.tsv -o out.tsv --device abacus", "--device abacus cannot be used"),
    ],
)
def test_errors_are_plain_and_change_no_file(line, message):
    write_pair(nx.path_graph(5))
    write("out.tsv", [("an", "earlier", "result")])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert result.exit_code != 0 and message in result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_demo():
    accuracy = run("demo --nodes 500").output.split("Accuracy: ")[1].split("%")[0]
    assert float(accuracy) > 97


def test_help_imports_no_torch_and_offers_every_method():
    command = [sys.executable, "-X", "importtime", "-m", "pyg_edna", "align", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--anchors" in result.stdout and "torch" not in result.stderr
    assert set(commands.METHODS) == set(api.METHODS)


@pytest.mark.parametrize("method", ["edna", "final-p", "moana"])
def test_cluster_matches(method):
    truth = write_pair(social(100))
    run(f"align a.tsv b.tsv -o out.tsv --anchors truth.tsv --clusters clusters.tsv --method {method}")
    with open("clusters.tsv", encoding="utf-8") as file:
        rows = {
            (row["level"], row["graph"], row["node"]): row for row in csv.DictReader(file, delimiter="\t")
        }
    assert len(rows) == 5 * 200
    agree = [
        rows["2", "source", a]["matched_cluster"] == rows["2", "target", b]["cluster"]
        for a, b in truth.items()
    ]
    assert sum(agree) > 90


def test_every_output_and_what_follows_from_them():
    truth = write_pair(social(100), 0.05)
    write("go.tsv", [(name, f"GO:{k % 5}") for k, name in enumerate(truth)])
    write("go_b.tsv", [(name, f"GO:{k % 5}") for k, name in enumerate(truth.values())])
    outputs = "--report r.html --candidates top.xlsx --predictions new.tsv --network n.graphml --save all.npz"
    assert run(f"align a.tsv b.tsv -o out.tsv {outputs}").exit_code == 0
    assert all(Path(name).stat().st_size for name in outputs.split()[1::2])
    lost = len(Path("a.tsv").read_bytes().splitlines()) - len(Path("b.tsv").read_bytes().splitlines())
    assert Path("new.tsv").read_text("utf-8").count("\ntarget\t") == lost
    assert "GO consistency: 100.0%" in run("evaluate a.tsv b.tsv all.npz --go go.tsv go_b.tsv").output
    for alignment in "out.tsv", "all.npz", "truth.tsv":
        assert "100 labels to 100 nodes" in run(f"transfer {alignment} go.tsv -o moved.tsv").output
        moved = {
            tuple(line.split("\t")[:2]) for line in Path("moved.tsv").read_text("utf-8").splitlines()[1:]
        }
        assert moved == {tuple(line.split("\t")) for line in Path("go_b.tsv").read_text().splitlines()}


def test_only_what_both_graphs_have_is_used():
    write("a.tsv", [("# Directed graph",), *((u, v, 1 + u) for u, v in social(50).edges)])
    write("b.tsv", social(50).edges)
    output = run("align a.tsv b.tsv -o out.tsv").output
    assert "only the source has weights" in output and "(left out: the weights, the direction)" in output
    assert matches() == {str(k): str(k) for k in range(50)}


def test_ctrl_c_ends_a_run_and_writes_nothing():
    write("a.tsv", social(2000, seed=1).edges)
    command = [
        sys.executable,
        "-m",
        "pyg_edna",
        "align",
        "a.tsv",
        "b.tsv",
        "-o",
        "out.tsv",
        "--effort",
        "999",
    ]
    usual = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell ignores it
    write("b.tsv", social(2000).edges)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=usual
    ) as process:
        assert process.stdout.readline().startswith(b"Source")
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1] and process.returncode
    assert sorted(path.name for path in Path().iterdir()) == ["a.tsv", "b.tsv"]


def test_joint_from_files_to_files():
    graph = social(100)
    for number, key in enumerate("abc"):
        write(f"{key}.tsv", [(f"{key}{u}", f"{key}{v}") for u, v in thinned(graph, 0.05, number).edges])
    write("other.tsv", social(100, seed=5).edges)
    write("known.tsv", [("a1", "c1")])
    write("scores.tsv", [(f"a{v}", f"b{v}", 50 + v) for v in graph])
    result = run(
        "joint a.tsv b.tsv c.tsv other.tsv -o out.tsv --wide wide.csv --network all.graphml "
        "--report all.html --save all.npz --anchors a.tsv 3 known.tsv --prior 1 ./b.tsv scores.tsv"
    )
    assert (
        result.exit_code == 0
        and "Unrelated: other.tsv" in result.output
        and "anchors, prior" in result.output
    )
    with open("wide.csv", encoding="utf-8") as file:
        rows = [[row[f"{key}.tsv"] for key in "abc"] for row in csv.DictReader(file)]
    assert sorted(rows) == sorted([f"{key}{v}" for key in "abc"] for v in graph)
    assert (
        Path("out.tsv").read_text(encoding="utf-8").startswith("group\tgraph\tnode\tconfidence\n0\ta.tsv\t")
    )
    assert len(nx.read_graphml("all.graphml")) == JointAlignment.load("all.npz").num_groups == 100
    for line, message in [
        ("a.tsv -o x.tsv", "at least two"),
        ("a.tsv b.tsv -o b.tsv", "would replace"),
        ("a.tsv b.tsv -o x.tsv --anchors a.tsv c.tsv known.tsv", "c.tsv, which is not one of GRAPHS"),
        ("a.tsv b.tsv -o x.tsv --features known.tsv", "once for each"),
    ]:
        assert message in run(f"joint {line}").output and not Path("x.tsv").exists()


def test_halves_from_files_to_files():
    graph = social(100)
    write(
        "brain.tsv",
        [(f"{u}{s}", f"{v}{s}") for n, s in enumerate("LR") for u, v in thinned(graph, 0.05, n).edges],
    )
    write("sides.tsv", [(f"{v}{side}", side) for v in graph for side in "LR"])
    assert run("halves brain.tsv sides.tsv -o out.tsv --report out.html --save out.npz").exit_code == 0
    assert matches() == {f"{v}{a}": f"{v}{b}" for v in graph for a, b in ("LR", "RL")}
