"""The two hot kernels against the machine's memory bandwidth, on one thread and on two.

python benchmarks/kernels.py [NODES]

It replays the largest call that each kernel got in a real alignment. The bytes are those that the
kernel has to read and write once, so they understate the traffic: a scattered read moves a whole cache line.
"""

import sys
from functools import partial
from unittest import mock

import torch
from common import show, timed

from pyg_edna import align
from pyg_edna.datasets import random_pair
from pyg_edna.sparse.kernels import cpu

STREAM = 2**27  # floats, far more than any cache holds


def top_product_bytes(a, b, k, held, _held_bonus, _bonus, space, _horizon):
    terms = int(b.counts[a.col].sum())
    votes = 28 * len(a.col) + 24 * terms  # an entry with its row's bounds; a term with its total and bonus
    return votes + held.numel() * (20 + 4 * space.target.size(1)) + 20 * k * a.num_rows


def bid_bytes(index, *_):
    return index.numel() * (8 + 4 + 2 * 8 + 4 * 8)  # index, weight, the bid twice, and four column values


def largest_calls(pair):
    calls, sizes = {}, {"top_product": top_product_bytes, "bid": bid_bytes}

    def record(name, kernel, *arguments):
        if (size := sizes[name](*arguments)) > calls.get(name, (0,))[0]:
            calls[name] = size, partial(kernel, *arguments)
        return kernel(*arguments)

    with mock.patch.multiple(cpu, **{name: partial(record, name, getattr(cpu, name)) for name in sizes}):
        align(pair)
    return calls


def main(nodes=300_000):
    pair = random_pair(int(nodes), hubs=0)
    x, y = torch.ones(STREAM), torch.ones(STREAM)
    work = {"in-place sum of two vectors": (12 * STREAM, lambda: x.add_(y))} | largest_calls(pair)
    work["a whole alignment"] = None, lambda: align(pair)
    rows = []
    for name, (size, run) in work.items():
        seconds = []
        for threads in 1, 2:
            torch.set_num_threads(threads)
            seconds.append(timed(run, 7 if size else 1)[1])
        rate = {"GB/s on two": size / seconds[1] / 1e9 if size else ""}
        rows.append(
            {"work": name, "one thread": seconds[0], "two": seconds[1], "gain": seconds[0] / seconds[1]}
            | rate
        )
    show(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
