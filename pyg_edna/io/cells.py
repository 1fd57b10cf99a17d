"""Delimited text and sheets as people save them, cut into cells that all stay text."""

import csv
import datetime
import re
from collections import Counter
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineError, CalamineWorkbook

from pyg_edna.io.text import MAX_MARKUP_BYTES, check_size

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DECIMAL_COMMA = re.compile(r"((?:;|^[^,]+ [^,]+ )-?\d+),(?=\d+([eE][-+]?\d+)? *(;|$))")  # a;0,5 and a b 0,5
SAMPLE_CHARACTERS = 2**20
SAMPLE_ROWS = 1000
BLOCK_BYTES = 2**24  # also the longest row
DATE = "\0"  # marks the cells of a sheet that hold a date; no text has it


def text_cells(text: str, quoted: bool = True, marked_names: bool = False) -> pd.DataFrame:
    """The cells without comments and title. With ``marked_names``, names may start with # or %."""
    text = _without_comments(text, marked_names).lstrip("\n")
    delimiter = _delimiter(_sample(text))
    if delimiter == " ":
        text = _single_spaces(text)
    elif quoted and '"' in text:
        text = re.sub(
            f'{delimiter} "(?!")', f'{delimiter}"', text
        )  # Arrow sees only a quote that starts a cell
    dialect: dict[str, Any] = {
        "delimiter": delimiter,
        "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    }
    lines = _sample(text)
    rows = [next(csv.reader([line], **dialect), []) for line in lines]
    start = _first_row(rows, delimiter == " ")
    text = text[sum(len(line) + 1 for line in lines[:start]) :]
    if _lacks_corner(rows[start:]):
        text, rows[start] = delimiter + text, ["", *rows[start]]
    cells = _parse(text, [len(row) for row in rows[start:] if row], dialect)
    if quoted and text.count('"') % 2 and any("\n" in cell for cell in cells.iloc[-1]):
        raise csv.Error("a quote is never closed")
    return _without_empty_rows(cells.apply(lambda column: column.str.strip(" ")) if " " in text else cells)


def sheet_cells(path: Path, sheet: str | None) -> pd.DataFrame:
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
    rows = [list(map(_as_text, row)) for row in sheets[chosen[0]].to_python()]
    rows = [row for row in rows if not re.match(r"[#%](?!\w)", row[0])]
    return _without_empty_rows(pd.DataFrame(rows[_first_row(rows[:SAMPLE_ROWS], False) :], dtype=TEXT))


def _as_text(value: object) -> str:
    if isinstance(value, datetime.date):
        return f"{DATE}{value}"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip(" ")


def _sample(text: str) -> list[str]:
    lines = text[:SAMPLE_CHARACTERS].split("\n")
    return lines[: -1 if len(text) > SAMPLE_CHARACTERS and len(lines) > 1 else None][:SAMPLE_ROWS]


def _without_comments(text: str, marked_names: bool) -> str:
    """Drop the lines that start with # or %, unless other cells start that way too, as hashtags do."""
    for mark in "#%":
        if mark in text:
            text = "\n" + text
            cells = re.finditer(rf"{mark}(?<=[\t;, ].)\w", text)
            starts = (text[text.rfind("\n", 0, cell.start()) + 1] for cell in cells)
            in_names = marked_names or any(start not in "#%" for start in starts)
            text = re.sub(f"\n{mark}" + (r"(?!\w).*" if in_names else ".*"), "", text)
    return text


def _delimiter(lines: list[str]) -> str:
    """Tabs, or else whichever of semicolons and commas splits most rows alike, or else spaces."""
    lines = [DECIMAL_COMMA.sub(r"\1.", line) for line in lines if line.strip()]
    usual = [mark for mark in "\t;," if 2 * sum(mark in line for line in lines) > len(lines)]

    def alike(mark: str) -> int:
        widths = Counter(len(next(csv.reader([line], delimiter=mark))) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    return "\t" if "\t" in usual else max(usual, key=alike, default=" ")


def _single_spaces(text: str) -> str:
    """One space between cells, and none around a row. Quoted cells keep theirs."""
    text = text.replace("\t", " ").strip(" ")
    parts = text.split('"') if "  " in text else [text]
    for place in range(0, len(parts), 2):
        while "  " in parts[place]:
            parts[place] = parts[place].replace("  ", " ")
    return '"'.join(parts).replace("\n ", "\n").replace(" \n", "\n")


def _first_row(rows: list[list[str]], spaced: bool) -> int:
    """A title fills one cell, or with spaces for delimiters any other number than the rows below it."""
    sizes = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(sizes):
        raise csv.Error("it has no rows")
    usual = Counter(filter(None, sizes)).most_common(1)[0][0]
    start = next(n for n, size in enumerate(sizes) if (size == usual if spaced else size >= min(usual, 2)))
    return start - 1 if start and _lacks_corner(rows[start - 1 :]) else start


def _lacks_corner(rows: list[list[str]]) -> bool:
    """R writes no title above its row names, which count from 1 or repeat a matrix's titles."""
    header, *body = rows
    names = [row[0] for row in body if row]
    is_short = len(header) > 1 and {len(row) for row in body if row} == {len(header) + 1}
    return is_short and names in ([str(n + 1) for n in range(len(names))], header[: len(names)])


def _parse(text: str, widths: list[int], dialect: dict[str, Any]) -> pd.DataFrame:
    """Arrow reads the rows of the usual width at full speed, and hands back the others."""
    titles, odd = [str(n) for n in range(Counter(widths).most_common(1)[0][0])], {}

    def set_aside(row: Any) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode()),
        pyarrow.csv.ReadOptions(column_names=titles, use_threads=False, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=dialect["delimiter"],
            quote_char='"' if dialect["quoting"] == csv.QUOTE_MINIMAL else False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.large_string())),
    )
    cells = table.to_pandas(types_mapper=lambda _: TEXT).set_axis(range(len(titles)), axis=1)
    if not odd:
        return cells
    rows, width = [next(csv.reader([line], **dialect), []) for line in odd.values()], max(widths)
    if long := next((row for row in rows if any(row[width:])), None):
        raise csv.Error(f"in the row {long[:20]}, there are more cells than in most rows")
    cells.index = np.delete(np.arange(len(cells) + len(odd)), list(odd))
    others = pd.DataFrame([(row + [""] * width)[:width] for row in rows], list(odd), dtype=TEXT)
    return pd.concat([cells, others]).sort_index().fillna("").astype(TEXT)


def _without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    is_filled = (cells != "").to_numpy().any(1)
    if not is_filled.any():
        raise csv.Error("it has no rows")
    return cells if is_filled.all() else cells[is_filled]
