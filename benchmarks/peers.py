"""One peer on one pair, for race.py. It runs in the peers' own environment, without pyg_edna.

python peers.py PEER PAIR.npz RESULT.npz THREADS SECONDS
"""

import signal
import sys
import time

import networkx as nx
import numpy as np
import ot
import scipy.sparse
import torch
from libam import GraphPair, algorithms
from scipy.optimize import linear_sum_assignment, quadratic_assignment
from threadpoolctl import threadpool_limits

SPARSE_DEGREE = 4  # FUGAL and S-GWL want other settings below this mean degree
CONVEX_STEPS = 50


def dense(pair):
    return pair.src_adjacency, pair.tar_adjacency


def by_sparsity(pair, sparse, other):
    return sparse if 2 * pair.src.number_of_edges() < SPARSE_DEGREE * len(pair.src) else other


def assigned(scores):
    return linear_sum_assignment(np.nan_to_num(np.asarray(scores)), maximize=True)[1]


def faq(pair):
    matrices = (matrix.astype(np.float32) for matrix in dense(pair))
    return quadratic_assignment(*matrices, options={"maximize": True}).col_ind


def convex_faq(pair):
    """FAQ from where Frank–Wolfe gets to on the convex relaxation, which minimises ‖A·X − X·B‖²."""
    a, b = (scipy.sparse.csr_array(matrix.astype(np.float32)) for matrix in dense(pair))
    start, rows = np.full(a.shape, 1 / a.shape[0]), np.arange(a.shape[0])
    for _ in range(CONVEX_STEPS):
        misfit, move = a @ start - start @ b, -start
        move[rows, assigned(misfit @ b - a @ misfit)] += 1
        change = a @ move - move @ b
        start += np.clip(-(misfit * change).sum() / (change**2).sum(), 0, 1) * move
    return quadratic_assignment(a.toarray(), b.toarray(), options={"maximize": True, "P0": start}).col_ind


def gromov_wasserstein(pair):
    return ot.gromov.gromov_wasserstein(*dense(pair), symmetric=True, numItermaxEmd=10**7).argmax(1)


# `_align` is each method itself. libam's `align` adds a normalisation that no author uses.
def fugal(pair):
    return assigned(algorithms.fugal(pair, iterations=15, mu=by_sparsity(pair, 2.0, 0.5), efn=5)._align())


def s_gwl(pair):
    pair.target_adjacency = pair.tar_adjacency  # S-GWL reads it by this name, which libam 1.0.0 lacks
    return assigned(algorithms.sgwl(pair, mn=1, beta=by_sparsity(pair, 0.1, 0.025), alpha=0)._align())


PEERS = {
    "REGAL": lambda pair: algorithms.regal(pair)._align().argmax(1),
    "CONE-Align": lambda pair: algorithms.cone(pair)._align().argmax(1),
    "POT GW": gromov_wasserstein,
    "SciPy FAQ": faq,
    "Convex FAQ": convex_faq,
    "S-GWL": s_gwl,
    "FUGAL": fugal,
}


def main(peer, pair_file, result_file, threads, limit):
    torch.set_num_threads(int(threads))  # importing libam sets 40
    threadpool_limits(int(threads))
    np.random.seed(0)
    stored = np.load(pair_file)
    graphs = [nx.empty_graph(int(stored["nodes"])) for _ in range(2)]  # the smaller side is padded
    for graph, side in zip(graphs, ("source", "target"), strict=True):
        graph.add_edges_from(stored[side].T.tolist())
    pair = GraphPair(*graphs)
    dense(pair)  # cached, so that no peer is charged for converting its input
    signal.alarm(int(limit))
    start = time.perf_counter()
    matching = PEERS[peer](pair)
    np.savez(result_file, matching=matching, seconds=time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
