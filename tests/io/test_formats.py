import random
import re

import networkx as nx
import pytest
import scipy.io
from graphs import named_edges as edges

from pyg_edna import io, read_graph

MITAB_REST = "\t-" * 13
BIOGRID = (
    "#BioGRID Interaction ID\tBioGRID ID Interactor A\tBioGRID ID Interactor B\t"
    "Official Symbol Interactor A\tOfficial Symbol Interactor B\tAuthor\tExperimental System Type\n"
)
# The path a - b - c, with the weights 2 and 3 where the format has any.
SAMPLES = {
    "g.sif": "a pp b\nb pp c a\n",
    "g.gw": "LEDA.GRAPH\nstring\nint\n-2\n# nodes\n3\n|{a}|\n|{b}|\n|{c}|\n2\n1 2 0 |{2}|\n2 3 0 |{3}|\n",
    "g.net": '*Vertices 3\n1 "a" 0.1 0.2\n2 b\n3 "c"\n*Edges\n1 2 2\n2 3 3 c Blue\n',
    "list.net": '*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n*Edgeslist\n2 1 3\n',
    "g.gml": 'graph [ node [ id 0 label "a" ] node [ id 1 label "b" ] node [ id 2 label "c" ]\n'
    "edge [ source 0 target 1 value 2 ] edge [ source 1 target 2 value 3 ] ]",
    "g.graphml": '<graphml><key id="w" for="edge" attr.name="weight"><default>3</default></key><graph>'
    '<node id="a"/><node id="b"/><node id="c"/><edge source="a" target="b"><data key="w"> 2</data></edge>'
    '<edge source="b" target="c"/></graph></graphml>',
    "string.txt": "protein1 protein2 fusion combined_score\na b 0 2\nb a 0 2\nb c 9 3\nc b 9 3\n",
    "web.tsv": "#node1\tnode2\tnode1_string_id\tnode2_string_id\tcombined_score\n"
    "a\tb\t1.a\t1.b\t2\nb\tc\t1.b\t1.c\t3\n",
    "biogrid.txt": BIOGRID
    + '1\t1\t2\ta\tb\t"Li\tphysical\n2\t2\t3\tb\tc\t-\tgenetic\n3\t1\t4\ta\t-\t-\tphysical\n',
    "intact.txt": f"uniprotkb:a\tuniprotkb:b|x:y{MITAB_REST}\nuniprotkb:b\tuniprotkb:c{MITAB_REST}\n"
    f"uniprotkb:a\t-{MITAB_REST}\n",
    "out.konect": "% sym posweighted\n% 2 3 3\na b  2 1999\nb c\t3 2000\n",
}
OTHERS = {
    "g.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 2.0\n2 3 3\n3 1 4\n",
    "matrix.net": "*Vertices 2\n*Matrix\n0 2\n3 0\n",
    "matrix.csv": ",a,b\na,0,2\nb,3,0\n",
}


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_text(text, "utf-8")
        return read_graph(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format(read, name):
    found = edges(read(name, SAMPLES[name]))
    weights = [None, None] if name in ("g.sif", "list.net", "biogrid.txt", "intact.txt") else [2, 3]
    assert found == dict(zip([("a", "b"), ("b", "c"), ("b", "a"), ("c", "b")], weights * 2, strict=True))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("form", ["gml", "graphml", "pajek"])
def test_what_networkx_writes(tmp_path, form, directed):
    graph = nx.relabel_nodes(nx.gnm_random_graph(40, 50, 1, directed), "gene {}".format)
    nx.set_edge_attributes(graph, {edge: k + 0.5 for k, edge in enumerate(graph.edges)}, "weight")
    getattr(nx, f"write_{form}")(graph, tmp_path / "network")
    read = read_graph(tmp_path / "network")
    assert set(read.node_names) == set(graph)
    assert edges(read) == nx.get_edge_attributes(graph.to_directed(), "weight")


def test_formats_that_state_a_direction(read):
    arcs = {
        "snap.txt": "# Directed graph: x\n1\t2\n",
        "out.x": "% asym unweighted\n1 2 1\n",
        "x.net": "*Vertices 2\n*Arcs\n1 2\n",
    }
    arcs["x.gw"] = "LEDA.GRAPH\nvoid\nvoid\n-1\n2\n|{}|\n|{}|\n1\n1 2 0 |{}|\n"
    for name, text in arcs.items():
        assert edges(read(name, text)) == {("1", "2"): None}
        assert "the direction" in (both := read(name, text, directed=False)).summary and both.num_edges == 2
    assert edges(read("g.mtx", OTHERS["g.mtx"])) == {("1", "2"): 2, ("2", "3"): 3, ("3", "1"): 4}


def test_nodes_that_share_a_name_stay_apart(read):
    assert read("out.x", "% bip unweighted\n1 1\n1 2\n").node_names == ["left 1", "right 1", "right 2"]
    assert read("x.net", "*Vertices 3\n1 a\n2 a\n*Edges\n1 2\n").node_names == ["a (1)", "a (2)", "3"]
    rows = "1\t1\t2\tN\tb\t-\tphysical\n2\t1\t3\tN\tc\t-\tphysical\n3\t9\t2\tN\tb\t-\tphysical\n"
    assert read("x.txt", BIOGRID + rows).node_names == ["N", "N (BioGRID 9)", "b", "c"]


def test_the_summary_says_what_was_dropped(read):
    assert read("x.txt", SAMPLES["biogrid.txt"] + "4\t1\t1\ta\ta\t-\tphysical\n").summary == (
        "3 nodes, 2 undirected, unweighted edges, from BioGRID, with 1 rows of genetic interactions "
        "(left out: 1 rows without a name, 1 self-loops)"
    )


def test_a_huge_declaration_is_refused(read):
    for name, text in (
        ("x.net", "*Vertices 9999999999\n"),
        ("x.mtx", OTHERS["g.mtx"].replace("3 3 3", "99999999 99999999 3")),
    ):
        with pytest.raises(ValueError, match="the limit"):
            read(name, text)


def mutated(text, rng):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(pieces))
        others = [*pieces, "", "-1", "0", "nan", "1e999", "9" * 30, "²", '"', "\n", "\t", "[", "]", "#", "*"]
        pieces[place : place + rng.choice([0, 1, 1, 5])] = [rng.choice(others)]
    return "".join(pieces)[: rng.choice([None, None, None, rng.randrange(len(text))])]


@pytest.mark.parametrize("name", SAMPLES | OTHERS)
def test_damaged_networks_read_or_name_the_file(read, name):
    rng = random.Random(0)
    for _ in range(60):
        try:
            assert read(name, mutated((SAMPLES | OTHERS)[name], rng)).validate()
        except ValueError as error:
            assert name in str(error)


@pytest.mark.filterwarnings("ignore:.*unknown names")
@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (io.read_prior, "# Fields: query id, subject id, evalue\na\tb\t1e-50\nb\tc\t0.0\n"),
        (io.read_prior, "a\tb" + "\t1" * 10 + "\n"),
        (io.read_pairs, "source,target\na,b\nb,c\n"),
        (lambda path, *_: io.read_matches(path), "source\ttarget\tconfidence\na\tb\t0.5\nb\t\t0\n"),
        (lambda path, graph, _: io.read_features(path, graph), "id,x,y\na,1,2\nb,3,4\nc,5,6\n"),
        (
            lambda path, graph, _: io.read_annotations(path, graph),
            "!gaf\nDB\ta\tA\t\tGO:1\tref\tIDA\t\tC\tname\tx|y\tgene\n",
        ),
    ],
)
def test_damaged_tables_read_or_name_the_file(read, tmp_path, reader, text):
    graph, rng, path = read("g.sif", SAMPLES["g.sif"]), random.Random(0), tmp_path / "table.txt"
    for _ in range(60):
        path.write_text(mutated(text, rng), "utf-8")
        try:
            assert reader(path, graph, graph) is not None
        except ValueError as error:
            assert "table.txt" in str(error)


def rows(path, delimiter=None, skip=0):
    lines = [line for line in path.read_text().splitlines() if line.strip() and line[0] not in "#%"]
    return [line.split(delimiter) for line in lines[skip:]]


def erdos(path):
    graph = nx.empty_graph(map(str, range(1, 473)))
    graph.add_edges_from((first, other) for first, *others in rows(path, skip=474) for other in others)
    return graph


ORACLES = {
    "ERDOS971.NET": erdos,
    "RNorvegicus.gw": lambda path: nx.Graph(nx.read_leda(path)),
    "celegansneural.gml": lambda path: nx.DiGraph(
        re.findall(r"source (\d+)\s+target (\d+)", path.read_text())
    ),
    "chesapeake.mtx": lambda path: nx.Graph(scipy.io.mmread(path)),
    "galFiltered.sif": lambda path: nx.Graph(row[::2] for row in rows(path, "\t")),
    "igraph_test.graphml": lambda path: nx.Graph(
        re.findall(r'source="(\w+)" target="(\w+)"', path.read_text())
    ),
    "out.foodweb-baydry": lambda path: nx.DiGraph(row[:2] for row in rows(path)),
    "psi_10075675.mitab": lambda path: nx.Graph(row[:2] for row in rows(path, "\t")),
    "psi_mitab27_line_header.mitab": lambda path: nx.Graph(row[:2] for row in rows(path, "\t")),
    "string.protein.links.full.txt": lambda path: nx.Graph(row[:2] for row in rows(path, skip=1)),
    "string.protein.physical.links.txt": lambda path: nx.Graph(row[:2] for row in rows(path, skip=1)),
    "wiki-Vote.txt": lambda path: nx.read_edgelist(path, create_using=nx.DiGraph),
    "cellmaps_apms_edgelist.tsv": lambda path: nx.Graph(row[1::2] for row in rows(path, "\t", skip=1)),
}


@pytest.mark.parametrize("name", ORACLES)
def test_public_samples_have_the_degrees_of_an_independent_reader(data_folder, name):
    path = data_folder.parent / "formats" / name
    expected = ORACLES[name](path).to_directed()
    expected.remove_edges_from(list(nx.selfloop_edges(expected)))
    graph = read_graph(path, columns=["Symbol1", "Symbol2"] if "cellmaps" in name else None)
    degrees = graph.edge_index[0].bincount(minlength=graph.num_nodes).tolist()
    assert sorted(degrees) == sorted(degree for _, degree in expected.out_degree)


@pytest.mark.parametrize("name", ["RNorvegicus.gml", "RNorvegicus.xml"])
def test_malformed_public_samples(data_folder, name):
    with pytest.raises(ValueError, match=f"{name} is not well-formed"):
        read_graph(data_folder.parent / "formats" / name)


def test_gml_reads_as_networkx_reads_it(tmp_path):
    graph = nx.gnm_random_graph(30, 80, seed=0, directed=True)
    graph = nx.relabel_nodes(graph, {0: 'é "quoted" & [bracket]', 1: "# no comment", 2: "id 7"})
    nx.set_edge_attributes(graph, {edge: 10.0 ** (k % 9 - 7) for k, edge in enumerate(graph.edges)}, "weight")
    nx.set_node_attributes(graph, {node: {"x": -1.5, "id": 3} for node in graph}, "graphics")
    (path := tmp_path / "graph.gml").write_text("# a comment [\n" + "\n".join(nx.generate_gml(graph)))
    expected = {(u, v): weight for u, v, weight in nx.read_gml(path).edges(data="weight")}
    assert edges(read_graph(path)) == pytest.approx(expected)
