"""One self-contained page about a joint alignment."""

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

from pyg_edna.analysis import consensus_network
from pyg_edna.data import JointAlignment
from pyg_edna.data.alignment import SURE
from pyg_edna.io.convert import GraphLike
from pyg_edna.runtime.files import drafted
from pyg_edna.viz.charts import plot_confidence
from pyg_edna.viz.page import MAX_ROWS, embedded, template


def write_joint_report(
    joint: JointAlignment, graphs: Iterable[GraphLike] | Mapping[Hashable, GraphLike], path: str | Path
) -> None:
    """Write an HTML page with the verdict, how well each graph fits, and a searchable table of the groups."""
    joint, network = joint.to("cpu"), consensus_network(joint, graphs)
    edges, read = network.edge_graphs, joint.settings.get("graphs") or [None] * len(joint.groups)
    shared = (edges & (network.edge_weight > 1)[:, None]).sum(0) / edges.sum(0).clamp(min=1)
    rows = [
        {
            "name": name,
            "nodes": len(group),
            "grouped": int((group >= 0).sum()),
            "sure": int((confidence > SURE).sum()),
            "shared": share,
            "summary": summary or f"{len(group):,} nodes",
        }
        for name, group, confidence, share, summary in zip(
            joint.graph_names, joint.groups, joint.confidence, shared.tolist(), read, strict=True
        )
    ]
    shown = slice(MAX_ROWS // len(rows))
    table = {
        "members": [[[*map(str, own)] for own in group] for group in network.members[shown]],
        "confidence": [round(value, 3) for value in network.confidence[shown].tolist()],
    }
    with drafted(path, joint.inputs, ".html") as draft:
        page = template("joint").render(
            alignment=joint,
            graphs=rows,
            whole=int(network.node_graphs.all(1).sum()),
            threshold=SURE,
            plots=embedded({"confidence": lambda: plot_confidence(joint)}),
            table=table,
        )
        draft.write_text(page, "utf-8")
