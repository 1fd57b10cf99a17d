"""Labels of nodes, any number for each: two columns, or the Gene Ontology's GAF and GPAD."""

import re
from pathlib import Path

import pandas as pd
from torch_geometric.data import Data

from pyg_edna.io.lookup import Names, has_marks, known, known_rows, report, written_names
from pyg_edna.io.nodes import two_columns
from pyg_edna.io.sheets import WORKBOOKS
from pyg_edna.io.table import Table, shown
from pyg_edna.io.text import read_text, suffix_of

TERM = r"GO:\d+"
NO_DATA = ("ND", "ECO:0000307")
# The columns, from 0, of the id, the qualifier, the term and the evidence.
GAF, GPAD_1, GPAD_2 = (1, 3, 4, 6), (1, 2, 3, 5), (0, 1, 3, 5)
GAF_SYMBOL, GAF_SYNONYMS = 2, 10


def read_annotations(path: str | Path, nodes: Data | Names) -> pd.DataFrame:
    """Rows of ``node`` and ``label``, any number for a node, from GAF, GPAD or two columns.

    A row of GAF belongs to the node with its id, or else its symbol, or else a synonym that no other
    gene has as a name. NOT annotations and those without data (ND) are left out.

    Args:
        nodes: A graph, or the names of its nodes.
    """
    path, names = Path(path), written_names(nodes)
    text = "" if path.suffix.lower() in WORKBOOKS else read_text(path)
    if suffix_of(path) in (".gaf", ".gpad") or re.match(rf"!|([^\t\n]*\t){{3,4}}{TERM}\t", text):
        rows = _associations(Table.parse(path, re.sub(r"(?m)^!.*", "", text), "\t"), names)
    else:
        table = Table.parse(path, text, marked_names=has_marks(names)).compact() if text else Table.read(path)
        table = two_columns(table.without_row_numbers())
        if table.cells[0].iloc[-1:].str.fullmatch(TERM).all() and table.cells[0].iloc[-1] not in names:
            table = table.columns([1, 0])
        table = known_rows(table.without(table.cells[1] == "", "rows without a label"), names)[0]
        rows = pd.DataFrame({"node": table.cells[0], "label": table.names(1)})
        if rows.label.str.fullmatch(rf"{TERM}([|;, ]+{TERM})*").all():
            rows = rows.assign(label=rows.label.str.findall(TERM)).explode("label")
    rows = rows.drop_duplicates(ignore_index=True)
    rows.attrs["inputs"] = (str(path.resolve()),)
    return rows


def _associations(table: Table, names: list[str]) -> pd.DataFrame:
    cells = table.cells
    fits = [
        form
        for form, width in ((GPAD_2 if ":" in table.first[0] else GPAD_1, GPAD_1[-1]), (GAF, GAF_SYNONYMS))
        if table.width > width and cells[form[2]].str.fullmatch(r"\w+:\d+").all()
    ]
    if not fits:
        raise ValueError(
            f"{table.path} is neither GAF, with a term in column 5 of each row, nor GPAD, with one in "
            f"column 4; it starts {shown(table.first)}"
        )
    own, qualifier, term, evidence = (cells[column] for column in fits[0])
    choices = [
        own,
        own.str.replace(r"^[^:]*:", "", regex=True) if fits[0] == GPAD_2 else cells[0] + ":" + own,
    ]
    if fits[0] == GAF:
        choices += [cells[GAF_SYMBOL], _synonyms(cells, names)]
    node = own
    for choice in reversed(choices):
        node = choice.where(choice.isin(names), node)
    table = table.without(qualifier.str.contains(r"(?i)\bNOT\b"), "NOT annotations")
    table = table.without(evidence[table.cells.index].isin(NO_DATA), "annotations without data (ND)")
    report(table)
    rows = pd.DataFrame({"node": node, "label": term}).loc[table.cells.index]
    return rows[known(rows, [names], table.path)[0]]


def _synonyms(cells: pd.DataFrame, names: list[str]) -> pd.Series:
    """For each row, its first synonym that is a node and that no other gene in the file goes by."""
    symbol = cells[GAF_SYMBOL]
    synonym = cells[GAF_SYNONYMS].str.split("|").explode().astype(symbol.dtype).str.strip()
    synonym = synonym[synonym.isin(names) & ~synonym.isin(symbol) & ~synonym.isin(cells[GAF[0]])]
    num_genes = symbol[synonym.index].groupby(synonym.array).transform("nunique")
    synonym = synonym[num_genes.to_numpy() == 1]
    return synonym[~synonym.index.duplicated()].reindex(cells.index)
