"""Made-up files in the shape of real ones, each of a kind that is easy to misread."""

import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from graphs import named_edges
from torch_geometric.data import Data

from pyg_edna import PairData, align, io, read_graph
from pyg_edna.cli import main

CASES = Path(__file__).with_name("cases")
SOURCE, TARGET = Data(node_names=["a", "b"], num_nodes=2), Data(node_names=["x", "y"], num_nodes=2)
HIT = "\t90\t1\t0\t0\t1\t9\t1\t9\t"


@pytest.fixture
def file(tmp_path):
    def file(content, name="table.txt"):
        if (CASES / content[:50]).is_file():
            return CASES / content
        (tmp_path / name).write_text(content, "utf-8")
        return tmp_path / name

    return file


def listed(graph):
    """Such as "a-b:2 b>c"."""
    found = named_edges(graph)
    links = [(u, v, w, found.get((v, u), "none") == w) for (u, v), w in sorted(found.items())]
    return " ".join(
        f"{u}{'-' if both else '>'}{v}" + ("" if w is None else f":{w:g}")
        for u, v, w, both in links
        if u < v or not both
    )


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("content", "options", "edges", "noted"),
    [
        ("ragged_start.txt", {"columns": [1, 2]}, "a-b a-d a-e a-f b-c c-d x-y", "the columns ['3']"),
        ("mixed_space.el", {}, "a-b a-d b-c c-d", ""),
        ("d a\na\tb\nb\tc\nc\td\n", {}, "a-b a-d b-c c-d", ""),
        ("a\tb\t1\nb c\t2\nc\ta\t3\n", {}, "a-b:1 a-c:3 b-c:2", ""),
        ("New York\tRome\nRome\tLos Angeles\n", {}, "Los Angeles-Rome New York-Rome", ""),
        ("repeated_rows.tsv", {}, "a-b:3 b-c:5", "1 repeated edges"),
        ("My network\nsource\ttarget\na\tb\n", {}, "a-b", "1 title rows"),
        ("a,b\n#c,a\nb,c\n", {}, "a-b b-c", "1 rows that start with # or %"),
        ("from,to\na,b\nfrom,to\nb,c\n", {}, "a-b b-c", "1 repeated headers"),
        (",0,1\n0,5,6\n1,6,7\n2,7,8\n", {}, "5-6 6-7 7-8", ""),
        ("weight,u,v\n7,1,2\n8,2,3\n", {}, "1-2:7 2-3:8", ""),
        ("# weight dst src\n7 1 2\n", {"directed": True}, "2>1:7", ""),
        ("source,target,year\na,b,1999\n", {}, "a-b", "the columns ['year']"),
        ('"from" "to"\n"7" 1 2\n"3" 2 3\n', {}, "1-2 2-3", ""),
        (
            "a b {'weight': 2, 'color': 'red'}\nb c {'weight': np.float64(3.0)}\n",
            {},
            "a-b:2 b-c:3",
            "'color'",
        ),
        ("snap_temporal.txt", {"columns": [1, 2]}, "1-2 2-3 3-4", "1 repeated edges"),
        ("snap_temporal.txt", {"weighted": False}, "1-2 2-3 3-4", ""),
        ("out.mixed_space", {}, "1>2:1 2>4:1 3>2:-1 4>1:1", "the times"),
        ("out.dynamic", {}, "2-3 3-4", "2 rows of edges that were removed"),
        ("% asym dynamic\n1 2 +1 9\n1 2 -1 5\n1 2 +1 1\n2 1 -1 3\n", {}, "1>2", ""),
        ("out.multi", {}, "1-2:4 2-3:3", ""),
        ("% sym positive\n1 2\n2 1\n2 3\n", {}, "1-2:2 2-3:1", ""),
        ("pajek_two_mode.net", {}, "c1-r1 c1-r2 c2-r1 c2-r3", ""),
        ("pajek_project.paj", {}, "a-b b-c", "1 partitions"),
        ("pajek_padded.net", {}, "alpha-beta beta-gamma", ""),
        (
            "*Network p\n*Vertices 2\n*Network q\n*Vertices 2\n*Arcs\n2 1\n",
            {"sheet": "q"},
            "2>1",
            "1 other net",
        ),
        ('*Vertices 3\n*Edges :1 "x"\n1 2 [1-4]\n*Edges :2 "y"\n2 3\n', {}, "1-2 2-3", "2 kinds of relation"),
        ("*Vertices 2\n*Matrix\n0\n2\n3 0\n", {}, "1>2:2 2>1:3", ""),
        ("typed.graphml", {}, "a-b:2 b-c:5", "the edge attribute 'interaction'"),
        ("typed.graphml", {"columns": ["source", "target"]}, "a-b b-c", "the edge attribute 'Weight'"),
        ("biogrid.mitab.txt", {}, "1-2 1-4 2-3", "1 rows of genetic interactions, 1 cross-species rows"),
        ("biogrid.mitab.txt", {"columns": [3, 4]}, "11-12 11-14 12-13", ""),
        ("biogrid.mitab.txt", {"physical": True}, "1-2 1-4", "left out: 1 rows of genetic"),
        ("biogrid.mitab.txt", {"taxon": 559292}, "1-2 2-3", "left out: 1 rows of other taxa"),
        (
            "protein1 protein2 combined_score\n9.a 9.b 2\n9.a 7.c 3\n",
            {"taxon": 9},
            "9.a-9.b:2",
            "1 rows of other",
        ),
        ("0 2 0\n2 0 3\n0 3 0\n", {}, "0-1:2 1-2:3", "matrix"),
        ("0,1,0,0\n0,0,1,0\n1,0,0,0\n0,0,1,0\n", {}, "0>1 1>2 2>0 3>2", "matrix"),
        ("a,b,c\n0,2,0\n2,0,3\n0,3,0\n", {}, "a-b:2 b-c:3", "matrix"),
        ("a,0,2,0\nb,2,0,3\nc,0,3,0\n", {}, "a-b:2 b-c:3", "matrix"),
        ("1 2 3\n2 3 1\n3 1 2\n", {}, "1-2:3 1-3:2 2-3:1", ""),
    ],
)
def test_networks(file, content, options, edges, noted):
    graph = read_graph(file(content), **options)
    assert listed(graph) == edges and noted in graph.summary


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("ragged_start.txt", {}, "more cells than in most rows"),
        ("x y 5\nb c\nc d\nd b\n", {}, "more cells than in most rows"),
        ("x y\na\tb\nb\tc\n", {}, "if that row is a title, start it with #"),
        ("source target\nRome Oslo\nNew York Los Angeles\nOslo Bern\n", {}, "more cells"),
        ("left,right\na,b\nb,c\n", {}, "--header or --no-header"),
        ("Exported,today\nsource,target\na,b\n", {"header": True}, "rows above its header"),
        ("1\t2\t#DIV/0!\n2\t3\t5\n3\t1\t2\n3\t4\t1\n", {}, "column 3 should be a finite number"),
        (";a;b;c\na;0;1,5;0\nb;1,5;0;1.200\nc;0;1.200;0\n", {}, "may mark thousands"),
        ("snap_temporal.txt", {}, "times, not weights"),
        ("0.5 1 2\n0.7 2 3\n", {}, "decimals such as 0.5 in column 1"),
        ("1,2.0\n2,3.0\n", {}, "decimals such as 2.0 in column 2"),
        ("0 1 1\n0 0 1\n1 0 0\n", {}, "a matrix or three edges"),
        ("*Network p\n*Vertices 2\n*Network q\n*Vertices 2\n", {}, r"\['p', 'q'\].*--sheet"),
        ("typed.graphml", {"type_column": "kind"}, "no edge has the attribute 'kind'"),
        ("typed.graphml", {"columns": ["a", "b"]}, "--columns .* cannot be honoured"),
        ("typed.graphml", {"directed": True}, "cannot be read as directed"),
        ("pajek_padded.net", {"header": True}, "--header .* cannot be honoured"),
        ("pajek_padded.net", {"type_column": 3}, "--type-column .* cannot be honoured"),
        ("ring.csv", {"sheet": "edges"}, "--sheet .* cannot be honoured"),
        ("ring.csv", {"physical": True}, "--physical .* cannot be honoured"),
        ("out.multi", {"taxon": 9606}, "--taxon .* cannot be honoured"),
        ("biogrid.mitab.txt", {"taxon": 1}, "no row within the taxon 1.*559292"),
    ],
)
def test_unclear_networks_and_options(file, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_graph(file(content), **options)


def test_odd_interactors_are_counted():
    assert read_graph(CASES / "intact.mitab.txt").summary.endswith(
        "with 2 rows with isoforms or chains, 2 rows with interactors that are not proteins"
    )


def test_types_of_edges_in_graphml():
    graph = read_graph(CASES / "typed.graphml", type_column="interaction")
    kinds = [graph.edge_type_names[code] for code in graph.edge_type]
    assert set(zip(kinds, graph.edge_weight.tolist(), strict=True)) == {("pp", 2), ("pd", 5)}


def test_an_option_for_both_files_needs_one_that_can_honour_it(tmp_path):
    files, out = (CASES / "biogrid.mitab.txt", CASES / "pajek_padded.net"), ("-o", tmp_path / "out.tsv")
    assert "Source: 2 nodes" in run("align", *files, *out, "--physical", "--taxon", 559292).output
    assert "--taxon (in Python" in run("align", *files, *out, "--target-taxon", 9606).output
    assert "--sheet (in Python" in run("align", *files, *out, "--sheet", "x").output


def test_padded_labels_are_found():
    graph = read_graph(CASES / "pajek_padded.net")
    assert io.read_pairs(CASES / "pajek_padded_pairs.tsv", graph, graph).tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("seed", range(3))
def test_a_matrix_as_numpy_and_pandas_save_it(tmp_path, seed):
    matrix = nx.to_numpy_array(nx.gnm_random_graph(9, 20, seed, directed=True)) * np.arange(1, 10)
    frame, path = pd.DataFrame(matrix), tmp_path / "matrix.csv"
    savers = [lambda: np.savetxt(path, matrix)]
    savers += [
        lambda h=h, i=i: frame.to_csv(path, header=h, index=i) for h in (True, False) for i in (True, False)
    ]
    for save in savers:
        save()
        assert named_edges(read_graph(path)) == {
            (str(u), str(v)): matrix[u, v] for u, v in np.argwhere(matrix)
        }


@pytest.mark.parametrize(
    "other",
    [
        "ring_features_b.csv",
        "Mass\tSize\n" + "".join(f"{n}\t{60 - 10 * k}\t{k}\n" for k, n in enumerate("abcde", 1)),
        "# name mass size\n" + "".join(f"{n} {60 - 10 * k} {k}\n" for k, n in enumerate("abcde", 1)),
        "mass,name,size\n" + "".join(f"{60 - 10 * k},{n},{k}\n" for k, n in enumerate("abcde", 1)),
    ],
)
def test_features_pair_up_by_title(file, tmp_path, other):
    ring, tables, same = (
        CASES / "ring.csv",
        (CASES / "ring_features_a.csv", file(other)),
        {n: n for n in "abcde"},
    )
    for option in "--features", "--embeddings":
        run("align", ring, ring, "-o", tmp_path / "out.csv", option, *tables)
        assert dict(pd.read_csv(tmp_path / "out.csv").iloc[:, :2].to_numpy()) == same
    source, target = graphs = io.as_graphs(ring, ring)
    source.x, target.x = map(io.read_features, tables, graphs)
    pair = PairData.from_graphs(source, target)
    assert align(source, target).to_dict() == same and torch.equal(pair.source.x, pair.target.x)
    assert io.read_features(tables[0], source, ["mass"]).flatten().tolist() == [50, 40, 30, 20, 10]


@pytest.mark.parametrize(("header", "own"), [("name,size,age\n", "['age']"), ("", "[]")])
def test_titles_on_one_side_are_named(file, tmp_path, header, own):
    ring, other = CASES / "ring.csv", file(header + "".join(f"{name},1,2\n" for name in "abcde"))
    result = run(
        "align", ring, ring, "-o", tmp_path / "o.tsv", "--features", CASES / "ring_features_a.csv", other
    )
    assert result.exit_code == 1 and re.search(
        f"'mass'.* and only the target {re.escape(own)}", result.output
    )


@pytest.mark.filterwarnings("ignore:.*skipped")
def test_each_row_of_a_gaf_goes_to_one_gene(file):
    def read(content, *nodes):
        return io.read_annotations(file(content), nodes).to_numpy().tolist()

    found = read("synonyms.gaf", "AMH", "MIF", "OLD1")
    assert found == [["AMH", "GO:0005179"], ["MIF", "GO:0005125"], ["OLD1", "GO:0003677"]]
    assert read("synonyms.gaf", "MIF", "Q00001") == [["MIF", "GO:0005125"], ["Q00001", "GO:0003677"]]
    shared = (CASES / "synonyms.gaf").read_text().replace("GLIF", "OLD1")
    assert read(shared, "AMH", "OLD1") == [["AMH", "GO:0005179"]]


def test_gpad(file):
    second = "!gpad-version: 2.0\nDB:P1\t\tRO:1\tGO:0005179\tref\tECO:1\nDB:P2\tNOT\tRO:1\tGO:2\tref\tECO:1\n"
    for content in "annotations.gpad", second:
        with pytest.warns(UserWarning, match="skipped 1 NOT annotations"):
            assert io.read_annotations(file(content), ["P1", "P2", "P3"]).to_numpy().tolist() == [
                ["P1", "GO:0005179"]
            ]
    with pytest.raises(ValueError, match="neither GAF"):
        io.read_annotations(file("!gpi-version: 1.2\n" + "DB\tP1" + "\tx" * 10), ["P1"])


@pytest.mark.parametrize(
    "content",
    [
        "diamond_verbose.tsv",
        "blast_std_qlen_slen.tsv",
        "sseqid\tqseqid\tbitscore\tevalue\tqlen\nx\ta\t500\t1e-9\t7\ny\tb\t900\t0\t8\n",
        "#qseqid sseqid pident bitscore\na x 99 500\nb y 50 900\n",
        "score,subject,query,note\n500,x,a,\n900,y,b,good\n",
        "bits,yeast,human\n500,a,x\n900,b,y\n",
    ],
)
def test_bit_scores_are_found(file, content):
    assert io.read_prior(file(content), SOURCE, TARGET).to_dense().tolist() == [[500, 0], [0, 900]]


@pytest.mark.parametrize("evalues", [None, True])
@pytest.mark.parametrize(
    "content",
    ["blast_evalue_last.tsv", f"a\tx{HIT}1e-150\t20\na\ty{HIT}0.5\t90\nb\ty{HIT}0.0\t10\n"],
    ids=["swapped", "coverage last"],
)
def test_blast_is_never_upside_down(file, content, evalues):
    prior = io.read_prior(file(content), SOURCE, TARGET, evalues).to_dense()
    assert prior[1, 1] > prior[0, 0] > prior[0, 1] > 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a x 1e-8\na y 2.5\n", "--evalues"),
        ("source,target,distance\na,x,1\na,y,2\n", "--evalues"),
        (f"a\tx{HIT}120\t130\n", "-outfmt 7"),
    ],
)
def test_unclear_priors(file, content, message):
    with pytest.raises(ValueError, match=message):
        io.read_prior(file(content), SOURCE, TARGET)


def test_priors_as_frames_and_labelled_matrices(file):
    ring, truth = nx.cycle_graph("abcde"), dict(zip("abcde", "cdeab", strict=True))
    matrix = pd.DataFrame({t: {s: 1 + 50 * (truth[s] == t) for s in "edcba"} for t in "abcde"})
    rows = (10.0**-matrix).stack().rename_axis(["query", "subject"]).reset_index(name="evalue")
    for prior in matrix, rows, file(matrix.to_csv()):
        assert align(ring, ring, prior=prior).to_dict() == truth
    text = "a c 5\na c 4\nq c 1\n"
    with pytest.warns(UserWarning, match="unknown names"):
        summary = align(ring, ring, prior=file(text)).summary()["Prior"]
    assert (
        summary
        == "1 pairs, by the scores in column 3 (left out: 1 rows with unknown names, 1 repeated pairs)"
    )
