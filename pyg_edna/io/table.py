"""Text tables as people save them, read with every cell kept as text."""

import re
from collections import Counter
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.io.common import get_handle

DELIMITERS = ("\t", ";", ",")  # in order of trust: a comma may also be a decimal point or part of a name
SAMPLE_CHARACTERS = 65_536
OTHER_FORMATS = {".gml", ".graphml", ".gw", ".mitab", ".mtx", ".net", ".sif", ".xls", ".xlsx", ".xml"}
HEADER_WORDS = re.compile(
    r"(source|target|src|dst|tgt|from|to|head|tail|bait|prey|node|vertex|protein|gene|interactor|symbol|name|id)"
    r"([ _.-]?(node|id|name|symbol))*[ _.-]?[12ab]?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Table:
    """The cells of a file, with columns numbered from 0 and the header, if any, still in the first row."""

    path: Path
    cells: pd.DataFrame

    @classmethod
    def read(cls, path: str | Path) -> "Table":
        """Read UTF-8 text, which may be compressed, without its comments, empty rows and title."""
        path = Path(path)
        if other := OTHER_FORMATS & {suffix.lower() for suffix in path.suffixes[-2:]}:
            raise ValueError(f"{path}: {other.pop()} files are not read; save it as a table of text")
        try:
            with get_handle(path, "r", encoding="utf-8-sig", compression="infer") as handles:
                text = handles.handle.read()
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from error
        except EOFError as error:
            raise ValueError(f"{path} is cut short: {error}") from error
        if "\0" in text:
            raise ValueError(f"{path} holds NUL bytes, so it is not UTF-8 text: save it as UTF-8")
        text = _without_comments(text.replace("\r\n", "\n").replace("\r", "\n"))
        lines = [line for line in text[:SAMPLE_CHARACTERS].split("\n") if line.strip()]
        if not lines:
            raise ValueError(f"{path} has no rows")
        delimiter = next((d for d in DELIMITERS if 2 * sum(d in line for line in lines) > len(lines)), r"\s+")
        try:
            return cls(path, _parse(text, lines, delimiter))
        except pd.errors.ParserError as error:
            raise ValueError(f"{path}: {str(error).rpartition('error: ')[2].strip()}") from error

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def body(self, has_header: bool) -> "Table":
        return Table(self.path, self.cells.iloc[int(has_header) :])

    def names(self, column: int) -> pd.Series:
        names = self.cells[column]
        if (empty := names == "").any():
            raise self.error(names.index[empty][0], f"column {column + 1} is empty")
        return names

    def numbers(self, column: int) -> np.ndarray:
        cells = self.cells[column]
        with_comma = cells[cells.str.contains(",", regex=False)]
        if len(with_comma) and with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
            raise self.error(
                with_comma.index[0], f"the comma in {with_comma.iloc[0]} may mark decimals or thousands"
            )
        values = as_numbers(cells)
        if (bad := ~np.isfinite(values)).any():
            raise self.error(cells.index[bad][0], f"column {column + 1} should be a finite number")
        return values

    def looks_like_header(self, name_columns: list[int]) -> bool:
        """Whether the first row has the usual titles, or words above a column of numbers."""
        first, sample = self.cells.iloc[0], self.cells.iloc[1:1000]
        if all(HEADER_WORDS.fullmatch(first[column]) for column in name_columns):
            return not sample[name_columns].isin(set(first[name_columns])).to_numpy().any()
        is_word = np.isnan(as_numbers(first)) & (first != "").to_numpy()
        above_numbers = [
            c for c in self.cells if is_word[c] and len(sample) and np.isfinite(as_numbers(sample[c])).all()
        ]
        return set(above_numbers) >= set(name_columns) or any(
            c not in name_columns and first[c].lower() not in ("na", "nan", "n/a", "null")
            for c in above_numbers
        )

    def error(self, row: int, cause: str) -> ValueError:
        return ValueError(f"{self.path}: in the row {self.cells.loc[row].tolist()}, {cause}")


def as_numbers(cells: pd.Series) -> np.ndarray:
    """NaN where a cell is not a number. A comma is a decimal point."""
    return pd.to_numeric(cells.str.replace(",", ".", regex=False), errors="coerce").to_numpy(
        float, na_value=np.nan
    )


def _without_comments(text: str) -> str:
    """Blank the lines that start with # or %, unless other cells start that way too, as hashtags do."""
    for mark in "#%":
        if mark in text:
            in_names = re.search(rf"(?m)^[^#%\n]+[\t;, ]{mark}\w", text)
            text = re.sub(f"(?m)^{mark}" + (r"(?!\w).*" if in_names else ".*"), "", text)
    return text


def _parse(text: str, lines: list[str], delimiter: str) -> pd.DataFrame:
    counts = [len(re.split(delimiter, line)) for line in lines]
    options = {
        "header": None,
        "dtype": object,
        "na_filter": False,
        "skipinitialspace": True,
        "index_col": False,
    }
    # One spare column shows up a row that is longer than the rest.
    cells = pd.read_csv(StringIO(text), sep=delimiter, names=range(max(counts) + 1), **options)
    if re.search(r"(?m) [\t;,]| $", text):
        cells = cells.apply(lambda column: column.str.strip(" "))
    filled = (cells != "").to_numpy()
    sizes = filled.sum(1)
    usual = Counter(sizes[sizes > 0][:1000].tolist()).most_common(1)
    if not usual:
        raise pd.errors.ParserError("every cell is empty")
    # A title fills one cell, or with spaces for delimiters any other number than the rows below it.
    is_row = sizes == usual[0][0] if delimiter == r"\s+" else sizes >= min(usual[0][0], 2)
    kept = (sizes > 0) & (np.arange(len(sizes)) >= is_row.argmax())
    cells = cells.loc[kept, filled[kept].any(0)]
    return cells.set_axis(range(cells.shape[1]), axis=1)
