import itertools

import networkx as nx
import pytest
import torch
from graphs import dense, generator, hits, pair, social, sparse, to_data

from pyg_edna import align
from pyg_edna.data import Graph, Random
from pyg_edna.inference import balance
from pyg_edna.model import Classes
from pyg_edna.sparse.components import components


def test_balance_is_exact_where_the_candidates_form_a_tree(each_backend):
    index = torch.tensor([[0, 1], [1, 2], [2, -1], [1, 3]])
    logit = torch.randn(4, 2, generator=generator(0)) * 2
    exact = torch.zeros(4, 3)
    for slots in itertools.product(range(3), repeat=4):  # slot 2 is "no partner"
        chosen = [(i, slot) for i, slot in enumerate(slots) if slot < 2]
        targets = [int(index[place]) for place in chosen]
        if -1 not in targets and len(set(targets)) == len(targets):
            exact[range(4), slots] += torch.tensor(float(sum(logit[place] for place in chosen))).exp()
    belief = balance(index, logit, torch.ones(4), torch.ones(4)).belief
    torch.testing.assert_close(belief, (exact / exact.sum(1, keepdim=True))[:, :2])


def test_a_class_gets_what_its_members_would(each_backend):
    merged = balance(torch.tensor([[0]]), torch.tensor([[1.5]]), torch.tensor([3]), torch.tensor([2])).belief
    apart = balance(
        torch.arange(2).repeat(3, 1), torch.full((3, 2), 1.5), torch.ones(3), torch.ones(2)
    ).belief
    assert merged.item() == pytest.approx(apart[0].sum().item())


@pytest.mark.parametrize("seed", range(5))
def test_twin_classes_and_their_adjacency(seed):
    graph = nx.gnm_random_graph(12, 14, seed=seed)
    graph = nx.disjoint_union(nx.lexicographic_product(graph, nx.path_graph(2)), nx.balanced_tree(3, 2))
    data = to_data(graph, seed)[0]
    adj, n, checked = dense(data), data.num_nodes, Graph.from_data(data)
    classes = Classes.of(checked, checked.links.col * 0, torch.zeros(n, dtype=torch.long), Random(seed))
    twins = (torch.cdist(adj, adj, p=1) == 0) | (
        torch.cdist(adj + torch.eye(n), adj + torch.eye(n), p=1) == 0
    )
    assert torch.equal(classes.of_node[:, None] == classes.of_node, twins)
    counts = adj @ torch.nn.functional.one_hot(classes.of_node).double()
    assert torch.equal(classes.adj.to_dense()[classes.of_node].double(), counts)


def test_hubs_that_propose_little_still_align(setting):
    setting("offers", 12)
    source, target, truth = pair(social(), 0.1)
    assert hits(align(source, target), truth) > 0.97


def test_components():
    graph = nx.disjoint_union(nx.gnm_random_graph(300, 200, seed=0), nx.path_graph(500))
    data, new_id = to_data(graph)
    label = components(sparse(dense(data)))
    for part in nx.connected_components(graph):
        assert (label[new_id[list(part)]] == new_id[list(part)].min()).all()
