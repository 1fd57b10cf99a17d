"""The front door."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.aligners import EDNA, Aligner, FinalP, Moana
from pyg_edna.aligners.base import Progress
from pyg_edna.data.checks import check_choice
from pyg_edna.data.problem import Start

METHODS: dict[str, Callable[..., Aligner]] = {
    "edna": EDNA,
    "edna-paper": EDNA.paper,
    "final-p": FinalP,
    "moana": Moana,
}


def align(
    source: Data,
    target: Data | None = None,
    anchors: Tensor | None = None,
    prior: Tensor | None = None,
    method: str | Aligner = "edna",
    seed: int = 0,
    *,
    start: Start | None = None,
    min_confidence: float = 0.0,
    progress: Progress | None = None,
    **settings: Any,
) -> Any:
    """Find which node of ``target`` each node of ``source`` is.

    Args:
        source: A graph. Its ``x``, ``node_type``, ``edge_weight`` and ``edge_type`` are used when
            present, and an asymmetric ``edge_index`` is directed. Or a ``PairData`` or a batch of
            them, with no ``target``.
        target: The other graph.
        anchors: Known pairs ``[2, K]``.
        prior: Scores ``[num_source, num_target]``, sparse or dense, on any scale; higher is likelier.
        method: ``"edna"``, ``"edna-paper"``, ``"final-p"``, ``"moana"``, or a configured aligner.
        seed: The same seed gives the same result on the CPU.
        start: Where to begin: an ``Alignment``, a matching ``[num_source]``, pairs ``[2, K]``, or a
            tuple of embeddings of the source and the target.
        min_confidence: Nodes with less confidence are left unmatched.
        progress: Called with the name of the stage and the share of it that is done.
        settings: Arguments for the named method's class, such as ``effort`` or ``soft_anchors``.

    Returns:
        An :class:`Alignment`, or for a batch a list with one for each pair.
    """
    if not isinstance(method, Aligner):
        check_choice("method", method, METHODS)
        method = METHODS[method](**settings)
    elif settings:
        raise TypeError(f"method is already configured: pass {', '.join(settings)} to its class instead")
    return method(
        source, target, anchors, prior, seed, start=start, min_confidence=min_confidence, progress=progress
    )
