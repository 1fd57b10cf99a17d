"""Seeded random numbers that leave every global generator alone."""

import torch
from torch import Tensor

from pyg_edna.data.checks import check_count


class Random:
    """A private stream of random tensors on one device."""

    def __init__(self, seed: int, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        self.generator = torch.Generator(self.device).manual_seed(check_count("seed", seed, 0) % 2**64)

    def restarted(self) -> "Random":
        """The same stream from its beginning."""
        return Random(self.generator.initial_seed(), self.device)

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device, dtype=torch.float32)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device, dtype=torch.float32)

    def integers(self, high: int, *shape: int) -> Tensor:
        return torch.randint(high, shape, generator=self.generator, device=self.device)

    def permutation(self, n: int) -> Tensor:
        return torch.randperm(n, generator=self.generator, device=self.device)

    def seed(self) -> int:
        """A seed for a library with a generator of its own."""
        return int(self.integers(2**31))
