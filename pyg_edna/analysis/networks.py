"""Compare the edges of two aligned networks."""

import networkx as nx
import pandas as pd
import torch

from pyg_edna.data import Alignment
from pyg_edna.data.names import named
from pyg_edna.data.overlay import Overlay
from pyg_edna.io.convert import GraphLike, aligned_graphs


def predict_edges(alignment: Alignment, source: GraphLike, target: GraphLike) -> pd.DataFrame:
    """The edges that each graph lacks between two nodes whose partners are linked.

    Returns:
        The ``graph`` that lacks it, ``node_a``, ``node_b``, a ``score`` and the linked ``partner_a``
        and ``partner_b``, the highest score first. The score is the product of the two matches'
        confidence. It is not the probability that the edge exists.
    """
    forward = Overlay.of(alignment := alignment.to("cpu"), *aligned_graphs(alignment, source, target))
    names, confidence, tables = (alignment.source_names, alignment.target_names), alignment.confidence, []
    sides = {
        "target": (forward, confidence, names),
        "source": (forward.flipped(), confidence[forward.inverse], names[::-1]),
    }
    for side, (overlay, belief, (known, lacking)) in sides.items():
        adj, partner = overlay.source.adj, overlay.matching
        is_new = ~overlay.in_target & (partner[adj.row] >= 0) & (partner[adj.col] >= 0)
        adj = adj.keep(is_new & (overlay.directed | (adj.row < adj.col)))
        columns = {
            "graph": side,
            "node_a": named(lacking, partner[adj.row]),
            "node_b": named(lacking, partner[adj.col]),
            "score": (belief[adj.row] * belief[adj.col]).numpy(),
            "partner_a": named(known, adj.row),
            "partner_b": named(known, adj.col),
        }
        tables.append(pd.DataFrame(columns))
    table = pd.concat(tables).sort_values("score", ascending=False, kind="stable", ignore_index=True)
    table.attrs["inputs"] = alignment.inputs
    return table


def merged_network(alignment: Alignment, source: GraphLike, target: GraphLike) -> nx.Graph:
    """Both graphs as one, in which each match is a single node.

    Nodes have a ``name``, ``source_name``, ``target_name`` and ``confidence``. Edges are
    ``conserved`` or not. Both have ``found_in``: ``"both"``, ``"source"`` or ``"target"``.
    """
    if not alignment.one_to_one:
        raise ValueError("a merged network needs a one-to-one alignment")
    overlay = Overlay.of(alignment := alignment.to("cpu"), *aligned_graphs(alignment, source, target))
    left, right, matching, inverse = overlay.source.adj, overlay.target.adj, overlay.matching, overlay.inverse
    merged_id = inverse.where(inverse >= 0, len(matching) - 1 + (inverse < 0).cumsum(0))
    sources = [*map(str, alignment.source_names or range(len(matching))), ""]  # -1 reads the empty name
    targets = [*map(str, alignment.target_names or range(len(inverse))), ""]
    nodes = [*zip(range(len(matching)), matching.tolist(), alignment.confidence.tolist(), strict=True)]
    nodes += [(-1, col, 0.0) for col in (inverse < 0).nonzero()[:, 0].tolist()]

    network = (nx.DiGraph if overlay.directed else nx.Graph)(inputs=alignment.inputs)
    for number, (row, col, confidence) in enumerate(nodes):
        network.add_node(
            number,
            name=" | ".join(filter(None, [sources[row], targets[col]])),
            source_name=sources[row],
            target_name=targets[col],
            confidence=round(confidence, 4),
            found_in="target" if row < 0 else "source" if col < 0 else "both",
        )
    own, others = torch.stack([left.row, left.col]), merged_id[torch.stack([right.row, right.col])]
    kinds = {
        "both": own[:, overlay.in_target],
        "source": own[:, ~overlay.in_target],
        "target": others[:, ~overlay.in_source],
    }
    for kind, ends in kinds.items():
        network.add_edges_from(
            zip(*ends[:, overlay.directed | (ends[0] < ends[1])].tolist(), strict=True),
            conserved=kind == "both",
            found_in=kind,
        )
    return network
