"""Draw Moana's levels on Zachary's karate club and a shuffled copy. Needs matplotlib and networkx.

Matched clusters share a colour; circles and squares are the two clubs that the members split into.
"""

import sys

import matplotlib.pyplot as plt
import networkx as nx
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from pyg_edna import Moana
from pyg_edna.transforms import NoisyCopy


def main(path="karate_levels.png"):
    club = nx.karate_club_graph()
    pair = NoisyCopy(0.0, seed=0)(
        Data(edge_index=to_undirected(torch.tensor(list(club.edges)).T), num_nodes=len(club))
    )
    levels = Moana(num_levels=4)(pair).levels[1:]
    partner, layout = pair.truth[1, pair.truth[0].argsort()], nx.kamada_kawai_layout(club, weight=None)

    figure, axes = plt.subplots(2, len(levels), figsize=(10, 5.5), layout="constrained")
    for number, level, column in zip(range(2, 5), levels, axes.T, strict=True):
        colours = level.matching[level.source_cluster], level.target_cluster[partner]
        for side, colour, axis in zip(("source", "shuffled copy"), colours, column, strict=True):
            nx.draw_networkx_edges(club, layout, ax=axis, edge_color="lightgray")
            for name, shape in ("Mr. Hi", "o"), ("Officer", "s"):
                nodes = [node for node in club if club.nodes[node]["club"] == name]
                fill = [
                    plt.cm.tab20(2 * c % 20 + c // 10) if c >= 0 else "black" for c in colour[nodes].tolist()
                ]
                nx.draw_networkx_nodes(club, layout, nodes, 70, fill, shape, ax=axis)
            axis.set_title(f"{side}, level {number}: {len(colour.unique())} clusters", fontsize=10)
            axis.axis("off")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
