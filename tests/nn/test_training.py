"""The consensus layer and the loss."""

import copy

import pytest
import torch
from graphs import dense, generator, pair, social
from torch.func import functional_call
from torch_geometric import EdgeIndex
from torch_geometric.nn import Sequential

from pyg_edna.inference import balance
from pyg_edna.nn import Consensus, MatchingLoss


def candidates(n=30, k=4):
    """Each source's partner in slot 0 and decoys beside it, all scored at random."""
    source, target, truth = pair(social(n), 0.1)
    partner = truth[1, truth[0].argsort(), None]
    decoys = torch.rand(n, n, generator=generator(0)).scatter(1, partner, 2.0).argsort(1)[:, : k - 1]
    index = torch.cat([partner, decoys], dim=1)
    index[::5, -1] = -1
    return torch.randn(n, k, generator=generator(1), dtype=torch.float64), index, source, target


def test_consensus_equals_the_dense_formula():
    score, index, source, target = candidates()
    layer, a, b, ones = Consensus(2).double(), dense(source), dense(target), torch.ones(30)
    belief = balance(index, score, ones, ones).belief
    for trust in layer.log_trust.exp():
        full = torch.zeros(30, 30).double().scatter_add(1, index.clamp(min=0), belief)
        x = (full @ b.sum(1) / full.sum(1))[:, None] * b.sum(1) / b.sum()
        votes = a @ torch.log1p(layer.log_odds.exp() * (full @ b) / (x / (1 + x)))
        belief = balance(index, score + trust * votes.gather(1, index.clamp(min=0)), ones, ones).belief
    torch.testing.assert_close(layer(score, index, source.edge_index, target.edge_index).exp(), belief)


def test_consensus_gradcheck():
    score, index, source, target = candidates(12, 3)
    layer = Consensus(2).double()

    def run(score, trust, odds):
        return functional_call(
            layer,
            {"log_trust": trust, "log_odds": odds},
            (score, index, source.edge_index, target.edge_index),
        ).exp()

    assert torch.autograd.gradcheck(
        run, (score.requires_grad_(), layer.log_trust, layer.log_odds), fast_mode=True
    )


@pytest.mark.filterwarnings("ignore:Sparse")
def test_consensus_finds_partners_in_every_setting():
    score, index, source, target = candidates(100, 8)
    layer, edges, score = Consensus(), (source.edge_index, target.edge_index), score.float().requires_grad_()
    expected = layer(score, index, *edges)
    assert (expected.argmax(1) == 0).float().mean() > 0.95
    chain = Sequential("s, i, a, b", [(copy.deepcopy(layer), "s, i, a, b -> s")])
    for out in (
        chain(score, index, *map(EdgeIndex, edges)),
        layer(score, index, dense(source).to_sparse_csr(), dense(target).to_sparse()),
        torch.compile(layer, backend="aot_eager")(score, index, *edges),
    ):
        torch.testing.assert_close(out.exp(), expected.exp())
    with torch.autocast("cpu", dtype=torch.bfloat16):
        layer(score.bfloat16(), index, *edges)[:, 0].sum().backward()
    assert (
        score.grad.isfinite().all() and layer.log_trust.grad.isfinite().all() and layer.log_trust.grad.all()
    )


def test_loss_is_cross_entropy_and_sampling_stays_below_it():
    source, target = torch.randn(2, 50, 8, generator=generator(0), dtype=torch.float64)
    pairs = torch.stack([torch.arange(20), torch.randperm(50, generator=generator(1))[:20]])
    logits = torch.cosine_similarity(source[:, None], target, dim=2) / 0.5
    entropy = torch.nn.functional.cross_entropy
    expected = (entropy(logits[pairs[0]], pairs[1]) + entropy(logits.T[pairs[1]], pairs[0])) / 2
    loss = MatchingLoss(50, 0.5)
    for module in loss, torch.compile(loss, backend="aot_eager", fullgraph=True):
        torch.testing.assert_close(module(source, target, pairs), expected)
    assert 0 < MatchingLoss(5, 0.5)(source, target, pairs) < expected
