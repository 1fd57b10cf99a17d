"""Measurements of cells or other samples, as a graph of nearest neighbours."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from scipy.sparse.linalg import aslinearoperator, svds
from torch_geometric.data import Data

from pyg_edna.data.checks import check_count, check_finite
from pyg_edna.io.table import Table, as_numbers
from pyg_edna.io.titles import titled_columns
from pyg_edna.runtime.threads import in_blocks
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.neighbors import nearest

NUM_COMPONENTS = 50  # the field's usual number
MAX_EDGE_COLUMNS = 3  # a table of no more columns is edges, or points in space


def neighbor_graph(samples: Any, k: int = 10) -> Data:
    """Link each sample to its ``k`` nearest, by correlation, or in up to three dimensions by distance.

    Over 100 columns are first reduced to 50 principal components. Counts are not normalised.

    Args:
        samples: A row for each: a tensor, an array, a SciPy matrix, a DataFrame with names as its index, an
            ``AnnData``, or the path of an ``.h5ad`` file or of a table with names in its first column.
            Of an ``AnnData``, ``obsm["X_pca"]`` is used if present, and otherwise ``X``.
    """
    notes = {"path": str(Path(samples).resolve())} if isinstance(samples, str | Path) else {}
    values, names = _matrix(_read(Path(samples)) if notes else samples)
    if values.ndim != 2 or (n := values.shape[0]) < 2 or not values.shape[1]:
        raise ValueError(
            f"samples must be a matrix with a row for each of two or more, got {list(values.shape)}"
        )
    if names is not None and not names.is_unique:
        raise ValueError(f"two samples are called {names[names.duplicated()][0]!r}: give each its own name")
    points, group = _points(values), torch.zeros(n, dtype=torch.long)
    with in_blocks():
        index = nearest(
            points, points, check_count("k", k) + 1, group, group, wide=points.size(1) > MAX_EDGE_COLUMNS
        )
    links = Candidates(index, index.float(), n).to_csr(index != torch.arange(n)[:, None]).both_ways()
    summary = f"{n:,} samples of {values.shape[1]:,} features, each linked to its {min(k, n - 1)} nearest"
    edge_index, listed = torch.stack([links.row, links.col]), list(range(n) if names is None else names)
    return Data(edge_index=edge_index, num_nodes=n, node_names=listed, summary=summary, **notes)


def holds_samples(value: Any) -> bool:
    if isinstance(value, str | Path):
        return Path(value).suffix.lower() == ".h5ad"
    return hasattr(value, "obs_names") or is_rectangular(value)


def is_rectangular(value: Any) -> bool:
    """Whether it is a matrix of numbers that can be neither an adjacency nor a list of edges."""
    if isinstance(value, pd.DataFrame):
        is_matrix = all(map(pd.api.types.is_numeric_dtype, value.dtypes)) and not titled_columns(
            [*map(str, value.columns)]
        )
    else:
        is_matrix = isinstance(value, np.ndarray | torch.Tensor) or scipy.sparse.issparse(value)
    least = 0 if scipy.sparse.issparse(value) else MAX_EDGE_COLUMNS
    return is_matrix and value.ndim == 2 and value.shape[0] != value.shape[1] and min(value.shape) > least


def _read(path: Path) -> Any:
    if path.suffix.lower() == ".h5ad":
        try:
            import anndata
        except ImportError as error:
            raise ImportError(f'{path} needs anndata: pip install "pyg-edna[cells]"') from error
        return anndata.read_h5ad(path)
    table = Table.read(path, marked_names=False)
    body = table.body(
        table.is_titled or not table.first[0] or np.isnan(as_numbers(table.cells.iloc[0, 1:])).any()
    )
    if table.width < 2 or body.cells[0].str.fullmatch(r"-?\d*[.,]\d+([eE].*)?").mean() > 1 / 2:
        raise ValueError(f"{path} needs each sample's name in its first column, and then its features")
    return pd.DataFrame(body.matrix(range(1, table.width)), body.names(0).tolist())


def _matrix(samples: Any) -> tuple[Any, pd.Index | None]:
    if hasattr(samples, "obs_names"):
        return _matrix(samples.obsm.get("X_pca", samples.X))[0], samples.obs_names
    if scipy.sparse.issparse(samples):
        check_finite("samples", (matrix := scipy.sparse.csr_array(samples, dtype=np.float32)).data)
        return matrix, None
    names = samples.index if isinstance(samples, pd.DataFrame) else None
    values = samples.to_dense().detach().cpu() if isinstance(samples, torch.Tensor) else np.asarray(samples)
    return check_finite("samples", values).float().numpy(), names


def _points(values: Any) -> torch.Tensor:
    if values.shape[1] > 2 * NUM_COMPONENTS and values.shape[0] > 2 * NUM_COMPONENTS:
        mean, ones = values.mean(0)[None], np.ones((values.shape[0], 1), np.float32)
        centred = aslinearoperator(values) - aslinearoperator(ones) @ aslinearoperator(mean)
        left, scales, _ = svds(
            centred, NUM_COMPONENTS, v0=np.random.default_rng(0).random(min(values.shape), np.float32)
        )
        return torch.nn.functional.normalize(torch.tensor(left * scales).float())
    points = torch.tensor(values.toarray() if scipy.sparse.issparse(values) else values)
    if points.size(1) <= MAX_EDGE_COLUMNS:
        return points
    return torch.nn.functional.normalize(points - points.mean(1, keepdim=True))
