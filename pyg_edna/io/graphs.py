"""Tell a network file's format, and read it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from torch_geometric.data import Data

from pyg_edna.io.cells import WORKBOOKS
from pyg_edna.io.edges import Edges
from pyg_edna.io.formats import interactions, lines, markup
from pyg_edna.io.formats.tabular import Layout, table_edges
from pyg_edna.io.table import Table
from pyg_edna.io.text import MAX_MARKUP_BYTES, MAX_TABLE_BYTES, check_size, read_text, suffix_of

OPENING = 2**16  # characters in which a format shows itself
# Each format's suffixes, and how its text starts.
GRAMMARS: dict[str, tuple[tuple[str, ...], str, Callable[[str], Edges]]] = {
    "GraphML": ((".graphml", ".xml"), r"\s*<(\?xml|graphml)", markup.graphml),
    "GML": ((".gml",), r"((Creator|Version|#).*\n|\n)*graph\s*\[", markup.gml),
    "LEDA": ((".gw",), r"(#.*\n|\n)*LEDA\.GRAPH", lines.leda),
    "Pajek": ((".paj",), r"(?i)(%.*\n|\n)*\*(vertices|network)\s", lines.pajek),
    "Matrix Market": ((".mtx",), "%%MatrixMarket", lines.matrix_market),
}
DATABASES: list[tuple[str, Callable[[Path, str, Layout], Edges]]] = [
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
) -> Data:
    """Read a network from a table of edges or a file in a common format, and keep its node names.

    Args:
        directed: Whether each edge goes only from its first node to its second. By default only if
            the format says so.
        columns: A table's columns of the two nodes and optionally the weight, by title or by number from 1.
        type_column: The column that holds each edge's type; 2 in SIF.
        header: Whether a table's first row holds titles. By default the file has to make that clear.
        weighted: Whether to keep weights.
        sheet: The sheet of a workbook that has several.

    Returns:
        A graph with ``node_names``, its ``path``, a ``summary`` of what was read, and
        ``edge_type_names`` if typed.
    """
    return read_edges(path, Layout(columns, type_column, header), sheet).to_data(directed, weighted)


def read_edges(path: str | Path, layout: Layout, sheet: str | None = None) -> Edges:
    if (path := Path(path)).suffix.lower() in WORKBOOKS:
        edges = table_edges(Table.read(path, sheet), layout)
    else:
        is_markup = suffix_of(path) in (".graphml", ".xml", ".gml")
        edges = _text_edges(path, read_text(path, MAX_MARKUP_BYTES if is_markup else MAX_TABLE_BYTES), layout)
    if not len(edges.names):
        raise ValueError(f"{path} has no nodes")
    if edges.weight is not None and not np.isfinite(edges.weight).all():
        raise ValueError(f"{path} has a weight that is not a finite number")
    return replace(edges, path=str(path.resolve()))


def _text_edges(path: Path, text: str, layout: Layout) -> Edges:
    opening, suffix = text[:OPENING], suffix_of(path)
    grammars = GRAMMARS | {
        "SIF": ((".sif",), "(?!)", partial(lines.sif, typed=layout.type_column is not None))
    }
    for name, (suffixes, start, parse) in grammars.items():
        if suffix in suffixes or re.match(start, opening):
            check_size(path, len(text), MAX_TABLE_BYTES if name == "Matrix Market" else MAX_MARKUP_BYTES)
            try:
                return parse(text)
            except (ValueError, OverflowError) as error:
                raise ValueError(f"{path} is not well-formed {name}: {error}") from error
    if re.match(r'(?i)\s*(<!doctype|<html|[\[{]\s*[{"])', opening):
        raise ValueError(f"{path} holds HTML or JSON, which is not read: export it as a table or as GraphML")
    for start, read in DATABASES:
        if re.match(start, opening) or (suffix == ".mitab" and read is interactions.mitab):
            return read(path, text, layout)
    return table_edges(Table.parse(path, text).compact(), layout)
