"""Tell a network file's format, and read it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pyg_edna.io.edges import Edges
from pyg_edna.io.formats import interactions, konect, lines, markup
from pyg_edna.io.formats.pajek import pajek
from pyg_edna.io.formats.tabular import table_edges
from pyg_edna.io.options import ChoiceError, Options, refuse
from pyg_edna.io.sheets import WORKBOOKS
from pyg_edna.io.table import Table
from pyg_edna.io.text import MAX_MARKUP_BYTES, MAX_TABLE_BYTES, check_size, read_text, suffix_of

OPENING = 2**16  # characters in which a format shows itself
# Each format's suffixes, and how its text starts.
GRAMMARS: dict[str, tuple[tuple[str, ...], str, Callable[[str, Options], Edges]]] = {
    "GraphML": ((".graphml", ".xml"), r"\s*<(\?xml|graphml)", markup.graphml),
    "GML": ((".gml",), r"((Creator|Version|#).*\n|\n)*graph\s*\[", markup.gml),
    "LEDA": ((".gw",), r"(#.*\n|\n)*LEDA\.GRAPH", lines.leda),
    "Pajek": ((".paj",), r"(?i)(%.*\n|\s)*\*(vertices|network|partition|vector)\s", pajek),
    "Matrix Market": ((".mtx",), "%%MatrixMarket", lines.matrix_market),
    "SIF": ((".sif",), "(?!)", lines.sif),
    "networkx edge list": (
        (),
        r"(# .*\n|\n)*[^\s,;]+[ \t,;][^\s,;]+[ \t,;]\{('.*)?\} *(\n|$)",
        markup.edge_list,
    ),
}
DATABASES: list[tuple[str, Callable[[Path, str, Options], Edges]]] = [
    (konect.START, konect.konect),
    ("#?BioGRID Interaction ID\t", interactions.biogrid),
    (r"#?(protein|node)1\s(protein|node)2\s.*combined_score", interactions.string),
    (
        r"(?im)(#?ID(\(s\))? interactor A\t|(#.*\n|\n)*([a-z][\w /-]*:[^\t\n]+\t){2}([^\t\n]*\t){12})",
        interactions.mitab,
    ),
]


def read_graph(
    path: str | Path,
    directed: bool | None = None,
    columns: Sequence[str | int] | None = None,
    type_column: str | int | None = None,
    header: bool | None = None,
    *,
    weighted: bool = True,
    sheet: str | None = None,
    physical: bool = False,
    taxon: int | None = None,
) -> Data:
    """Read a network from a table of edges or a file in a common format, and keep its node names.

    An option that the file's format cannot honour is an error.

    Args:
        directed: Whether each edge goes only from its first node to its second. By default only if
            the format says so.
        columns: A table's columns of the two nodes and optionally the weight, by title or by number from 1.
            In GML and GraphML, ``source``, ``target`` and an attribute.
        type_column: The column or attribute that holds each edge's type; 2 in SIF, ``relation`` in Pajek.
        header: Whether a table's first row holds titles. By default the file has to make that clear.
        weighted: Whether to keep weights.
        sheet: The sheet of a workbook, or the network of a Pajek project, that has several.
        physical: Whether to leave out the genetic interactions of BioGRID or PSI-MITAB.
        taxon: An NCBI taxonomy id. Only interactions within that species are kept.

    Returns:
        A graph with ``node_names``, its ``path``, a ``summary`` of what was read, and
        ``edge_type_names`` if typed.
    """
    columns = None if columns is None else list(columns)
    edges = read_edges(path, Options(columns, type_column, header, sheet, physical, taxon, weighted=weighted))
    refuse(edges.ignored, described(edges))
    return edges.to_data(directed, weighted)


def read_triples(path: str | Path, header: bool | None = None) -> Data:
    """Read a knowledge graph from a table of head, relation and tail, as :func:`read_graph` would."""
    return read_graph(path, True, [1, 3], 2, header)


def read_edges(path: str | Path, options: Options) -> Edges:
    if (path := Path(path)).suffix.lower() in WORKBOOKS:
        edges = table_edges(Table.read(path, options.sheet), replace(options, sheet=None))
    else:
        is_markup = suffix_of(path) in (".graphml", ".xml", ".gml")
        edges = _text_edges(
            path, read_text(path, MAX_MARKUP_BYTES if is_markup else MAX_TABLE_BYTES), options
        )
    if not len(edges.names):
        raise ValueError(f"{path} has no nodes")
    if edges.weight is not None and not np.isfinite(edges.weight).all():
        raise ValueError(f"{path} has a weight that is not a finite number")
    return replace(edges, path=str(path.resolve()))


def described(edges: Edges) -> str:
    form = edges.form.partition(",")[0]
    return f"{edges.path} ({form if form and not form.startswith('the columns') else 'a table of edges'})"


def _text_edges(path: Path, text: str, options: Options) -> Edges:
    opening, suffix = text[:OPENING], suffix_of(path)
    for name, (suffixes, start, parse) in GRAMMARS.items():
        if suffix in suffixes or re.match(start, opening):
            check_size(path, len(text), MAX_TABLE_BYTES if name == "Matrix Market" else MAX_MARKUP_BYTES)
            try:
                return parse(text, options)
            except ChoiceError as error:
                raise ValueError(f"{path}: {error}") from error
            except (ValueError, OverflowError) as error:
                raise ValueError(f"{path} is not well-formed {name}: {error}") from error
    if re.match(r'(?i)\s*(<!doctype|<html|[\[{]\s*[{"])', opening):
        raise ValueError(f"{path} holds HTML or JSON, which is not read: export it as a table or as GraphML")
    for start, read in DATABASES:
        if re.match(start, opening) or (suffix == ".mitab" and read is interactions.mitab):
            return read(path, text, options)
    return table_edges(Table.parse(path, text).compact(), options)
