import pytest
import torch
from graphs import generator, hits, pair, planted_prior, social
from torch_geometric.data import Batch
from torch_geometric.nn import GCN, GINEConv

import pyg_edna
from pyg_edna import EDNA, PairData


def batch_of(count=3, n=30):
    pairs = []
    for seed in range(count):
        source, target, truth = pair(social(n, seed), 0.4, seed)
        x = torch.randn(3, n, 4, generator=generator(seed))
        source.x, target.x = ((x[2] + x[k])[truth[k].argsort()] for k in (0, 1))
        source.no_partner = torch.zeros(n, dtype=torch.bool)
        pairs.append(PairData.from_graphs(source, target, truth=truth))
    return Batch.from_data_list(pairs)


def aligner(seed=0):
    torch.manual_seed(seed)
    return EDNA(encoder=GCN(4, 8, 2, dropout=0.5))


@pytest.mark.parametrize("autocast", [False, True])
def test_gradients_reach_the_encoder_tau_and_the_model(autocast):
    trained = aligner()
    with torch.autocast("cpu", enabled=autocast):
        loss = trained.loss(batch_of())
    loss.backward()
    grads = {name: own.grad for name, own in trained.named_parameters()}
    assert all(grad.isfinite().all() for grad in grads.values())
    for name in (
        "encoder.convs.0.lin.weight",
        "diffusion.tau",
        "model.terms.features.weight",
        "model.edges.inverse_temperature",
    ):
        assert grads[name].any(), name


def test_the_gradient_is_the_slope_of_the_loss():
    trained, batch = EDNA(diffusion=False), batch_of(1, 12)
    weight = trained.model.edges.inverse_temperature
    trained.loss(batch).backward()
    with torch.no_grad():
        weight[0] += 0.002  # small, as a belief that crosses the threshold of sending makes a jump
        above = trained.loss(batch)
        weight[0] -= 0.004
        assert float(weight.grad[0]) == pytest.approx(float(above - trained.loss(batch)) / 0.004, rel=0.25)


def test_the_state_dict_holds_all_that_align_uses():
    trained, other, batch = aligner(), aligner(1), batch_of()
    optimizer = torch.optim.Adam(trained.parameters(), 0.05)
    for _ in range(3):
        optimizer.zero_grad()
        trained.loss(batch).backward()
        optimizer.step()
    before = pyg_edna.align(batch, method=other)[0].confidence
    other.load_state_dict(trained.state_dict())
    first, second = (pyg_edna.align(batch, method=each)[0].confidence for each in (trained, other))
    assert torch.equal(first, second) and not torch.equal(first, before) and trained.encoder.training


def test_no_partner_is_a_label():
    source, target, truth = pair(social(40))
    target = target.subgraph(truth[1, :35].sort().values)
    losses = []
    for nodes in truth[0, 35:], truth[0, :5]:  # without a partner, and with one
        source.no_partner = torch.zeros(40, dtype=torch.bool).index_fill(0, nodes, True)
        losses.append(EDNA().loss(PairData.from_graphs(source, target)))
    assert losses[0] < losses[1] / 2


def test_an_encoder_gets_the_edge_attributes_if_it_takes_them():
    batch = batch_of(1)
    for side in "source", "target":
        batch[f"{side}_edge_attr"] = torch.ones(batch[f"{side}_edge_index"].size(1), 4)
    assert EDNA(encoder=GINEConv(torch.nn.Linear(4, 4))).loss(batch).isfinite()


def test_a_prior_goes_with_a_batch():
    batch = batch_of()
    results = pyg_edna.align(batch, prior=planted_prior(batch.truth, (90, 90), per_row=1))
    assert all(
        hits(result, own.truth) == 1 for result, own in zip(results, batch.to_data_list(), strict=True)
    )


def test_a_batch_without_truth_is_an_error():
    with pytest.raises(ValueError, match="no truth to learn from"):
        EDNA().loss(PairData.from_graphs(*pair(social(20))[:2]))
