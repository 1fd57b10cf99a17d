"""``pyg-edna evaluate`` and ``transfer``: what to do with an alignment that is made."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import click
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna import io, metrics
from pyg_edna.analysis import transfer_labels
from pyg_edna.cli import messages
from pyg_edna.cli.graphs import GraphFiles
from pyg_edna.data import Alignment, Problem, Random, archive
from pyg_edna.data.alignment import SURE
from pyg_edna.data.names import named
from pyg_edna.data.overlay import Overlay
from pyg_edna.inference.matching import by_prior
from pyg_edna.io.lookup import check_one_partner
from pyg_edna.io.priors import file_prior
from pyg_edna.io.write import check_table


def evaluate(
    alignment: Path,
    truth: Path | None,
    go: tuple[Path, Path] | None,
    prior: Path | None,
    evalues: bool | None,
    **reading: Any,
) -> None:
    if evalues is not None and not prior:
        raise ValueError("--evalues and --no-evalues need --prior")
    source, target = graphs = GraphFiles(**reading).read(click.echo)
    listed = io.read_pairs(alignment, *graphs)
    rows, partners = check_one_partner(listed, [source.node_names], alignment)
    matching = _matching(listed, source)
    click.echo(
        f"Matched: {len(rows):,} of {source.num_nodes:,} source nodes, to {len(partners.unique()):,} targets"
    )
    click.echo(messages.edge_scores(matching, *graphs))
    core = metrics.largest_conserved_component(matching, *graphs)
    click.echo(f"Largest conserved component: {core.nodes:,} nodes, {core.edges:,} edges")
    click.echo(
        f"Matched-neighbourhood consistency: {metrics.neighborhood_consistency(matching, *graphs):.1%}"
    )
    terms = go and [*map(io.read_annotations, go, graphs)]
    true_pairs = io.read_pairs(truth, *graphs) if truth else None

    def biology(pairs: Tensor) -> Iterator[str]:
        if terms:
            names = {
                "source": named(source.node_names, pairs[0]),
                "target": named(target.node_names, pairs[1]),
            }
            yield f"GO consistency: {metrics.go_consistency(pd.DataFrame(names), *terms):.1%}"
        if true_pairs is not None:
            yield messages.accuracy(_matching(pairs, source), true_pairs)

    for line in biology(torch.stack([rows, partners])):
        click.echo(line)
    if prior:
        scores = Problem.build(*graphs, prior=file_prior(prior, *graphs, evalues)[0]).prior
        assert scores is not None
        count = min((alone := by_prior(scores, Random(0))).size(1), listed.size(1))
        click.echo(f"At equal coverage, the first {count:,} matches of each:")
        for title, pairs in ("This alignment", listed[:, :count]), ("The prior alone", alone[:, :count]):
            overlay = Overlay.of(_matching(pairs, source), *graphs)
            edges = int(overlay.in_source.sum()) // (1 if overlay.directed else 2)
            click.echo("; ".join([f"  {title}: {edges:,} conserved edges", *biology(pairs)]))


def _matching(pairs: Tensor, source: Data) -> Tensor:
    return torch.full((source.num_nodes,), -1).index_put_((pairs[0],), pairs[1])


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
    whole: Alignment | pd.DataFrame = matches
    if alignment.suffix.lower() == archive.SUFFIX and not (saved := Alignment.load(alignment)).one_to_one:
        names = (
            saved.source_names or range(len(saved.matching)),
            saved.target_names or range(saved.candidates.num_targets),
        )
        whole = replace(saved, source_names=[*map(str, names[0])], target_names=[*map(str, names[1])])
        matches = whole.to_dataframe(saved.candidates.index.size(1))  # every candidate has a say
    known = io.read_annotations(
        labels, pd.concat([matches[side] for side in sides]).dropna().unique().tolist()
    )
    click.echo(f"Labels: {len(known):,} on {known.node.nunique():,} nodes")
    io.write_table(table := transfer_labels(whole, known, to, min_confidence), output)
    click.echo(
        f"Transferred: {len(table):,} labels to {table.node.nunique():,} nodes, "
        f"{(table.score > SURE).sum():,} of them with a score over {SURE}\nWrote {output}"
    )
