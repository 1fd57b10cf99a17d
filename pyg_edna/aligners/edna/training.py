"""Training: the encoder's place in a problem, and the loss of a run that is unrolled with gradients."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from inspect import signature
from typing import Any

import torch
from torch import Tensor

from pyg_edna.data import PairData, Problem, Random
from pyg_edna.data.graph import node_vectors
from pyg_edna.inference import Conditions, State, step
from pyg_edna.model import Model
from pyg_edna.settings import SETTINGS

NUM_STEPS = 4  # each costs memory, and a run's fate is settled early
TINY = 1e-6


def encoded(problem: Problem, encoder: torch.nn.Module) -> Problem:
    """With the encoder's embeddings of the graphs, as the user passed them, in place of ``x``."""
    if problem.start is not None:
        raise ValueError("the encoder's embeddings are the start: give one or the other")
    if problem.source.x is None:
        raise ValueError("encoder needs x on both graphs; a column of ones will do")
    takes_attributes, found = "edge_attr" in signature(encoder.forward).parameters, []
    for graph in problem.source, problem.target:
        data = graph.data
        extras = {"edge_attr": data.edge_attr} if takes_attributes and "edge_attr" in data else {}
        vectors = encoder(data.x, data.edge_index, **extras)
        node_vectors("the encoder's output", vectors, graph.num_nodes)
        found.append(vectors.float().reshape(graph.num_nodes, -1))
    return replace(problem.without(["x"]), start=(found[0], found[1]))


@contextmanager
def evaluating(module: torch.nn.Module) -> Iterator[None]:
    """Without dropout, and with the statistics of batch norms left alone."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def unrolled_loss(model: Model, truth: Tensor, is_alone: Tensor, random: Random) -> Tensor:
    """The mean cross-entropy of the beliefs, before the first step and after each.

    Args:
        truth: Pairs of nodes ``[2, K]``. Each is put among the candidates, so that a miss has a gradient too.
        is_alone: The mask of the source nodes that are known to have no partner.
    """
    evidence, source = model.evidence, model.evidence.source
    rows, partner, alone = (
        source.of_node[truth[0]],
        evidence.target.of_node[truth[1], None],
        source.of_node[is_alone],
    )
    with torch.no_grad():
        seeds = evidence.candidates(SETTINGS.width).index
        is_missing = (seeds[rows] != partner).all(1) & (
            evidence.groups[0][rows] == evidence.groups[1][partner[:, 0]]
        )
        seeds[rows[is_missing], -1] = partner[is_missing, 0]
    state, losses = State.initial(evidence, seeds, evidence.groups, random), []
    for number in range(NUM_STEPS + 1):
        if number:
            progress = torch.full_like(source.num_nodes, number / NUM_STEPS)
            conditions = Conditions.estimate(
                model, State(*map(Tensor.detach, state)), progress, progress < 0, number == 1
            )
            state = step(model, state, conditions, propose=False)
        chances = (
            (state.belief[rows] * (state.candidates[rows] == partner)).sum(1),
            1 - state.belief[alone].sum(1),
        )
        losses.append(-(torch.cat(chances).clamp(min=0) + TINY).log().mean())
    return torch.stack(losses).mean()


class Loss(torch.nn.Module):
    """Its ``forward`` is the aligner's ``loss``, as ``DistributedDataParallel`` needs."""

    def __init__(self, aligner: Any) -> None:
        super().__init__()
        self.aligner = aligner

    def forward(self, batch: PairData) -> Tensor:
        return self.aligner.loss(batch)
