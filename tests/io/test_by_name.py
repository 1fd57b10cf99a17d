"""Evidence that is read by node name, from files and from memory."""

import networkx as nx
import pandas as pd
import pytest
import torch
from graphs import social, thinned
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

from pyg_edna import PairData, align, io, read_graph

SOURCE, TARGET = Data(node_names=["a", "b"], num_nodes=2), Data(node_names=["x", "y"], num_nodes=2)
HIT = "\t90\t1\t0\t0\t1\t9\t1\t9\t"


@pytest.fixture
def file(tmp_path):
    def file(text, name="table.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    "text",
    [
        "a\tx\t50\nb\ty\t20\nb\ty\t5\n",
        "Scores\n\nquery;subject;bits\na;x;50,0\nb;y;20\n",
        ",source,target,score\n0,a,x,50\n1,b,y,20\n",
        "score,source,target,note\n50,a,x,\n20,b,y,\n",
        f"sp|a|A_HUMAN\tx{HIT}1e-9\t 50\ny\tb{HIT}0.001\t20\n",
        "# BLASTP\n# Fields: subject id, query id, bit score, evalue\nx\ta\t50\t0\n# hits\ny\tb\t20\t1\n",
    ],
)
def test_priors_read_alike(file, text):
    assert io.read_prior(file(text), SOURCE, TARGET).to_dense().tolist() == [[50, 0], [0, 20]]


@pytest.mark.parametrize(
    "text",
    [
        "a x 1e-50\nb y 1e-20\nb y 1e-5\n",
        "query,subject,evalue\na,x,1e-50\nb,y,1e-20\nb,y,9\n",
        "# Fields: query acc.ver, subject acc.ver, evalue\na\tx\t1e-50\nb\ty\t1e-20\n",
    ],
)
def test_low_evalues_are_likely(file, text):
    assert io.read_prior(file(text), SOURCE, TARGET).to_dense().round().tolist() == [[50, 0], [0, 20]]


def test_scores_that_could_be_either_are_asked_about(file):
    path = file("a x 1e-50\na y 0.9\n")
    with pytest.raises(ValueError, match="--evalues or --no-evalues"):
        io.read_prior(path, SOURCE, TARGET)
    assert [int(io.read_prior(path, SOURCE, TARGET, e).to_dense()[0].argmax()) for e in (True, False)] == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    "text",
    [
        "b\t3\t4\na\t1\t2\n",
        ",f,g\na,1,2\nb,3,4\n",
        "f\tg\na\t1\t2\nb\t3\t4\n",
        ",name,f,g\n0,a,1,2\n1,b,3,4\n",
        "id,0,1\na,1,2\nb,3,4\n",
        "f,g,node\n1,2,a\n3,4,b\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_features_read_alike(file, text):
    assert io.read_features(file(text), SOURCE).tolist() == [[1, 2], [3, 4]]


def test_annotations(file):
    line = 'DB\t{}\t{}\t{}\tGO:{}\tref\t{}\t\tC\tthe "name\t{}\tgene\ttaxon:1\t2020\tDB\n'.format
    gaf = (
        "!gaf-version: 2.2\n" + line("1", "A", "enables", 1, "IDA", "q|a") + line("2", "B", "", 2, "IEA", "b")
    )
    gaf += line("1", "A", "NOT|enables", 3, "IDA", "a") + line("2", "B", "", 4, "ND", "b")
    for text in gaf, "gene\tterm\na\tGO:1\nb\tGO:2\nb\tGO:2\n":
        assert io.read_annotations(file(text), SOURCE).to_numpy().tolist() == [["a", "GO:1"], ["b", "GO:2"]]
    assert io.read_annotations(file(gaf), ["A", "B"]).node.tolist() == ["A", "B"]
    assert io.read_annotations(file("a\tGO:1|GO:2\n"), SOURCE).label.tolist() == ["GO:1", "GO:2"]


def test_unknown_names_are_shown(file):
    with pytest.warns(UserWarning, match="skipped 1 rows with unknown names: 'q'"):
        assert io.read_pairs(file("a y\nq x\n"), SOURCE, TARGET).tolist() == [[0], [1]]
    with pytest.raises(ValueError, match=r"unknown names: 'p', 'q'\. Nodes have names like 'a' and 'x'"):
        io.read_pairs(file("p q\n"), SOURCE, TARGET)


def test_public_samples(data_folder):
    formats = data_folder.parent / "formats"
    for name in "blast_outfmt6.tsv", "blast_outfmt7.tsv", "sana_MMHS.align":
        rows = pd.read_csv(formats / name, sep="\t", header=None, comment="#", dtype={0: str, 1: str})
        graphs = [Data(node_names=list(rows[c].unique()), num_nodes=rows[c].nunique()) for c in (0, 1)]
        if "blast" in name:
            assert sorted(io.read_prior(formats / name, *graphs).values()) == sorted(
                rows.groupby([0, 1])[11].max()
            )
        else:
            assert io.read_pairs(formats / name, *graphs).size(1) == len(rows)
    rows = [line.split("\t") for line in (formats / "pombase.gaf").read_text().splitlines() if line[0] != "!"]
    expected = {(row[1], row[4]) for row in rows if row[6] != "ND"}
    found = io.read_annotations(formats / "pombase.gaf", list({row[1] for row in rows}))
    assert set(found.itertuples(index=False, name=None)) == expected


@pytest.mark.parametrize("form", ["networkx", "edges", "adjacency", "path", "scipy"])
def test_align_answers_in_the_users_names(form, tmp_path):
    graph = social(120)
    source = nx.relabel_nodes(graph, "a{}".format)
    target = nx.empty_graph(sorted(f"b{k}" for k in graph))
    target.add_edges_from((f"b{u}", f"b{v}") for u, v in thinned(graph, 0.03).edges)
    expected, graphs = {f"a{k}": f"b{k}" for k in graph}, [source, target]
    if form == "scipy":
        expected = {k: list(target).index(f"b{k}") for k in graph}
    convert = {"networkx": nx.Graph, "adjacency": nx.to_pandas_adjacency, "scipy": nx.to_scipy_sparse_array}
    graphs = list(map(convert.get(form, nx.to_pandas_edgelist), graphs))
    if form == "path":
        for number, table in enumerate(graphs):
            table.to_csv(path := tmp_path / f"{number}.csv")
            graphs[number] = path
    result = align(*graphs)
    assert result.to_dict() == expected == dict(result.to_dataframe()[["source", "target"]].to_numpy())
    assert "Source: 120 nodes, " in str(result)


def test_evidence_by_name_solves_a_ring():
    source, target = nx.cycle_graph([(k, 0) for k in range(20)]), nx.cycle_graph(range(19, -1, -1))
    truth = {(k, 0): (k + 3) % 20 for k in range(20)}
    known, prior = list(truth.items())[:8:3], pd.DataFrame([(*pair, 1.0) for pair in truth.items()])
    first = align(source, target, anchors=dict(known))
    assert first.to_dict() == truth
    for given in {"anchors": known}, {"anchors": pd.DataFrame(known)}, {"prior": prior}, {"start": first}:
        assert align(source, nx.cycle_graph(20), **given).to_dict() == truth
    with pytest.raises(ValueError, match="gives 3 more than one partner"):
        align(source, target, anchors=[((0, 0), 3), ((1, 0), 3)])


def test_weights_on_one_side_are_left_out():
    club = nx.karate_club_graph()
    with pytest.warns(UserWarning, match="only the source has weights"):
        assert "left out: the weights" in align(club, nx.Graph(club.edges)).settings["source"]


def test_names_survive_a_batch(file):
    texts = "a b\nb c\nc d\nb d\n", "z y\ny x\nx w\nx z\n"
    graphs = [read_graph(file(text, f"{number}.txt")) for number, text in enumerate(texts)]
    batch = next(iter(DataLoader([PairData.from_graphs(*graphs), PairData.from_graphs(*graphs[::-1])], 2)))
    forward, backward = align(batch)
    assert forward.to_dict()["a"] == "w" and backward.to_dict()["w"] == "a"


def test_the_graphs_are_not_changed(file):
    source, target = (read_graph(file(text), type_column=3) for text in ("a b p\nb c q\n", "x y q\ny z p\n"))
    before = target.edge_type.clone()
    assert align(source, target, device="cpu").to_dict() == {"a": "z", "b": "y", "c": "x"}
    assert torch.equal(target.edge_type, before)
