"""The consensus layer and the loss."""

import copy

import pytest
import torch
from graphs import dense, generator, pair, social
from torch.func import functional_call
from torch_geometric import EdgeIndex
from torch_geometric.data import Batch
from torch_geometric.nn import Sequential

from pyg_edna.inference import balance
from pyg_edna.nn import Consensus, MatchingLoss
from pyg_edna.settings import SETTINGS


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
    weight, survival = a * (1 + a @ a) ** -layer.discount, layer.log_odds.sigmoid()
    state = balance(index, score, ones, ones)
    belief = state.belief
    for trust in layer.log_trust.exp():
        full = torch.zeros(30, 30).double().scatter_add(1, index.clamp(min=0), belief)
        expected = (full @ b.sum(1) / full.sum(1))[:, None] * b.sum(1) / b.sum()
        chance = expected / (expected + 1 - b.sum() / (30 * 29))
        votes = weight @ torch.log1p(
            survival * (full @ b) / chance / (1 - survival * full.sum(1, keepdim=True))
        )
        state = balance(index, score + trust * votes.gather(1, index.clamp(min=0)), ones, ones, state.cavity)
        belief = state.belief.lerp(
            belief, SETTINGS.damping * (state.lead < SETTINGS.horizon)[:, None].double()
        )
    found = layer(score, index, source.edge_index, target.edge_index).exp()
    torch.testing.assert_close(found, belief, atol=1e-5, rtol=0)


def test_consensus_on_a_batch_equals_that_on_each_pair():
    parts, layer = [candidates(n) for n in (30, 40)], Consensus().double()
    source, target = (Batch.from_data_list([part[side] for part in parts]) for side in (2, 3))
    index = torch.cat([parts[0][1], (parts[1][1] + 30).where(parts[1][1] >= 0, -1)])
    found = layer(
        torch.cat([part[0] for part in parts]), index, source.edge_index, target.edge_index, target.batch
    )
    alone = torch.cat([layer(score, own, a.edge_index, b.edge_index) for score, own, a, b in parts])
    torch.testing.assert_close(found.exp(), alone.exp())


def test_consensus_loads_what_release_0_2_stored():
    layer = Consensus(2)
    layer.load_state_dict({"log_trust": torch.zeros(2), "log_odds": torch.ones(())})
    assert (layer.log_odds, layer.discount) == (1, 0)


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
