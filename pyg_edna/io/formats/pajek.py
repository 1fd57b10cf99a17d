"""Pajek's networks and projects. networkx takes its edge lists for weighted edges, and has no projects."""

import re
from collections.abc import Iterator

import pandas as pd

from pyg_edna.io.edges import Edges, check_declared
from pyg_edna.io.formats.lines import distinct_names, filled_lines, node_place
from pyg_edna.io.options import ChoiceError, Options
from pyg_edna.io.table import NUMBER

OTHER_OBJECTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
TYPE_COLUMN = "relation"

Section = tuple[list[str], list[list[str]]]  # the cells of its first line, and of the others
Line = tuple[str, str, str | None, bool, str]  # two ends, the weight, whether it is an arc, and the relation


def pajek(text: str, options: Options) -> Edges:
    networks, num_others = _networks(text)
    if not networks:
        raise ValueError("it holds no network")
    titles = distinct_names([title for title, _ in networks])
    chosen = [
        sections
        for title, (_, sections) in zip(titles, networks, strict=True)
        if options.sheet in (title, None) or len(networks) == 1
    ]
    if len(chosen) != 1:
        raise ChoiceError(f"it has the networks {titles}: pick one with --sheet (in Python, sheet=)")
    (head, vertices), *sections = chosen[0]
    if head[0].lower() != "*vertices" or len(head) < 2:
        raise ValueError("a network should start with *Vertices and their count")
    labels = [""] * check_declared(int(head[1]))
    for cells in vertices:
        labels[node_place(cells[0], len(labels))] = cells[1].strip() if len(cells) > 1 else ""
    first_mode = int(head[2]) if len(head) > 2 else 0
    lines = [line for section in sections for line in _lines(section, len(labels), first_mode)]
    directed = any(line[3] for line in lines)
    lines += [(v, u, weight, True, kind) for u, v, weight, is_arc, kind in lines if directed and not is_arc]
    weights, relations = [line[2] for line in lines], pd.Series([line[4] for line in lines], dtype=object)
    typed = options.type_column == TYPE_COLUMN
    dropped = {"other networks": len(networks) - 1, "partitions, vectors and the like": num_others}
    dropped["kinds of relation"] = 0 if typed or relations.nunique() < 2 else relations.nunique()
    return Edges.of_pairs(
        distinct_names(labels),
        [(node_place(u, len(labels)), node_place(v, len(labels))) for u, v, *_ in lines],
        weights * any(weight is not None and float(weight) != 1 for weight in weights),
        types=relations if typed else None,
        directed=directed,
        form="Pajek",
        dropped=dropped,
        ignored=options.beyond(*["sheet"] * (options.sheet in titles), *["type_column"] * typed),
    )


def _networks(text: str) -> tuple[list[tuple[str, list[Section]]], int]:
    """The title and the sections of each network, and the number of a project's other objects."""
    networks: list[tuple[str, list[Section]]] = []
    sections: list[Section] = []
    num_others = 0
    for line in filled_lines(text, "%"):
        cells = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        if (word := cells[0].lower()) in OTHER_OBJECTS:
            sections, num_others = [(cells, [])], num_others + 1
        elif word == "*network":
            networks.append((" ".join(cells[1:]), sections := []))
        elif line.startswith("*"):
            if not networks and not num_others:
                networks.append(("", sections))
            sections.append((cells, []))
        elif sections:
            sections[-1][1].append(cells)
        else:
            raise ValueError(f"the line {line!r} is in no section")
    return [network for network in networks if network[1]], num_others


def _lines(section: Section, n: int, first_mode: int) -> Iterator[Line]:
    head, rows = section
    word, relation = head[0].lower(), head[-1] if len(head) > 1 and head[1].startswith(":") else ""
    if word == "*matrix":  # of a two-mode network, only the block between the modes
        cells, width = [cell for row in rows for cell in row], n - first_mode
        if len(cells) != (first_mode or n) * width:
            raise ValueError(f"its matrix has {len(cells):,} entries, not {first_mode or n:,} by {width:,}")
        for place, cell in enumerate(cells):
            if float(cell):
                yield (
                    str(1 + place // width),
                    str(1 + first_mode + place % width),
                    cell,
                    not first_mode,
                    relation,
                )
    elif word in ("*edgeslist", "*arcslist"):
        for first, *others in rows:
            yield from ((first, other, None, word == "*arcslist", relation) for other in others)
    elif word in ("*edges", "*arcs"):
        for row in rows:
            own, cells = (f":{row[0][:-1]}", row[1:]) if row[0].endswith(":") else (relation, row)
            if len(cells) < 2:
                raise ValueError(f"the line {' '.join(row)!r} should have two nodes")
            has_weight = len(cells) > 2 and (
                re.fullmatch(NUMBER, cells[2]) or not re.match(r"[a-zA-Z[]", cells[2])
            )
            yield cells[0], cells[1], cells[2] if has_weight else None, word == "*arcs", own
    else:
        raise ValueError(f"a network has no section {head[0]!r} here")
