"""Results as tab-separated text, in the user's names."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from pyg_edna.data import Alignment


def matches_table(alignment: Alignment, source: Data, target: Data) -> pd.DataFrame:
    """One row for each source node, the most confident first. An unmatched node has an empty target."""
    partners = np.array([*target.node_names, ""], dtype=object)[alignment.matching.cpu().numpy()]
    columns = {
        "source": source.node_names,
        "target": partners,
        "confidence": alignment.confidence.cpu().numpy(),
    }
    return pd.DataFrame(columns).sort_values("confidence", ascending=False, kind="stable")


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
