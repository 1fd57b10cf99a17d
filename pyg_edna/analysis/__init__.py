"""What an alignment says of one network, given the other."""

from pyg_edna.analysis.consensus import consensus_network
from pyg_edna.analysis.labels import transfer_labels
from pyg_edna.analysis.modules import conserved_modules
from pyg_edna.analysis.networks import merged_network, predict_edges
from pyg_edna.analysis.relations import relation_map

__all__ = [
    "consensus_network",
    "conserved_modules",
    "merged_network",
    "predict_edges",
    "relation_map",
    "transfer_labels",
]
