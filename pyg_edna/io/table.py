"""A file's cells, and what can be asked of them whatever they are about."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pyg_edna.io.cells import MARKED, SAMPLE_ROWS, TEXT, text_cells
from pyg_edna.io.sheets import DATE, WORKBOOKS, sheet_cells
from pyg_edna.io.text import read_text
from pyg_edna.io.titles import NODE_TITLE

NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
NUM_SHOWN_CELLS = 20


@dataclass(frozen=True)
class Table:
    """Columns are numbered from 0, and the header, if any, is still in the first row.

    Attributes:
        comments: The comment lines that the file starts with, where some formats describe themselves.
        skipped: How many rows of each kind were left out.
        is_titled: Whether the first row is known to be a header.
    """

    path: Path
    cells: pd.DataFrame
    comments: str = ""
    skipped: dict[str, int] = field(default_factory=dict)
    is_titled: bool = False

    @classmethod
    def read(cls, path: str | Path, sheet: str | None = None, marked_names: bool = False) -> Table:
        """A workbook or delimited text, without empty columns."""
        if (path := Path(path)).suffix.lower() not in WORKBOOKS:
            return cls.parse(path, read_text(path), marked_names=marked_names).compact()
        try:
            cells, skipped = sheet_cells(path, sheet)
        except csv.Error as error:
            raise ValueError(f"{path}: {error}") from error
        return cls(path, cells, skipped=skipped).compact()

    @classmethod
    def parse(cls, path: Path, text: str, delimiter: str | None = None, marked_names: bool = False) -> Table:
        try:
            cells, skipped = text_cells(text, delimiter, marked_names)
        except (csv.Error, pa.ArrowInvalid) as error:
            raise ValueError(f"{path}: {error}") from error
        comments = re.match(r"(?:(?:[#%].*)?\n)*", text)
        return cls(path, cells, comments[0] if comments else "", skipped)

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def first(self) -> list[str]:
        return self.cells.iloc[0].tolist()

    def rows(self, chosen: slice | np.ndarray) -> Table:
        return replace(self, cells=self.cells.iloc[chosen])

    def without(self, mask: pd.Series | np.ndarray, what: str) -> Table:
        """Without the rows where ``mask`` holds, which are counted as ``what``."""
        if not (count := int(mask.sum())):
            return self
        return replace(self, cells=self.cells[~np.asarray(mask)], skipped=self.skipped | {what: count})

    def body(self, has_header: bool = True) -> Table:
        """The rows below the header. Files that were joined repeat it."""
        body = replace(self, cells=self.cells.iloc[int(has_header) :], is_titled=False)
        if has_header and (body.cells[0] == self.first[0]).any() and any(self.first):
            is_repeat = (body.cells == self.first).all(axis=1)
            return body.without(
                is_repeat & np.isnan(as_numbers(self.cells.iloc[0])).any(), "repeated headers"
            )
        return body

    def columns(self, chosen: Sequence[int]) -> Table:
        return replace(self, cells=self.cells[list(chosen)].set_axis(range(len(chosen)), axis=1))

    def compact(self) -> Table:
        return self.columns([column for column in self.cells if (self.cells[column] != "").any()])

    def without_row_numbers(self) -> Table:
        """Without the untitled column of integers that pandas and R put first."""
        is_untitled = self.width > 2 and self.first[0] in ("", "Unnamed: 0") and all(self.first[1:])
        if is_untitled and self.cells[0].iloc[1:SAMPLE_ROWS].str.fullmatch("[0-9]+").all():
            return replace(self.columns(range(1, self.width)), is_titled=True).without_row_numbers()
        return self

    def with_commented_header(self, is_header: Callable[[list[str]], object]) -> Table:
        """With the last comment above the rows as their header, if it fits them and ``is_header`` agrees."""
        line = self.comments.rstrip().rpartition("\n")[2]
        for delimiter in "\t", ";", ",", None:
            titles = [title.strip() for title in line.lstrip("#% ").split(delimiter)]
            if len(titles) == self.width and is_header(titles) and not self.looks_like_header([0]):
                header = pd.DataFrame([titles], [-1], dtype=TEXT)
                was_counted = bool(re.match(r"[#%]\w", line))
                skipped = self.skipped | {MARKED: max(self.skipped.get(MARKED, 0) - was_counted, 0)}
                return replace(self, cells=pd.concat([header, self.cells]), skipped=skipped, is_titled=True)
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
        return self.matrix([column])[:, 0]

    def matrix(self, columns: Sequence[int]) -> np.ndarray:
        cells = pd.concat([self.cells[column] for column in columns])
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
            column = columns[int(bad.argmax()) // len(self.cells)]
            raise self.error(cells.index[bad][0], f"column {column + 1} should be a finite number")
        return np.ascontiguousarray(values.reshape(len(columns), -1).T)

    def looks_like_header(self, name_columns: list[int]) -> bool:
        """Whether the first row has the usual titles or words above numbers, and names no node."""
        if self.is_titled:
            return True
        first, sample = self.first, self.rows(slice(SAMPLE_ROWS)).body().cells
        if sample[name_columns].isin({first[c] for c in name_columns}).to_numpy().any():
            return False
        if all(NODE_TITLE.fullmatch(first[column]) for column in name_columns):
            return True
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
        advice = "; if that row is a title, start it with #" * bool(row == 0)
        return ValueError(f"{self.path}: in the row {shown(self.cells.loc[row].tolist())}, {cause}{advice}")


def as_numbers(cells: pd.Series) -> np.ndarray:
    """NaN where a cell is not a number. A comma is a decimal point."""
    cells = cells.str.replace(",", ".", regex=False)
    numbers = pa.array(cells.where(cells.str.fullmatch(NUMBER)), pa.large_string()).cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def shown(cells: list[str]) -> str:
    visible = [cell.lstrip(DATE)[:80] for cell in cells[:NUM_SHOWN_CELLS]]
    return str(visible + ["..."] * (len(cells) > NUM_SHOWN_CELLS))
