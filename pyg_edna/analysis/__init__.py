"""What an alignment says of one network, given the other."""

from pyg_edna.analysis.labels import transfer_labels
from pyg_edna.analysis.networks import merged_network, predict_edges

__all__ = ["merged_network", "predict_edges", "transfer_labels"]
