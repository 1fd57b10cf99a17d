"""Scored pairs: three columns, or BLAST's tabular output."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.io.lookup import has_marks, known_rows, written_names
from pyg_edna.io.table import Table, as_numbers, shown, titled_columns

BLAST_WIDTH = 12  # of -outfmt 6, which ends with the bit score
LEAST_EVALUE = 1e-200  # BLAST prints 0.0 below about 1e-180
TINY, TINY_SHARE = 1e-10, 0.1  # a column with this share of such values may hold E-values
SIGNIFICANT = 0.1  # and does, if none is larger: similarities would reach about 1


def read_prior(path: str | Path, source: Data, target: Data, evalues: bool | None = None) -> Tensor:
    """A sparse matrix from rows of source, target and score, or from BLAST's ``-outfmt 6`` or ``7``.

    A repeated pair keeps its best score. An E-value becomes ``log10(1 + 1/E)``.

    Args:
        evalues: Whether a column of scores holds E-values, so that lower is likelier. By default the
            file has to make that clear.
    """
    sides = written_names(source), written_names(target)
    table = Table.read(path, marked_names=has_marks(*sides)).without_row_numbers()
    fields = re.search("# Fields: (.*)", table.comments)
    if fields or table.width == BLAST_WIDTH:
        table, evalues = _blast(table, fields[1].split(", ") if fields else None, sides)
    elif len(titled := titled_columns(table.first)) == 3:
        table = table.columns(titled)
    elif table.width != 3:
        raise ValueError(
            f"{path} should have 3 columns (source, target, score) or BLAST's {BLAST_WIDTH}, "
            f"but has {table.width}: {shown(table.first)}"
        )
    title = table.first[2].lower()
    table, index = known_rows(_with_accessions(table, sides), *sides)
    score = table.numbers(2)
    if _are_evalues(title, score, path) if evalues is None else evalues:
        if (score < 0).any():
            raise ValueError(f"{path} has a negative score, which no E-value is")
        score = np.log10(1 + 1 / score.clip(LEAST_EVALUE))
    return prior_matrix(index, score, (source.num_nodes, target.num_nodes))


def prior_matrix(index: Tensor, score: np.ndarray, shape: tuple[int, int]) -> Tensor:
    best = pd.Series(score).groupby((index[0] * shape[1] + index[1]).numpy()).max()
    key = torch.tensor(best.index.to_numpy())
    index = torch.stack([key // shape[1], key % shape[1]])
    return torch.sparse_coo_tensor(
        index, torch.tensor(best.to_numpy()), shape, check_invariants=True
    ).coalesce()


def _blast(table: Table, fields: list[str] | None, sides: tuple[list[str], list[str]]) -> tuple[Table, bool]:
    """Query, subject and score, and whether that is an E-value. Either graph may have been the query."""
    columns, evalues = [0, 1, BLAST_WIDTH - 1], False
    if fields:
        evalues = "bit score" not in fields
        wanted = "query (id|acc|gi)", "subject (id|acc|gi)", "evalue" if evalues else "bit score"
        columns = [next((n for n, f in enumerate(fields) if re.match(w, f)), table.width) for w in wanted]
    if max(columns) >= table.width or np.isnan(as_numbers(table.cells[columns[2]].iloc[-1:]))[0]:
        raise ValueError(f"{table.path} lacks BLAST's query, subject, or both of bit score and E-value")
    hits = table.columns(columns)
    forward, backward = (
        _with_accessions(hits.columns(order), sides).cells for order in ([0, 1, 2], [1, 0, 2])
    )
    fits = [cells[0].isin(sides[0]) & cells[1].isin(sides[1]) for cells in (forward, backward)]
    return Table(table.path, forward.where(fits[0] | ~fits[1], backward, axis=0)), evalues


def _with_accessions(table: Table, sides: tuple[list[str], list[str]]) -> Table:
    """FASTA's ``sp|P31946|1433B_HUMAN`` stands for the node ``P31946``, unless a node has the whole name."""
    cells = table.cells.copy(deep=False)
    for column, names in enumerate(sides):
        if (whole := cells[column]).str.contains("|", regex=False).any():
            accession = whole.str.replace(r"^[a-z]+\|([^|]+)\|.*", r"\1", regex=True)
            cells[column] = whole.where(whole.isin(names) | ~accession.isin(names), accession)
    return Table(table.path, cells)


def _are_evalues(title: str, score: np.ndarray, path: str | Path) -> bool:
    if re.fullmatch("e[-_. ]?val(ue)?s?|expect", title):
        return True
    if (score < 0).any() or not ((score > 0) & (score < TINY)).any() or (score < TINY).mean() < TINY_SHARE:
        return False
    if score.max() > SIGNIFICANT:
        raise ValueError(
            f"{path}: scores from {score.min():.3g} to {score.max():.3g} may be E-values, where lower is "
            "likelier: pass --evalues or --no-evalues (in Python, evalues= to read_prior)"
        )
    return True
