"""Node classification with a learnt HeatDiffusion beside APPNP, over ten seeds."""

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from common import find
from torch_geometric.nn import APPNP
from torch_geometric.utils import stochastic_blockmodel_graph, to_undirected

from pyg_edna.nn import HeatDiffusion
from pyg_edna.sparse import Csr

SEEDS, EPOCHS = 10, 300


def cora():
    edges, words, classes = (
        pd.read_csv(find(f"cora/{name}"), sep="\t", header=None) for name in ("edges", "words", "classes")
    )
    x = torch.zeros(len(classes), 1433).index_put_(tuple(torch.tensor(words.to_numpy().T)), torch.ones(()))
    masks = [torch.tensor((classes[1] == part).to_numpy()) for part in ("train", "val", "test")]
    return (
        F.normalize(x, p=1),
        to_undirected(torch.tensor(edges.to_numpy().T)),
        torch.tensor(classes[0]),
        masks,
    )


def unlike_neighbours():
    """Four classes in a ring, each linked to the two beside it, with weak features."""
    torch.manual_seed(0)
    y, part = torch.arange(4).repeat_interleave(500), torch.randperm(2000)
    edges = stochastic_blockmodel_graph(
        [500] * 4, 0.001 + 0.007 * (torch.eye(4).roll(1, 0) + torch.eye(4).roll(-1, 0))
    )
    return (
        torch.eye(4, 16)[y] + torch.randn(2000, 16),
        edges,
        y,
        [part < 140, (part >= 140) & (part < 640), part >= 1000],
    )


def accuracy(layer, x, edge_index, y, masks):
    """At the epoch that does best on the validation nodes."""
    (train, valid, test), (row, col) = masks, x.nonzero().T
    first, second = torch.nn.Linear(x.size(1), 64), torch.nn.Linear(64, int(y.max()) + 1)
    x, own, best = Csr.from_sorted(row, col, x[row, col], x.shape), [*layer.parameters()], (0, 0)
    groups = [
        {"params": [*first.parameters(), *second.parameters()], "weight_decay": 5e-4},
        {"params": own, "lr": 0.005},
    ]
    optimizer = torch.optim.Adam(groups, lr=0.01)

    def forward(is_training):
        hidden = x.with_value(F.dropout(x.value, 0.5, is_training)) @ first.weight.T + first.bias
        return layer(second(F.dropout(hidden.relu(), 0.5, is_training)), edge_index)

    for _ in range(EPOCHS):
        optimizer.zero_grad()
        F.cross_entropy(forward(True)[train], y[train]).backward()
        out = forward(False)
        if own:  # the encoder knows the training nodes by heart, and large logits alone would lower the loss
            layer.zero_grad()
            F.cross_entropy(4 * F.normalize(out - out.mean(1, keepdim=True))[valid], y[valid]).backward(
                inputs=own
            )
        optimizer.step()
        hits = (out.argmax(1) == y).float()
        best = max(best, (hits[valid].mean().item(), hits[test].mean().item()), key=lambda scores: scores[0])
    return 100 * best[1]


LAYERS = {
    "APPNP": lambda: APPNP(10, 0.1, cached=True),
    "HeatDiffusion": lambda: HeatDiffusion(10, source=True),
}

if __name__ == "__main__":
    for graph in cora, unlike_neighbours:
        data = graph()
        for name, build in LAYERS.items():
            scores = [torch.manual_seed(seed) and accuracy(build(), *data) for seed in range(SEEDS)]
            print(f"{graph.__name__}, {name}: {np.mean(scores):.1f} ± {np.std(scores):.1f}", flush=True)
