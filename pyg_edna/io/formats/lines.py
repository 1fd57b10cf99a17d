"""Formats with a grammar of lines: SIF, LEDA and Matrix Market.

networkx has a reader for LEDA, but takes every graph that says -1 for undirected.
"""

import re
from collections import Counter
from dataclasses import replace
from io import StringIO

import pandas as pd
import scipy.io

from pyg_edna.io.cells import TEXT
from pyg_edna.io.edges import Edges, check_declared
from pyg_edna.io.options import Options


def sif(text: str, options: Options) -> Edges:
    """Each line is a node, an interaction type and the nodes that it interacts with, or a node alone."""
    delimiter, rows, lone = "\t" if "\t" in text else None, [], []
    typed = str(options.type_column) == "2"
    for line in filled_lines(text, "#"):
        node, *rest = (cell.strip() for cell in line.split(delimiter) if cell.strip())
        if len(rest) == 1:
            raise ValueError(f"the line {line!r} should have a node, a type and another node")
        rows += [(node, rest[0], other) for other in rest[1:]]
        lone += [] if rest else [node]
    table = pd.DataFrame(rows, columns=["first", "kind", "second"], dtype=TEXT)
    names = {*table["first"], *table.second}
    for node in lone:
        if node not in names and len(words := node.split()) > 2 and names.intersection(words):
            raise ValueError(f"the line {node!r} has spaces where the other lines have tabs")
    dropped = {"interaction types": 0 if typed or table.kind.nunique() < 2 else table.kind.nunique()}
    types, ignored = (table.kind, options.beyond("type_column")) if typed else (None, options.beyond())
    return Edges.between(
        table["first"], table.second, lone, types=types, form="SIF", dropped=dropped, ignored=ignored
    )


def leda(text: str, options: Options) -> Edges:
    lines = filled_lines(text, "#")[3:]
    direction = lines.pop(0) if lines and lines[0] in ("-1", "-2") else None
    n = int(lines[0]) if lines else 0
    if not 0 < n < len(lines) - 1 or int(lines[n + 1]) != len(lines) - n - 2:
        raise ValueError("its counts of nodes and edges do not agree with its lines")
    labels = [line.removeprefix("|{").removesuffix("}|").strip() for line in lines[1 : n + 1]]
    pairs, values = [], []
    for line in lines[n + 2 :]:
        if not (edge := re.fullmatch(r"(\d+)\s+(\d+)\s+\d+\s+\|\{(.*)\}\|", line)):
            raise ValueError(f"the line {line!r} should be an edge")
        pairs.append((node_place(edge[1], n), node_place(edge[2], n)))
        values.append(edge[3])
    weights = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce")
    is_weighted = bool(weights.notna().all() and weights.nunique() > 1)
    directed = None if direction is None else direction == "-1"
    edges = Edges.of_pairs(distinct_names(labels), pairs, weights.tolist() * is_weighted, directed=directed)
    unused = ["the edges' labels"] * (len(set(values)) > 1 and not is_weighted)
    return replace(edges, form="LEDA", unused=unused, ignored=options.beyond())


def matrix_market(text: str, options: Options) -> Edges:
    """Nodes are named by their numbers from 1."""
    text = text.rstrip() + "\n"
    rows, cols, entries, *_ = scipy.io.mminfo(StringIO(text))
    if rows != cols or entries > len(text):
        raise ValueError(
            f"it declares {entries:,} entries of {rows:,} by {cols:,}: it is not square, or cut short"
        )
    names = [str(number + 1) for number in range(check_declared(rows))]
    matrix = scipy.io.mmread(StringIO(text))
    return Edges.of_matrix(matrix, names, form="Matrix Market", ignored=options.beyond())


def filled_lines(text: str, comment: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line and not line.startswith(comment)]


def node_place(number: str, count: int) -> int:
    if not number.isdecimal() or not 1 <= int(number) <= count:
        raise ValueError(f"{number!r} is not the number of one of its {count:,} nodes")
    return int(number) - 1


def distinct_names(labels: list[str]) -> list[str]:
    """A node without a label of its own gets its number."""
    counts = Counter(labels)
    return [
        label if label and counts[label] == 1 else f"{label} ({number})" if label else str(number)
        for number, label in enumerate(labels, 1)
    ]
