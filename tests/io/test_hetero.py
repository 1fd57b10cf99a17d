import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from graphs import generator
from torch_geometric.data import HeteroData

import pyg_edna

SIZES = {"author": 60, "paper": 90, "venue": 5}
LINKS = {("author", "writes", "paper"): 250, ("paper", "cites", "paper"): 200, ("paper", "in", "venue"): 90}


def library(step):
    """With its types declared in either order, and the id that each original node has in it."""
    graph, ids = (
        HeteroData(),
        {name: torch.randperm(n, generator=generator(n + step)) for name, n in SIZES.items()},
    )
    for name in list(SIZES)[::step]:
        graph[name].num_nodes = SIZES[name]
    for name, width in ("author", 3), ("paper", 7):
        graph[name].x = torch.randn(SIZES[name], width, generator=generator(0))[ids[name].argsort()]
    for key in list(LINKS)[::step]:
        ends = [
            ids[key[k]][torch.randint(SIZES[key[k]], (LINKS[key],), generator=generator(k))] for k in (0, 2)
        ]
        graph[key].edge_index = torch.stack(ends)
    return graph, ids


def test_answers_come_by_type_in_its_own_ids():
    (source, left), (target, right) = library(1), library(-1)
    target["journal"].num_nodes = 4
    source["venue"].node_names = target["venue"].node_names = list("abcde")
    known = torch.stack([left["paper"], right["paper"]])[:, :3]
    prior = {"author": torch.eye(60)[left["author"].argsort()][:, right["author"].argsort()]}
    results = pyg_edna.align(source, target, anchors={"paper": known}, prior=prior)
    assert list(results) == list(SIZES) and {*results["venue"].to_dict()} == {*"abcde"}
    for name, result in results.items():
        assert torch.equal(result.matching[left[name]], right[name])
        assert result.candidates.num_targets == SIZES[name] > result.topk(3).indices.max()
    assert (results["paper"].confidence[known[0]] == 1).all() and (results["author"].prior_score == 1).all()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, torch.tensor, pd.DataFrame])
def test_rectangular_matrices_are_bipartite_graphs(form):
    rng = np.random.default_rng(0)
    matrix, rows, cols = (rng.random((50, 30)) < 0.25).astype(float), rng.permutation(50), rng.permutation(30)
    results = pyg_edna.align(form(matrix[rows][:, cols]), form(matrix))
    assert (
        results["row"].matching.tolist() == rows.tolist()
        and results["column"].matching.tolist() == cols.tolist()
    )


def test_faults_are_named():
    source, target = library(1)[0], library(-1)[0]
    with pytest.raises(TypeError, match="anchors must be a dict with an entry for each type"):
        pyg_edna.align(source, target, torch.zeros(2, 1, dtype=torch.long))
    with pytest.raises(ValueError, match="did you mean 'paper'"):
        pyg_edna.align(source, target, {"papers": torch.zeros(2, 1, dtype=torch.long)})
    with pytest.raises(TypeError, match="and target is not"):
        pyg_edna.align(source, target.to_homogeneous())
    target["paper"].x = torch.ones(90, 2)
    with pytest.raises(ValueError, match=r"x of 'paper' has the shape \[90, 7\] in source"):
        pyg_edna.align(source, target)
    source["author", "writes", "paper"].edge_index[0, 0] = 60
    with pytest.raises(ValueError, match="holds node id 60"):
        pyg_edna.align(source, source)
