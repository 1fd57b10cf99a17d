"""Formats with a grammar of lines: SIF, LEDA, Pajek and Matrix Market.

networkx has readers for LEDA and Pajek, but takes every LEDA graph that says -1 for undirected,
and Pajek's edge lists for weighted edges.
"""

import re
from collections import Counter
from io import StringIO

import pandas as pd
import scipy.io

from pyg_edna.io.cells import TEXT
from pyg_edna.io.edges import Edges

MAX_DECLARED_NODES = 10**7  # a header can declare any number in a few bytes


def sif(text: str, typed: bool) -> Edges:
    """Each line is a node, an interaction type and the nodes that it interacts with, or a node alone."""
    delimiter, rows, lone = "\t" if "\t" in text else None, [], []
    for line in _lines(text, "#"):
        node, *rest = (cell.strip() for cell in line.split(delimiter) if cell.strip())
        if len(rest) == 1:
            raise ValueError(f"the line {line!r} should have a node, a type and another node")
        rows += [(node, rest[0], other) for other in rest[1:]]
        lone += [] if rest else [node]
    table = pd.DataFrame(rows, columns=["first", "kind", "second"], dtype=TEXT)
    dropped = {"interaction types": 0 if typed or table.kind.nunique() < 2 else table.kind.nunique()}
    types = table.kind if typed else None
    return Edges.between(table["first"], table.second, lone, types=types, form="SIF", dropped=dropped)


def leda(text: str) -> Edges:
    lines = _lines(text, "#")[3:]
    direction = lines.pop(0) if lines and lines[0] in ("-1", "-2") else None
    n = int(lines[0]) if lines else 0
    if not 0 < n < len(lines) - 1 or int(lines[n + 1]) != len(lines) - n - 2:
        raise ValueError("its counts of nodes and edges do not agree with its lines")
    labels = [line.removeprefix("|{").removesuffix("}|") for line in lines[1 : n + 1]]
    pairs, values = [], []
    for line in lines[n + 2 :]:
        if not (edge := re.fullmatch(r"(\d+)\s+(\d+)\s+\d+\s+\|\{(.*)\}\|", line)):
            raise ValueError(f"the line {line!r} should be an edge")
        pairs.append((_place(edge[1], n), _place(edge[2], n)))
        values.append(edge[3])
    weights = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce")
    is_weighted = bool(weights.notna().all() and weights.nunique() > 1)
    directed = None if direction is None else direction == "-1"
    return Edges.of_pairs(
        _distinct(labels), pairs, weights.tolist() * is_weighted, directed=directed, form="LEDA"
    )


def pajek(text: str) -> Edges:
    section, labels, rows = "", list[str](), []
    for line in _lines(text, "%"):
        cells = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        if line.startswith("*"):
            if (section := cells[0].lower()) == "*vertices":
                if labels or len(cells) < 2:
                    raise ValueError("it should hold one network, with a count after *Vertices")
                labels = [""] * _declared(int(cells[1]))
            number = 0
        elif section == "*vertices":
            labels[_place(cells[0], len(labels))] = cells[1] if len(cells) > 1 else ""
        elif section in ("*edges", "*arcs") and len(cells) > 1:
            weight = cells[2] if len(cells) > 2 and not cells[2].isalpha() else None
            rows.append((cells[0], cells[1], weight, section == "*arcs"))
        elif section in ("*edgeslist", "*arcslist"):
            rows += [(cells[0], other, None, section == "*arcslist") for other in cells[1:]]
        elif section == "*matrix":
            number += 1
            rows += [(str(number), str(col), cell, True) for col, cell in enumerate(cells, 1) if float(cell)]
        else:
            raise ValueError(f"the line {line!r} has no place in the section {section!r}")
    directed = any(is_arc for *_, is_arc in rows)
    rows += [(v, u, weight, True) for u, v, weight, is_arc in rows if directed and not is_arc]
    pairs = [(_place(u, len(labels)), _place(v, len(labels))) for u, v, *_ in rows]
    weights = [weight for _, _, weight, _ in rows]
    weights *= any(weight is not None and float(weight) != 1 for weight in weights)
    return Edges.of_pairs(_distinct(labels), pairs, weights, directed=directed, form="Pajek")


def matrix_market(text: str) -> Edges:
    """Nodes are named by their numbers from 1."""
    text = text.rstrip() + "\n"
    rows, cols, entries, *_ = scipy.io.mminfo(StringIO(text))
    if rows != cols or entries > len(text):
        raise ValueError(
            f"it declares {entries:,} entries of {rows:,} by {cols:,}: it is not square, or cut short"
        )
    names = [str(number + 1) for number in range(_declared(rows))]
    return Edges.of_matrix(scipy.io.mmread(StringIO(text)), names, form="Matrix Market")


def _lines(text: str, comment: str) -> list[str]:
    return [line for line in map(str.strip, text.split("\n")) if line and not line.startswith(comment)]


def _declared(count: int) -> int:
    if not 0 < count <= MAX_DECLARED_NODES:
        raise ValueError(f"it declares {count:,} nodes, and the limit is 1 to {MAX_DECLARED_NODES:,}")
    return count


def _place(number: str, count: int) -> int:
    if not number.isdecimal() or not 1 <= int(number) <= count:
        raise ValueError(f"{number!r} is not the number of one of its {count:,} nodes")
    return int(number) - 1


def _distinct(labels: list[str]) -> list[str]:
    """A node without a label of its own gets its number."""
    counts = Counter(labels)
    return [
        label if label and counts[label] == 1 else f"{label} ({number})" if label else str(number)
        for number, label in enumerate(labels, 1)
    ]
