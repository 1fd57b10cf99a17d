"""The consensus stage as a layer that trains."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.typing import Adj
from torch_geometric.utils import is_sparse, to_edge_index

from pyg_edna.data import Graph, Problem
from pyg_edna.data.checks import check_count, check_index
from pyg_edna.inference import Conditions, State, step
from pyg_edna.model import Evidence, Model, Potential
from pyg_edna.model.edges import Coupling, EdgeTerm
from pyg_edna.sparse import Csr

TINY = 1e-12


class Consensus(torch.nn.Module):
    r"""The default aligner's step of belief propagation, unrolled on a fixed set of candidates.

    In each round a pair's logit is its given score plus
    :math:`\beta_t \sum_{u \in N(i)} (1 + t_{iu})^{-\gamma} \log(1 + s\,y_{uj} / (q_{uj} (1 - s\,m_u)))`.
    :math:`y_{uj}` is the belief that :math:`u`'s partner is a neighbour of :math:`j`, :math:`q_{uj}` the
    chance of that by degrees alone, :math:`m_u` the belief that :math:`u` has a partner, and
    :math:`t_{iu}` the triangles on the edge. The beliefs are then balanced so that no target has two
    partners, and damped. :math:`\log \beta_t` is :attr:`log_trust`, the log-odds of :math:`s` are
    :attr:`log_odds`, and :math:`\gamma` is :attr:`discount`. Edges count in both directions.

    Args:
        num_rounds: The number of rounds.

    Shapes:
        ``index`` holds distinct target ids for each source, ``[num_source, k]``, with -1 in an empty
        slot. ``score`` has their log-odds against having none of them. The output is the log of
        each one's probability, ``[num_source, k]``.
    """

    def __init__(self, num_rounds: int = 3) -> None:
        super().__init__()
        self.log_trust = torch.nn.Parameter(torch.empty(check_count("num_rounds", num_rounds)))
        self.log_odds = torch.nn.Parameter(torch.empty(()))
        self.discount = torch.nn.Parameter(torch.empty(()))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        default = EdgeTerm()
        self.log_trust.fill_(default.inverse_temperature[1].log())
        self.log_odds.copy_(default.survival_logit)
        self.discount.copy_(default.discount)

    @torch.compiler.disable  # its shapes depend on the data
    def forward(
        self, score: Tensor, index: Tensor, source_edge_index: Adj, target_edge_index: Adj,
        target_batch: Tensor | None = None,
    ) -> Tensor:  # fmt: skip
        """``target_batch`` tells each target node's pair, for a batch of pairs."""
        if score.dim() != 2 or score.shape != index.shape:
            raise ValueError(
                f"score and index must be [num_source, k], got {list(score.shape)} and {list(index.shape)}"
            )
        score = score if score.dtype == torch.float64 else score.float()  # odds overflow half precision
        problem = _problem(
            index, _edge_index(source_edge_index), _edge_index(target_edge_index), target_batch
        )
        row, slot = (index >= 0).nonzero().T
        scores = Csr.from_entries(row, index[row, slot], score[row, slot], problem.shape)
        model = Model().given(Evidence.of_nodes(problem, {"score": Potential(scores, score.new_ones(()))}))
        zero, one = (score.new_full((model.evidence.source.num_pairs,), value) for value in (0, 1))
        with torch.autocast(score.device.type, enabled=False):
            state = State.of(
                model.evidence, index, score, score.new_zeros(len(index), 2), score.new_ones(len(index))
            )
            for trust in self.log_trust.exp():
                survival = one[:, None] * self.log_odds.sigmoid()
                coupling = Coupling(one * trust, one * self.discount, survival, score.new_ones(1, 1), zero)
                # No node lacks a partner, so "none of these" is one that no neighbour supports.
                state = step(model, state, Conditions(coupling, zero, zero, one, zero), propose=False)
        belief = (state.belief[:, None] * (index[..., None] == state.candidates[:, None])).sum(2)
        return belief.clamp(min=TINY).log()

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        if f"{prefix}log_odds" in state_dict:
            state_dict.setdefault(f"{prefix}discount", torch.zeros(()))  # release 0.2.0 had none
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def extra_repr(self) -> str:
        return str(len(self.log_trust))


def _edge_index(edges: Adj) -> Tensor:
    return to_edge_index(edges)[0].flip(0) if is_sparse(edges) else edges


def _problem(index: Tensor, source_edges: Tensor, target_edges: Tensor, batch: Tensor | None) -> Problem:
    if batch is None:
        batch = index.new_zeros(1 + max(int(torch.cat([index.flatten(), target_edges.flatten()]).max()), 0))
    graphs = []
    for side, edges, own in ("source", source_edges, batch[index.amax(1)]), ("target", target_edges, batch):
        row, col = check_index(f"{side}_edge_index", edges, len(own), len(own))
        adj = Csr.indicator(row[row != col], col[row != col], (len(own), len(own))).both_ways()
        graphs.append(Graph(adj, own, False, None, None, None, Data()))
    return Problem(graphs[0], graphs[1], index.new_empty(2, 0))
