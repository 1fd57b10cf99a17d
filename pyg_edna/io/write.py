"""Results as tab-separated text, in the user's names."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from pyg_edna.data import Alignment, Level


def matches_table(alignment: Alignment, source: Data, target: Data) -> pd.DataFrame:
    """One row for each source node, the most confident first. An unmatched node has an empty target."""
    partners = np.array([*target.node_names, ""], dtype=object)[alignment.matching.cpu().numpy()]
    columns = {
        "source": source.node_names,
        "target": partners,
        "confidence": alignment.confidence.cpu().numpy(),
    }
    return pd.DataFrame(columns).sort_values("confidence", ascending=False, kind="stable")


def clusters_table(levels: Iterable[Level], source: Data, target: Data) -> pd.DataFrame:
    """One row for each node at each level: its cluster, the cluster matched to that, and their score."""
    tables = []
    for number, level in enumerate(levels, 1):
        matching, score = (
            level.matching.cpu().numpy(),
            level.candidates.score_of(level.matching).cpu().numpy(),
        )
        pairs = pd.DataFrame({"source": range(len(matching)), "target": matching, "score": score})[
            matching >= 0
        ]
        pairs = pairs.astype({"source": "Int64", "target": "Int64"})
        sides = (
            ("source", "target", source, level.source_cluster),
            ("target", "source", target, level.target_cluster),
        )
        for side, other, graph, cluster in sides:
            nodes = pd.DataFrame(
                {"level": number, "graph": side, "node": graph.node_names, "cluster": cluster.cpu()}
            )
            partners = pairs.set_index(side).rename(columns={other: "matched_cluster"})
            tables.append(nodes.join(partners, on="cluster").sort_values("cluster", kind="stable"))
    return pd.concat(tables)


def check_output(path: Path, others: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot take a table, or that would replace one of ``others``."""
    if path.suffix.lower() in (".csv", ".xls", ".xlsx"):
        raise ValueError(f"{path}: the output is tab-separated text, so name it .tsv")
    if not os.access(path.resolve().parent, os.W_OK) or not path.resolve().parent.is_dir():
        raise ValueError(f"{path}: the folder {path.parent} does not exist or cannot be written to")
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file")
    for other in others:
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise ValueError(f"{path} would replace {other}: choose another name")


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write the whole file or nothing. A name that ends in .gz is compressed."""
    check_output(Path(path))
    path = Path(path).resolve()
    with TemporaryDirectory(dir=path.parent, prefix=".pyg-edna-") as folder:
        draft = Path(folder) / path.name
        table.to_csv(draft, sep="\t", index=False, float_format="%.4g", lineterminator="\n")
        draft.replace(path)
