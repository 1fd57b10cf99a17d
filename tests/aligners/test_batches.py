import copy

import pytest
import torch
from graphs import hits, pair, planted_prior, social, to_data
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from pyg_edna import EDNA, PairData, align
from pyg_edna.api import METHODS
from pyg_edna.datasets import RandomPairs


@pytest.fixture
def pairs():
    """Of unequal sizes, with and without known pairs and a prior."""
    made = []
    for k, n in enumerate((40, 90, 60)):
        source, target, truth = pair(social(n, seed=k), 0.03, seed=k)
        target.num_nodes += k
        given = (
            {"anchors": truth[:, :5]}
            if k == 1
            else {"prior": planted_prior(truth, (n, n + k), 3)}
            if k
            else {}
        )
        made.append(PairData.from_graphs(source, target, truth=truth, **given))
    return made


def assert_same(first, second):
    assert set(first.keys()) == set(second.keys())
    for key, value in first:
        assert torch.equal(torch.as_tensor(value).flatten(), torch.as_tensor(second[key]).flatten()), key


def test_batch_unbatch_save_and_move(pairs, tmp_path):
    (batch,) = DataLoader(pairs, batch_size=3, num_workers=1)
    assert batch.source.batch.bincount().tolist() == [40, 90, 60] and batch.prior.shape == (190, 193)
    assert torch.equal(batch.source.batch[batch.truth[0]], batch.target.batch[batch.truth[1]])
    for before, after in zip(pairs, batch.to_data_list(), strict=True):
        assert_same(before, after)
    torch.save(pairs[2], tmp_path / "pair.pt")
    assert_same(pairs[2], torch.load(tmp_path / "pair.pt", weights_only=True))
    assert pairs[2].to("meta").target.edge_index.is_meta


@pytest.mark.parametrize("method", METHODS)
def test_each_pair_gets_its_own_result(pairs, method, each_backend):
    results = align(Batch.from_data_list(pairs), method=method)
    for one, result in zip(pairs, results, strict=True):
        assert len(result.matching) == one.source.num_nodes
        assert result.candidates.num_targets == one.target.num_nodes > result.topk(50).indices.max()
        assert hits(result, one.truth) > hits(align(one, method=method), one.truth) - 0.15
        for level in result.levels:
            assert level.source_cluster.max() + 1 == len(level.matching) and level.target_cluster.min() == 0


def test_a_batch_is_as_accurate_as_a_loop():
    dataset = RandomPairs(30, noise=0.2)
    together = sum(map(hits, align(Batch.from_data_list(list(dataset))), (p.truth for p in dataset)))
    assert together > sum(hits(align(one), one.truth) for one in dataset) - 1


def test_copies_in_other_pairs_are_never_matched_and_verdicts_are_per_pair():
    a, b = to_data(social(80, seed=1))[0], to_data(social(80, seed=2))[0]
    results = align(Batch.from_data_list([a, b, a]), Batch.from_data_list([b, b, a]))
    assert [result.better_than_chance for result in results] == [False, True, True]
    assert results[0].confidence.max() < 0.9 and results[0].matching.max() < 80


def test_a_bad_id_is_caught_before_batching():
    bad = Data(edge_index=torch.tensor([[0, 2], [2, 0]]), num_nodes=2)
    with pytest.raises(ValueError, match=r"target\.edge_index holds node id 2"):
        PairData.from_graphs(Data(num_nodes=2), bad)


def test_tau_evolved_over_a_loader_is_kept_and_ends_the_search():
    dataset, trained, fresh = RandomPairs(8, num_nodes=100), EDNA(), EDNA()
    history = trained.fit(DataLoader(dataset[:6], batch_size=3))
    assert trained.diffusion.tau.tolist() == pytest.approx(history[-1]["tau"])
    assert (
        EDNA(evolution=True)(dataset[7]).history["evolution"] and not fresh(dataset[7]).history["evolution"]
    )
    fresh.load_state_dict(copy.deepcopy(trained).state_dict())
    result = fresh(dataset[7])
    assert result.history["evolution"] == [] and result.history["tau"] == pytest.approx(history[-1]["tau"])
    assert hits(result, dataset[7].truth) > 0.9


def test_a_state_dict_of_release_0_2_loads():
    stored, aligner = {"evolved": torch.tensor(True), "diffusion.tau": torch.tensor([0.1, 0.2, 0.3])}, EDNA()
    aligner.load_state_dict(stored)
    torch.nn.Sequential(EDNA()).load_state_dict({f"0.{key}": value for key, value in stored.items()})
    assert aligner(RandomPairs(1)[0]).history["tau"] == pytest.approx([0.1, 0.2, 0.3]) and len(stored) == 2
