"""Results as tables and networks, in the user's names."""

import re
from collections.abc import Iterable
from pathlib import Path

import networkx as nx
import pandas as pd
import xlsxwriter
from torch_geometric.data import Data

from pyg_edna.data import Level
from pyg_edna.files import check_output, drafted
from pyg_edna.io.text import suffix_of

MAX_SHEET_ROWS = 2**20 - 1  # Excel's limit, less the header
DIGITS = 4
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


def check_table(path: Path, inputs: Iterable[str | Path] = (), num_rows: int = 0) -> None:
    """Refuse a path that cannot take a table."""
    check_output(path, inputs)
    is_sheet = path.suffix.lower() == ".xlsx"
    if not is_sheet and suffix_of(path) in (".csv", ".xls", ".xlsx", ".ods", ".npz", ".html", ".graphml"):
        raise ValueError(
            f"{path}: name it .tsv for tab-separated text, or .xlsx for a spreadsheet that keeps names"
        )
    if is_sheet and num_rows > MAX_SHEET_ROWS:
        raise ValueError(f"{path}: a sheet holds {MAX_SHEET_ROWS:,} rows, not {num_rows:,}: name it .tsv")


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write tab-separated text with exact names, or a spreadsheet if ``path`` ends in ``.xlsx``.

    A name that ends in ``.gz`` is compressed. The file is written whole or not at all.
    """
    check_table(path := Path(path), table.attrs.get("inputs", ()), len(table))
    with drafted(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _write_sheet(table, draft)
        else:
            table.to_csv(draft, sep="\t", index=False, float_format=f"%.{DIGITS}g", lineterminator="\n")


def write_network(network: nx.Graph, path: str | Path) -> None:
    """Write a :func:`merged_network` as GraphML, which Cytoscape and Gephi import."""
    plain = network.copy()
    inputs = plain.graph.pop("inputs", ())
    for _, values in plain.nodes(data=True):
        values |= {
            key: NOT_IN_XML.sub("\ufffd", text) for key, text in values.items() if isinstance(text, str)
        }
    with drafted(path, inputs, ".graphml") as draft:
        nx.write_graphml_xml(plain, draft, named_key_ids=True)


def _write_sheet(table: pd.DataFrame, path: Path) -> None:
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet, as_text = book.add_worksheet(), book.add_format({"num_format": "@", "quote_prefix": True})
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate([table.columns, *table.astype(object).to_numpy()]):
            for column, cell in enumerate(cells):
                if isinstance(cell, bool | int):
                    sheet.write(row, column, cell)
                elif isinstance(cell, float) and cell == cell:
                    sheet.write_number(row, column, float(f"{cell:.{DIGITS}g}"))
                elif pd.isna(cell) is not True:
                    # Not ``write``, which makes formulas and links of text that looks like them.
                    sheet.write_string(row, column, str(cell), as_text)
