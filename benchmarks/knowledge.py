"""Knowledge graphs: the public pairs, and a generated one of a million triples a side."""

import pandas as pd
import torch
from common import find, in_fresh_process, peak_mb, show, timed
from torch_geometric.data import Data

import pyg_edna
from pyg_edna import metrics
from pyg_edna.datasets import random_triples


def public(name):
    tables = (
        pd.read_csv(find(f"knowledge/{name}/{part}"), sep="\t", header=None)
        for part in ("source", "target", "truth")
    )
    *sides, truth = (torch.tensor(table.to_numpy()).T for table in tables)
    generator, graphs = torch.Generator().manual_seed(0), []
    for side, triples in enumerate(sides):
        used, ids = torch.cat([triples[0], triples[2], truth[side]]).unique(return_inverse=True)
        ids = torch.randperm(len(used), generator=generator)[ids]
        relations = torch.randperm(int(triples[1].max()) + 1, generator=generator)[triples[1]]
        graphs.append(
            Data(edge_index=ids[: 2 * len(relations)].view(2, -1), edge_type=relations, num_nodes=len(used))
        )
        truth[side] = ids[2 * len(relations) :]
    return *graphs, truth[:, torch.randperm(truth.size(1), generator=generator)]


def generated():
    pair = random_triples(200_000, 1_250_000, 2000)
    return pair.source, pair.target, pair.truth


def measure(name, share):
    pyg_edna.align(random_triples(300, 3000, 900))
    source, target, truth = generated() if name == "generated" else public(name)
    known, tested = truth.tensor_split([int(share * truth.size(1))], dim=1)
    result, seconds = timed(lambda: pyg_edna.align(source, target, known))
    return {
        "pair": name,
        "known": share,
        "accuracy": 100 * metrics.accuracy(result, tested),
        "seconds": seconds,
        "MB": peak_mb(),
    }


if __name__ == "__main__":
    rows = [
        ("dbp15k_zh_en", 0.3),
        ("dbp15k_fr_en", 0.3),
        ("dbp15k_fr_en", 0.01),
        ("srprs_fr_en", 0.3),
        ("generated", 0.3),
    ]
    show(in_fresh_process(measure, *row) for row in rows)
