import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from graphs import dense, hits, pair, planted_prior, social

from pyg_edna.cli import main
from pyg_edna.experiments.config import Config, Pair
from pyg_edna.experiments.pairs import Sources
from pyg_edna.experiments.rivals import ClusterFinal, PriorAlone, Umeyama

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))
CONFIG = """
pairs:
  small: {graph: random, nodes: 150, prior: planted}
sweep:
  noise: [0, 0.1]
methods:
  ours: {}
  prior: {method: prior}
metrics: [accuracy, EC]
seeds: 2
plot: {x: noise}
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(text):
    Path("mine.yaml").write_text(text, "utf-8")
    return CliRunner().invoke(main, ["run", "mine.yaml"], catch_exceptions=False)


def test_a_table_and_a_plot_and_only_new_runs():
    assert run(CONFIG).output.count(", seed ") == 8
    runs = pd.read_csv("results/mine/runs.tsv", sep="\t")
    own = runs.query("method == 'prior' and noise == 0.1").accuracy
    assert f"| 0.1 | prior | {own.mean():.1f} ± " in Path("results/mine/table.md").read_text("utf-8")
    assert own.max() < 15 and runs.query("method == 'ours'").accuracy.min() > 95
    assert Path("results/mine/plot.png").read_bytes().startswith(b"\x89PNG")
    assert run(CONFIG).output.count(", seed ") == 0
    assert (
        run(CONFIG.replace("seeds: 2", "seeds: 3").replace("ours: {}", "ours: {effort: 0}")).output.count(
            ", seed "
        )
        == 8
    )


def test_a_users_own_files():
    nx.write_edgelist(social(80), "a.txt", data=False)
    Path("truth.txt").write_text("".join(f"{k} {k}\n" for k in range(80)))
    config = "pairs: {mine: {graph: a.txt, target: a.txt, truth: truth.txt, anchors: 0.1}}\n"
    config += "methods: {ours: {}}\nseeds: 1"
    assert "accuracy 100.00" in run(config).output


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("seeds", "seed", "the key 'seed' is unknown: did you mean 'seeds'"),
        ("nodes:", "node:", "pairs: small: the key 'node' is unknown: did you mean 'nodes'"),
        ("ours: {}", "ours: {efort: 2}", "methods: ours: .*did you mean 'effort'"),
        ("ours: {}", "ours: {effort: high}", "wrong type"),
        ("method: prior", "method: moanna", "did you mean 'moana'"),
        ("[accuracy", "[acuracy", "did you mean 'accuracy'"),
        ("graph: random", "graph: randon", "did you mean 'random'"),
        ("graph: random", "graph: gone.tsv", "gone.tsv does not exist"),
        ("[0, 0.1]", "[0, 10]", "sweep: noise: .*less than or equal to 1"),
        ("x: noise", "x: nois", "did you mean 'noise'"),
        ("[0, 0.1]", "[0, 0.1", "not valid YAML"),
    ],
)
def test_mistakes_are_named_before_anything_runs(right, wrong, message):
    result = run(CONFIG.replace(right, wrong))
    assert result.exit_code == 1 and re.search(message, result.output) and not Path("results").exists()


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_shipped_configs_are_valid(path):
    assert list(Config.read(path).points())


def test_the_karate_config_runs():
    assert "| Moana |" in run(next(path for path in CONFIGS if "r3" in path.name).read_text("utf-8")).output


def test_the_degree_prior_knows_only_degrees():
    made = Sources(Path(), Path(), Path()).pair(
        Pair(graph="random", nodes=1000, prior="degree", prior_size=5), 0
    )
    (rows, cols), degrees = made.prior_index, [dense(graph).sum(1) for graph in (made.source, made.target)]
    assert (degrees[0][rows] == degrees[1][cols]).float().mean() > 0.99
    assert (made.prior.to_dense()[tuple(made.truth)] > 0).float().mean() < 0.2


def test_umeyama_scores_by_its_formula():
    source, target, _ = pair(social(60), 0.05)
    left, right = (np.abs(np.linalg.eigh(dense(graph).numpy())[1][:, -10:]) for graph in (source, target))
    left, right = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (left, right))
    assert np.allclose(Umeyama(10)(source, target).topk(1).values[:, 0], (left @ right.T).max(1), atol=1e-4)


def test_clusters_and_edges_add_to_the_prior():
    source, target, truth = pair(social(300), 0.05)
    prior = planted_prior(truth, (300, 300))
    assert hits(PriorAlone()(source, target, prior=prior), truth) < 0.25
    assert hits(ClusterFinal()(source, target, prior=prior), truth) > 0.5
