"""What the commands do."""

import time
from pathlib import Path
from typing import Any

import click
import pandas as pd
import torch
from torch_geometric.data import Data
from tqdm import tqdm

from pyg_edna import io, metrics
from pyg_edna.aligners.trust import SURE
from pyg_edna.api import align
from pyg_edna.clusters import cluster_levels
from pyg_edna.data import Alignment
from pyg_edna.datasets import random_pair
from pyg_edna.io.write import check_output

Paths = tuple[Path, Path] | None


def align_files(
    output: Path, clusters: Path | None, method: str, anchors: Path | None, soft_anchors: bool,
    prior: Path | None, start: Path | None, features: Paths, embeddings: Paths, node_types: Paths,
    min_confidence: float, effort: float | None, seed: int, device: str, **reading: Any,
) -> None:  # fmt: skip
    tables = [anchors, prior, start, *(features or ()), *(embeddings or ()), *(node_types or ())]
    inputs = [reading["source"], reading["target"], *filter(None, tables)]
    check_output(output, inputs)
    if clusters:
        check_output(clusters, [*inputs, output])
    if start and embeddings:
        raise ValueError("--start and --embeddings are both a place to start from: give one")
    if soft_anchors and not anchors:
        raise ValueError("--soft-anchors needs --anchors")
    settings: dict[str, Any] = {"soft_anchors": True} if soft_anchors else {}
    settings |= {} if effort is None else {"effort": effort}
    if settings and not method.startswith("edna"):
        raise ValueError(f"--effort and --soft-anchors are settings of EDNA, not of {method}")
    where = _device(device)

    source, target = graphs = _read_graphs(**reading)
    if (source.edge_weight is None) != (target.edge_weight is None):
        raise ValueError("only one graph has weights: pass --columns 1,2 to align without them")
    if features:
        source.x, target.x = map(io.read_features, features, graphs)
    if node_types:
        source.node_type, target.node_type = _shared_codes(*map(io.read_labels, node_types, graphs))
    if anchors:
        settings["anchors"] = _one_to_one(io.read_pairs(anchors, *graphs), graphs, anchors, sides=2)
    if prior:
        settings["prior"] = io.read_prior(prior, *graphs)
    if start or embeddings:
        settings["start"] = (
            io.read_pairs(start, *graphs) if start else tuple(map(io.read_features, embeddings or (), graphs))
        )

    result = _align(
        source.to(where),
        target.to(where),
        method=method,
        seed=seed,
        min_confidence=min_confidence,
        **settings,
    )
    io.write_table(io.matches_table(result, source, target), output)
    click.echo(f"Wrote {output}")
    if clusters:
        levels = result.levels or cluster_levels(result, source, target)
        io.write_table(io.clusters_table(levels, source, target), clusters)
        click.echo(f"Wrote {clusters}")


def evaluate_files(alignment: Path, truth: Path | None, **reading: Any) -> None:
    source, target = graphs = _read_graphs(**reading)
    rows, partners = _one_to_one(io.read_pairs(alignment, *graphs), graphs, alignment, sides=1)
    matching = torch.full((source.num_nodes,), -1).index_put_((rows,), partners)
    click.echo(
        f"Matched: {len(rows):,} of {source.num_nodes:,} source nodes, to {len(partners.unique()):,} targets"
    )
    _echo_edge_scores(matching, source, target)
    if truth:
        _echo_accuracy(matching, io.read_pairs(truth, *graphs))


def demo(nodes: int, noise: float, seed: int, device: str) -> None:
    pair = random_pair(nodes, noise=noise, seed=seed).to(_device(device))
    click.echo(f"Source: {nodes:,} nodes, {pair.source.num_edges // 2:,} edges")
    click.echo(f"Target: a shuffled copy with {pair.target.num_edges // 2:,} of those edges")
    _echo_accuracy(_align(pair.source, pair.target, seed=seed).matching, pair.truth_index)


def _read_graphs(
    source: Path, target: Path, columns: str | None, target_columns: str | None, **options: Any
) -> tuple[Data, Data]:
    graphs = []
    for side, path, chosen in ("Source", source, columns), ("Target", target, target_columns or columns):
        graphs.append(io.read_graph(path, columns=chosen.split(",") if chosen else None, **options))
        click.echo(f"{side}: {graphs[-1].summary}")
    if options["type_column"] is not None:
        for graph, codes in zip(graphs, _shared_codes(*(g.edge_type_names for g in graphs)), strict=True):
            graph.edge_type = codes[graph.edge_type]
    return graphs[0], graphs[1]


def _shared_codes(source: list[str], target: list[str]) -> tuple[torch.Tensor, ...]:
    return torch.from_numpy(pd.factorize(pd.Series(source + target))[0]).split([len(source), len(target)])


def _one_to_one(pairs: torch.Tensor, graphs: tuple[Data, Data], path: Path, sides: int) -> torch.Tensor:
    """The distinct pairs, checked here so that the message has the user's name for the node."""
    pairs = pairs.unique(dim=1) if pairs.numel() else pairs
    for ids, graph in zip(pairs[:sides], graphs, strict=False):
        if len(repeated := (ids.bincount() > 1).nonzero()):
            raise ValueError(f"{path} gives {graph.node_names[int(repeated[0])]!r} more than one partner")
    return pairs


def _device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"--device {name} cannot be used: {str(error).splitlines()[0]}") from error


def _align(source: Data, target: Data, **arguments: Any) -> Alignment:
    began = time.perf_counter()
    with tqdm(
        total=1, disable=None, leave=False, bar_format="{desc}: {bar} {elapsed}", desc="starting"
    ) as bar:

        def show(stage: str, done: float) -> None:
            bar.n = done
            bar.set_description_str(stage)

        result = align(source, target, progress=show, **arguments)
    click.echo(
        f"Matched: {int((result.matching >= 0).sum()):,} of {source.num_nodes:,} source nodes, "
        f"{int((result.confidence > SURE).sum()):,} with confidence over {SURE}, "
        f"in {time.perf_counter() - began:.1f} s"
    )
    _echo_edge_scores(result.matching, source, target)
    if result.better_than_chance:
        click.echo("Verdict: the graphs align better than chance")
    else:
        click.echo("Verdict: NO BETTER THAN CHANCE. Do not rely on these matches")
    return result


def _echo_edge_scores(matching: torch.Tensor, source: Data, target: Data) -> None:
    scores = metrics.edge_scores(matching, source, target)
    click.echo("Edges conserved: " + ", ".join(f"{name} {score:.1%}" for name, score in scores.items()))


def _echo_accuracy(matching: torch.Tensor, truth: torch.Tensor) -> None:
    click.echo(f"Accuracy: {metrics.accuracy(matching, truth):.1%} of {truth.size(1):,} true pairs")
