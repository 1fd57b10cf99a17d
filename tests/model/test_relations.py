"""Knowledge graphs, whose two sides number their relations in their own ways."""

import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from graphs import generator, hits
from torch_geometric.data import Batch, Data

import pyg_edna
from pyg_edna import PairData, io
from pyg_edna.cli import main
from pyg_edna.data import Problem, Random
from pyg_edna.datasets import random_triples
from pyg_edna.model import Model


def untyped(graph):
    return Data(edge_index=graph.edge_index, num_nodes=graph.num_nodes)


@pytest.mark.usefixtures("each_backend")
def test_relations_solve_what_the_edges_alone_cannot():
    pair = random_triples(400, 1600, 300, noise=0.45)
    known, tested = pair.truth[:, :16], pair.truth[:, 16:]
    plain = pyg_edna.align(untyped(pair.source), untyped(pair.target), known, effort=0)
    assert (
        hits(pyg_edna.align(pair.source, pair.target, known, effort=0), tested) > hits(plain, tested) + 0.05
    )


def test_the_map_of_relations_with_inverses_and_parallel_ones():
    pair = random_triples(300, 2000, 40, noise=0.1)
    source, target = pair.source, pair.target
    common, second = target.edge_type.bincount().topk(2).indices.tolist()
    target.edge_index = target.edge_index.where(target.edge_type != common, target.edge_index.flip(0))
    is_second = target.edge_type == second
    target.edge_index = torch.cat([target.edge_index, target.edge_index[:, is_second]], dim=1)
    target.edge_type = torch.cat([target.edge_type, torch.full((int(is_second.sum()),), 99)])
    result = pyg_edna.align(source, target, pair.truth[:, :20])
    table = pyg_edna.relation_map(result, source, target).query("score > 0.3")
    true = pair.source_relation_image.tolist()
    assert hits(result, pair.truth) > 0.97 and table.source.nunique() == 40
    assert all(
        row.target in (true[row.source], 99 * (true[row.source] == second)) for row in table.itertuples()
    )
    assert table.target[table.inverse].tolist() == [common] and 99 in {*table.target}


def test_a_relation_leads_evenly_to_the_nodes_that_it_joins():
    pair = random_triples(300, 3000, 600)
    evidence = Model()(Problem.build(pair), Random(0)).evidence
    target, (adjacent, fans) = evidence.target, (evidence.wiring.adjacent, evidence.wiring.fans)
    totals = torch.segment_reduce(
        adjacent.value * target.size[adjacent.col], "sum", offsets=torch.cat([fans.value, adjacent.ptr[-1:]])
    )
    assert torch.allclose(totals, target.degree[fans.row])
    heard = evidence.wiring.senders.sum()
    assert torch.allclose(heard, evidence.source.degree)  # parallel relations share one message


def test_each_pair_of_a_batch_has_its_own_vocabulary():
    pairs = [random_triples(300, 1500, 400, noise=0.3, seed=seed) for seed in range(2)]
    batch = Batch.from_data_list(
        [PairData.from_graphs(each.source, each.target, each.truth[:, :20]) for each in pairs]
    )
    assert all(
        hits(result, each.truth) > 0.85 for result, each in zip(pyg_edna.align(batch), pairs, strict=True)
    )


def test_an_item_of_dbp15k_as_it_comes():
    pair, words = random_triples(200, 900, 30), torch.randn(200, 3, 5, generator=generator(0))
    item = Data(train_y=pair.truth[:, :20], test_y=pair.truth[:, 20:])
    for k, graph in enumerate((pair.source, pair.target), 1):
        item.update(
            {
                f"x{k}": words[pair.truth[k - 1].argsort()],
                f"edge_index{k}": graph.edge_index,
                f"rel{k}": graph.edge_type,
            }
        )
    result = pyg_edna.align(item)
    assert hits(result, item.test_y) == 1 and {"x", "anchors", "edge_type"} <= {*result.settings["used"]}


def test_triples_by_name_and_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pair = random_triples(200, 1200, 20, noise=0.1)
    for language, graph in ("fr", pair.source), ("en", pair.target):
        columns = [graph.edge_index[0], graph.edge_type, graph.edge_index[1]]
        rows = [
            f"{language}:e{h}\t{language}:r{r}\t{language}:e{t}\n"
            for h, r, t in torch.stack(columns, 1).tolist()
        ]
        (tmp_path / f"{language}.tsv").write_text("".join(rows))
    truth = {f"fr:e{a}": f"en:e{b}" for a, b in pair.truth.T.tolist()}
    assert io.read_triples("fr.tsv").num_edges == len(pair.source.edge_type)
    line = "align fr.tsv en.tsv --triples -o out.tsv --relations relations.tsv"
    assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0
    matches, relations = io.read_matches("out.tsv"), pd.read_csv("relations.tsv", sep="\t").head(20)
    assert (matches.source.map(truth) == matches.target).mean() > 0.95
    assert relations.target.tolist() == [
        f"en:r{pair.source_relation_image[int(name[4:])]}" for name in relations.source
    ]
