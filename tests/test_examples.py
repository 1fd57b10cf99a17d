"""The examples and the Python blocks of the docs run, and show what they claim."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


def results(name):
    return runpy.run_path(str(ROOT / "examples" / name))["main"]()


def test_training_through_the_diffusion_beats_either_part():
    scores = results("train_encoder.py")
    assert scores.pop("encoder through diffusion") > max(scores.values()) + 0.05


def test_diffusion_helps_node_classification():
    scores = results("classify_nodes.py")
    assert scores["MLP and diffusion"] > scores["MLP alone"] + 0.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
