"""Left and right in one graph: the graph against itself, with the sides exchanged."""

from collections.abc import Collection, Hashable, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.api import align
from pyg_edna.data import Alignment, Random
from pyg_edna.data.checks import check_index, check_length, check_pairs, check_prior, check_share
from pyg_edna.data.extras import with_extras
from pyg_edna.inference.matching import match
from pyg_edna.io.convert import GraphLike, PairsLike, PriorLike, all_as_graphs, as_pairs, as_prior
from pyg_edna.sparse import Candidates

Sides: TypeAlias = Tensor | np.ndarray | pd.Series | Mapping[Hashable, Any] | Collection[Any]


def align_halves(
    graph: GraphLike,
    side: Sides,
    anchors: PairsLike | None = None,
    prior: PriorLike | None = None,
    *,
    start: PairsLike | None = None,
    forbidden: PairsLike | None = None,
    allowed: PairsLike | None = None,
    attributes: Mapping[str, Any] | None = None,
    min_confidence: float = 0.0,
    **arguments: Any,
) -> Alignment:
    """Find each node's partner on the other side, by the edges within the sides and those across.

    Args:
        graph: In any form that :func:`align` takes for one graph without types of node.
        side: One of two values for each node, such as a bool: in the order of the nodes, or by name as a
            dict or a Series.
        anchors: Known pairs of the graph's nodes, in either order; likewise the other pairs and ``prior``.
        arguments: The others of :func:`align`.

    Returns:
        An :class:`Alignment` of the graph with itself, in which a node is its partner's partner.
    """
    check_share("min_confidence", min_confidence)
    (graph,) = with_extras(*all_as_graphs({"graph": graph}, attributes))
    if graph.batch is not None or not arguments.get("one_to_one", True):
        raise ValueError("align_halves matches the nodes of one graph one-to-one: it takes no batch")
    is_right, n = _is_right(side, graph), graph.num_nodes
    pairs = {"anchors": anchors, "start": start, "forbidden": forbidden, "allowed": allowed}
    for name, given in pairs.items():
        if (given := as_pairs(given, graph, graph, name)) is not None:
            given = (check_pairs if name == "start" else check_index)(name, given, n, n).to(is_right.device)
            if name == "anchors" and len(same := given[0, is_right[given[0]] == is_right[given[1]]]):
                node = (graph.get("node_names") or range(n))[int(same[0])]
                raise ValueError(f"anchors pair node {node!r} with one on its own side")
            given = torch.cat([given, given.flip(0)], dim=1)
        arguments[name] = given
    if prior is not None:
        index, value = check_prior(as_prior(prior, graph, graph)[0], (n, n))
        both = torch.cat([index, index.flip(0)], dim=1), value.repeat(2)
        arguments["prior"] = torch.sparse_coo_tensor(*both, (n, n), check_invariants=False)

    source, target = copy(graph), copy(graph)
    types = 2 * check_length("node_type", graph.get("node_type", 0 * is_right), n, "node")
    for own, half in (source, is_right), (target, ~is_right):
        own.node_type, own.node_type_names, own._node_type_names = types + half, None, None
    result = align(source, target, **arguments)
    used = [name for name in result.settings["used"] if name != "node_type" or "node_type" in graph]
    settings = result.settings | {"used": [*used, "side"], "min_confidence": float(min_confidence)}
    return _symmetric(replace(result, settings=settings), is_right.to(result.matching.device), min_confidence)


def _symmetric(result: Alignment, is_right: Tensor, minimum: float) -> Alignment:
    """Each side has sought its partners on its own, so a pair's confidence is the mean of two."""
    width, halves = (
        result.candidates.index.size(1),
        torch.full((2, len(is_right)), 1 / 2, device=is_right.device),
    )
    beliefs = Candidates.mix([result.candidates, result.candidates.transpose(width)], halves, width)
    left = replace(beliefs, index=beliefs.index.masked_fill(is_right[:, None], -1))
    # A match that both sides made stands, even where it is not the likeliest candidate, as among twins.
    ids, matching = torch.arange(len(is_right), device=is_right.device), result.matching
    is_mutual = (matching >= 0) & (matching[matching] == ids) & ~is_right
    matching = match(left, Random(0, ids.device), torch.stack([ids, matching])[:, is_mutual])
    own = ((result.confidence + result.confidence[matching]) / 2).where(is_mutual, left.score_of(matching))
    rows = ((matching >= 0) & (own >= minimum)).nonzero()[:, 0]
    ends = torch.cat([rows, matching[rows]])
    return replace(
        result,
        matching=torch.full_like(ids, -1).index_put_((ends,), ends.roll(len(rows))),
        confidence=torch.zeros_like(own).index_put_((ends,), own[rows].repeat(2)),
        candidates=beliefs,
        prior_score=None if result.prior_score is None else _scores(result, matching, rows),
    )


def _scores(result: Alignment, matching: Tensor, rows: Tensor) -> Tensor:
    """The prior's, which was added to its transpose, for the pairs that either side had chosen."""
    assert result.prior_score is not None
    cols, score = matching[rows], result.prior_score
    own = score[rows].where(
        result.matching[rows] == cols, score[cols].where(result.matching[cols] == rows, torch.nan)
    )
    return torch.full_like(score, torch.nan).index_put_((torch.cat([rows, cols]),), own.repeat(2))


def _is_right(side: Sides, graph: Data) -> Tensor:
    names = graph.get("node_names") or range(graph.num_nodes)
    if isinstance(side, pd.Series | Mapping):
        if missing := [name for name in names if name not in side]:
            raise ValueError(f"side has no entry for node {missing[0]!r} (nodes affected: {len(missing):,})")
        side = [side[name] for name in names]
    values = np.asarray(side.cpu() if isinstance(side, Tensor) else side)
    if values.shape != (len(names),):
        raise ValueError(f"side must have one entry per node ({len(names)}), got shape {list(values.shape)}")
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    if len(distinct) != 2:
        raise ValueError(
            f"side must have two distinct values, but has {len(distinct)}: {distinct[:5].tolist()}"
        )
    return torch.tensor(codes == 1, device=getattr(graph.edge_index, "device", None))
