"""A workbook's sheet, as cells of text."""

import datetime
import re
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from pyg_edna.io.cells import SAMPLE_ROWS, TEXT, Cells, title_length, without_empty_rows
from pyg_edna.io.text import MAX_MARKUP_BYTES, check_size

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DATE = "\0"  # marks the cells that hold a date; no text has it


def sheet_cells(path: Path, sheet: str | None) -> Cells:
    """The cells of the named sheet, or of the only one that has any."""
    check_size(path, path.stat().st_size, MAX_MARKUP_BYTES)
    try:
        if path.suffix.lower() != ".xls":
            with ZipFile(path) as archive:
                check_size(path, sum(part.file_size for part in archive.infolist()), MAX_MARKUP_BYTES)
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            }
    except (BadZipFile, CalamineError) as error:
        raise ValueError(f"{path} is not a readable workbook: {error}") from error
    filled = [name for name, part in sheets.items() if part.height]
    if len(chosen := [name for name in filled if sheet in (name, None)]) != 1:
        raise ValueError(
            f"{path} has the sheets {filled}: pick a network's with --sheet (in Python, sheet=), "
            "and give any other table a file of its own"
        )
    listed = [list(map(_as_text, row)) for row in sheets[chosen[0]].to_python()]
    rows = [row for row in listed if not re.match(r"[#%](?!\w)", row[0])]
    start = title_length(rows[:SAMPLE_ROWS], ",")
    skipped = {"title rows": sum(map(any, rows[:start])), "comment rows": len(listed) - len(rows)}
    return without_empty_rows(pd.DataFrame(rows[start:], dtype=TEXT)), skipped


def _as_text(value: object) -> str:
    if isinstance(value, datetime.date):
        return f"{DATE}{value}"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip(" ")
