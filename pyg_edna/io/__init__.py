"""Files and other libraries' graphs in, tables and networks out, in the user's own node names."""

from pyg_edna.io.annotations import read_annotations
from pyg_edna.io.convert import as_graphs
from pyg_edna.io.graphs import read_graph, read_triples
from pyg_edna.io.nodes import read_features, read_labels
from pyg_edna.io.pairs import read_matches, read_pairs
from pyg_edna.io.priors import read_prior
from pyg_edna.io.samples import neighbor_graph
from pyg_edna.io.write import clusters_table, write_network, write_table

__all__ = [
    "as_graphs",
    "clusters_table",
    "neighbor_graph",
    "read_annotations",
    "read_features",
    "read_graph",
    "read_labels",
    "read_matches",
    "read_pairs",
    "read_prior",
    "read_triples",
    "write_network",
    "write_table",
]
