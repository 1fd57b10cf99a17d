"""What each stage of EDNA earns: accuracy in percent, the mean of two shuffles."""

from functools import partial
from statistics import mean

from common import noisy, real, show

from pyg_edna import EDNA, metrics

SEEDS = (0, 1)
PAIRS = {
    "ppi-10": partial(noisy, "ppi", 0.1),
    "ppi-20-both": partial(noisy, "ppi", 0.2, both=True),
    "euroroad-5": partial(noisy, "euroroad", 0.05),
    "yeast-25": partial(real, "yeast_25"),
    "acm-dblp": partial(real, "acm_dblp"),
    "douban-features": partial(real, "douban", "features"),
    "phone-email-anchors": partial(real, "phone_email", "anchors"),
    "foursquare-anchors": partial(real, "foursquare_twitter", "anchors"),
}
STAGES = {
    "baseline": EDNA(diffusion=False, consensus=False),
    "+ diffusion": EDNA(evolution=False, consensus=False),
    "+ evolution": EDNA(consensus=False),
    "baseline + consensus": EDNA(diffusion=False),
    "+ diffusion (default)": EDNA(),
    "+ evolution ": EDNA(evolution=True),
}


def row(name, make):
    pairs, scores = {seed: make(seed=seed) for seed in SEEDS}, {}
    for stage, aligner in STAGES.items():
        usable = "features" not in name or aligner.consensus
        runs = (metrics.accuracy(aligner(pair, seed=seed), pair.truth) for seed, pair in pairs.items())
        scores[stage] = f"{100 * mean(runs):.1f}" if usable else "–"
    return {"pair": name} | scores


if __name__ == "__main__":
    show(row(name, make) for name, make in PAIRS.items())
