"""The examples and the Python blocks of the docs run, and show what they claim."""

import re
import runpy
import shutil
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest
from click.testing import CliRunner

from pyg_edna.cli import main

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


def test_training_through_the_aligner_helps_on_unseen_pairs():
    scores = results("train_keypoints.py")
    assert scores["after"] > scores["before"] + 0.1


def test_diffusion_helps_node_classification():
    scores = results("classify_nodes.py")
    assert scores["MLP and diffusion"] > scores["MLP alone"] + 0.2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_the_docs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run_and_draw(path, tmp_path):
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_the_api_reference_is_current():
    built = runpy.run_path(str(ROOT / "docs" / "build_api.py"))["build"]()
    assert built == (ROOT / "docs" / "api.md").read_text("utf-8"), "run python docs/build_api.py"


def test_the_walkthrough_prints_what_it_shows(data_folder, tmp_path, monkeypatch):
    shutil.copytree(data_folder / "pairs" / "yeast_human_go", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "yeast-and-human.md").read_text("utf-8").replace("\\\n", "")
    commands = re.findall(r"\$ pyg-edna (.*)\n([^$`]*)", page)
    assert len(commands) == 3
    for line, shown in commands:
        printed = CliRunner().invoke(main, line.split(), catch_exceptions=False).output
        # Figures differ a little between processors.
        assert re.sub(r"[\d.,]+", "#", printed) == re.sub(r"[\d.,]+", "#", shown)


def test_the_worms_go_from_files_to_their_consensus(data_folder, tmp_path, monkeypatch):
    shutil.copytree(data_folder / "brains", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "several-graphs.md").read_text("utf-8").replace("\\\n", "")
    line, shown = re.search(r"\$ pyg-edna (.*)\n([^`]*)", page).groups()
    printed = CliRunner().invoke(main, line.split(), catch_exceptions=False).output
    assert printed.splitlines()[-2:] == shown.splitlines()[-2:] and "Ambiguous" in printed
    cells = pd.read_csv("cells.tsv", sep="\t").filter(like="worm")
    classes = cells.apply(lambda names: names.str.replace(r"[LR](?=\d*$)", "", regex=True))
    assert (classes.nunique(axis=1) == 1).mean() > 0.7


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
                assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
