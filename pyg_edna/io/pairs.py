"""Tables of pairs: known pairs, the truth, and alignments."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Alignment, archive
from pyg_edna.io.cells import TEXT
from pyg_edna.io.lookup import has_marks, known_rows, written_names
from pyg_edna.io.table import Table
from pyg_edna.io.titles import titled_columns


def read_pairs(path: str | Path, source: Data, target: Data) -> Tensor:
    """Pairs ``[2, K]`` from the first two columns, as in SANA's ``.align``, or from a saved alignment.

    A row without a target is an unmatched node, and is skipped.
    """
    sides = written_names(source), written_names(target)
    table = _read(path, has_marks(*sides))
    table = table.rows((table.cells[1] != "").to_numpy())
    if len(table.cells) == 1 and table.looks_like_header([0, 1]):  # an alignment in which nothing is matched
        return torch.empty(2, 0, dtype=torch.long)
    return known_rows(table, *sides)[1]


def read_matches(path: str | Path) -> pd.DataFrame:
    """An alignment as ``source``, ``target`` and ``confidence``, which is NaN if the file has none."""
    if (table := _read(path, marked_names=False)).first[:3] == ["source", "target", "confidence"]:
        table = _read(path, marked_names=True)  # one of ours, which has no comments
    titles, body = [title.lower() for title in table.first], table.body(table.looks_like_header([0, 1]))
    confidence = body.numbers(titles.index("confidence")) if "confidence" in titles else np.nan
    target = body.cells[1].where(body.cells[1] != "")
    matches = pd.DataFrame({"source": body.names(0), "target": target, "confidence": confidence})
    matches.attrs["inputs"] = (str(Path(path).resolve()),)
    return matches


def _read(path: str | Path, marked_names: bool) -> Table:
    if Path(path).suffix.lower() == archive.SUFFIX:
        matches = Alignment.load(path).to_dataframe()
        rows = [matches.columns, *matches.astype(object).fillna("").map(str).to_numpy()]
        return Table(Path(path), pd.DataFrame(map(list, rows), dtype=TEXT))
    table = Table.read(path, marked_names=marked_names).with_commented_header(titled_columns)
    table = table.without_row_numbers()
    if table.width < 2:
        raise ValueError(f"{path} has one column, but each row needs a source name and a target name")
    ends = titled_columns(table.first)[:2]
    return table.columns([*ends, *(column for column in table.cells if column not in ends)])
