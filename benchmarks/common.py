"""What the benchmarks share: public pairs, clocks and tables."""

import os
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
import torch
from torch_geometric.data import Data

from pyg_edna import PairData, io
from pyg_edna.data import Random
from pyg_edna.transforms import NoisyCopy, OnSides, RemoveEdges
from pyg_edna.transforms.pairs import shuffled


def data_folder():
    if "PYG_EDNA_DATA" not in os.environ:
        raise SystemExit("set PYG_EDNA_DATA to the folder of public test data (see docs/benchmarks.md)")
    return Path(os.environ["PYG_EDNA_DATA"])


def find(stem):
    return next((data_folder() / stem).parent.glob(f"{Path(stem).name}.tsv*"))


def bare(graph):
    """Without the names, whose order can give the answer away."""
    return Data(
        x=graph.x, edge_index=graph.edge_index, edge_weight=graph.edge_weight, num_nodes=graph.num_nodes
    )


def noisy(name, noise, seed=0, both=False):
    """A public graph against a noisy copy."""
    pair = NoisyCopy(noise, seed)(bare(io.read_graph(find(f"graphs/{name}"), header=False)))
    return shuffled(OnSides(RemoveEdges(noise, seed), "source")(pair) if both else pair, Random(seed))


def real(name, *uses, seed=0):
    """A public pair; ``uses`` names what is given: anchors, features, prior."""
    graphs = [io.read_graph(find(f"pairs/{name}/{side}"), header=False) for side in ("source", "target")]
    truth, given = io.read_pairs(find(f"pairs/{name}/truth"), *graphs), {}
    if "anchors" in uses:
        given["anchors"] = io.read_pairs(find(f"pairs/{name}/anchors"), *graphs)
        truth = truth[:, ~torch.isin(truth[0], given["anchors"][0])]
    if "prior" in uses:
        given["prior"] = io.read_prior(find(f"pairs/{name}/prior"), *graphs)
    for side, graph in zip(("source", "target"), graphs, strict=True):
        graph.x = (
            io.read_features(find(f"pairs/{name}/{side}_features"), graph) if "features" in uses else None
        )
    return shuffled(PairData.from_graphs(*map(bare, graphs), truth=truth, **given), Random(seed))


def molecules():
    """Pairs of analogues with their atoms shuffled, and the most bonds that each pair has in common."""
    atoms, bonds, pairs = (
        torch.tensor(np.loadtxt(find(f"molecules/{name}"), int)) for name in ("atoms", "bonds", "pairs")
    )

    def molecule(number):
        element, own = atoms[atoms[:, 0] == number, 1], bonds[bonds[:, 0] == number, 1:].T
        order = Random(number).permutation(len(element))
        ends = order.argsort()[own[:2]]
        index = torch.cat([ends, ends.flip(0)], dim=1)
        return Data(
            edge_index=index, edge_type=own[2].repeat(2), node_type=element[order], num_nodes=len(order)
        )

    return [PairData.from_graphs(molecule(a), molecule(b)) for a, b, _ in pairs.tolist()], pairs[
        :, 2
    ].tolist()


def adjacency(graph):
    ones = np.ones(graph.num_edges, np.float32)
    return scipy.sparse.csr_array((ones, graph.edge_index.numpy()), shape=(graph.num_nodes,) * 2)


def timed(work, repeats=1):
    """The last result and the median seconds."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def show(rows):
    """Print dictionaries as a Markdown table."""
    table = pd.DataFrame(rows).map(lambda cell: f"{cell:,.4g}" if isinstance(cell, float) else str(cell))
    for cells in [table.columns, ["---"] * table.shape[1], *table.to_numpy()]:
        print("|", " | ".join(cells), "|", flush=True)
    print()
