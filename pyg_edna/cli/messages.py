"""What the commands say about an alignment, while it is made and after."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor
from torch_geometric.data import Data
from tqdm import tqdm

from pyg_edna import metrics
from pyg_edna.aligners.base import Progress
from pyg_edna.api import align
from pyg_edna.cli.interrupt import stops_at_once
from pyg_edna.data import Alignment
from pyg_edna.data.alignment import SURE

Say = Callable[[str], Any]


@contextmanager
def progress_bar() -> Iterator[Progress]:
    with (
        stops_at_once(),
        tqdm(
            total=1, disable=None, leave=False, bar_format="{desc}: {bar} {elapsed}", desc="starting"
        ) as bar,
    ):

        def show(stage: str, done: float) -> None:
            bar.n = done
            bar.set_description_str(stage)

        yield show


def align_aloud(
    source: Data, target: Data, say: Say, aligning: Callable[..., Any] | None = None, **arguments: Any
) -> Alignment:
    began = time.perf_counter()
    with progress_bar() as show:
        result = (aligning or align)(source, target, progress=show, **arguments).to("cpu")
    for title, text in result.summary().items():
        if title not in ("Source", "Target"):
            say(f"{title}: {text}")
    say(
        f"Matched: {int((result.matching >= 0).sum()):,} of {source.num_nodes:,} source nodes, "
        f"{int((result.confidence > SURE).sum()):,} with confidence over {SURE}, "
        f"in {time.perf_counter() - began:.1f} s"
    )
    say(edge_scores(result.matching, source, target))
    if result.better_than_chance:
        say("Verdict: the graphs align better than chance")
    else:
        say("Verdict: NO BETTER THAN CHANCE. Do not rely on these matches")
    return result


def edge_scores(matching: Tensor, source: Data, target: Data) -> str:
    scores = metrics.edge_scores(matching, source, target)
    return "Edges conserved: " + ", ".join(f"{name} {score:.1%}" for name, score in scores.items())


def accuracy(matching: Tensor, truth: Tensor) -> str:
    return f"Accuracy: {metrics.accuracy(matching, truth):.1%} of {truth.size(1):,} true pairs"
