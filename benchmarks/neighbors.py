"""Recall and time of the search among wide features.

python benchmarks/neighbors.py [TARGETS COLUMNS QUERIES]
"""

import sys
import time

import torch

from pyg_edna.runtime.threads import in_blocks
from pyg_edna.sparse.neighbors import nearest

K, CHECKED = 32, 200
SIZES = [(30_000, 128, 30_000), (10**6, 128, 10_000), (10**6, 1000, 10_000)]


def main(n, width, queries):
    """Partners have a cosine of 0.7. Points that fill all columns evenly are the hardest to index."""
    generator, group = torch.Generator().manual_seed(0), torch.zeros(n, dtype=torch.long)
    target = torch.randn(n, width, generator=generator)
    source = torch.randn(queries, width, generator=generator).add_(target[:queries])
    for side in source, target:
        side /= side.norm(dim=1, keepdim=True)
    began = time.perf_counter()
    with in_blocks():
        found = nearest(source, target, K, group[:queries], group, wide=True)
    seconds = time.perf_counter() - began
    exact = (source[:CHECKED] @ target.T).argmax(1)
    recall = (found[:CHECKED, 0] == exact).float().mean()
    print(f"{queries:,} among {n:,} by {width}: recall {recall:.1%} in {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    for size in [map(int, sys.argv[1:])] if sys.argv[1:] else SIZES:
        main(*size)
