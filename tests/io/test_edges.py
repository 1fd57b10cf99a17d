import datetime
import gzip

import openpyxl
import pandas as pd
import pytest
from graphs import named_edges as edges
from hypothesis import given
from hypothesis import strategies as st

from pyg_edna import read_graph
from pyg_edna.io import graphs

CLEAN = "a\tb\nb\tc\nc\ta\nc\td\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, name="edges.tsv", **options):
        path = tmp_path_factory.mktemp("edges") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graph(path, **options)

    return read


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
        ",source,target\n0,a,b\n1,b,c\n2,c,a\n3,c,d\n",
        '"from" "to"\n"1" "a" "b"\n"2" "b" "c"\n"3" "c" "a"\n"4" "c" "d"\n',
        'Id,Source,Target,Note\n1,a,b,"two\nlines"\n2,b,c,\n3,c,a,"x, y"\n4,c,d\n',
        "  a   b \nb \t c\n c a\nc d  \n",
        "Genes, linked\n" + CLEAN.replace("\t", ";"),
        "0\t1\n" + CLEAN,
        'a, "b"\nb, "c"\nc, "a"\nc, "d"\n',
        "\td\tc\tb\ta\na\t0\t1\t1\t0\nb\t0\t1\t0\t1\nc\t1\t0\t1\t1\nd\t0\t1\t0\t0\n",
        "gene,a,b,c,d\na,,1,1,\nb,,,1,\nc,,,,1\nd,,,,\n",
        '"a" "b" "c" "d"\n"a" 0 1 1 0\n"b" 1 0 1 0\n"c" 1 1 0 1\n"d" 0 0 1 0\n',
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


def test_a_weight_of_zero_is_an_edge(read):
    for directed in True, False:
        assert edges(read("a b 0\nb c 1\n", directed=directed))["a", "b"] == 0


def test_decimal_commas_between_spaces(read):
    assert edges(read("a b 0,5\nb c 1,25\n", directed=True)) == {("a", "b"): 0.5, ("b", "c"): 1.25}


def test_an_asymmetric_matrix_is_directed(read):
    graph = read(",x,y,z\nx,0,2,0\ny,0,0,3\nz,4,0,0\n")
    assert edges(graph) == {("x", "y"): 2, ("y", "z"): 3, ("z", "x"): 4}


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "edges.xlsx"
    for row in ["My network"], [], ["from", "to", "weight"], ["007", 7, 0.5], [7, "NA", 2]:
        book.active.append(row)
    book.save(path)
    assert edges(read_graph(path, directed=True)) == {("007", "7"): 0.5, ("7", "NA"): 2}
    book.create_sheet("genes").append(["TP53", datetime.date(2020, 9, 2)])
    book.save(path)
    with pytest.raises(ValueError, match=r"\['Sheet', 'genes'\].*--sheet"):
        read_graph(path)
    with pytest.raises(ValueError, match="holds a date"):
        read_graph(path, sheet="genes")


def test_rows_of_any_length_keep_their_order(read):
    rows = [f"n{k}\tn{k + 1}\t{k + 1}" + "\t" * (k % 3) + "\n" * (k % 2) for k in range(3000)]
    graph = read("\n".join(rows), directed=True)
    assert edges(graph) == {(f"n{k}", f"n{k + 1}"): k + 1 for k in range(3000)}


@given(
    names=st.lists(
        st.text("ab ,;\"#é'=0", min_size=1, max_size=5).map(lambda n: f"x{n}x"), min_size=3, unique=True
    )
)
def test_what_pandas_writes_is_read(read, names):
    table = pd.DataFrame({"source": names, "target": names[1:] + names[:1]})
    for delimiter in "\t,;":
        graph = read(table.to_csv(sep=delimiter, index=False), directed=True)
        assert set(edges(graph)) == set(zip(table.source, table.target, strict=True))


@pytest.mark.parametrize("name", ["edges.tsv", "edges.tsv.gz"])
def test_the_size_limit_counts_unpacked_text(read, monkeypatch, name):
    monkeypatch.setattr(graphs, "MAX_TABLE_BYTES", 1000)
    content = CLEAN.encode() * 100
    with pytest.raises(ValueError, match="the limit for its format"):
        read(gzip.compress(content) if name.endswith("gz") else content, name)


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
        ("Person A,Person B\na,b\nb,c\n", "--header or --no-header"),
        ("a;b;1.300\nb;c;0,5\n", "may mark thousands"),
        ('a,b\nb,"c\nc,d\n', "quote"),
        ("GeneID1\tSymbol1\tGeneID2\tSymbol2\n1\ta\t2\tb\n", "'Symbol2'.*--columns"),
        ("<!DOCTYPE html>\n<p>Not found</p>\n", "HTML"),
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
