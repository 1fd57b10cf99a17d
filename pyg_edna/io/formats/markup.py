"""Formats that nest: GML and GraphML."""

import re
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from pyg_edna.io.edges import Edges

WEIGHT_KEYS = ("weight", "value")
NAME_KEYS = ("name", "label")


def gml(text: str) -> Edges:
    # networkx refuses a repeated edge unless the file declares a multigraph, which few do.
    text = re.sub(r"(?m)^\s*graph\s*\[", "graph [ multigraph 1 ", text, count=1)
    try:
        graph = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, AttributeError, IndexError, RecursionError, TypeError) as error:
        raise ValueError(str(error)) from error
    nodes = {str(node): values for node, values in graph.nodes(data=True)}
    edges = [(str(u), str(v), values) for u, v, values in graph.edges(data=True)]
    return _edges(nodes, edges, graph.is_directed(), "GML")


def graphml(text: str) -> Edges:
    """Read with ElementTree, as networkx gives up on attributes that alignment has no use for."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"the XML is malformed: {error}") from error
    if len(graphs := root.findall("{*}graph")) != 1 or root.find(".//{*}hyperedge") is not None:
        raise ValueError("it should hold one graph, without hyperedges")
    keys = root.findall("{*}key")
    titles = {key.get("id"): key.get("attr.name", "") for key in keys}
    defaults = {titles[key.get("id")]: key.findtext("{*}default") for key in keys if key.get("for") == "edge"}

    def values(element: ElementTree.Element) -> dict[str, Any]:
        return {titles.get(data.get("key"), ""): (data.text or "").strip() or None for data in element}

    nodes = {node.get("id", ""): values(node) for node in graphs[0].iterfind(".//{*}node")}
    default = "true" if graphs[0].get("edgedefault") == "directed" else "false"
    links = [(edge, edge.get("directed", default) == "true") for edge in graphs[0].iterfind(".//{*}edge")]
    directed, edges = any(is_arc for _, is_arc in links), []
    for edge, is_arc in links:
        u, v, own = edge.get("source", ""), edge.get("target", ""), defaults | values(edge)
        edges += [(u, v, own)] + [(v, u, own)] * (directed and not is_arc)
    return _edges(nodes, edges, directed, "GraphML")


def _edges(
    nodes: dict[str, dict[str, Any]],
    edges: Sequence[tuple[str, str, dict[str, Any]]],
    directed: bool,
    form: str,
) -> Edges:
    place = {node: number for number, node in enumerate(nodes)}
    if unknown := [end for edge in edges for end in edge[:2] if end not in place]:
        raise ValueError(f"an edge joins {unknown[0]!r}, which is not declared as a node")
    names = list(nodes)
    if all(
        re.fullmatch(r"n?\d+", node) for node in nodes
    ):  # such ids were made up by the program that wrote them
        for key in NAME_KEYS:
            labels = [values.get(key) for values in nodes.values()]
            if None not in labels and len(set(map(str, labels))) == len(labels):
                names, form = list(map(str, labels)), f"{form}, named by {key}"
                break
    key = next((key for key in WEIGHT_KEYS if any(values.get(key) is not None for *_, values in edges)), "")
    weights = [values.get(key) for *_, values in edges] if key else []
    return Edges.of_pairs(
        names, [(place[u], place[v]) for u, v, _ in edges], weights, directed=directed, form=form
    )
