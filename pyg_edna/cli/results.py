"""``pyg-edna evaluate`` and ``transfer``: what to do with an alignment that is made."""

import warnings
from pathlib import Path
from typing import Any, Literal

import click
import pandas as pd
import torch

from pyg_edna import io, metrics
from pyg_edna.analysis import transfer_labels
from pyg_edna.cli import messages
from pyg_edna.cli.graphs import GraphFiles
from pyg_edna.data.alignment import SURE
from pyg_edna.data.names import named
from pyg_edna.io.lookup import check_one_partner
from pyg_edna.io.write import check_table


def evaluate(alignment: Path, truth: Path | None, go: tuple[Path, Path] | None, **reading: Any) -> None:
    source, target = graphs = GraphFiles(**reading).read(click.echo)
    rows, partners = check_one_partner(io.read_pairs(alignment, *graphs), [source.node_names], alignment)
    matching = torch.full((source.num_nodes,), -1).index_put_((rows,), partners)
    click.echo(
        f"Matched: {len(rows):,} of {source.num_nodes:,} source nodes, to {len(partners.unique()):,} targets"
    )
    click.echo(messages.edge_scores(matching, *graphs))
    core = metrics.largest_conserved_component(matching, *graphs)
    click.echo(f"Largest conserved component: {core.nodes:,} nodes, {core.edges:,} edges")
    click.echo(
        f"Matched-neighbourhood consistency: {metrics.neighborhood_consistency(matching, *graphs):.1%}"
    )
    if go:
        pairs = pd.DataFrame(
            {"source": named(source.node_names, rows), "target": named(target.node_names, partners)}
        )
        click.echo(
            f"GO consistency: {metrics.go_consistency(pairs, *map(io.read_annotations, go, graphs)):.1%}"
        )
    if truth:
        click.echo(messages.accuracy(matching, io.read_pairs(truth, *graphs)))


def transfer(
    alignment: Path, labels: Path, output: Path, to: Literal["source", "target"] | None, min_confidence: float
) -> None:
    check_table(output, [alignment, labels])
    matches = io.read_matches(alignment)
    if matches.confidence.isna().all():
        if min_confidence:
            raise ValueError(f"{alignment} has no column titled confidence, which --min-confidence needs")
        warnings.warn(f"{alignment} has no column titled confidence, so the scores are empty", stacklevel=1)
    sides = [side for side in ("source", "target") if side != to]
    known = io.read_annotations(
        labels, pd.concat([matches[side] for side in sides]).dropna().unique().tolist()
    )
    click.echo(f"Labels: {len(known):,} on {known.node.nunique():,} nodes")
    io.write_table(table := transfer_labels(matches, known, to, min_confidence), output)
    click.echo(
        f"Transferred: {len(table):,} labels to {table.node.nunique():,} nodes, "
        f"{(table.score > SURE).sum():,} of them with a score over {SURE}\nWrote {output}"
    )
