"""What a start is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor

from pyg_edna.inference import Run
from pyg_edna.model import Model
from pyg_edna.sparse import Csr


@dataclass(frozen=True, eq=False)
class Proposal:
    """The beginning of a run, over classes of twins. The node terms find all other candidates.

    Attributes:
        hints: Guessed pairs. Later runs keep them if this one does best.
        settled: Pairs ``[2, K]`` that start as certain, and that heat spreads from.
        perturbed: Whether to add noise to the model, so that close calls fall differently.
        supersedes: Whether the earlier runs served only to prepare this one.
        is_rival: Whether it seeks another answer, which is then kept apart.
    """

    hints: Csr | None = None
    settled: Tensor | None = None
    perturbed: bool = False
    supersedes: bool = False
    is_rival: bool = False


Start = Callable[[Model, Sequence[Run]], Proposal | None]
