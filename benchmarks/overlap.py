"""Pairs that overlap in part: pieces of the protein network, and proteins across species."""

import warnings

import networkx as nx
import pandas as pd
import torch
from common import bare, find, noisy, show
from torch_geometric.transforms import BaseTransform, Compose

from pyg_edna import PairData, align, io, metrics
from pyg_edna.data import Random
from pyg_edna.inference.matching import match
from pyg_edna.sparse import Candidates, Csr
from pyg_edna.transforms import OnSides, RemoveNodes, SplitAnchors


def partial_overlap(seed):
    sides = [OnSides(RemoveNodes(0.3, 2 * seed + k), side) for k, side in enumerate(("source", "target"))]
    pair = Compose([*sides, SplitAnchors(0.05, seed)])(noisy("ppi", 0.0, seed))
    matching = align(pair, seed=seed, min_confidence=0.9).matching
    found, proposed = (
        metrics.accuracy(matching, pair.truth),
        int((matching >= 0).sum()) - pair.anchors.size(1),
    )
    return {
        "seed": seed,
        "precision": 100 * found * pair.truth.size(1) / proposed,
        "shared nodes found": 100 * found,
    }


class Piece(BaseTransform):
    """The first 500 nodes of a breadth-first search from a random edge."""

    def __init__(self, seed):
        self.seed = seed

    def forward(self, data):
        root = int(data.edge_index[0, Random(self.seed).integers(data.num_edges)])
        return data.subgraph(
            torch.tensor(list(nx.bfs_tree(nx.Graph(data.edge_index.T.tolist()), root))[:500]).sort().values
        )


def piece(seed):
    pair = Compose([OnSides(Piece(seed), "source"), SplitAnchors(10 / 500, seed)])(noisy("ppi", 0.0, seed))
    return {"seed": seed, "piece placed right": 100 * metrics.accuracy(align(pair, seed=seed), pair.truth)}


def across_species(name, annotation):
    """For the prior alone and for EDNA: all matched pairs, and their annotations."""
    graphs = [io.read_graph(find(f"pairs/{name}/{side}"), header=False) for side in ("source", "target")]
    with warnings.catch_warnings(action="ignore"):  # some scores name proteins without an interaction
        prior = io.read_prior(find(f"pairs/{name}/prior"), *graphs)
    terms = []
    for side, graph in zip(("source", "target"), graphs, strict=True):
        rows = pd.read_csv(find(f"pairs/{name}/{side}_{annotation}"), sep="\t", header=None, dtype=str)
        sets = rows.groupby(0)[1].agg(set)
        terms.append([sets.get(node, set()) for node in graph.node_names])

    scores = Csr.from_entries(*prior.indices(), prior.values(), tuple(prior.shape))
    matchings = {"prior alone": match(Candidates.from_csr(scores, 256), Random(0))}
    pair = PairData.from_graphs(*map(bare, graphs), prior=prior)
    matchings |= {"EDNA": align(pair).matching, "EDNA, soft": align(pair, one_to_one=False).matching}
    for method, kept in matchings.items():
        sets = [
            (terms[0][i], terms[1][j])
            for i, j in enumerate(kept.tolist())
            if j >= 0 and terms[0][i] and terms[1][j]
        ]
        yield {
            "pair": name,
            "method": method,
            "annotated pairs": len(sets),
            "share a term": 100 * sum(bool(a & b) for a, b in sets) / len(sets),
            "mean Jaccard": sum(len(a & b) / len(a | b) for a, b in sets) / len(sets),
            "conserved edges": round(metrics.edge_correctness(kept, *graphs) * graphs[0].num_edges / 2),
        }


if __name__ == "__main__":
    show(partial_overlap(seed) | piece(seed) for seed in range(3))
    show([*across_species("napabench_cg", "groups"), *across_species("yeast_human_go", "go")])
