"""The examples and the Python blocks of the docs run, and show what they claim."""

import json
import re
import runpy
import tomllib
from pathlib import Path

import pytest

from pyg_edna.api import METHODS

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


def test_the_notebook(capsys):
    cells = json.loads((ROOT / "notebooks" / "first_alignment.ipynb").read_text("utf-8"))["cells"]
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), {})
    assert ", better than chance" in capsys.readouterr().out


def test_the_config_states_the_paper_methods_settings():
    settings = tomllib.loads((ROOT / "configs" / "edna-paper.toml").read_text("utf-8"))
    assert repr(METHODS[settings.pop("method")](**settings)) == repr(METHODS["edna-paper"]())
