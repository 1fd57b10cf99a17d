import functools
import hashlib
import http.server
import shutil
import threading
import warnings
from pathlib import Path

import pytest
import torch
from graphs import dense

from pyg_edna import datasets, metrics
from pyg_edna.transforms import MoanaCoarsening


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A Yeast of two tiny files, whose address is a folder served on loopback."""
    folder, text = tmp_path / "site", b"a b\nb c\nc d\nb d\n"
    folder.mkdir()
    for name in "one.el", "two.el":
        (folder / name).write_bytes(text)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(datasets.Yeast, "url", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(
            datasets.Yeast, "checksums", dict.fromkeys(["one.el", "two.el"], hashlib.sha256(text).hexdigest())
        )
        yield folder
        server.shutdown()


def test_download_then_reload_without_network_or_pickle(served, tmp_path):
    first = datasets.Yeast(tmp_path, pre_transform=MoanaCoarsening(1))[0]
    shutil.rmtree(served)
    with warnings.catch_warnings(action="error"):
        again = datasets.Yeast(tmp_path, pre_transform=MoanaCoarsening(1))[0]
    assert (
        torch.equal(first.truth, again.truth) and again.source.num_nodes == len(again.target.moana_angle) == 4
    )


@pytest.mark.parametrize(
    ("damage", "message"), [(Path.unlink, "failed"), (lambda p: p.write_text("a b"), "is corrupt")]
)
def test_a_bad_download_leaves_nothing_and_says_what_to_do(served, tmp_path, damage, message):
    damage(served / "two.el")
    with pytest.raises(OSError, match=f"download {message}.*get .*/two.el and save it as .*raw.two.el"):
        datasets.Yeast(tmp_path)
    raw = tmp_path / "Yeast" / "raw"
    assert [path.name for path in raw.iterdir()] == ["one.el"]
    (raw / "two.el").write_text("wrong file")
    with pytest.raises(OSError, match=r"two\.el is corrupt"):
        datasets.Yeast(tmp_path)
    shutil.copy(raw / "one.el", raw / "two.el")
    assert len(datasets.Yeast(tmp_path)) == 1


@pytest.mark.parametrize(
    ("name", "num_pairs", "sizes", "conserved"),
    [
        ("PPI", 3, (3890, 3890, 3890, 0), 0.94),
        ("Yeast", 5, (1004, 1004, 1004, 0), 1.0),
        ("FlyBrain", 1, (620, 620, 620, 0), 0.5),
        ("ACMDBLP", 1, (9872, 9916, 5060, 1265), 0.4),
        ("FoursquareTwitter", 1, (5313, 5120, 1287, 322), 0.05),
        ("PhoneEmail", 1, (1000, 1003, 800, 200), 0.1),
        ("GrQc", 1, (5241, 5241, 5241, 0), 1.0),
    ],
)
def test_public_files(data_folder, tmp_path, name, num_pairs, sizes, conserved):
    kind, raw = getattr(datasets, name), tmp_path / name / "raw"
    raw.mkdir(parents=True)
    for file in kind.checksums:
        shutil.copy(data_folder / "upstream" / Path(file).name, raw)
    dataset = kind(tmp_path)
    pair = dataset[0]
    assert len(dataset) == num_pairs
    assert (
        pair.source.num_nodes,
        pair.target.num_nodes,
        pair.truth.size(1),
        pair.anchor_index.size(1),
    ) == sizes
    left, right = torch.cat([pair.truth, pair.anchor_index], dim=1)
    matching = torch.full((sizes[0],), -1).index_put((left,), right)
    assert metrics.edge_correctness(matching, pair.source, pair.target) >= conserved
    assert torch.corrcoef(torch.stack([left, right]).float())[0, 1].abs() < 0.15
    if pair.prior is not None:
        assert pair.prior.to_dense()[left, right].all()


def test_generated_pairs():
    pairs = datasets.RandomPairs(3, num_nodes=400, mean_degree=8, noise=0.2)
    left, right = pairs[1].truth
    source, target = dense(pairs[1].source)[left][:, left], dense(pairs[1].target)[right][:, right]
    assert (target <= source).all() and (target.sum() / source.sum()).item() == pytest.approx(0.8, abs=0.04)
    assert source.sum().item() / 400 == pytest.approx(8, rel=0.1)
    assert not torch.equal(pairs[0].truth, pairs[1].truth)
