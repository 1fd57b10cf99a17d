"""Formats whose nodes and edges have attributes: GML, GraphML and networkx's edge lists."""

import html
import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from pyg_edna.io.attributes import attributed_edges
from pyg_edna.io.edges import Edges
from pyg_edna.io.formats.lines import filled_lines
from pyg_edna.io.options import Options

WEIGHT_KEYS = ("weight", "value")
NAME_KEYS = ("name", "label")
GML_ITEM = re.compile(r'([A-Za-z_]\w*+)\s*+("[^"]*"|\[|[^\s\[\]"]+)|(#.*|\]|\S+)')


def gml(text: str, options: Options) -> Edges:
    """Parsed here, as networkx takes ten times as long and refuses an edge that is repeated."""
    graphs = [value for key, value in _gml_items(text) if key == "graph"]
    if len(graphs) != 1 or not isinstance(graph := graphs[0], list):
        raise ValueError("it should hold one graph")
    nodes, edges = dict[str, dict[str, Any]](), list[tuple[str, str, dict[str, Any]]]()
    for kind, items in (item for item in graph if item[0] in ("node", "edge")):
        values, keys = (
            dict(items if isinstance(items, list) else ()),
            ("id",) if kind == "node" else ("source", "target"),
        )
        if missing := [key for key in keys if key not in values]:
            raise ValueError(
                f"{kind} number {len(nodes if kind == 'node' else edges) + 1} has no {missing[0]}"
            )
        if kind == "edge":
            edges.append((str(values.pop("source")), str(values.pop("target")), values))
        elif nodes.setdefault(name := str(values.pop("id")), values) is not values:
            raise ValueError(f"the node id {name} is repeated")
    return _edges(nodes, edges, bool(dict(graph).get("directed")), "GML", options)


def _gml_items(text: str) -> list[tuple[str, Any]]:
    """Keys with their values, of which one in brackets is such a list again."""
    stack: list[list[tuple[str, Any]]] = [[]]
    for key, value, rest in GML_ITEM.findall(text):
        if value == "[":
            stack[-1].append((key, inner := list[tuple[str, Any]]()))
            stack.append(inner)
        elif key:
            stack[-1].append((key, int(value) if value.isdecimal() else _gml_value(value)))
        elif rest == "]" and len(stack) > 1:
            stack.pop()
        elif rest[0] != "#":
            raise ValueError(f"a key and its value should stand where it has {rest[:40]!r}")
    if len(stack) > 1:
        raise ValueError("a bracket is never closed")
    return stack[0]


def _gml_value(text: str) -> str | float:
    if text[0] == '"':
        return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text[1:-1])
    for form in int, float:
        with suppress(ValueError):
            return form(text)
    return text


def edge_list(text: str, options: Options) -> Edges:
    """What ``networkx.write_edgelist`` writes: two names and a dict."""
    edges = []
    for line in filled_lines(text, "# "):
        if not (row := re.fullmatch(r"(\S+?)[\s,;]+(\S+?)[\s,;]+(\{.*\})", line)):
            raise ValueError(f"the line {line!r} should have two names without spaces, and a dict")
        try:  # NumPy prints its numbers as calls
            values = dict(literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", row[3])))
        except (SyntaxError, TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"the line {line!r} should end with a dict of plain values") from error
        edges.append((row[1], row[2], values))
    nodes: dict[str, dict[str, Any]] = {name: {} for name in sorted({n for edge in edges for n in edge[:2]})}
    return _edges(nodes, edges, None, "a networkx edge list", options)


def graphml(text: str, options: Options) -> Edges:
    """Read with ElementTree, as networkx gives up on attributes that alignment has no use for."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"the XML is malformed: {error}") from error
    if len(graphs := root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
        raise ValueError("it should hold one graph, without hyperedges")
    keys = root.findall("{*}key")
    titles = {key.get("id"): key.get("attr.name", key.get("id", "")) for key in keys}
    defaults = {
        kind: {
            titles[k.get("id")]: k.findtext("{*}default")
            for k in keys
            if k.get("for", "all") in (kind, "all")
        }
        for kind in ("node", "edge")
    }

    def values(element: ElementTree.Element, kind: str) -> dict[str, Any]:
        own = {titles.get(data.get("key"), ""): (data.text or "").strip() or None for data in element}
        return defaults[kind] | own

    nodes = {node.get("id", ""): values(node, "node") for node in graphs[0].iterfind(".//{*}node")}
    default = "true" if graphs[0].get("edgedefault") == "directed" else "false"
    links = [
        (edge, edge.get("directed", default) in ("true", "1")) for edge in graphs[0].iterfind(".//{*}edge")
    ]
    directed, edges = any(is_arc for _, is_arc in links), []
    for edge, is_arc in links:
        u, v, own = edge.get("source", ""), edge.get("target", ""), values(edge, "edge")
        edges += [(u, v, own)] + [(v, u, own)] * (directed and not is_arc)
    return _edges(nodes, edges, directed, "GraphML", options)


def _edges(
    nodes: dict[str, dict[str, Any]],
    edges: Sequence[tuple[str, str, dict[str, Any]]],
    directed: bool | None,
    form: str,
    options: Options,
) -> Edges:
    """The options name attributes, as if the edges were a table with ``source`` and ``target``."""
    if unknown := [end for edge in edges for end in edge[:2] if end not in nodes]:
        raise ValueError(f"an edge joins {unknown[0]!r}, which is not declared as a node")
    names = list(nodes)
    if all(re.fullmatch(r"n?\d+", node) for node in nodes):  # ids that the writing program made up
        for key in NAME_KEYS:
            labels = [str(values[key]).strip() for values in nodes.values() if values.get(key) is not None]
            if len(set(labels)) == len(nodes):
                names, form = labels, f"{form}, named by {key}"
                nodes = {node: values | {key: None} for node, values in nodes.items()}
                break
    keys = {key for *_, values in edges for key, value in values.items() if value is not None}
    weight = [key for title in WEIGHT_KEYS for key in sorted(keys, key=str) if str(key).lower() == title]
    honoured = ["type_column", "attributes"]
    if [str(column) for column in options.columns or ()][:2] in (["source", "target"], ["1", "2"]):
        weight, honoured = list(map(str, options.columns or ()))[2:], [*honoured, "columns"]
    chosen = {"edge_weight": weight[0] if weight else None, "edge_type": options.type_column}
    found = attributed_edges(nodes, edges, chosen | dict(options.attributes or {}))
    return replace(found, names=names, directed=directed, form=form, ignored=options.beyond(*honoured))
