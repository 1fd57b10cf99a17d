"""The tables of protein interaction databases: BioGRID, PSI-MITAB and STRING."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pyg_edna.io.edges import Edges, counted
from pyg_edna.io.formats.tabular import listed_edges
from pyg_edna.io.options import Options
from pyg_edna.io.table import Table

MISSING = "-"
# PSI-MITAB's columns, from 0. Those of the two interactors are side by side.
METHOD, TAXON, KIND, MOLECULE, NEGATIVE = 6, 9, 11, 20, 35
GENETIC = r"(?i)MI:0208|genetic|sensu biogrid|synthetic|suppress|epistasis|phenotyp"
GENETIC_METHOD = "MI:0254"
ISOFORM = r"uniprotkb:\w+-(?:\d+|PRO_\d+)"
PROTEIN = r"MI:0326|MI:0327|MI:0250"  # or a peptide, or the gene that stands for it
OTHER_MOLECULES = (
    r"(?i)(?:chebi|chembl|pubchem|drugbank|rnacentral|mirbase|complex ?portal|ddbj|intact)[^:]*:"
)


def biogrid(path: Path, text: str, options: Options) -> Edges:
    """Nodes are official symbols, unless the user picks other columns."""
    table = Table.parse(path, text.removeprefix("#"), "\t")
    titled = dict(zip(table.first, (table.cells[column].iloc[1:] for column in table.cells), strict=True))
    columns = options.columns or [f"Official Symbol Interactor {end}" for end in "AB"]
    ends = [table.column(column) for column in columns[:2]]
    system = titled.get("Experimental System Type")
    taxa = [titled[title] for title in titled if re.fullmatch("Organism( ID)? Interactor [AB]", title)]
    body = table.body()
    body = body.without(body.cells[ends].isin([MISSING]).any(axis=1), "rows without a name")
    body, notes, honoured = _chosen(body, None if system is None else system == "genetic", taxa, options)
    if not options.columns and {"BioGRID ID Interactor A", "BioGRID ID Interactor B"} <= set(titled):
        body = _with_distinct_symbols(body, ends, [table.column(f"BioGRID ID Interactor {e}") for e in "AB"])
    table = replace(body, cells=pd.concat([table.cells.iloc[:1], body.cells]))
    edges = listed_edges(table, replace(options, columns=columns, header=True))
    ignored = options.beyond("columns", "type_column", *honoured, header=True)
    return replace(edges, form=_form("BioGRID", notes), unused=(), ignored=ignored)


def mitab(path: Path, text: str, options: Options) -> Edges:
    """Nodes are each interactor's first id, without the prefix of the file's commonest database."""
    table = Table.parse(path, re.sub(r"\A#(?=.*\t)", "", text), "\t")
    if table.width < 2:
        raise ValueError(f"{path} should have the tab-separated columns of PSI-MITAB, but has one")
    used = [table.column(column) for column in options.columns or (1, 2)]
    if len(used) != 2:
        raise ValueError(f"{path}: columns must name two columns of ids, as PSI-MITAB has no plain weights")
    kind = None if options.type_column is None else table.column(options.type_column)
    has_header = ":" not in table.first[0] + table.first[1]
    body = table.body(has_header)

    def cells(column: int) -> pd.Series:
        return body.cells.get(column, pd.Series(MISSING, body.cells.index, body.cells[0].dtype))

    body = body.without(body.cells[used].isin([MISSING]).any(axis=1), "rows without a name")
    body = body.without(cells(NEGATIVE).str.lower() == "true", "negative results")
    genetic = cells(KIND).str.contains(GENETIC) | cells(METHOD).str.contains(GENETIC_METHOD)
    taxa = [cells(TAXON + end).str.extract(r"taxid:(-?\d+)")[0].fillna("") for end in (0, 1)]
    body, notes, honoured = _chosen(body, genetic, taxa, options)
    is_other = [
        cells(end).str.match(OTHER_MOLECULES).where(molecule == MISSING, ~molecule.str.contains(PROTEIN))
        for end, molecule in enumerate(map(cells, (MOLECULE, MOLECULE + 1)))
    ]
    notes["rows with isoforms or chains"] = (cells(0).str.match(ISOFORM) | cells(1).str.match(ISOFORM)).sum()
    notes["rows with interactors that are not proteins"] = (is_other[0] | is_other[1]).sum()
    ends = [body.names(end).str.replace(r'\|.*|"', "", regex=True) for end in used]
    prefix = pd.concat(ends).str.replace(":.*", ":", regex=True).mode()[0]
    first, second = (end.str.removeprefix(prefix if prefix.endswith(":") else "") for end in ends)
    return Edges.between(
        first,
        second,
        types=None if kind is None else body.names(kind),
        form=_form("PSI-MITAB", notes),
        dropped=body.skipped,
        ignored=options.beyond("columns", "type_column", *honoured, header=has_header),
    )


def string(path: Path, text: str, options: Options) -> Edges:
    """The titles pick the proteins and the combined score. The website's export hides them in a comment."""
    table = Table.parse(path, text.removeprefix("#")).compact()
    ids = [n for n, title in enumerate(table.first) if re.fullmatch(r"protein[12]|node[12]_string_id", title)]
    body = table.body()
    taxa = [body.cells[column].str.replace(r"\..*|^\D.*", "", regex=True) for column in ids]
    body, notes, honoured = _chosen(body, None, taxa, options)
    table = replace(body, cells=pd.concat([table.cells.iloc[:1], body.cells]))
    edges = listed_edges(table, replace(options, header=True))
    ignored = options.beyond("columns", "type_column", *honoured, header=True)
    return replace(edges, form=_form(edges.form if options.columns else "STRING", notes), ignored=ignored)


def _chosen(
    body: Table, genetic: pd.Series | None, taxa: list[pd.Series], options: Options
) -> tuple[Table, dict[str, int], list[str]]:
    """The rows that the user wants, counts of the doubtful among them, and the filters that apply."""
    notes, honoured = {}, []
    if genetic is not None and options.physical:
        body = body.without(genetic[body.cells.index], "rows of genetic interactions")
    if len(taxa) == 2:
        first, second = (taxon[body.cells.index] for taxon in taxa)
        if options.taxon is not None:
            if (is_other := (first != str(options.taxon)) | (second != str(options.taxon))).all():
                commonest = first.value_counts().index[:5].tolist()
                raise ValueError(
                    f"{body.path} has no row within the taxon {options.taxon}, but has {commonest}"
                )
            body = body.without(is_other, "rows of other taxa")
        is_crossing = (first != second) & first.str.isdecimal() & second.str.isdecimal()
        notes["cross-species rows"], honoured = is_crossing[body.cells.index].sum(), ["taxon"]
    if genetic is not None:
        notes = {"rows of genetic interactions": genetic[body.cells.index].sum()} | notes
        honoured.append("physical")
    if body.cells.empty:
        raise ValueError(
            f"{body.path} has no interaction left; it had {', '.join(counted(body.skipped)) or 'none'}"
        )
    return body, notes, honoured


def _form(name: str, notes: dict[str, int]) -> str:
    return name + f", with {', '.join(counted(notes))}" * any(notes.values())


def _with_distinct_symbols(table: Table, ends: list[int], ids: list[int]) -> Table:
    """Genes of different species may share a symbol. The commonest keeps it, and the others add their id."""
    symbols, genes = (pd.concat([table.cells[column] for column in columns]) for columns in (ends, ids))
    counts = pd.DataFrame({"symbol": symbols.array, "gene": genes.array}).value_counts().reset_index()
    owners = counts.drop_duplicates("symbol").gene
    cells = table.cells.copy(deep=False)
    for end, gene in zip(ends, ids, strict=True):
        cells[end] = cells[end].where(cells[gene].isin(owners), cells[end] + " (BioGRID " + cells[gene] + ")")
    return replace(table, cells=cells)
