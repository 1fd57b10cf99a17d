"""Files in and out, in the user's own node names."""

from pyg_edna.io.edges import read_graph
from pyg_edna.io.named import read_features, read_labels, read_pairs, read_prior
from pyg_edna.io.write import clusters_table, matches_table, write_table

__all__ = [
    "clusters_table",
    "matches_table",
    "read_features",
    "read_graph",
    "read_labels",
    "read_pairs",
    "read_prior",
    "write_table",
]
