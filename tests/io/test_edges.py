import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_edna import read_graph

CLEAN = "a\tb\nb\tc\nc\ta\nc\td\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, name="edges.tsv", **options):
        path = tmp_path_factory.mktemp("edges") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(path, **options)

    return read


def edges(graph):
    weights = [None] * graph.num_edges if graph.edge_weight is None else graph.edge_weight.tolist()
    ends = ((graph.node_names[u], graph.node_names[v]) for u, v in graph.edge_index.T)
    return dict(zip(ends, weights, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace("\t", delimiter) for delimiter in (",", ";", " ", "   ", ", ", " \t")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\t\t\n\n"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "source\ttarget\n" + CLEAN,
        "Gene A\tGene B\n" + CLEAN,
        "# it's a \"comment\n% another\n#from\tto\n" + CLEAN + "# the end\n",
        "My network\n\n" + CLEAN,
        "My small test network\n" + CLEAN.replace("\t", " "),
        '"a","b"\n"b","c"\n"c","a"\n"c","d"\n',
        CLEAN + "b\ta\na\ta\n" + CLEAN,
    ],
)
def test_ways_of_saving_read_alike(read, content):
    assert edges(read(content)) == edges(read(CLEAN)) and len(edges(read(content))) == 8


def test_gzip(read):
    assert edges(read(gzip.compress(CLEAN.encode()), "edges.tsv.gz")) == edges(read(CLEAN))


def test_names_stay_text(read):
    names = ["007", "7", "1e5", "NA", "nan", "None", "é ß", "a,b", "#tag", "=1+1", "5'UTR", "7.0"]
    graph = read("".join(f"{a}\t{b}\n" for a, b in zip(names, names[1:] + names[:1], strict=True)))
    assert graph.node_names == sorted(names) and graph.num_edges == 2 * len(names)


def test_direction_and_weights(read):
    content = "x;y;score\na;b;0,5\nb;a;0,5\nb;c;2\nb;c;1\n"
    assert edges(read(content, directed=True)) == {("a", "b"): 0.5, ("b", "a"): 0.5, ("b", "c"): 3}
    assert edges(read(content)) == {("a", "b"): 0.5, ("b", "a"): 0.5, ("b", "c"): 3, ("c", "b"): 3}


def test_columns_by_title_or_number(read):
    content = "id,u,kind,v\n1,a,binds,b\n2,a,blocks,b\n"
    for columns in ["u", "v"], [2, 4]:
        graph = read(content, columns=columns, type_column="kind")
        assert graph.node_names == ["a", "b"] and graph.edge_type.bincount().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("source,target\n", "no edges"),
        ("a\nb\n", "one column"),
        (CLEAN + "e\n", r"\['e', ''\], column 2 is empty"),
        (CLEAN + "e\tf\tg\n", "more cells"),
        ("a\tb\t1\nb\tc\tNaN\nc\td\t2\n", "finite number"),
        ("a\tb\t1,234\nb\tc\t12\n", "decimals or thousands"),
        ("a\tpp\tb\nb\tpp\tc\n", "--columns"),
        ("left\tright\n" + "".join(f"n{k}\tn{k + 1}\n" for k in range(50)), "--header or --no-header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("é\tb\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_unclear_files_are_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@given(content=st.text('ab1.,;\t "#\r\n', max_size=40))
def test_any_text_reads_or_names_the_file(read, content):
    try:
        assert read(content).validate()
    except ValueError as error:
        assert "edges.tsv" in str(error)
