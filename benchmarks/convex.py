"""FINAL-P and Moana on Gr-Qc with its authors' prior, beside the plain dense fixed point iteration."""

import numpy as np
import scipy.sparse
from common import adjacency, real, show, timed

from pyg_edna import FinalP, Moana, metrics

ALPHA, TOLERANCE = 0.5, 1e-4


def plain_iteration(pair):
    """Dense scores in float32, with sparse adjacencies, which is its faster form. It does no matching."""
    a, b = (adjacency(graph) for graph in (pair.source, pair.target))
    a, b = ((d := scipy.sparse.diags_array(np.maximum(m.sum(1), 1) ** -0.5)) @ m @ d for m in (a, b))
    scores = start = (1 - ALPHA) * pair.prior.to_dense().float().numpy()
    while True:
        previous, scores = scores, ALPHA * (a @ scores @ b) + start
        if np.linalg.norm(scores - previous) <= TOLERANCE * np.linalg.norm(start):
            return scores


def main():
    pair = real("cagrqc_moana", "prior")
    _, plain = timed(lambda: plain_iteration(pair))
    rows = [{"solver": "plain iteration", "accuracy": "", "seconds": plain, "speed-up": 1.0}]
    aligners = {
        f"FINAL-P, {solver}": FinalP(ALPHA, solver, TOLERANCE)
        for solver in ("fixed-point", "chebyshev", "top-k")
    }
    aligners |= {"Moana": Moana(), "Moana, no last step": Moana(refine=False)}
    for name, aligner in aligners.items():
        result, seconds = timed(lambda aligner=aligner: aligner(pair), repeats=3)
        accuracy = 100 * metrics.accuracy(result, pair.truth)
        rows.append({"solver": name, "accuracy": accuracy, "seconds": seconds, "speed-up": plain / seconds})
    show(rows)
    show(
        {
            "level": number,
            "clusters": len(level.matching),
            "cluster accuracy": 100 * metrics.cluster_accuracy(level, pair.truth),
        }
        for number, level in enumerate(result.levels, 1)
    )


if __name__ == "__main__":
    main()
