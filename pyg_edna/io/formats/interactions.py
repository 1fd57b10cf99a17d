"""The tables of protein interaction databases: BioGRID, PSI-MITAB and STRING."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyg_edna.io.edges import Edges
from pyg_edna.io.formats.tabular import Layout, listed_edges
from pyg_edna.io.table import Table

MISSING = "-"
MITAB_NEGATIVE = 35  # the column that marks an interaction as shown not to happen


def biogrid(path: Path, text: str, layout: Layout) -> Edges:
    """Nodes are official symbols, unless the user picks other columns."""
    table = Table.parse(path, text.removeprefix("#"), quoted=False)
    columns = layout.columns or [f"Official Symbol Interactor {end}" for end in "AB"]
    ends = [table.column(column) for column in columns[:2]]
    is_named = ~table.cells[ends].isin([MISSING]).to_numpy().any(1)
    named = table.rows(is_named)
    if not layout.columns and {"BioGRID ID Interactor A", "BioGRID ID Interactor B"} <= set(table.first):
        named = _with_distinct_symbols(named, ends)
    edges = listed_edges(named, replace(layout, columns=columns, header=True))
    form = "BioGRID"
    if "Experimental System Type" in table.first:
        genetic = (named.cells[table.column("Experimental System Type")] == "genetic").sum()
        form += f", with {genetic:,} rows of genetic interactions" * bool(genetic)
    return replace(edges, form=form, dropped={"rows without a name": int((~is_named).sum())})


def mitab(path: Path, text: str, layout: Layout) -> Edges:
    """Nodes are each interactor's first id, without the prefix of the file's commonest database."""
    table = Table.parse(path, text, quoted=False)
    if table.width < 2:
        raise ValueError(f"{path} should have the tab-separated columns of PSI-MITAB, but has one")
    table = table.body(has_header=":" not in table.first[0] + table.first[1])
    is_named = ~table.cells[[0, 1]].isin([MISSING]).to_numpy().any(1)
    is_true = (table.cells.get(MITAB_NEGATIVE, table.cells[0]).str.lower() != "true").to_numpy()
    if (table := table.rows(is_named & is_true)).cells.empty:
        raise ValueError(f"{path} has no interaction between two named molecules")
    ends = [table.names(end).str.replace(r'\|.*|"', "", regex=True) for end in (0, 1)]
    prefix = pd.concat(ends).str.replace(":.*", ":", regex=True).mode()[0]
    first, second = (end.str.removeprefix(prefix if prefix.endswith(":") else "") for end in ends)
    types = None if layout.type_column is None else table.names(table.column(layout.type_column))
    dropped = {
        "rows without a name": int((~is_named).sum()),
        "negative results": int((is_named & ~is_true).sum()),
    }
    return Edges.between(first, second, types=types, form="PSI-MITAB", dropped=dropped)


def string(path: Path, text: str, layout: Layout) -> Edges:
    """The titles pick the proteins and the combined score. The website's export hides them in a comment."""
    edges = listed_edges(Table.parse(path, text.removeprefix("#")).compact(), layout)
    return edges if layout.columns else replace(edges, form="STRING")


def _with_distinct_symbols(table: Table, ends: list[int]) -> Table:
    """Genes of different species may share a symbol. The commonest keeps it, and the others add their id."""
    ids = [table.column(f"BioGRID ID Interactor {end}") for end in "AB"]
    symbols, genes = (pd.concat([table.cells[column] for column in columns]) for columns in (ends, ids))
    counts = pd.DataFrame({"symbol": symbols.array, "gene": genes.array}).value_counts().reset_index()
    owners = counts.drop_duplicates("symbol").gene
    cells = table.cells.copy(deep=False)
    for end, gene in zip(ends, ids, strict=True):
        cells[end] = cells[end].where(cells[gene].isin(owners), cells[end] + " (BioGRID " + cells[gene] + ")")
    return Table(table.path, cells)
