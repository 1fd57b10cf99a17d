"""Rebuild the assessor's weights from generated pairs."""

import multiprocessing
import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import binary_cross_entropy
from torch_geometric.data import Batch

from pyg_edna.aligners import EDNA
from pyg_edna.aligners.base import silent
from pyg_edna.api import METHODS
from pyg_edna.confidence import assessor
from pyg_edna.confidence.assessor import Assessor, Ensemble
from pyg_edna.confidence.figures import CONCLUSIVE
from pyg_edna.data import Problem, Random
from pyg_edna.datasets.families import between
from pyg_edna.datasets.varied import varied_pair
from pyg_edna.experiments.config import Section
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse.segments import offsets, rank_within, segment_mean
from pyg_edna.starts.matrices import thinned


class Head(Section):
    steps: PositiveInt
    blur: float


class Training(Section):
    """configs/assessor.toml describes the keys."""

    families: dict[str, float]
    inputs: dict[str, float]
    pairings: dict[str, float]
    batches: PositiveInt
    sizes: tuple[int, int]
    nodes_per_batch: PositiveInt
    nodes_per_pair: PositiveInt
    unrelated: float
    other_methods: float
    widths: list[int]
    members: PositiveInt
    weight_decay: float
    matches: Head
    pairs: Head


class Examples(NamedTuple):
    """Some matches of each pair: figures, one over the orbit, whether each is right, and its pair."""

    nodes: Tensor
    scale: Tensor
    right: Tensor
    pair: Tensor
    pairs: Tensor
    found: Tensor


def rebuild(path: Path, output: Path, say: Callable[[str], Any]) -> None:
    config = Training.model_validate(tomllib.loads(path.read_text("utf-8")))
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        data = joined(list(pool.map(partial(examples, config), range(config.batches), chunksize=4)))
    say(f"{len(data.right):,} matches of {len(data.found):,} pairs")
    train(config, data).save(output)
    say(f"Wrote {output}")


@torch.no_grad()
def examples(config: Training, seed: int) -> Examples:
    """Align a batch of pairs of one family. The truth is used only to label what the assessor would see."""
    torch.set_num_threads(1)
    rng, shares = np.random.default_rng(seed), np.array(list(config.families.values()))
    family, size = (
        str(rng.choice(list(config.families), p=shares / shares.sum())),
        max(between(rng, *config.sizes) for _ in range(2 - (seed % 3 == 0))),
    )
    inputs = [name for name, share in config.inputs.items() if rng.random() < share]
    inputs += ["edge_weight"] * (family in ("wiring", "two_sided") and rng.random() < 0.5)
    pairing = str(rng.choice(list(config.pairings), p=list(config.pairings.values())))
    inputs += ["anchors"] * (pairing == "denser" and rng.random() < 0.6)
    inputs += ["x"] * (size < SETTINGS.small and rng.random() < 0.25)  # as keypoints and molecules have
    inputs += ["pos"] * (family in ("mesh", "nearest") and rng.random() < 0.25)
    inputs = [name for name in inputs if name != "relations" or family not in ("dense", "correlations")]
    inputs += ["anchors"] * ("relations" in inputs and rng.random() < 0.7)
    aligner: Any = EDNA(effort=rng.choice([0, 1, 1, 1, 1, 1]))
    if rng.random() < config.other_methods and family != "correlations":
        aligner = METHODS[str(rng.choice(["final-p", "final-p", "moana", "edna-paper"]))]()
        pairing = "noisy"
        inputs = [name for name, share in (("prior", 0.5), ("anchors", 0.2)) if rng.random() < share]
    noise = 1.0 if isinstance(aligner, EDNA) and aligner.consensus else 0.3
    count = max(1, int(config.nodes_per_batch / (size + 200) / (3 if family == "dense" else 1)))
    width = int(between(rng, 1, 300))
    pairs = [
        varied_pair(
            family,
            max(5, int(size)),
            inputs,
            rng.random() >= config.unrelated,
            int(rng.integers(2**62)),
            noise,
            width,
            pairing,
        )
        for _ in range(count)
    ]
    batch = Batch.from_data_list(pairs)
    problem = Problem.build(batch)

    def record(figures: Any, own: Tensor) -> tuple[Tensor, Tensor]:
        """In place of the assessor. Its doubt keeps some pairs within their priors."""
        return own * 0.0 + (seed % 2 == 1), figures.pairs[:, 0] * 0 + 1

    # No input is screened, as that needs an assessor. A pair without its useless input is just a plain pair.
    is_default = isinstance(aligner, EDNA) and aligner.consensus
    solve = aligner.stages(silent).unscreened if is_default else partial(aligner.solve, progress=silent)
    with mock.patch.object(assessor, "shipped", lambda: record):
        solution = solve(thinned(problem), Random(seed))
    matching, pair = solution.matching, problem.source.batch
    truth = torch.full_like(matching, -2).index_put_((batch.truth_index[0],), batch.truth_index[1])
    mirror = (batch.source_mirror + offsets(problem.target.sizes)[pair]).where(batch.source_mirror >= 0, -2)
    is_open = (matching >= 0).index_fill(0, problem.anchors[0], False)
    nodes, scale, figures = solution.figures
    is_related = problem.pairs_with(batch.truth_index[0])
    # An alignment is found if a fifth of it is right, or is a mirror image, or it is exact.
    hits = [segment_mean((matching == each).float(), pair, count, is_open) for each in (truth, mirror)]
    is_symmetric = (segment_mean(scale, pair, count, is_open) < 0.6) & (
        hits[0] > 0.5 * segment_mean(scale, pair, count, is_open)
    )
    found = is_related & ((torch.maximum(*hits) > 0.2) | is_symmetric | (figures[:, CONCLUSIVE] > 0))
    draws = Random(seed).uniform(len(matching)) + is_open
    chosen = is_open & (rank_within(pair, draws) < config.nodes_per_pair)
    return Examples(
        nodes[chosen],
        scale[chosen],
        (matching == truth)[chosen].float(),
        pair[chosen],
        figures,
        found.float(),
    )


def joined(parts: list[Examples]) -> Examples:
    firsts = offsets(torch.tensor([len(part.found) for part in parts]))
    parts = [part._replace(pair=part.pair + first) for part, first in zip(parts, firsts[:-1], strict=True)]
    return Examples(*map(torch.cat, zip(*parts, strict=True)))


def train(config: Training, data: Examples) -> Assessor:
    generator, found = torch.Generator().manual_seed(0), data.found.long()
    # Small pairs are cheap, and so many, but their luck teaches little.
    weight = (data.pair.bincount(minlength=len(found)) / config.nodes_per_pair).clamp(min=0.04)

    def fitted(head: Head, x: Tensor, outputs: int, loss: Callable[[Tensor, Tensor], Tensor]) -> Ensemble:
        network = Ensemble.untrained(x, [*config.widths, outputs], config.members, generator)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=config.weight_decay)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.005, total_steps=head.steps)
        # The figures of a whole pair would otherwise give away which pair it is.
        blur = head.blur * x.std(0) * (torch.arange(x.size(1)) >= x.size(1) - data.pairs.size(1))
        for _ in range(head.steps):
            rows = torch.randint(len(x), (config.members, 512), generator=generator)
            blurred = x[rows] + blur * torch.randn(*rows.shape, len(blur), generator=generator)
            optimiser.zero_grad()
            loss(network(blurred).sigmoid(), rows).backward()
            optimiser.step()
            schedule.step()
        return network

    def match_loss(chance: Tensor, rows: Tensor) -> Tensor:
        pair = data.pair[rows]
        chance = data.scale[rows] * chance.gather(2, found[pair, None])[..., 0]
        return binary_cross_entropy(chance.clamp(1e-6, 1 - 1e-6), data.right[rows], weight[pair].sqrt())

    def pair_loss(chance: Tensor, rows: Tensor) -> Tensor:
        return binary_cross_entropy(chance[..., 0], data.found[rows], weight[rows])

    matches = fitted(config.matches, torch.cat([data.nodes, data.pairs[data.pair]], dim=1), 2, match_loss)
    return Assessor({"matches": matches, "pairs": fitted(config.pairs, data.pairs, 1, pair_loss)})
