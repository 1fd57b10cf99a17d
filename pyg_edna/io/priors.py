"""Scored pairs: three columns, a labelled matrix, or the tabular output of BLAST and its like."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.io.cells import SAMPLE_ROWS, TEXT
from pyg_edna.io.edges import counted
from pyg_edna.io.lookup import has_marks, known, known_rows, names_of, written_names
from pyg_edna.io.table import Table, as_numbers, shown
from pyg_edna.io.titles import WEIGHTS, plain, titled_columns

# Titles as ``plain`` gives them, from BLAST, DIAMOND and MMseqs2.
QUERY, SUBJECT = (
    "query(seq)?(id|acc(ver)?|gi)?|q(seqid|acc(ver)?)",
    "subject(seq)?(id|acc(ver)?|gi)?|s(seqid|acc(ver)?)|target",
)
BITS, EVALUE = "bit(s|score)", "eval(ue)?s?|expect(value)?"
LOW_IS_LIKELY = "dist(ance)?|cost|rank|dissimilarity|[pq](val(ue)?)?|padj|fdr"
BLAST_SCORES = (10, 11)  # the E-value and the bit score of -outfmt 6
BLAST_AGREEMENT = -0.8  # the rank correlation of those two, which hits to sequences of any length reach
LEAST_EVALUE = 1e-200  # BLAST prints 0.0 below about 1e-180
TINY, SMALL, TINY_SHARE = (
    1e-10,
    1e-4,
    0.1,
)  # a column with this share of such values does, or may, hold E-values
SIGNIFICANT = 0.1  # if none is larger: similarities would reach about 1

Sides = tuple[list[str], list[str]]


def read_prior(path: str | Path, source: Data, target: Data, evalues: bool | None = None) -> Tensor:
    """A sparse matrix from rows of source, target and score, a labelled matrix, or BLAST's tabular output.

    A repeated pair keeps its best score. An E-value becomes ``log10(1 + 1/E)``.

    Args:
        evalues: Whether the scores are E-values, or anything else of which lower is likelier. By default
            the file has to make that clear. Of BLAST's two scores, this picks one.
    """
    return file_prior(path, source, target, evalues)[0]


def file_prior(path: str | Path, source: Data, target: Data, evalues: bool | None) -> tuple[Tensor, str]:
    """The prior, and a summary of what was read."""
    sides = written_names(source), written_names(target)
    table = Table.read(path, marked_names=has_marks(*sides))
    if _is_matrix(table.first[1:], table.cells[0].iloc[1:], sides):
        table = _melted(table)
    if fields := re.search("# Fields: (.*)", table.comments):
        table = replace(table, comments=f"# {fields[1]}")
    table = table.without_row_numbers().with_commented_header(lambda titles: _titled(titles, evalues))
    is_blast = table.width > 3
    if columns := _titled(table.first, evalues):
        is_blast = bool(_find(table.first, BITS) or _find(table.first, EVALUE))
        table = replace(table, is_titled=True)
    elif table.width >= len(BLAST_SCORES) + BLAST_SCORES[0] and not fields:
        columns, evalues = _untitled_blast(table, evalues)
    elif table.width == 3 and not fields:
        columns = [0, 1, 2]
    else:
        raise ValueError(
            f"{path} should have 3 columns (source, target, score), BLAST's 12, or titles that name those "
            f"three, but has {table.width}: {shown(table.first)}"
        )
    table = table.columns(columns)
    title, listed = table.first[2], len(table.cells)
    table, index = known_rows(
        _either_way(table, sides) if is_blast else _with_accessions(table, sides), *sides
    )
    prior, form = _matrix(index, table.numbers(2), title, evalues, sides, path)
    has_header = np.isnan(as_numbers(pd.Series([title], dtype=TEXT)))[0]
    dropped = table.skipped | {"rows with unknown names": listed - has_header - len(table.cells)}
    notes = counted(dropped | {"repeated pairs": len(table.cells) - len(prior.values())})
    summary = f"{len(prior.values()):,} pairs, by the {form} in column {columns[2] + 1}"
    return prior, summary + f" (left out: {', '.join(notes)})" * bool(notes)


def frame_prior(frame: pd.DataFrame, source: Data, target: Data) -> Tensor:
    """The same from a DataFrame, whose names need not be text."""
    sides = names_of(source), names_of(target)
    if not (columns := _titled(list(frame.columns), None)) and _is_matrix(frame.columns, frame.index, sides):
        frame, columns = frame.stack().dropna().reset_index(), [0, 1, 2]
    if not columns and frame.shape[1] != 3:
        raise ValueError(f"prior has the columns {list(frame.columns)}: pass only source, target and score")
    rows = frame.iloc[:, columns or [0, 1, 2]]
    is_known, index = known(rows, sides, "prior")
    if not np.isfinite(score := rows.iloc[:, 2].to_numpy(float)[is_known]).all():
        raise ValueError(f"prior has a score in the column {rows.columns[2]!r} that is not a finite number")
    return _matrix(index, score, rows.columns[2], None, sides, "prior")[0]


def _find(titles: Sequence[object], pattern: str) -> list[int]:
    return [column for column, title in enumerate(titles) if re.fullmatch(pattern, plain(title))][:1]


def _titled(titles: Sequence[object], evalues: bool | None) -> list[int]:
    """The two names and the score, if the titles tell."""
    ends = titled_columns(titles)[:2] or _find(titles, QUERY) + _find(titles, SUBJECT)
    bits, evalue = _find(titles, BITS) or _find(titles, "|".join(WEIGHTS)), _find(titles, EVALUE)
    scores = (evalue + bits if evalues else bits + evalue)[:1]
    if len(ends) < 2 and scores and scores[0] >= 2 and len(titles) > 3:
        ends = [0, 1]
    if len(titles) == 3:  # any two tell the third
        rest = [column for column in range(3) if column not in (ends if len(ends) == 2 else scores)]
        ends, scores = (ends, rest) if len(ends) == 2 else (rest, scores)
    return ends + scores if len(ends + scores) == 3 and scores else []


def _untitled_blast(table: Table, evalues: bool | None) -> tuple[list[int], bool]:
    """``-outfmt`` can put any field anywhere, so the values have to bear out the usual places."""
    step = 1 + len(table.cells) // SAMPLE_ROWS
    scores = pd.DataFrame({column: as_numbers(table.cells[column].iloc[::step]) for column in BLAST_SCORES})
    found = [column for column in BLAST_SCORES if 0 <= scores[column].min() < 1]
    if len(found) != 1:
        raise ValueError(
            f"{table.path} has {table.width} columns, but not BLAST's E-value and bit score in the 11th and "
            "12th: give it a header with the names of the -outfmt fields, or use -outfmt 7"
        )
    other = sum(BLAST_SCORES) - found[0]
    ranks = scores.dropna().rank()
    is_flat = (ranks.nunique() < 2).any()
    has_bits = scores[other].min() >= 1 and (is_flat or ranks.corr().iloc[0, 1] <= BLAST_AGREEMENT)
    if evalues is False and not has_bits:
        raise ValueError(f"{table.path} has E-values, and column {other + 1} does not look like bit scores")
    evalues = evalues or not has_bits
    return [0, 1, found[0] if evalues else other], bool(evalues)


def _is_matrix(titles: Sequence[object], index: Sequence[object], sides: Sequence[Sequence[object]]) -> bool:
    """Whether the titles are targets and the rows sources. Three columns are pairs unless all of them are."""
    shares = [
        pd.Index(names).isin(side).mean()
        for names, side in zip((index, titles), sides, strict=True)
        if len(names)
    ]
    return len(shares) == 2 and min(shares) > 0.5 and (len(titles) > 3 or len(titles) == len(sides[1]) > 2)


def _melted(table: Table) -> Table:
    cells = table.cells.iloc[1:].set_axis(["", *table.first[1:]], axis=1).set_index("").stack()
    rows = cells[cells != ""].reset_index(allow_duplicates=True).set_axis(range(3), axis=1)
    return replace(table, cells=rows.astype(TEXT), comments="")


def _either_way(table: Table, sides: Sides) -> Table:
    """Either graph may have been the query."""
    forward, backward = (
        _with_accessions(table.columns(order), sides).cells for order in ([0, 1, 2], [1, 0, 2])
    )
    fits = [cells[0].isin(sides[0]) & cells[1].isin(sides[1]) for cells in (forward, backward)]
    return replace(table, cells=forward.where(fits[0] | ~fits[1], backward, axis=0))


def _with_accessions(table: Table, sides: Sides) -> Table:
    """FASTA's ``sp|P31946|1433B_HUMAN`` stands for the node ``P31946``, unless a node has the whole name."""
    cells = table.cells.copy(deep=False)
    for column, names in enumerate(sides):
        if (whole := cells[column]).str.contains("|", regex=False).any():
            accession = whole.str.replace(r"^[a-z]+\|([^|]+)\|.*", r"\1", regex=True)
            cells[column] = whole.where(whole.isin(names) | ~accession.isin(names), accession)
    return replace(table, cells=cells)


def _matrix(
    index: Tensor,
    score: np.ndarray,
    title: object,
    evalues: bool | None,
    sides: Sequence[Sequence[object]],
    origin: object,
) -> tuple[Tensor, str]:
    """The best score of each pair, and what the scores were."""
    if evalues := _are_evalues(title, score, origin) if evalues is None else evalues:
        if (score < 0).any():
            raise ValueError(f"{origin} has a negative score, which no E-value is")
        score = np.log1p(1 / score.clip(LEAST_EVALUE)) / np.log(10)
    shape = len(sides[0]), len(sides[1])
    best = pd.Series(score).groupby((index[0] * shape[1] + index[1]).numpy()).max()
    key = torch.tensor(best.index.to_numpy())
    index, value = torch.stack([key // shape[1], key % shape[1]]), torch.tensor(best.to_numpy())
    matrix = torch.sparse_coo_tensor(index, value, shape, check_invariants=True)
    return matrix.coalesce(), "E-values" if evalues else "scores"


def _are_evalues(title: object, score: np.ndarray, origin: object) -> bool:
    if _find([title], f"{EVALUE}|{BITS}|similarity"):
        return bool(_find([title], EVALUE))
    has_tiny, has_small = (((score > 0) & (score < limit)).any() for limit in (TINY, SMALL))
    is_tiny = has_tiny and (score < TINY).mean() >= TINY_SHARE
    if is_tiny and score.min() >= 0 and score.max() <= SIGNIFICANT:
        return True
    is_spread = has_small and (score[score > 0] < SMALL * score.max()).mean() >= TINY_SHARE
    if score.min() >= 0 and (is_tiny or is_spread or _find([title], LOW_IS_LIKELY)):
        raise ValueError(
            f"{origin}: scores from {score.min():.3g} to {score.max():.3g} may be E-values or distances, "
            "where lower is likelier: pass --evalues or --no-evalues (in Python, evalues= to read_prior; "
            "in a DataFrame, title them evalue or similarity)"
        )
    return False
