"""HeatDiffusion as the propagation layer of a node classifier, on a graph of four communities."""

import torch
from torch_geometric.nn import MLP, Sequential
from torch_geometric.utils import stochastic_blockmodel_graph

from pyg_edna.nn import HeatDiffusion

NUM_CLASSES, CLASS_SIZE = 4, 150


def accuracy(model, x, edge_index, y):
    is_labelled = torch.arange(len(y)) % 10 == 0
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=1e-3)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x, edge_index)[is_labelled], y[is_labelled]).backward()
        optimizer.step()
    return (model(x, edge_index).argmax(1) == y)[~is_labelled].float().mean().item()


def main():
    torch.manual_seed(0)
    y = torch.arange(NUM_CLASSES).repeat_interleave(CLASS_SIZE)
    edge_index = stochastic_blockmodel_graph(
        [CLASS_SIZE] * NUM_CLASSES, 0.005 + 0.04 * torch.eye(NUM_CLASSES)
    )
    x = torch.eye(NUM_CLASSES, 16)[y] + torch.randn(len(y), 16)
    propagation = {"MLP alone": [], "MLP and diffusion": [(HeatDiffusion(6), "x, edge_index -> x")]}
    return {
        name: accuracy(
            Sequential("x, edge_index", [(MLP([16, 32, NUM_CLASSES], norm=None), "x -> x"), *layers]),
            x,
            edge_index,
            y,
        )
        for name, layers in propagation.items()
    }


if __name__ == "__main__":
    for name, score in main().items():
        print(f"{name:20}{score:.1%}")
