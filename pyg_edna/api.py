"""The front door."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data, HeteroData

from pyg_edna.aligners import EDNA, Aligner, FinalP, Moana
from pyg_edna.aligners.base import Progress
from pyg_edna.data import Alignment, PairData
from pyg_edna.data.checks import check_choice, check_device
from pyg_edna.data.conventions import dbp15k_graphs
from pyg_edna.data.problem import Start
from pyg_edna.io.convert import GraphLike, PairsLike, PriorLike, as_anchors, as_graphs, as_pairs, as_prior
from pyg_edna.io.hetero import Typed, bipartite
from pyg_edna.io.options import refuse
from pyg_edna.io.samples import is_rectangular

METHODS: dict[str, Callable[..., Aligner]] = {
    "edna": EDNA,
    "edna-paper": EDNA.paper,
    "final-p": FinalP,
    "moana": Moana,
}


def align(
    source: GraphLike,
    target: GraphLike | None = None,
    anchors: PairsLike | None = None,
    prior: PriorLike | None = None,
    method: str | Aligner = "edna",
    seed: int = 0,
    *,
    start: Start | PairsLike | None = None,
    forbidden: PairsLike | None = None,
    allowed: PairsLike | None = None,
    attributes: Mapping[str, Any] | None = None,
    min_confidence: float = 0.0,
    device: torch.device | str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Any:
    """Find which node of ``target`` each node of ``source`` is.

    Args:
        source: A PyG ``Data``, a networkx graph, a SciPy or NumPy matrix, an array or DataFrame of
            edges, or a path. A ``Data``'s ``x``, ``node_type``, ``pos``, ``edge_weight``, ``edge_type``
            and ``edge_attr`` are used when present,
            and an asymmetric ``edge_index`` is directed. Or a ``PairData`` or a batch of
            them, with no ``target``. Or an item of PyG's ``DBP15K``, likewise.
            Or a ``HeteroData``, or a rectangular matrix as one with the types ``row`` and ``column``;
            ``anchors``, ``prior`` and the like are then dicts by type. Or measurements, as an ``AnnData``, or
            with ``one_to_one=False`` a matrix, which are linked by :func:`pyg_edna.io.neighbor_graph`.
        target: The other graph.
        anchors: Known pairs: ids ``[2, K]``, or by name a dict, a list of pairs, a DataFrame or a path.
        prior: Scores on any scale; higher is likelier. A sparse or dense ``[num_source, num_target]``,
            or by name a DataFrame or a path with source, target and score.
        method: ``"edna"``, ``"edna-paper"``, ``"final-p"``, ``"moana"``, or a configured aligner.
        seed: The same seed gives the same result on the CPU.
        start: Where to begin: an ``Alignment``, a matching ``[num_source]``, pairs in any form that
            ``anchors`` takes, or a tuple of embeddings of the source and the target.
        forbidden: Pairs that must not be matched, in any form that ``anchors`` takes.
        allowed: Pairs likewise. A source node that occurs in them takes one of its listed targets or none.
        attributes: The attributes of a networkx graph, a ``Data`` or a GML or GraphML file to use as
            ``x`` (one or a list), ``node_type``, ``edge_weight`` and ``edge_type``, as in
            ``{"node_type": "element", "edge_type": "bond"}``. ``None`` leaves a role empty.
        min_confidence: Nodes with less confidence are left unmatched.
        device: Where to compute. By default, where the graphs are.
        progress: Called with the name of the stage and the share of it that is done.
        settings: Arguments for the named method's class, such as ``effort`` or ``one_to_one``.

    Returns:
        An :class:`Alignment`, for a batch a list with one for each pair, or for graphs with types of node
        a dict with one for each type.
    """
    aligner = configured(method, **settings)
    options: dict[str, Any] = {
        "seed": seed,
        "min_confidence": min_confidence,
        "device": device,
        "progress": progress,
    }
    pairs: dict[str, Any] = {"start": start, "forbidden": forbidden, "allowed": allowed}
    if target is None and isinstance(source, Data) and "edge_index1" in source:
        anchors, (source, target) = source.train_y if anchors is None else anchors, dbp15k_graphs(source)
    if aligner.one_to_one:
        source, target = (bipartite(graph) if is_rectangular(graph) else graph for graph in (source, target))
    if isinstance(source, HeteroData) or isinstance(target, HeteroData):
        refuse(["attributes"] * bool(attributes), "a HeteroData")
        typed = Typed({"source": source, "target": target})
        known: dict[str, Any] = {
            name: typed.pairs(given, name) for name, given in (pairs | {"anchors": anchors}).items()
        }
        return typed.split(
            align(typed.flat(0), typed.flat(1), prior=typed.prior(prior), method=aligner, **options | known)
        )
    files = tuple(
        str(Path(given).resolve())
        for given in (anchors, prior, start, forbidden, allowed)
        if isinstance(given, str | PathLike)
    )
    if target is None and not isinstance(source, PairData):
        raise TypeError(
            "target is missing: only a pyg_edna.PairData, from PairData.from_graphs, holds both graphs"
        )
    if target is None and attributes:
        raise TypeError("attributes needs two graphs: for a PairData, pass it to io.as_graphs first")
    graphs: tuple[Any, Any] = source, None
    prior_summary = None
    if target is not None:
        graphs = as_graphs(source, target, attributes)
        anchors, (prior, prior_summary) = as_anchors(anchors, *graphs), as_prior(prior, *graphs)
        pairs = {name: as_pairs(given, *graphs, name) for name, given in pairs.items()}
    if device is not None:  # on copies, as Data.to works in place
        graphs = tuple(graph and copy(graph).to(check_device("device", device)) for graph in graphs)
    result = aligner(*graphs, anchors, prior, seed, **pairs, min_confidence=min_confidence, progress=progress)
    if not isinstance(result, Alignment):
        return result
    notes = {"prior": prior_summary} if prior_summary else {}
    return replace(result, inputs=result.inputs + files, settings=result.settings | notes)


@cache
def _default(method: str) -> Aligner:
    """Building the modules would take a tenth of a small pair's time. Aligning changes none of them."""
    with torch.inference_mode(False), torch.device("cpu"):
        return METHODS[method]()


def configured(method: str | Aligner, **settings: Any) -> Aligner:
    if not isinstance(method, Aligner):
        check_choice("method", method, METHODS)
        return METHODS[method](**settings) if settings else _default(method)
    if settings:
        raise TypeError(f"method is already configured: pass {', '.join(settings)} to its class instead")
    return method
