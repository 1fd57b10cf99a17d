"""What an experiment can measure. Shares are in percent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from pyg_edna import metrics
from pyg_edna.aligners.convex.levels import cluster_levels
from pyg_edna.data import Alignment, Level, PairData
from pyg_edna.data.alignment import SURE

NUM_LEVELS = 5


@dataclass(frozen=True, eq=False)
class Trial:
    pair: PairData
    result: Alignment
    seconds: float

    @cached_property
    def edge_scores(self) -> dict[str, float]:
        return metrics.edge_scores(self.result, self.pair.source, self.pair.target)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        """Moana's own, or for another method those that its matching implies."""
        return self.result.levels or cluster_levels(
            self.result, self.pair.source, self.pair.target, NUM_LEVELS
        )


def _top(k: int, trial: Trial) -> float:
    return 100 * metrics.accuracy_at_k(trial.result, trial.pair.truth_index, k)


def _edges(name: str, trial: Trial) -> float:
    return 100 * trial.edge_scores[name]


def _level(number: int, trial: Trial) -> float:
    if number > len(trial.levels):
        return float("nan")
    return 100 * metrics.cluster_accuracy(trial.levels[number - 1], trial.pair.truth_index)


MEASURES: dict[str, Callable[[Trial], float]] = {
    "accuracy": lambda trial: 100 * metrics.accuracy(trial.result, trial.pair.truth_index),
    **{f"top-{k}": partial(_top, k) for k in (1, 5, 10)},
    **{name: partial(_edges, name) for name in ("EC", "ICS", "S3")},
    **{f"level-{number}": partial(_level, number) for number in range(1, NUM_LEVELS + 1)},
    "sure": lambda trial: 100 * float((trial.result.confidence > SURE).float().mean()),
    "seconds": lambda trial: trial.seconds,
}
SIZES: dict[str, Callable[[Trial], float]] = {
    "edges": lambda trial: trial.pair.source.num_edges // 2,
    "prior entries": lambda trial: len(trial.pair.prior_weight),
}
