"""``pyg-edna demo``."""

import click

from pyg_edna.cli import messages
from pyg_edna.data.checks import check_device
from pyg_edna.datasets import random_pair


def run_demo(nodes: int, noise: float, seed: int, device: str) -> None:
    where, pair = check_device("--device", device), random_pair(nodes, noise=noise, seed=seed)
    click.echo(f"Source: {nodes:,} nodes, {pair.source.num_edges // 2:,} edges")
    click.echo(f"Target: a shuffled copy with {pair.target.num_edges // 2:,} of those edges")
    result = messages.align_aloud(pair.source, pair.target, click.echo, seed=seed, device=where)
    click.echo(messages.accuracy(result.matching, pair.truth_index))
