"""The genetic search for τ."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygad
import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.data.checks import check_count

MUTATION_STEP = 0.25  # of a gene's range on either side of zero
MUTATION_RATE = 0.4


@dataclass(frozen=True)
class Evolution:
    """Settings of the genetic loop, which PyGAD runs.

    τ is searched on a signed log scale, since either sign and several decades can be right.

    Args:
        population: Individuals in a generation, all scored in one batch.
        generations: The most generations to breed.
        patience: Stop after this many generations without a gain.
        good_enough: Stop at this fitness.
        tau_range: The magnitudes between which the scale is logarithmic; below, it is linear.
    """

    population: int = 12
    generations: int = 8
    patience: int = 2
    good_enough: float = 0.9
    tau_range: tuple[float, float] = (0.5, 1.5)

    def __post_init__(self) -> None:
        check_count("population", self.population, 4)
        check_count("generations", self.generations)
        check_count("patience", self.patience)
        if not 0 < self.tau_range[0] < self.tau_range[1]:
            raise ValueError(f"tau_range must be two rising positive numbers, got {self.tau_range!r}")

    def maximize(
        self, fitness: Callable[[Tensor], float | Tensor], tau: Tensor, seed: int = 0
    ) -> tuple[Tensor, list[dict[str, Any]]]:
        """Evolve τ for a fitness of your own, such as an accuracy, which needs no gradient.

        Args:
            fitness: From one τ, of the shape of ``tau``, to a number. Higher is better.
            tau: The first guess, such as a layer's ``tau``. It is not changed.

        Returns:
            The fittest τ, never worse than the first guess, and the best of each generation.
        """

        def each(population: Tensor) -> Tensor:
            return torch.tensor([float(fitness(genes.view_as(tau))) for genes in population])

        best, history = self(each, tau.detach().flatten(), Random(seed, tau.device))
        return best.view_as(tau), history

    def __call__(
        self, fitness: Callable[[Tensor], Tensor], tau: Tensor, random: Random
    ) -> tuple[Tensor, list[dict[str, Any]]]:
        """The fittest τ found, never worse than the given one, and the best of each generation.

        Args:
            fitness: From a population ``[size, num_steps]`` to its fitness ``[size]``.
        """
        unit, limit = self.tau_range[0], math.asinh(self.tau_range[1] / self.tau_range[0])
        reach = max(limit, math.asinh(float(tau.abs().max()) / unit))  # the first guess may lie outside
        history: list[dict[str, Any]] = []

        def evaluate(_ga: pygad.GA, genes: np.ndarray, _indices: list[int]) -> list[float]:
            population = unit * torch.from_numpy(genes).clamp(-reach, reach).sinh().to(tau)
            scores = fitness(population).nan_to_num(-1e30).cpu()
            best = {"fitness": float(scores.max()), "tau": population[int(scores.argmax())].tolist()}
            history.append(max([*history[-1:], best], key=lambda entry: entry["fitness"]))
            return scores.tolist()

        def stop(_ga: pygad.GA) -> str | None:
            best = [entry["fitness"] for entry in history]
            stalled = len(best) > self.patience and best[-1] <= best[-1 - self.patience]
            return "stop" if stalled or best[-1] >= self.good_enough else None

        genes = limit * (2 * random.uniform(self.population, len(tau)) - 1)
        genes[0] = torch.asinh(tau / unit)
        pygad.GA(
            initial_population=genes.double().cpu().numpy(),
            num_generations=self.generations,
            num_parents_mating=self.population // 2,
            fitness_func=evaluate,
            fitness_batch_size=self.population,
            crossover_type="uniform",
            mutation_probability=MUTATION_RATE,
            random_mutation_min_val=-MUTATION_STEP * limit,
            random_mutation_max_val=MUTATION_STEP * limit,
            on_generation=stop,
            random_seed=random.seed(),
            logger=logging.getLogger(__name__),
            suppress_warnings=True,
        ).run()
        return tau.new_tensor(history[-1]["tau"]), history
