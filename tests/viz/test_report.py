"""The report in a real browser. These skip without Chromium and its driver."""

import os
import shutil
from dataclasses import replace

import networkx as nx
import pytest
import torch
from graphs import social, thinned
from selenium import webdriver
from torch_geometric.data import Data

from pyg_edna import Alignment, align, align_jointly, viz
from pyg_edna.sparse import Candidates

HOSTILE = [
    "</script><script>document.title='x'</script>",
    "<img src=x onerror=alert(1)>",
    "$\\bad{$",
    "蛋白",
    "{{ 7*7 }}",
]


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    quiet = [
        "disable-background-networking",
        "disable-component-update",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ]
    for flag in ["headless", "disable-dev-shm-usage", *quiet] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def show(browser, tmp_path):
    def show(*arguments):
        viz.write_report(*arguments, path := tmp_path / "report.html")
        browser.get(path.as_uri())
        assert browser.get_log("browser") == []
        return lambda name: browser.find_element("id", name)

    return show


def cells(browser):
    return browser.execute_script(
        "return [...rows.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )


def pictures(browser):
    return browser.execute_script("return [...document.images].filter(i => i.naturalWidth).map(i => i.id)")


def test_names_stay_text_and_can_be_found(browser, show):
    graph = social(150)
    hubs = sorted(graph, key=graph.degree, reverse=True)
    source, target = nx.relabel_nodes(graph, dict(zip(hubs, HOSTILE, strict=False))), thinned(graph, 0.05)
    element = show(align(source, target), source, target)
    assert element("verdict").text.startswith("Better than chance") and browser.title != "x"
    assert pictures(browser) == ["confidence", "core"]
    for hub, name in zip(hubs, HOSTILE, strict=False):
        element("search").clear()
        element("search").send_keys(name)
        assert [row[:2] for row in cells(browser)] == [[name, str(hub)]]


def test_runners_up_and_levels(browser, show):
    star = nx.star_graph(["hub", "a", "b", "c"])
    show(result := align(star, star, method="moana", num_levels=2), star, star)
    assert pictures(browser) == ["confidence", "core", "levels"]
    _, partner, _, others = next(row for row in cells(browser) if row[0] == "a")
    assert partner == result.to_dict()["a"] and {entry[0] for entry in others.split(", ")} >= {
        "a",
        "b",
        "c",
    } - {partner}


def test_nothing_matched(browser, show):
    source, target = social(100, 1), social(100, 2)
    element = show(align(source, target, min_confidence=0.99), source, target)
    assert element("verdict").text.startswith("No better than chance") and cells(browser)[0][1] == "–"


def test_a_hundred_thousand_rows_are_paged(browser, show):
    ids = torch.arange(100_000)
    ring = Data(edge_index=torch.stack([ids, ids.roll(1)]), num_nodes=len(ids))
    candidates = Candidates(
        torch.stack([ids, ids.roll(1)], 1), torch.tensor([0.8, 0.2]).expand(len(ids), 2), len(ids)
    )
    result = Alignment(ids, candidates.score[:, 0], candidates)
    element = show(replace(result, source_names=[f"n{k}" for k in range(len(ids))]), ring, ring)
    element("next").click()
    assert element("count").text == "26 to 50 of 100,000" and len(cells(browser)) == 25
    element("search").send_keys("N99999")
    assert cells(browser) == [["n99999", "99999", "0.800", "99998 (0.2)"]]


def test_the_page_does_not_say_where_the_inputs_are(tmp_path):
    (folder := tmp_path / "private-folder").mkdir()
    nx.write_edgelist(social(30), path := folder / "a.txt", data=False)
    viz.write_report(align(path, path), path, path, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "a.txt" in page and "private-folder" not in page


def test_the_joint_report_finds_a_group_and_keeps_names_as_text(browser, tmp_path):
    graph = nx.relabel_nodes(social(60), dict(enumerate(HOSTILE)))
    graphs = {name: thinned(graph, 0.05, seed) for seed, name in enumerate(HOSTILE[:3])}
    viz.write_joint_report(align_jointly(graphs), graphs, path := tmp_path / "joint.html")
    browser.get(path.as_uri())
    assert browser.get_log("browser") == [] and HOSTILE[1] in browser.find_element("id", "graphs").text
    browser.find_element("id", "search").send_keys("<img")
    assert ", ".join([HOSTILE[1]] * 3) in browser.find_element("id", "rows").text
