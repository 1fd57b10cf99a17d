import networkx as nx
import pytest
import torch
from click.testing import CliRunner
from graphs import generator, hits, pair, social
from torch_geometric.data import Batch

import pyg_edna
from pyg_edna import PairData, io
from pyg_edna.cli import main


@pytest.mark.parametrize("n", [12, 300])
@pytest.mark.parametrize("flip", [False, True])
def test_no_match_or_candidate_breaks_a_constraint(n, flip):
    source, target, truth = pair(social(n), 0.1)
    source, target, truth = (target, source, truth.flip(0)) if flip else (source, target, truth)
    forbidden, bound = truth[:, :3], truth[0, 3:6]  # the largest hubs
    allowed = torch.stack([bound.repeat(2), truth[1, 6:12]])
    result = pyg_edna.align(source, target, forbidden=forbidden, allowed=allowed)
    shown = torch.cat([result.matching[:, None], result.candidates.index], dim=1)
    assert not (shown[forbidden[0]] == forbidden[1, :, None]).any()
    for row, own in zip(shown[bound], allowed[1].view(2, -1).T, strict=True):
        assert {*row.tolist()} <= {-1, *own.tolist()}
    assert {"forbidden", "allowed"} <= {*result.settings["used"]}
    assert n < 100 or hits(result, truth[:, 12:]) > 0.9


def test_a_constraint_chooses_among_mirror_images():
    source, target, truth = pair(nx.path_graph(200))
    assert hits(pyg_edna.align(source, target, allowed=truth[:, :1]), truth) == 1


@pytest.mark.parametrize("seed", range(5))
def test_random_constraints_hold_in_a_batch(seed):
    batch = Batch.from_data_list([PairData.from_graphs(*pair(social(n, seed), 0.2)[:2]) for n in (9, 80)])
    is_inside = batch.source.batch[:, None] == batch.target.batch
    draws = torch.rand(89, 89, generator=generator(seed))
    barred, listed = (
        is_inside & (draws < 0.4),
        is_inside & (draws > 0.3) & (torch.arange(89) % 3 == 0)[:, None],
    )
    results = pyg_edna.align(batch, forbidden=barred.nonzero().T, allowed=listed.nonzero().T)
    for result, first in zip(results, (0, 9), strict=True):
        rows = (result.matching >= 0).nonzero()[:, 0]
        rows, cols = rows + first, result.matching[rows] + first
        assert (
            len(rows) and not barred[rows, cols].any() and (listed[rows, cols] | ~listed[rows].any(1)).all()
        )


def test_constraints_by_name_and_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = nx.les_miserables_graph()
    nx.write_edgelist(graph, "a.tsv", delimiter="\t", data=False)
    (tmp_path / "no.tsv").write_text("Javert\tJavert\nCosette\tCosette\n")
    (tmp_path / "only.tsv").write_text("Marius\tCosette\nMarius\tJavert\n")
    line = "align a.tsv a.tsv -o out.tsv --forbidden no.tsv --allowed only.tsv"
    assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0
    written = io.read_matches("out.tsv").dropna()
    limits = {
        "forbidden": {"Javert": "Javert", "Cosette": "Cosette"},
        "allowed": [("Marius", "Cosette"), ("Marius", "Javert")],
    }
    for found in (
        dict(zip(written.source, written.target, strict=True)),
        pyg_edna.align(graph, graph, **limits).to_dict(),
    ):
        assert found.get("Javert") != "Javert" and found.get("Cosette") != "Cosette"
        assert found.get("Marius") in ("Cosette", "Javert", None) and found["Valjean"] == "Valjean"


@pytest.mark.parametrize("limits", [{"forbidden": {"Javert": "Javert"}}, {"allowed": {"Javert": "Marius"}}])
def test_constraints_that_contradict_known_pairs_are_an_error(limits):
    graph = nx.les_miserables_graph()
    with pytest.raises(
        ValueError, match=r"anchors pair source node 'Javert' with 'Javert', which .* rules out"
    ):
        pyg_edna.align(graph, graph, anchors={"Javert": "Javert"}, **limits)


def test_a_method_that_cannot_keep_constraints_refuses_them():
    source, target, truth = pair(social(30))
    with pytest.raises(ValueError, match="no use for forbidden"):
        pyg_edna.align(source, target, method="moana", forbidden=truth[:, :1])
