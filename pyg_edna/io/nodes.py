"""Tables about nodes: features, types and annotations."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.io.cells import WORKBOOKS
from pyg_edna.io.lookup import Names, has_marks, known, known_rows, written_names
from pyg_edna.io.table import HEADER_WORDS, Table
from pyg_edna.io.text import read_text, suffix_of

GAF_ID, GAF_SYMBOL, GAF_QUALIFIER, GAF_TERM, GAF_EVIDENCE, GAF_SYNONYMS = 1, 2, 3, 4, 6, 10


def read_features(path: str | Path, graph: Data) -> Tensor:
    """A row of numbers for every node, from a table whose first column holds the names."""
    if (table := _read(path, names := written_names(graph))).width < 2:
        raise ValueError(f"{path} has one column, but each row needs a name and its features")
    table = _one_row_per_node(table, names)
    return torch.tensor(np.stack([table.numbers(column) for column in range(1, table.width)], axis=1))


def read_labels(path: str | Path, graph: Data) -> list[str]:
    """One label for every node, such as its type, from a table of names and labels."""
    names = written_names(graph)
    return _one_row_per_node(_two_columns(_read(path, names)), names).names(1).tolist()


def read_annotations(path: str | Path, nodes: Data | Names) -> pd.DataFrame:
    """Rows of ``node`` and ``label``, any number for a node, from GAF or from two columns.

    GAF is matched by its ids, symbols or synonyms, whichever name the most nodes. Its NOT
    annotations and those without data (ND) are left out.

    Args:
        nodes: A graph, or the names of its nodes.
    """
    path, names = Path(path), written_names(nodes)
    text = "" if path.suffix.lower() in WORKBOOKS else read_text(path)
    if suffix_of(path) == ".gaf" or re.match(r"!|([^\t\n]*\t){4}GO:\d+\t", text):
        rows = _gaf(path, text, names)
        rows = rows[known(rows, [names], path)[0]]
    else:
        table = Table.parse(path, text, marked_names=has_marks(names)).compact() if text else Table.read(path)
        table = _two_columns(table.without_row_numbers())
        table = known_rows(table.rows((table.cells[1] != "").to_numpy()), names)[0]
        rows = pd.DataFrame({"node": table.cells[0], "label": table.names(1)})
        if rows.label.str.fullmatch(r"GO:\d+([|;, ]+GO:\d+)*").all():
            rows = rows.assign(label=rows.label.str.findall(r"GO:\d+")).explode("label")
    rows = rows.drop_duplicates(ignore_index=True)
    rows.attrs["inputs"] = (str(path.resolve()),)
    return rows


def _gaf(path: Path, text: str, names: list[str]) -> pd.DataFrame:
    cells = Table.parse(path, re.sub(r"(?m)^!.*", "", text), quoted=False).cells
    if cells.shape[1] <= GAF_SYNONYMS:
        raise ValueError(f"{path} has {cells.shape[1]} columns, but GAF has 15 or 17")
    cells = cells[~cells[GAF_QUALIFIER].str.contains("NOT") & (cells[GAF_EVIDENCE] != "ND")]
    choices = cells[GAF_ID], cells[GAF_SYMBOL], cells[GAF_SYNONYMS].str.split("|").explode()
    node = max(choices, key=lambda column: column[column.isin(names)].nunique())
    is_known = node.isin(names)
    node = node[is_known | ~node.index.isin(node.index[is_known])]  # a gene's other synonyms are no fault
    return pd.DataFrame({"node": node.array, "label": cells[GAF_TERM][node.index].array})


def _read(path: str | Path, names: list[str]) -> Table:
    """With the names in the first column, moved there if another's title says that it has them."""
    table = Table.read(path, marked_names=has_marks(names))
    titled = [column for column, title in enumerate(table.first) if HEADER_WORDS.fullmatch(title)]
    if len(titled) != 1 or table.first[0] in names or not table.cells[titled[0]].isin(names).any():
        return table
    place = (table := table.without_row_numbers()).first.index(
        next(filter(HEADER_WORDS.fullmatch, table.first))
    )
    return table.columns([place, *(column for column in table.cells if column != place)])


def _two_columns(table: Table) -> Table:
    if table.width != 2:
        raise ValueError(f"{table.path} should have 2 columns (name, label), but has {table.width}")
    return table


def _one_row_per_node(table: Table, names: list[str]) -> Table:
    table, (ids,) = known_rows(Table(table.path, table.cells.drop_duplicates()), names)
    counts = ids.bincount(minlength=len(names))
    if len(odd := (counts != 1).nonzero()[:, 0]):
        raise ValueError(
            f"{table.path} needs one row for each node, but has {int(counts[odd[0]])} for "
            f"{names[odd[0]]!r} (nodes affected: {len(odd):,})"
        )
    return table.rows(ids.argsort().numpy())
