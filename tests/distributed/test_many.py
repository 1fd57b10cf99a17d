"""Many pairs, in this process and on a private Ray cluster."""

import ipaddress
import os
import signal
from pathlib import Path
from unittest import mock

import networkx as nx
import psutil
import pytest
import torch
from click.testing import CliRunner
from graphs import social, thinned

from pyg_edna import align, align_jointly, align_many
from pyg_edna.cli import job, main
from pyg_edna.datasets import random_pair
from pyg_edna.distributed import workers

PAIRS = [random_pair(300, noise=0.1, seed=seed) for seed in range(4)]


@pytest.fixture(scope="module")
def cluster():
    pytest.importorskip("ray")
    with workers._joined(True) as ray:
        yield ray


@pytest.fixture
def manifest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := Path("study")).mkdir()
    for seed in range(3):
        nx.write_edgelist(graph := social(60, seed), folder / f"a{seed}.txt", data=False)
        nx.write_edgelist(thinned(graph, 0.05), folder / f"b{seed}.txt", data=False)
    rows = [
        f"a{seed}.txt,b{seed}.txt,out/{seed}.tsv,{method}\n"
        for seed, method in enumerate(["", "moana", "edna"])
    ]
    (folder / "pairs.csv").write_text("source,target,output,method\n" + "".join(rows))
    return folder / "pairs.csv"


def batch(manifest, *options):
    return CliRunner().invoke(main, ["batch", str(manifest), *options], catch_exceptions=False)


def outputs():
    return {path.name: path.read_text() for path in Path("study/out").glob("*.tsv")}


def assert_equal(results, expected):
    for ours, theirs in zip(results, expected, strict=True):
        assert torch.equal(ours.matching, theirs.matching) and torch.equal(ours.confidence, theirs.confidence)


def test_every_form_of_pair():
    pairs = [PAIRS[0], (PAIRS[1].source, PAIRS[1].target), {"source": PAIRS[2], "seed": 2}]
    expected = [align(pair, seed=seed) for pair, seed in zip(PAIRS, (1, 1, 2), strict=False)]
    assert_equal(align_many(iter(pairs), seed=1), expected)


def test_a_bad_pair():
    pairs = [(PAIRS[0].source, 7), PAIRS[1]]
    with pytest.raises(TypeError, match=r"in pairs\[0\]"):
        align_many(pairs)
    error, result = align_many(pairs, return_exceptions=True)
    assert isinstance(error, TypeError) and result.better_than_chance


def test_ray_gives_the_same_results_though_a_worker_is_killed(cluster, tmp_path):
    def die_once(stage, done):
        if done > 0 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    pairs = [*PAIRS[:3], {"source": PAIRS[3], "progress": die_once}, (PAIRS[0].source, 7)]
    *results, error = align_many(pairs, ray=True, return_exceptions=True)
    assert (tmp_path / "killed").exists() and isinstance(error, TypeError)
    assert_equal(results, align_many(PAIRS))


def test_the_private_cluster_listens_only_on_loopback(cluster):
    processes = psutil.Process().children(recursive=True)
    sockets = [
        s for s in psutil.net_connections() if s.pid in {p.pid for p in processes} and s.status == "LISTEN"
    ]
    addresses = [ipaddress.ip_address(socket.laddr.ip.removeprefix("::ffff:")) for socket in sockets]
    assert addresses and all(address.is_loopback for address in addresses)
    assert cluster.get(cluster.remote(lambda: os.environ["RAY_USAGE_STATS_ENABLED"]).remote()) == "0"


def test_workers_that_cannot_exist_are_refused(cluster):
    with pytest.raises(ValueError, match="no machine of the cluster has"):
        align_many(PAIRS, ray=True, num_gpus=99)


def test_a_batch_on_ray_equals_one_in_process(cluster, manifest):
    assert batch(manifest).exit_code == 0
    expected = outputs()
    for name in expected:
        Path("study/out", name).unlink()
    assert batch(manifest, "--ray").exit_code == 0 and outputs() == expected and len(expected) == 3


def test_a_batch_resumes_and_redoes_only_what_changed(manifest, monkeypatch):
    run, started = job.Job.run, []

    def interrupted_once(self, say):
        started.append(self.output.name)
        if len(started) == 2:
            raise KeyboardInterrupt
        run(self, say)

    monkeypatch.setattr(job.Job, "run", interrupted_once)
    assert batch(manifest).exit_code == 1 and set(outputs()) == {"0.tsv"}
    assert "1 are already done" in batch(manifest).output and started[2:] == ["1.tsv", "2.tsv"]
    nx.write_edgelist(social(50), "study/b0.txt", data=False)
    manifest.write_text(manifest.read_text().replace("moana", "final-p"))
    assert batch(manifest).exit_code == 0 and started[4:] == ["0.tsv", "1.tsv"]


def test_bad_rows_do_not_lose_the_others(manifest):
    Path("study/empty.txt").touch()
    before = Path("study/a1.txt").read_text()
    bad = "gone.txt,b0.txt,out/3.tsv\nempty.txt,b0.txt,out/4.tsv\n"
    bad += "a0.txt,b0.txt,a1.txt\na0.txt,b1.txt,out/0.tsv\n"
    manifest.write_text(manifest.read_text() + bad)
    result = batch(manifest)
    assert result.exit_code == 1 and "4 of 7 pairs failed" in result.output
    assert "gone.txt' does not exist" in result.output and "empty.txt: it has no rows" in result.output
    assert set(outputs()) == {"0.tsv", "1.tsv", "2.tsv"} and Path("study/a1.txt").read_text() == before


def test_flags_and_pairs_of_files_in_a_manifest(manifest):
    Path("study/x.txt").write_text("".join(f"{k} {k}\n" for k in range(60)))
    manifest.write_text("source,target,output,features,directed\na0.txt,a0.txt,out/0.tsv,x.txt|x.txt,yes\n")
    result = batch(manifest)
    assert result.exit_code == 0 and " directed, " in result.output


def test_a_misspelt_column(manifest):
    manifest.write_text(manifest.read_text().replace("method", "metod"))
    assert "did you mean 'method'?" in batch(manifest).output


def test_a_pair_that_always_kills_its_worker_is_given_up(cluster, tmp_path):
    def die(stage, done):
        with (tmp_path / "deaths").open("a") as file:
            file.write("x")
        os.kill(os.getpid(), signal.SIGKILL)

    with mock.patch.object(workers, "MAX_RETRIES", 1):
        (error,) = align_many([PAIRS[0]], ray=True, return_exceptions=True, progress=die)
    assert isinstance(error, cluster.exceptions.RayError) and (tmp_path / "deaths").read_text() == "xx"


def test_joint_alignment_is_the_same_on_ray(cluster):
    graphs = [thinned(social(60), 0.1, seed) for seed in range(12)]
    here, there = align_jointly(graphs), align_jointly(graphs, ray=True)
    assert all(map(torch.equal, here.groups + here.confidence, there.groups + there.confidence))
