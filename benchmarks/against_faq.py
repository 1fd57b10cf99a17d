"""A warm align on the protein network at 5% noise, beside SciPy's FAQ; and what the first call costs."""

import os
import tempfile

import torch
from common import adjacency, in_fresh_process, noisy, peak_mb, show, timed
from scipy.optimize import quadratic_assignment

from pyg_edna import align, metrics


def first_call():
    pair = noisy("ppi", 0.05)
    return timed(lambda: align(pair))[1]


def main():
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache
        show(
            [
                {"first call": state, "seconds": in_fresh_process(first_call)}
                for state in ("compiling", "cached")
            ]
        )

    pair = noisy("ppi", 0.05)
    align(pair)
    result, seconds = timed(lambda: align(pair), repeats=5)
    rows = [("pyg_edna", result.matching, seconds, peak_mb())]
    dense = [adjacency(graph).toarray() for graph in (pair.source, pair.target)]
    solution, faq_seconds = timed(lambda: quadratic_assignment(*dense, options={"maximize": True}))
    rows.append(("SciPy FAQ", torch.from_numpy(solution.col_ind), faq_seconds, peak_mb()))
    show(
        {
            "aligner": name,
            "accuracy": 100 * metrics.accuracy(matching, pair.truth),
            "seconds": own,
            "times ours": own / seconds,
            "peak MB": peak,
        }
        for name, matching, own, peak in rows
    )


if __name__ == "__main__":
    main()
