"""A small network from truth-free figures to probabilities, trained on generated pairs only."""

from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pyg_edna.confidence.figures import Figures
from pyg_edna.runtime.files import drafted
from pyg_edna.sparse.blocks import by_blocks

WEIGHTS = Path(str(files(__package__) / "assessor.npz"))


class Ensemble(torch.nn.Module):
    """Several perceptrons side by side. Figures are clipped to the range that they had in training.

    Args:
        arrays: ``range`` holds each figure's least and greatest value, mean and spread. Layer ``n`` has
            ``weight_n`` ``[members, inputs, outputs]`` and ``bias_n``.
    """

    def __init__(self, arrays: dict[str, Tensor]) -> None:
        super().__init__()
        self.arrays = torch.nn.ParameterDict(
            {name: torch.nn.Parameter(value, requires_grad=name != "range") for name, value in arrays.items()}
        )

    @classmethod
    def untrained(
        cls, samples: Tensor, widths: list[int], members: int, generator: torch.Generator
    ) -> "Ensemble":
        arrays = {"range": torch.stack([*samples.aminmax(dim=0), samples.mean(0), samples.std(0) + 1e-3])}
        for number, (inputs, outputs) in enumerate(pairwise([samples.size(1), *widths])):
            arrays[f"weight_{number}"] = (
                torch.randn(members, inputs, outputs, generator=generator) / inputs**0.5
            )
            arrays[f"bias_{number}"] = torch.zeros(members, 1, outputs)
        return cls(arrays)

    def forward(self, x: Tensor) -> Tensor:
        """Each member's log-odds ``[members, rows, outputs]``."""
        least, greatest, mean, spread = self.arrays["range"].to(x)
        x = (x.clamp(least, greatest) - mean) / spread
        for number in range(len(self.arrays) // 2):
            x = torch.nn.functional.silu(x) if number else x
            x = x @ self.arrays[f"weight_{number}"].to(x) + self.arrays[f"bias_{number}"].to(x)
        return x


class Assessor(torch.nn.ModuleDict):
    """``pairs`` judges whether a whole alignment was found, and ``matches`` a match in either case.

    Apart, the motifs that unrelated graphs share cast no doubt on a pair that is plainly related.
    """

    def forward(self, figures: Figures, batch: Tensor) -> tuple[Tensor, Tensor]:
        """The chance that each match is right up to exact symmetry, and that each alignment was found."""
        found = self["pairs"](figures.pairs).mean(0).sigmoid()[:, 0]

        def judged(nodes: Tensor, pair: Tensor) -> tuple[Tensor]:
            right = self["matches"](torch.cat([nodes, figures.pairs[pair]], dim=1)).sigmoid().mean(0)
            return (right[:, 0].lerp(right[:, 1], found[pair]),)

        return by_blocks(judged, figures.nodes, batch)[0], found

    @classmethod
    def load(cls, path: Path) -> "Assessor":
        heads: dict[str, dict[str, Tensor]] = {}
        with np.load(path, allow_pickle=False) as arrays, torch.inference_mode(False):
            for key, value in arrays.items():
                head, _, name = key.split(".")
                heads.setdefault(head, {})[name] = torch.from_numpy(value)
            return cls({head: Ensemble(own) for head, own in heads.items()})

    def save(self, path: Path) -> None:
        with drafted(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **{name: value.numpy() for name, value in self.state_dict().items()})


@cache
def shipped() -> Assessor:
    return Assessor.load(WEIGHTS)
