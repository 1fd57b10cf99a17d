"""Scores of an alignment, most of them from 0 to 1.

Two rules keep them fair. **Ties** get their expected credit under a random order, so a score never
depends on node ids. In a **many-to-one** map, each target edge is conserved at most once, so
sending many nodes to one hub gains nothing; accuracy needs no such rule, since at most one of those
nodes can be right. Edge scores ignore weights, self-loops and repeated edges.
"""

import math
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.data import Alignment, Level, Problem
from pyg_edna.data.checks import check_count, check_finite, check_pairs, check_share
from pyg_edna.data.names import Labels, label_table
from pyg_edna.data.overlay import Overlay, matching_of
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.components import components
from pyg_edna.sparse.segments import segment_max

Ranking = Alignment | Candidates | Tensor


class Component(NamedTuple):
    nodes: int
    edges: int


def accuracy(alignment: Alignment | Tensor, truth: Tensor) -> float:
    """The share of the true pairs that the matching holds.

    Args:
        alignment: An alignment, or the partner of each source node with -1 for none.
        truth: The true pairs ``[2, K]``, or the true partner of each source node with -1 for unknown.
    """
    matching = matching_of(alignment)
    source, target = _truth(truth, len(matching), alignment, matching.device)
    return float((matching[source] == target).double().mean())


def accuracy_at_k(ranking: Ranking, truth: Tensor, k: int = 1) -> float:
    """The share of the true partners that are among their source's ``k`` best candidates.

    Args:
        ranking: An alignment, its candidates, or dense scores ``[num_source, num_target]``.
    """
    return float(_credit(ranking, truth, check_count("k", k)).mean())


def mean_reciprocal_rank(ranking: Ranking, truth: Tensor) -> float:
    """The mean of 1 / rank of the true partner, which is 0 where it is not a candidate."""
    ahead, tied = (count.double() for count in _ranks(ranking, truth))
    # The mean of 1/r over a run of ranks is a difference of harmonic numbers.
    return float(((torch.digamma(ahead + tied + 1) - torch.digamma(ahead + 1)) / tied.clamp(min=1)).mean())


def cluster_accuracy(level: Level, truth: Tensor, top: float = 0.15) -> float:
    """The share of the source clusters whose counterpart is among the best ``top`` of the target clusters.

    The counterpart holds the most true partners of the cluster's nodes; of several, the best
    ranked counts. Clusters without a true pair are left out.
    """
    source, target = check_pairs("truth", truth, len(level.source_cluster), len(level.target_cluster))
    shape = len(level.matching), level.candidates.num_targets
    overlap = Csr.from_entries(
        level.source_cluster[source], level.target_cluster[target], torch.ones_like(source), shape
    )
    overlap = overlap.keep(overlap.value == segment_max(overlap.value, overlap.row, shape[0])[overlap.row])
    k = max(1, math.ceil(check_share("top", top) * shape[1]))
    credit = _credit(level.candidates, torch.stack([overlap.row, overlap.col]), k)
    return float(segment_max(credit, overlap.row, shape[0])[overlap.counts > 0].mean())


def edge_correctness(alignment: Alignment | Tensor, source: Data, target: Data) -> float:
    """EC: the share of the source's edges that are conserved."""
    return edge_scores(alignment, source, target)["EC"]


def induced_conserved_structure(alignment: Alignment | Tensor, source: Data, target: Data) -> float:
    """ICS: the share of the edges among matched target nodes that are conserved."""
    return edge_scores(alignment, source, target)["ICS"]


def symmetric_substructure_score(alignment: Alignment | Tensor, source: Data, target: Data) -> float:
    """S3: conserved edges over all source edges and edges among matched target nodes, each counted once."""
    return edge_scores(alignment, source, target)["S3"]


def edge_scores(alignment: Alignment | Tensor, source: Data, target: Data) -> dict[str, float]:
    """EC, ICS and S3 in one pass. Each is 0 where there is no edge to conserve."""
    overlay = Overlay.of(alignment, source, target)
    conserved, left, right = int(overlay.in_source.sum()), overlay.source.adj, overlay.target.adj
    is_matched = overlay.inverse >= 0
    induced = int((is_matched[right.row] & is_matched[right.col]).sum())
    totals = {"EC": len(left.col), "ICS": induced, "S3": len(left.col) + induced - conserved}
    return {name: conserved / max(total, 1) for name, total in totals.items()}


def largest_conserved_component(alignment: Alignment | Tensor, source: Data, target: Data) -> Component:
    """LCCS: the ``nodes`` and ``edges`` of the connected piece that has the most conserved edges."""
    overlay = Overlay.of(alignment, source, target)
    conserved = overlay.target.adj.keep(overlay.in_source)
    if not len(conserved.col):
        return Component(0, 0)
    label = components(conserved.both_ways())
    edges, largest = label[conserved.row].bincount().max(0)
    return Component(int((label == largest).sum()), int(edges) // (1 if overlay.directed else 2))


def edit_cost(
    alignment: Alignment | Tensor, source: Data, target: Data, node_cost: float = 1.0, edge_cost: float = 1.0
) -> float:
    """The cost of editing the source into the target by the matching. Their edit distance is no more.

    To insert, delete or relabel a node costs ``node_cost``, and an edge ``edge_cost``, as in PyG's
    ``GEDDataset`` at the defaults. A node's label is its ``node_type`` and ``x``, an edge's its type.
    """
    overlay, same_nodes, same_edges = _labelled(alignment, source, target)
    left, right = overlay.source, overlay.target
    nodes = left.num_nodes + right.num_nodes - (overlay.matching >= 0).sum() - same_nodes.sum()
    arcs = len(left.adj.col) + len(right.adj.col) - overlay.in_target.sum() - same_edges.sum()
    return node_cost * int(nodes) + edge_cost * int(arcs) / (1 if overlay.directed else 2)


def common_subgraph(alignment: Alignment | Tensor, source: Data, target: Data) -> Data:
    """The matches whose labels agree, and the conserved edges among them whose labels agree.

    ``source_id`` and ``target_id`` give each of its nodes in the two graphs. For labels, see
    :func:`edit_cost`.
    """
    overlay, same_nodes, same_edges = _labelled(alignment, source, target)
    edges, rows = (
        overlay.source.adj.keep(same_edges).submatrix(same_nodes, same_nodes),
        same_nodes.nonzero()[:, 0],
    )
    return Data(
        edge_index=torch.stack([edges.row, edges.col]),
        num_nodes=len(rows),
        source_id=rows,
        target_id=overlay.matching[rows],
    )


def neighborhood_consistency(alignment: Alignment | Tensor, source: Data, target: Data) -> float:
    """MNC: the mean Jaccard index of a node's neighbours' partners and its partner's neighbours.

    The mean is over the source nodes, and an unmatched one scores 0. Direction is ignored.
    """
    overlay = Overlay.of(alignment, source, target)
    left, right, matching = overlay.source.links, overlay.target.links, overlay.matching
    left = left.keep((matching[left.row] >= 0) & (matching[left.col] >= 0))
    mapped = Csr.indicator(left.row, matching[left.col], (left.num_rows, right.num_rows))
    shared = mapped.with_value(kernels.find(right, matching[mapped.row], mapped.col).ge(0).double()).sum()
    union = mapped.counts + right.counts[matching] - shared
    return float((shared / union).where(union > 0, 1).where(matching >= 0, 0).mean())


def go_consistency(
    alignment: Alignment | pd.DataFrame, source_labels: Labels, target_labels: Labels
) -> float:
    """The mean Jaccard index of the partners' GO terms, or any labels, where both partners have some.

    Terms count as they are listed, without their ancestors in the ontology.

    Args:
        alignment: An alignment, or a table with ``source`` and ``target`` names.
    """
    pairs = (alignment.to_dataframe() if isinstance(alignment, Alignment) else alignment).dropna(
        subset="target"
    )
    sides = (source_labels, "source"), (target_labels, "target")
    terms = {
        side: label_table(labels, getattr(alignment, f"{side}_names", None))
        .groupby("node")
        .label.agg(list)
        .reindex(pairs[side])
        for labels, side in sides
    }
    sets = pd.DataFrame({side: lists.to_numpy() for side, lists in terms.items()}).dropna().map(set)
    if sets.empty:
        raise ValueError("no match has labels on both sides")
    return sum(len(a & b) / len(a | b) for a, b in zip(sets.source, sets.target, strict=True)) / len(sets)


def _labelled(alignment: Alignment | Tensor, source: Data, target: Data) -> tuple[Overlay, Tensor, Tensor]:
    """The overlay, and the masks of the source's nodes and edges that fall on one with the same label."""
    problem, matching = Problem.build(source, target), Overlay.of(alignment, source, target).matching
    overlay = Overlay(left := problem.source, right := problem.target, matching)
    if (is_matched := matching >= 0).sum() != (overlay.inverse >= 0).sum():
        raise ValueError("the matching gives a target more than one partner, so it is no way to edit a graph")
    for own, other in (left.node_type, right.node_type), (left.x, right.x):
        if own is not None and other is not None:
            is_matched &= (own == other[matching]).view(len(own), -1).all(1)
    is_kept = overlay.in_target
    if left.edge_type is not None and right.edge_type is not None and is_kept.any():
        is_kept = is_kept & (left.edge_type == right.edge_type[overlay.images])
    return overlay, is_matched, is_kept


def _credit(ranking: Ranking, truth: Tensor, k: int) -> Tensor:
    ahead, tied = _ranks(ranking, truth)
    return (k - ahead).clamp(min=0).minimum(tied) / tied.clamp(min=1).double()


def _truth(truth: Tensor, num_sources: int, scored: Ranking, device: torch.device) -> Tensor:
    scored = scored.candidates if isinstance(scored, Alignment) else scored
    if isinstance(scored, Candidates):
        num_targets: int | None = scored.num_targets
    else:
        num_targets = scored.size(1) if scored.dim() == 2 else None
    pairs = check_pairs("truth", truth, num_sources, num_targets)
    if not pairs.numel():
        raise ValueError("truth holds no pair")
    return pairs.to(device)


def _ranks(ranking: Ranking, truth: Tensor) -> tuple[Tensor, Tensor]:
    """For each true pair, the candidates ahead of it, and those level with it (0 if it is absent)."""
    ranking = ranking.candidates if isinstance(ranking, Alignment) else ranking
    if isinstance(ranking, Candidates):
        index, score = ranking.index, ranking.score
    elif (score := check_finite("scores", ranking)).dim() == 2:
        index = torch.arange(score.size(1), device=score.device).expand_as(score)
    else:
        raise ValueError(f"scores must have shape [num_source, num_target], got {list(score.shape)}")
    source, target = _truth(truth, len(index), ranking, index.device)
    index, score = index[source], score[source]
    is_true = index == target[:, None]
    own, is_listed = (score * is_true).sum(1, keepdim=True), (index >= 0) & is_true.any(1, keepdim=True)
    return ((score > own) & is_listed).sum(1), ((score == own) & is_listed).sum(1)
