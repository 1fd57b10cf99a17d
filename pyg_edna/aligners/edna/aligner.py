"""Evolutionary heat diffusion-based network alignment."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, Self

import torch
from torch import Tensor
from torch_geometric.data import Data

from pyg_edna.aligners.base import OPTIONAL, Aligner, Progress, silent
from pyg_edna.aligners.edna import anchors
from pyg_edna.aligners.edna.evolve import Evolution
from pyg_edna.aligners.edna.heat import Heat
from pyg_edna.aligners.edna.heating import Heating
from pyg_edna.aligners.edna.rerank import rerank
from pyg_edna.aligners.edna.stages import Stages
from pyg_edna.aligners.edna.training import Loss, encoded, evaluating, unrolled_loss
from pyg_edna.aligners.soft.paralogues import with_paralogues
from pyg_edna.aligners.soft.population import align_samples
from pyg_edna.baselines import BASELINES, Baseline, Signature
from pyg_edna.data import PairData, Problem, Random, Solution
from pyg_edna.data.checks import check_alpha, check_choice, check_count, check_share
from pyg_edna.data.overlay import inverted
from pyg_edna.model import Model, Potential
from pyg_edna.model.terms import Structure
from pyg_edna.nn import HeatDiffusion
from pyg_edna.sparse import Csr
from pyg_edna.starts.matrices import thinned


class EDNA(Aligner):
    """Baseline, anchors, evolved heat diffusion, consensus and matching.

    ``EDNA()`` is ``method="edna"``, and :meth:`paper` gives ``method="edna-paper"``.

    Args:
        baseline: Where the first candidates come from: ``"signature"``, ``"ndegree"``, ``"regal"``,
            ``"struc2vec"``, a configured baseline, or another aligner.
        diffusion: A :class:`HeatDiffusion`, ``True`` for three linear steps, or ``False`` for none.
        evolution: An :class:`Evolution`, ``True`` for the default one, or ``False`` to keep τ as it is.
            By default τ evolves wherever that can earn something, which is not beside the consensus.
        consensus: Without it, the heat re-ranks the baseline's candidates, as in the paper.
        effort: Scales the number of restarts and repairs on a pair that one run does not settle.
            Without the consensus, it scales the number of further passes of the diffusion.
        soft_anchors: Treat known pairs as likely instead of certain, so that wrong ones are corrected.
        anchor_rule: How to choose anchors when none are known: by ``"margin"`` over the runner-up,
            or by the paper's ``"threshold"`` μ + σ.
        anchor_share: The most source nodes that the rule takes, anchors and training pairs together.
        channels: The width C of the anchors' signals.
        num_candidates: The number M of baseline candidates for each node.
        model: A :class:`pyg_edna.model.Model` with other terms or parameters.
        alpha: The weight of the edges against the prior, in (0, 1): the prior's log-odds count
            ``(1 − alpha) / alpha`` times. By default the weight is fitted to each pair.
        one_to_one: If false, many nodes may share a target. The graphs are then samples of one population,
            or with a prior, networks with paralogues.
        encoder: A module from ``x`` and ``edge_index``, and ``edge_attr`` if it takes one, to embeddings.
            They stand in for ``x``, and :meth:`loss` trains them.
    """

    evolved: Tensor

    def __init__(
        self,
        baseline: str | Baseline | Aligner = "signature",
        diffusion: HeatDiffusion | bool = True,
        evolution: Evolution | bool | None = None,
        consensus: bool = True,
        effort: float = 1.0,
        soft_anchors: bool = False,
        anchor_rule: Literal["margin", "threshold"] = "margin",
        anchor_share: float = 0.2,
        channels: int = 32,
        num_candidates: int = 32,
        model: Model | None = None,
        alpha: float | None = None,
        one_to_one: bool = True,
        encoder: torch.nn.Module | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(baseline, Baseline | Aligner):
            check_choice("baseline", baseline, BASELINES)
            baseline = BASELINES[baseline]()
        if consensus not in (True, False):
            raise TypeError(
                f"consensus must be True or False, got {type(consensus).__name__}: EDNA does not run a "
                "Consensus layer, which is for your own models"
            )
        check_choice("anchor_rule", anchor_rule, ("margin", "threshold"))
        if not 0 <= effort < math.inf:
            raise ValueError(f"effort must be a number of at least 0, got {effort!r}")
        if isinstance(diffusion, HeatDiffusion) and diffusion.channels is not None:
            raise ValueError(
                "diffusion must have one τ per step (channels=None): the channels are random signals"
            )
        if not one_to_one and (soft_anchors or not consensus or not diffusion):
            raise ValueError(
                "one_to_one=False needs the diffusion and the consensus, and takes no soft_anchors"
            )
        if soft_anchors and not consensus:
            raise ValueError("soft_anchors needs the consensus stage, which is what corrects them")
        if encoder is not None and not (consensus and one_to_one and isinstance(baseline, Signature)):
            raise ValueError("encoder takes the place of the baseline, and needs the one-to-one consensus")
        self.baseline, self.alpha, self.encoder = (
            baseline,
            None if alpha is None else check_alpha(alpha),
            encoder,
        )
        own = baseline if isinstance(baseline, Baseline) and not consensus else None
        self.model = model or Model(structure=Structure(own))
        self.diffusion = HeatDiffusion(3, unit_rows=True) if diffusion is True else diffusion or None
        self.evolution = (
            evolution if isinstance(evolution, Evolution) else None if evolution is False else Evolution()
        )
        self.has_default_steps = diffusion is True
        self.always_evolves, self.one_to_one = evolution is not None, one_to_one
        self.consensus, self.effort, self.soft_anchors = consensus, effort, soft_anchors
        self.anchor_rule, self.anchor_share = anchor_rule, check_share("anchor_share", anchor_share)
        self.channels = check_count("channels", channels)
        self.num_candidates = check_count("num_candidates", num_candidates, 2)
        self.register_buffer("evolved", torch.tensor(False))

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The paper's method: ndegree, Eq. 4 as printed, and no consensus."""
        settings: dict[str, Any] = {
            "baseline": "ndegree",
            "diffusion": HeatDiffusion(4, normalization=None, activation="sigmoid"),
            "evolution": Evolution(
                population=12, generations=6, patience=2, good_enough=1.0, tau_range=(0.02, 5.0)
            ),
            "consensus": False,
            "channels": 128,
            "anchor_share": 0.1,
            "num_candidates": 200,
        }
        return cls(**settings | changes)

    @property
    def uses(self) -> set[str]:
        edges_and_nodes = {
            "x",
            "node_type",
            "edge_weight",
            "edge_type",
            "directed edges",
            "forbidden",
            "allowed",
        }
        edges_and_nodes |= OPTIONAL if self.one_to_one else set()
        inputs = {"anchors", "prior", "start"} | (edges_and_nodes if self.consensus else set())
        return inputs & self.baseline.uses - {"start"} if isinstance(self.baseline, Aligner) else inputs

    @property
    def takes_start(self) -> bool:
        """An encoder or another baseline is the start itself."""
        return (
            self.encoder is None
            and (isinstance(self.baseline, Signature) or not self.consensus)
            and super().takes_start
        )

    def solve(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        if not self.one_to_one:
            return self._soft(problem, random, progress)
        if self.encoder is not None:
            with evaluating(self.encoder):
                problem = encoded(problem, self.encoder)
        problem = self._with_baseline(problem, random, progress)
        if not self.consensus:
            evidence = self.model(problem, random, self.soft_anchors, self.alpha).evidence
            return rerank(
                problem, evidence, self._heating(), self.num_candidates, self.effort, random, progress
            )
        return self.stages(progress).screened(thinned(problem), random)

    def guess(self, problem: Problem, seed: int) -> Tensor:
        """From the first runs."""
        if not (self.consensus and self.one_to_one and self.encoder is None):
            return super().guess(problem, seed)
        with self._solving(problem):
            search = self.stages(silent).begun(thinned(problem), Random(seed, problem.device))
        return (
            inverted(search.runs[-1].matching, problem.shape[0])
            if search.flipped
            else search.runs[-1].matching
        )

    def loss(self, batch: PairData) -> Tensor:
        """The cross-entropy of the true pairs over a few steps of inference, for any optimiser.

        It is differentiable in the encoder, τ and the model's weights. A source node without a true pair is
        left out, unless the source's mask ``no_partner`` marks it as having none.
        """
        if not isinstance(batch, PairData):
            raise TypeError(f"loss needs a PairData or a batch of them, got {type(batch).__name__}")
        if not (self.consensus and self.one_to_one):
            raise ValueError("loss trains the one-to-one consensus, which this aligner does not run")
        problem = Problem.build(batch)
        is_alone = batch.get("source_no_partner", problem.source.batch < 0).bool()
        if batch.truth is None and not is_alone.any():
            raise ValueError("the batch has no truth to learn from: pass truth= to PairData.from_graphs")
        random = Random(0, problem.device)
        problem = problem if self.encoder is None else encoded(problem, self.encoder)
        with torch.autocast(problem.device.type, enabled=False):
            model = self.model(problem := thinned(problem), random, self.soft_anchors, self.alpha)
            evidence = model.evidence
            with torch.no_grad():
                pairs = self._heating().anchors(
                    problem, evidence, evidence.candidates(self.num_candidates), random
                )
            if self.diffusion is not None and pairs.numel():
                heat = Heat(self.diffusion, evidence, pairs, self.channels, random).diffuse(
                    self.diffusion.tau.to(evidence.source.degree)
                )
                weight = self.model.get_parameter("terms.structure.weight").to(heat[0])
                evidence = evidence.including({"heat": Potential(heat, weight, first=0.5, last=0.0)})
            loss = unrolled_loss(model.given(evidence), batch.truth_index, is_alone, random)
        # Every parameter takes part, whichever inputs a batch has, or distributed training would wait for it.
        return loss + sum(0 * own.sum().to(loss) for own in self.parameters())

    def loss_module(self) -> torch.nn.Module:
        """A module whose ``forward`` is :meth:`loss`, to wrap in ``DistributedDataParallel``."""
        return Loss(self)

    @torch.no_grad()
    def fit(self, pairs: Iterable[Data], seed: int = 0) -> list[dict[str, Any]]:
        """Evolve one τ for all of ``pairs`` and keep it, so that later calls skip the search.

        τ and the mark that it is evolved are both in ``state_dict``.

        Args:
            pairs: ``PairData`` or batches of them, such as a ``DataLoader``. Truth is not read.

        Returns:
            The best fitness and τ of each generation.
        """
        if self.diffusion is None or self.evolution is None:
            raise ValueError("fit needs an EDNA with diffusion and evolution")
        tau, scorers = self.diffusion.tau.detach(), []
        for pair in pairs:
            self.check(problem := Problem.build(pair))
            random, tau = Random(seed, problem.device), tau.to(problem.device, torch.float32)
            problem = self._with_baseline(problem, random, silent)
            evidence = self.model(problem, random, self.soft_anchors, self.alpha).evidence
            chosen = self._heating().anchors(
                problem, evidence, evidence.candidates(self.num_candidates), random
            )
            seeds, training = anchors.split(chosen, random)
            if training.numel():
                scorers.append(
                    Heat(self.diffusion, evidence, seeds, self.channels, random).fitness(training, tau)
                )
        if not scorers:
            raise ValueError("no pair has enough anchors to train τ on: at least 4 are needed")
        tau, history = self.evolution(
            lambda taus: torch.stack([f(taus) for f in scorers]).mean(0), tau, random
        )
        self.diffusion.tau.copy_(tau)
        self.evolved.fill_(True)
        return history

    def _soft(self, problem: Problem, random: Random, progress: Progress) -> Solution:
        parts = []
        for mask in torch.eye(problem.num_pairs, dtype=torch.bool, device=problem.device):
            part, own = problem.select(mask) if len(mask) > 1 else problem, random.restarted()
            if part.prior is not None:
                matched = self.stages(progress).screened(
                    thinned(self._with_baseline(part, own, progress)), own
                )
                parts.append(with_paralogues(part, matched))
            elif unused := part.given() & {"start", "edge_type", "forbidden", "allowed"}:
                raise ValueError(
                    f"without a prior, one_to_one=False has no use for {' or '.join(sorted(unused))}"
                )
            else:
                tau = (
                    None
                    if self.has_default_steps or not self.diffusion
                    else float(self.diffusion.tau.abs().sum())
                )
                parts.append(align_samples(part, tau, self.evolution, own, progress))
        return Solution.joined(parts)

    def _with_baseline(self, problem: Problem, random: Random, progress: Progress) -> Problem:
        """Another aligner, or with the consensus another embedding, is a place to start from."""
        if isinstance(self.baseline, Aligner):
            matching = self.baseline.solve(problem, random, progress).matching
            rows = (matching >= 0).nonzero()[:, 0]
            return replace(problem, start=Csr.indicator(rows, matching[rows], problem.shape))
        if self.consensus and not isinstance(self.baseline, Signature):
            if problem.start is not None:
                raise ValueError("start takes the place of the baseline: give one or the other")
            return replace(problem, start=self.baseline.embed(problem.source, problem.target, random))
        return problem

    def stages(self, progress: Progress) -> Stages:
        return Stages(
            self.model,
            self._heating(),
            self.soft_anchors,
            self.alpha,
            self.effort,
            self.num_candidates,
            progress,
        )

    def _heating(self) -> Heating:
        may_evolve = (self.always_evolves or not self.consensus) and not self.evolved
        return Heating(
            self.diffusion,
            self.evolution if may_evolve else None,
            self.model.get_parameter("terms.structure.weight"),
            self.channels,
            self.anchor_rule,
            self.anchor_share,
        )

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        if not any(key.startswith(f"{prefix}model.") for key in state_dict):  # stored by release 0.2.0
            state_dict.update(self.model.state_dict(prefix=f"{prefix}model."))
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def extra_repr(self) -> str:
        names = ["evolution", "consensus", "effort", "soft_anchors"]
        names += ["anchor_rule", "anchor_share", "channels", "num_candidates"] + ["alpha"] * (
            self.alpha is not None
        )
        names += ["one_to_one"] * (not self.one_to_one)
        names = names if isinstance(self.baseline, Aligner) else ["baseline", *names]
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
