"""Conserved modules: groups of matches that are densely linked in both networks."""

import networkx as nx
import pandas as pd
import torch

from pyg_edna.data import Alignment, Problem
from pyg_edna.data.names import named
from pyg_edna.data.overlay import Overlay
from pyg_edna.io.convert import GraphLike, PriorLike, aligned_graphs, as_prior
from pyg_edna.sparse import kernels
from pyg_edna.sparse.segments import poisson_surprise, segment_sum

MIN_NODES = 3


def conserved_modules(
    alignment: Alignment, source: GraphLike, target: GraphLike, prior: PriorLike | None = None
) -> pd.DataFrame:
    """Louvain communities of the conserved edges that lie on cycles, those furthest above chance first.

    Args:
        prior: The one that the alignment was made with. Its short lists leave less to chance.

    Returns:
        A row for each match in a module of three or more: ``module``, ``source`` and ``target``; the module's
        ``nodes`` and conserved ``edges``; the edges ``expected`` by the degrees; and its ``log_odds``.
        Those are minus the log chance of so many edges, less the log count of the partners that its
        nodes could have had. Above 0, choosing partners for their edges does not explain the module.
    """
    graphs = aligned_graphs(alignment := alignment.to("cpu"), source, target)
    problem = Problem.build(*graphs, prior=as_prior(prior, *graphs)[0])
    overlay = Overlay(problem.source, problem.target, matching := alignment.matching)
    links, degree = problem.source.links, problem.target.links.counts
    is_kept, label = overlay.link_images >= 0, torch.full_like(matching, -1)
    common = nx.Graph(torch.stack([links.row, links.col], dim=1)[is_kept].tolist())
    groups = [
        group
        for group in nx.community.louvain_communities(nx.k_core(common, 2), seed=0)
        if len(group) >= MIN_NODES
    ]
    for number, group in enumerate(groups):
        label[list(group)] = number

    rows = (label >= 0).nonzero()[:, 0]
    inner = (label[links.row] == label[links.col]) & (label[links.row] >= 0) & (links.row < links.col)
    chance = (degree[matching[links.row]] * degree[matching[links.col]] / degree.sum()).clamp(max=1)
    edges, expected = (
        segment_sum(each[inner].float(), label[links.row[inner]], len(groups)) for each in (is_kept, chance)
    )
    options = torch.full_like(rows, len(degree))
    if problem.prior is not None:
        options = options.where(
            kernels.find(problem.prior, rows, matching[rows]) < 0, problem.prior.counts[rows]
        )
    # A node is also in the module or not.
    log_odds = poisson_surprise(edges, expected) - segment_sum((2 * options).log(), label[rows], len(groups))
    place = log_odds.argsort(descending=True, stable=True).argsort() + 1
    figures = {
        "nodes": label[rows].bincount(),
        "edges": edges.long(),
        "expected": expected,
        "log_odds": log_odds,
    }
    table = pd.DataFrame(
        {"module": place[label[rows]].numpy()}
        | {
            "source": named(alignment.source_names, rows),
            "target": named(alignment.target_names, matching[rows]),
        }
        | {title: column[label[rows]].numpy() for title, column in figures.items()}
    ).sort_values("module", kind="stable", ignore_index=True)
    table.attrs["inputs"] = alignment.inputs
    return table
