"""A loss that pulls partners' embeddings together."""

import torch
from torch import Tensor

from pyg_edna.data.checks import check_count, check_index


class MatchingLoss(torch.nn.Module):
    """Cross-entropy of each known pair against sampled wrong partners, in both directions.

    Similarity is the cosine. The negatives are drawn from torch's generator, as dropout's masks
    are, and all pairs share them, so the cost does not grow with the graphs.

    Args:
        num_negatives: Nodes drawn from each side. A side with no more than that is used whole.
        temperature: Divides the similarities.

    Shapes:
        ``source`` and ``target`` are ``[num_nodes, channels]`` and ``pairs`` is ``[2, K]``.
    """

    def __init__(self, num_negatives: int = 256, temperature: float = 0.1) -> None:
        super().__init__()
        if not temperature > 0:
            raise ValueError(f"temperature must be positive, got {temperature!r}")
        self.num_negatives, self.temperature = check_count("num_negatives", num_negatives), temperature

    def forward(self, source: Tensor, target: Tensor, pairs: Tensor) -> Tensor:
        if not torch.compiler.is_compiling():
            pairs = check_index("pairs", pairs, len(source), len(target))
        if not pairs.size(1):
            raise ValueError("pairs is empty")
        return (
            self._one_way(source[pairs[0]], target, pairs[1])
            + self._one_way(target[pairs[1]], source, pairs[0])
        ) / 2

    def _one_way(self, queries: Tensor, pool: Tensor, partner: Tensor) -> Tensor:
        if len(pool) <= self.num_negatives:
            drawn = torch.arange(len(pool), device=pool.device)
        else:
            drawn = torch.randint(len(pool), (self.num_negatives,), device=pool.device)
        queries, right, wrong = (
            torch.nn.functional.normalize(x) for x in (queries, pool[partner], pool[drawn])
        )
        rivals = (queries @ wrong.T).masked_fill(drawn == partner[:, None], -torch.inf)
        logits = torch.cat([(queries * right).sum(1, keepdim=True), rivals], dim=1) / self.temperature
        return -logits.log_softmax(1)[:, 0].mean()

    def extra_repr(self) -> str:
        return f"num_negatives={self.num_negatives}, temperature={self.temperature}"
