"""Several graphs at once: beside pair by pair on generated families, and the cost of many graphs.

python benchmarks/joint.py families
python benchmarks/joint.py scale
"""

import sys
from itertools import combinations

import numpy as np
import torch
from common import in_fresh_process, peak_mb, show, timed
from torch_geometric.data import Data

from pyg_edna import align, align_jointly
from pyg_edna.datasets import families

FAMILIES = ["random", "hubs", "cliques", "duplication", "blocks", "bipartite", "ring", "roads", "tree"]
FAMILIES += ["mesh", "nearest", "dense", "wiring"]


def views(sample, count, rng, kept, lost, gained):
    """Each has a share of the nodes, loses edges and gains random ones. Also the node behind each id."""
    is_directed = sample.weight is not None
    edges = sample.edges if is_directed else np.unique(np.sort(sample.edges, axis=1), axis=0)
    for _ in range(count):
        origin = rng.permutation(sample.size)[: int(kept * sample.size)]
        new_id = np.full(sample.size, -1)
        new_id[origin] = np.arange(len(origin))
        is_kept = (new_id[edges] >= 0).all(1) & (rng.random(len(edges)) > lost)
        extra = rng.integers(len(origin), size=(int(gained * is_kept.sum()), 2))
        index, weight = torch.tensor(np.concatenate([new_id[edges[is_kept]], extra]).T), None
        if is_directed:
            weight = np.concatenate([sample.weight[is_kept], rng.choice(sample.weight, len(extra))])
            weight = torch.tensor(weight * rng.lognormal(0, 0.3, len(weight)))
        index = index if is_directed else torch.cat([index, index.flip(0)], dim=1)
        yield Data(edge_index=index, edge_weight=weight, num_nodes=len(origin)), torch.tensor(origin)


def accuracy(pair, origins):
    shares = []
    for i, j in combinations(range(len(origins)), 2):
        matching = pair(i, j).matching
        right = (origins[j][matching] == origins[i]) & (matching >= 0)
        shares.append(right.sum() / torch.isin(origins[i], origins[j]).sum())
    return 100 * float(torch.stack(shares).mean())


def memberships(joint, origins):
    """A node is right if it is the same as at least half of the rest of its group."""
    group, origin, confidence = (torch.cat(each) for each in (joint.groups, origins, joint.confidence))
    _, kind, alike = (group * len(origin) + origin).unique(return_inverse=True, return_counts=True)
    is_right, is_sure = 2 * (alike[kind] - 1) >= (group + 1).bincount()[group + 1] - 1, confidence > 0.9
    return {
        "Sure": 100 * float(is_sure.float().mean()),
        "Right of those": 100 * float(is_right[is_sure].float().mean()),
    }


def family(name, seed):
    rng = np.random.default_rng(seed)
    graphs, origins = zip(
        *views(getattr(families, name)(500, rng, rng), 5, rng, 0.97, 0.1, 0.02), strict=True
    )
    joint, seconds = timed(lambda: align_jointly(graphs))
    pairwise, more = timed(lambda: accuracy(lambda i, j: align(graphs[i], graphs[j]), origins))
    row = {"Family": name, "Pair by pair": pairwise, "Jointly": accuracy(joint.pair, origins)}
    return row | memberships(joint, origins) | {"Seconds": seconds, "Ten pairs": more}


def scale(count, nodes):
    rng = np.random.default_rng(0)
    sample = families.Sample(nodes, rng.integers(nodes, size=(5 * nodes, 2)))
    graphs, origins = zip(*views(sample, count, rng, 1.0, 0.1, 0.02), strict=True)
    joint, seconds = timed(lambda: align_jointly(graphs))
    row = {"Graphs": count, "Nodes": nodes, "Seconds": seconds, "Peak MB": peak_mb()}
    return row | {"Accuracy": accuracy(joint.pair, origins)} | memberships(joint, origins)


if __name__ == "__main__":
    if sys.argv[1] == "families":
        show([family(name, seed=1) for name in sys.argv[2:] or FAMILIES])
    else:
        show([in_fresh_process(scale, int(count), 10_000) for count in sys.argv[2:] or (5, 15, 50)])
