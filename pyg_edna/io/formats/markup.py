"""Formats whose nodes and edges have attributes: GML, GraphML and networkx's edge lists."""

import re
from ast import literal_eval
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from pyg_edna.io.attributes import attributed_edges
from pyg_edna.io.edges import Edges
from pyg_edna.io.formats.lines import filled_lines
from pyg_edna.io.options import Options

WEIGHT_KEYS = ("weight", "value")
NAME_KEYS = ("name", "label")


def gml(text: str, options: Options) -> Edges:
    # networkx refuses a repeated edge unless the file declares a multigraph, which few do.
    text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    try:
        graph = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, AttributeError, IndexError, RecursionError, TypeError) as error:
        raise ValueError(str(error)) from error
    nodes = {str(node): values for node, values in graph.nodes(data=True)}
    edges = [(str(u), str(v), values) for u, v, values in graph.edges(data=True)]
    return _edges(nodes, edges, graph.is_directed(), "GML", options)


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
