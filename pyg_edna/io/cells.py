"""Delimited text as people save it, cut into cells that all stay text."""

import csv
import re
from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pyg_edna.io.titles import NODE_TITLE

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
DECIMAL_COMMA = re.compile(r"((?:;|^[^,]+ [^,]+ )-?\d+),(?=\d+([eE][-+]?\d+)? *(;|$))")  # a;0,5 and a b 0,5
SAMPLE_CHARACTERS = 2**20
SAMPLE_ROWS = 1000
BLOCK_BYTES = 2**24  # also the longest row
MARKED = "rows that start with # or %"

Cells = tuple[pd.DataFrame, dict[str, int]]  # with a count of each kind of row that was left out


def text_cells(text: str, delimiter: str | None = None, marked_names: bool = False) -> Cells:
    """A format that states its ``delimiter`` has no quotes. With ``marked_names``, names may start with #."""
    text, num_marked = _without_comments(text, marked_names)
    quoting = csv.QUOTE_NONE if delimiter else csv.QUOTE_MINIMAL
    delimiter = delimiter or _delimiter(_sample(text))
    if delimiter == " ":
        text = _single_spaces(text)
    elif quoting == csv.QUOTE_MINIMAL and '"' in text:  # Arrow sees only a quote that starts a cell
        text = re.sub(f'{delimiter} "(?!")', f'{delimiter}"', text)
    dialect: dict[str, Any] = {"delimiter": delimiter, "quoting": quoting}
    rows = [next(csv.reader([line], **dialect), []) for line in _sample(text)]
    start = 0 if _lacks_corner(rows) else title_length(rows, delimiter)
    text = text.split("\n", start)[-1]
    if _lacks_corner(rows[start:]):
        text, rows[start] = delimiter + text, ["", *rows[start]]
    cells = _parse(text, [len(row) for row in rows[start:] if row], dialect)
    if quoting == csv.QUOTE_MINIMAL and text.count('"') % 2 and any("\n" in cell for cell in cells.iloc[-1]):
        raise csv.Error("a quote is never closed")
    cells = cells.apply(lambda column: column.str.strip(" ")) if " " in text else cells
    if '="' in text:  # how a CSV file tells a spreadsheet that a cell is text
        cells = cells.apply(_without_formulas)
    skipped = {"title rows": sum(map(any, rows[:start])), MARKED: num_marked}
    return without_empty_rows(cells), skipped


def title_length(rows: list[list[str]], delimiter: str) -> int:
    """The rows above the table. What might be a row of it is never among them."""
    sizes, spaced = [sum(bool(cell.strip()) for cell in row) for row in rows], delimiter == " "
    if not any(sizes):
        raise csv.Error("it has no rows")
    usual = Counter(filter(None, sizes)).most_common(1)[0][0]
    start = next(n for n, size in enumerate(sizes) if (size == usual if spaced else size >= min(usual, 2)))
    if all(map(NODE_TITLE.fullmatch, rows[start][:2])) or (start and not sizes[start - 1] and not spaced):
        return start
    below = set(chain(*rows[start:]))
    for number, row in enumerate(rows[:start]):
        words = re.findall(r"[^\s,;]+", " ".join(row))
        has_shape = abs(len(words) - usual) <= spaced or re.fullmatch(r"[-+.\d]+", "".join(words[2:]))
        if words and (below.intersection(words[:2]) or (delimiter.isspace() and words[1:] and has_shape)):
            return number
    return start


def without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    is_filled = (cells != "").to_numpy().any(1)
    if not is_filled.any():
        raise csv.Error("it has no rows")
    return cells if is_filled.all() else cells[is_filled]


def _sample(text: str) -> list[str]:
    lines = text[:SAMPLE_CHARACTERS].split("\n")
    return lines[: -1 if len(text) > SAMPLE_CHARACTERS and len(lines) > 1 else None][:SAMPLE_ROWS]


def _without_comments(text: str, marked_names: bool) -> tuple[str, int]:
    """Drop the lines that start with # or %, unless other cells start that way too, as hashtags do.

    Those that might have been such names are counted.
    """
    count = 0
    for mark in filter(text.__contains__, "#%"):
        text = re.sub(rf"\n{mark}(?!\w).*", "", "\n" + text)
        cells = re.finditer(rf"{mark}(?<=[\t;, ].)\w", text)
        if not marked_names and all(text[text.rfind("\n", 0, cell.start()) + 1] in "#%" for cell in cells):
            text, dropped = re.subn(f"\n{mark}.*", "", text)
            count += dropped
    return text.lstrip("\n"), count


def _delimiter(lines: list[str]) -> str:
    """Tabs, or else whichever of semicolons and commas splits most rows alike, or else spaces."""
    lines = [DECIMAL_COMMA.sub(r"\1.", line) for line in lines if line.strip()]

    def alike(mark: str) -> int:
        widths = Counter(len(next(csv.reader([line], delimiter=mark))) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    usual = [mark for mark in "\t;," if 2 * sum(mark in line for line in lines) > len(lines)]
    return "\t" if "\t" in usual else max(filter(alike, usual), key=alike, default=" ")


def _single_spaces(text: str) -> str:
    """One space between cells, and none around a row. Quoted cells keep theirs."""
    text = text.replace("\t", " ").strip(" ")
    parts = text.split('"') if "  " in text else [text]
    for place in range(0, len(parts), 2):
        while "  " in parts[place]:
            parts[place] = parts[place].replace("  ", " ")
    return '"'.join(parts).replace("\n ", "\n").replace(" \n", "\n")


def _lacks_corner(rows: list[list[str]]) -> bool:
    """R writes no title above its row names, which are distinct integers or repeat a matrix's titles."""
    header, *body = rows
    names = [row[0] for row in body if row]
    is_short = len(header) > 1 and {len(row) for row in body if row} == {len(header) + 1}
    are_numbers = all(map(str.isdecimal, names)) and not any(map(str.isdecimal, header))
    return is_short and ((are_numbers and len(set(names)) == len(names)) or names == header[: len(names)])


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
    if dialect["delimiter"] == "\t" and not cells.iloc[1:SAMPLE_ROWS].stack().str.contains(r"\S \S").any():
        # Where no name has a space, a space between known names stands for a tab.
        names, words = set(cells.iloc[:, :2].stack().unique()), [" ".join(row).split() for row in rows]
        rows = [
            split if len(row) < len(split) == len(titles) and names.intersection(split[:2]) else row
            for row, split in zip(rows, words, strict=True)
        ]
    if long := next((row for row in rows if any(row[width:])), None):
        raise csv.Error(f"in the row {long[:20]}, there are more cells than in most rows")
    cells.index = np.delete(np.arange(len(cells) + len(odd)), list(odd))
    others = pd.DataFrame([(row + [""] * width)[:width] for row in rows], list(odd), dtype=TEXT)
    return pd.concat([cells, others]).sort_index().fillna("").astype(TEXT)


def _without_formulas(cells: pd.Series) -> pd.Series:
    return cells.where(~cells.str.fullmatch('="([^"]|"")*"'), cells.str.slice(2, -1).str.replace('""', '"'))
