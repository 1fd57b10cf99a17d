"""Names in a CSV file, written so that a spreadsheet keeps them as they are."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from pyg_edna.io.cells import TEXT

MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?)"
)
PLAIN_INTEGER = r"0|-?[1-9][0-9]{0,10}"  # is shown as it was written
REINTERPRETED = (
    r"(?is)[-=+@'\s].*|#(n/a|\w+[!?]|div/0!)|true|false"  # formulas, errors and truth values
    r"|[($€£.,\s]*\d([-+\d.,/:%$€£)\s]|[et][-+]?\d)*([ap]m|\s[ap])?"  # numbers, times and dates
    rf"|(\d+[-/.\s]*)?{MONTH}[-/.,\s]*\d[-/.,\s\d]*|\d+[-/.\s]*{MONTH}"  # SEPT2
)
# A formula's text holds 255 characters. Where semicolons separate cells, what follows one is a cell.
LONGEST, UNSAFE = 255, r"[\x00-\x1f]|;[\s\"]*[-=+@]"


def as_text(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The table with ``="007"`` for each text that a spreadsheet would take for something else."""
    table = table.copy()
    for title in table.columns:
        if not pd.api.types.is_numeric_dtype(table[title]):
            names = table[title].map(str, na_action="ignore").astype(TEXT)
            is_changed = check_names(names, path)
            table[title] = names.where(~is_changed, '="' + names.str.replace('"', '""') + '"')
    return table


def check_names(texts: Iterable[str], path: Path) -> pd.Series:
    """The mask of the names that need protection. One that cannot be protected is refused."""
    names = pd.Series(texts, dtype=TEXT)
    is_changed = names.str.fullmatch(REINTERPRETED) & ~names.str.fullmatch(PLAIN_INTEGER)
    if (is_unsafe := names.str.contains(UNSAFE) | (is_changed & (names.str.len() > LONGEST))).any():
        raise ValueError(
            f"{path}: CSV cannot keep the name {names[is_unsafe].iloc[0][:80]!r} as text in a spreadsheet: "
            "name the file .xlsx, or .tsv for exact text"
        )
    return is_changed
