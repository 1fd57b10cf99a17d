"""Results as tables and networks, in the user's names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from io import BytesIO
from itertools import compress
from pathlib import Path
from traceback import clear_frames
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import networkx as nx
import pandas as pd
import xlsxwriter
from torch_geometric.data import Data
from torch_geometric.utils import is_undirected
from xlsxwriter.exceptions import FileCreateError

from pyg_edna.data import Level
from pyg_edna.io import csv_names
from pyg_edna.io.text import suffix_of
from pyg_edna.runtime.files import check_output, drafted

MAX_SHEET_ROWS = 2**20 - 1  # Excel's limit, less the header
DIGITS = 4
TEXT_FORM: dict[str, Any] = {"index": False, "float_format": f"%.{DIGITS}g", "lineterminator": "\n"}
XML_TYPES = {bool: "boolean", int: "long", float: "double"}
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def clusters_table(levels: Iterable[Level], source: Data, target: Data) -> pd.DataFrame:
    """One row for each node at each level: its cluster, the cluster matched to that, and their score."""
    tables = []
    for number, level in enumerate(levels, 1):
        matching, score = (
            level.matching.cpu().numpy(),
            level.candidates.score_of(level.matching).cpu().numpy(),
        )
        pairs = pd.DataFrame({"source": range(len(matching)), "target": matching, "score": score})[
            matching >= 0
        ]
        pairs = pairs.astype({"source": "Int64", "target": "Int64"})
        sides = (
            ("source", "target", source, level.source_cluster),
            ("target", "source", target, level.target_cluster),
        )
        for side, other, graph, cluster in sides:
            nodes = pd.DataFrame(
                {"level": number, "graph": side, "node": graph.node_names, "cluster": cluster.cpu()}
            )
            partners = pairs.set_index(side).rename(columns={other: "matched_cluster"})
            tables.append(nodes.join(partners, on="cluster").sort_values("cluster", kind="stable"))
    return pd.concat(tables)


def check_table(
    path: Path, inputs: Iterable[str | Path] = (), num_rows: int = 0, names: Iterable[str] = ()
) -> None:
    """Refuse a path that cannot take a table with so many rows and such names."""
    check_output(path, inputs)
    is_sheet = path.suffix.lower() == ".xlsx"
    if not is_sheet and suffix_of(path) in (".xls", ".xlsx", ".ods", ".npz", ".html", ".graphml"):
        raise ValueError(f"{path}: name it .tsv for tab-separated text, or .xlsx or .csv for a spreadsheet")
    if suffix_of(path) == ".csv":
        csv_names.check_names(names, path)
    if is_sheet and num_rows > MAX_SHEET_ROWS:
        raise ValueError(f"{path}: a sheet holds {MAX_SHEET_ROWS:,} rows, not {num_rows:,}: name it .tsv")


def check_outputs(outputs: Iterable[tuple[Path, str | None]], inputs: Iterable[Path]) -> None:
    """Each comes with the suffix that it needs, or ``None`` for a table. None may replace another."""
    taken = list(inputs)
    for path, suffix in outputs:
        check_output(path, taken, suffix) if suffix else check_table(path, taken)
        taken.append(path)


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write tab-separated text with exact names, or a spreadsheet if ``path`` ends in ``.xlsx`` or ``.csv``.

    In CSV, a name that a spreadsheet would change is written as ``="007"``, which the readers here undo.
    A path that ends in ``.gz`` is compressed. The file is written whole or not at all.
    """
    check_table(path := Path(path), table.attrs.get("inputs", ()), len(table))
    with drafted(path) as draft:
        if path.suffix.lower() == ".xlsx":
            try:
                _write_sheet(table, draft)
            except FileCreateError as error:
                clear_frames(error.args[0].__traceback__)  # closes its archive now, not noisily at exit
                raise error.args[0] from None  # the OSError that it wraps
        elif suffix_of(path) == ".csv":
            # Without the mark, Excel takes the text for its locale's encoding.
            is_ascii = all(
                str(cell).isascii() for cell in table.select_dtypes(exclude="number").to_numpy().flat
            )
            csv_names.as_text(table, path).to_csv(
                draft, encoding="utf-8" if is_ascii else "utf-8-sig", **TEXT_FORM
            )
        else:
            table.to_csv(draft, sep="\t", **TEXT_FORM)


def write_network(network: nx.Graph | Data, path: str | Path) -> None:
    """Write a :func:`merged_network` or a :func:`consensus_network` as GraphML, for Cytoscape or Gephi."""
    network = _consensus(network) if isinstance(network, Data) else network
    with (
        drafted(path, network.graph.get("inputs", ()), ".graphml") as draft,
        draft.open("w", encoding="utf-8") as file,
    ):
        file.writelines(_graphml(network))


def _consensus(data: Data) -> nx.Graph:
    """A node has its members under ``in <graph>``, and both nodes and edges list and count their graphs."""
    if "edge_graphs" not in data:
        raise ValueError("network must be a merged_network or a consensus_network")
    titles, (row, col) = [*map(str, data.graph_names)], data.edge_index

    def found_in(marks: list[bool]) -> dict[str, Any]:
        return {"found_in": " | ".join(compress(titles, marks)), "num_graphs": sum(marks)}

    is_directed = not is_undirected(data.edge_index, data.edge_graphs, data.num_nodes)
    network = (nx.DiGraph if is_directed else nx.Graph)(inputs=data.inputs)
    for number, (members, confidence) in enumerate(zip(data.members, data.confidence.tolist(), strict=True)):
        cells = {
            f"in {title}": " | ".join(map(str, own))
            for title, own in zip(titles, members, strict=True)
            if own
        }
        name = Counter(str(name) for own in members for name in own).most_common(1)[0][0]
        network.add_node(
            number, name=name, confidence=round(confidence, DIGITS), **found_in([*map(bool, members)])
        )
        network.nodes[number].update(cells)
    is_listed = (row < col) | is_directed
    marks, pattern = (
        data.edge_graphs[is_listed].unique(dim=0, return_inverse=True) if len(row) else (row, row)
    )
    values = [*map(found_in, marks.tolist())]
    network.add_edges_from(
        zip(
            row[is_listed].tolist(),
            col[is_listed].tolist(),
            map(values.__getitem__, pattern.tolist()),
            strict=True,
        )
    )
    return network


def _graphml(network: nx.Graph) -> Iterator[str]:
    """Line by line: networkx builds the whole tree first, at several times the time and memory."""
    keys: dict[tuple[str, str], str] = {}
    for kind, items in ("node", network.nodes), ("edge", network.edges):
        for values in items.values():
            for name, value in values.items():
                keys[kind, name] = XML_TYPES.get(type(value), "string")
    ids = {key: f"d{number}" for number, key in enumerate(keys)}

    @lru_cache(typed=True)  # edges have only a few distinct values
    def datum(kind: str, name: str, value: object) -> str:
        text = str(value).lower() if isinstance(value, bool) else escape(NOT_IN_XML.sub("\ufffd", str(value)))
        return f'<data key="{ids[kind, name]}">{text}</data>'

    def data(kind: str, values: dict[str, object]) -> str:
        return "".join([datum(kind, name, value) for name, value in values.items()])

    node_id = {node: quoteattr(str(node)) for node in network}
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for (kind, name), form in keys.items():
        yield f'<key id="{ids[kind, name]}" for="{kind}" attr.name={quoteattr(name)} attr.type="{form}"/>\n'
    yield f'<graph edgedefault="{"directed" if network.is_directed() else "undirected"}">\n'
    for node, values in network.nodes.items():
        yield f"<node id={node_id[node]}>{data('node', values)}</node>\n"
    for u, v, values in network.edges(data=True):
        yield f"<edge source={node_id[u]} target={node_id[v]}>{data('edge', values)}</edge>\n"
    yield "</graph>\n</graphml>\n"


def _write_sheet(table: pd.DataFrame, path: Path) -> None:
    # Packed in memory, where an archive can always be closed.
    with xlsxwriter.Workbook(packed := BytesIO(), {"constant_memory": True, "tmpdir": path.parent}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@", "quote_prefix": True})
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate([table.columns, *table.astype(object).to_numpy()]):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool | int):
                    sheet.write(row, column, cell)
                elif isinstance(cell, float) and cell == cell:
                    sheet.write_number(row, column, float(f"{cell:.{DIGITS}g}"))
                # Not ``write``, which makes formulas and links of text that looks like them.
                elif pd.isna(cell) is not True and sheet.write_string(row, column, str(cell), as_text):
                    raise ValueError(f"{path.name}: no cell can hold {str(cell)[:80]!r}...: name it .tsv")
    path.write_bytes(packed.getvalue())
