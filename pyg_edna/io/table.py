"""A file's cells, and what can be asked of them whatever they are about."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pyg_edna.io.cells import DATE, SAMPLE_ROWS, WORKBOOKS, sheet_cells, text_cells
from pyg_edna.io.text import read_text

NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
HEADER_WORDS = re.compile(
    r"(source|target|src|dst|tgt|from|to|head|tail|bait|prey|node|vertex|protein|gene|interactor|symbol|name|id"
    r"|query|subject|regulator|tf|sender|receiver|origin|destination|parent|child|pre|post)"
    r"([ _.-]?(node|id|name|symbol))*[ _.-]?[12ab]?",
    re.IGNORECASE,
)
END_TITLES = (("source", "target"), ("from", "to"), ("protein1", "protein2"), ("node1", "node2"))
WEIGHT_TITLES = ("weight", "combined_score", "score")
NUM_SHOWN_CELLS = 20


@dataclass(frozen=True)
class Table:
    """Columns are numbered from 0, and the header, if any, is still in the first row.

    Attributes:
        comments: The comment lines that the file starts with, where some formats describe themselves.
    """

    path: Path
    cells: pd.DataFrame
    comments: str = ""

    @classmethod
    def read(cls, path: str | Path, sheet: str | None = None, marked_names: bool = False) -> Table:
        """A workbook or delimited text, without empty columns."""
        if (path := Path(path)).suffix.lower() not in WORKBOOKS:
            return cls.parse(path, read_text(path), marked_names=marked_names).compact()
        try:
            return cls(path, sheet_cells(path, sheet)).compact()
        except csv.Error as error:
            raise ValueError(f"{path}: {error}") from error

    @classmethod
    def parse(cls, path: Path, text: str, quoted: bool = True, marked_names: bool = False) -> Table:
        try:
            cells = text_cells(text, quoted, marked_names)
        except (csv.Error, pa.ArrowInvalid) as error:
            raise ValueError(f"{path}: {error}") from error
        comments = re.match(r"(?:(?:[#%].*)?\n)*", text)
        return cls(path, cells, comments[0] if comments else "")

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def first(self) -> list[str]:
        return self.cells.iloc[0].tolist()

    def rows(self, chosen: slice | np.ndarray) -> Table:
        return Table(self.path, self.cells.iloc[chosen], self.comments)

    def body(self, has_header: bool = True) -> Table:
        return self.rows(slice(int(has_header), None))

    def columns(self, chosen: Sequence[int]) -> Table:
        return Table(self.path, self.cells[list(chosen)].set_axis(range(len(chosen)), axis=1), self.comments)

    def compact(self) -> Table:
        return self.columns([column for column in self.cells if (self.cells[column] != "").any()])

    def without_row_numbers(self) -> Table:
        """Without the untitled column of integers that pandas and R put first."""
        is_untitled = self.width > 2 and self.first[0] == "" and all(self.first[1:])
        if is_untitled and self.cells[0].iloc[1:SAMPLE_ROWS].str.fullmatch("[0-9]+").all():
            return self.columns(range(1, self.width))
        return self

    def column(self, column: str | int) -> int:
        """The place of a column that is given by its title or by its number from 1."""
        if str(column).isdecimal() and 1 <= int(column) <= self.width:
            return int(column) - 1
        if column not in self.first:
            raise ValueError(f"{self.path} has no column {column!r}; its first row is {shown(self.first)}")
        return self.first.index(str(column))

    def names(self, column: int) -> pd.Series:
        names = self.cells[column]
        faults = {
            "is empty": names == "",
            "holds a date, which a spreadsheet may have made of a name": names.str.startswith(DATE),
            "runs over several lines, so a quote may be unclosed": names.str.contains("\n", regex=False),
        }
        for fault, rows in faults.items():
            if rows.any():
                raise self.error(names.index[rows][0], f"column {column + 1} {fault}")
        return names

    def numbers(self, column: int) -> np.ndarray:
        cells = self.cells[column]
        with_comma = cells[cells.str.contains(",", regex=False)]
        if len(with_comma) and with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            raise self.error(
                with_comma.index[0], f"the comma in {with_comma.iloc[0]} may mark decimals or thousands"
            )
        if len(with_comma) and (with_point := cells.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}")).any():
            raise self.error(
                cells.index[with_point][0], "the point may mark thousands, as other rows have commas"
            )
        values = as_numbers(cells)
        if (bad := ~np.isfinite(values)).any():
            raise self.error(cells.index[bad][0], f"column {column + 1} should be a finite number")
        return values

    def looks_like_header(self, name_columns: list[int]) -> bool:
        """Whether the first row has the usual titles, or words above a column of numbers."""
        first, sample = self.first, self.cells.iloc[1:SAMPLE_ROWS]
        if all(HEADER_WORDS.fullmatch(first[column]) for column in name_columns):
            return not sample[name_columns].isin({first[c] for c in name_columns}).to_numpy().any()
        if first == list(map(str, range(self.width))) and np.isnan(as_numbers(sample[0])).all():
            return len(sample) > 0  # pandas' titles for columns that have none
        is_word = np.isnan(as_numbers(self.cells.iloc[0]))
        above_numbers = [
            c
            for c in self.cells
            if first[c] and is_word[c] and len(sample) and np.isfinite(as_numbers(sample[c])).all()
        ]
        return set(above_numbers) >= set(name_columns) or any(
            c not in name_columns and first[c].lower() not in ("na", "nan", "n/a", "null", "inf", "-inf")
            for c in above_numbers
        )

    def error(self, row: int, cause: str) -> ValueError:
        return ValueError(f"{self.path}: in the row {shown(self.cells.loc[row].tolist())}, {cause}")


def titled_columns(titles: Sequence[object]) -> list[int]:
    """The two ends of an edge and its weight, as far as unmistakable titles tell."""
    lower = [str(title).lower() for title in titles]
    ends = next((pair for pair in END_TITLES if all(lower.count(title) == 1 for title in pair)), ())
    weight = [title for title in WEIGHT_TITLES if ends and title in lower][:1]
    return [lower.index(title) for title in (*ends, *weight)]


def as_numbers(cells: pd.Series) -> np.ndarray:
    """NaN where a cell is not a number. A comma is a decimal point."""
    cells = cells.str.replace(",", ".", regex=False)
    numbers = pa.array(cells.where(cells.str.fullmatch(NUMBER)), pa.large_string()).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def shown(cells: list[str]) -> str:
    visible = [cell.lstrip(DATE)[:80] for cell in cells[:NUM_SHOWN_CELLS]]
    return str(visible + ["..."] * (len(cells) > NUM_SHOWN_CELLS))
