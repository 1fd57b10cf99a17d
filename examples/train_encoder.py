"""Train a GNN encoder through heat diffusion, and test it on pairs that it has not seen.

The nodes' features are very noisy and half of them say nothing, so a node is best known by what
lies around it.
"""

import torch
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv

from pyg_edna import metrics
from pyg_edna.datasets import random_pair
from pyg_edna.nn import HeatDiffusion, MatchingLoss

CHANNELS = 32


def noisy_pair(seed):
    pair = random_pair(200, mean_degree=6, noise=0.1, hubs=0, seed=seed)
    signal = torch.nn.functional.pad(torch.randn(200, CHANNELS // 2), (0, CHANNELS // 2))
    pair.source_x, pair.target_x = (signal[ids.argsort()] + torch.randn(200, CHANNELS) for ids in pair.truth)
    return pair


class Model(torch.nn.Module):
    def __init__(self, encode, diffuse):
        super().__init__()
        self.encoder = GCNConv(CHANNELS, CHANNELS) if encode else None
        self.diffusion = HeatDiffusion(4, channels=CHANNELS) if diffuse else None

    def forward(self, graph):
        x = graph.x
        for layer in filter(None, (self.encoder, self.diffusion)):
            x = layer(x, graph.edge_index)
        return torch.nn.functional.normalize(x)


def train(model, pairs):
    optimizer, loss = torch.optim.Adam(model.parameters(), lr=0.03), MatchingLoss()
    for _ in range(15):
        for batch in DataLoader(pairs, batch_size=4, shuffle=True):
            optimizer.zero_grad()
            loss(model(batch.source), model(batch.target), batch.truth).backward()
            optimizer.step()
    return model


@torch.no_grad()
def accuracy(model, pairs):
    return sum(metrics.accuracy_at_k(model(p.source) @ model(p.target).T, p.truth) for p in pairs) / len(
        pairs
    )


def main():
    torch.manual_seed(0)
    pairs = [noisy_pair(seed) for seed in range(48)]
    training, held_out = pairs[:32], pairs[32:]
    return {
        "untrained diffusion": accuracy(Model(encode=False, diffuse=True), held_out),
        "encoder alone": accuracy(train(Model(encode=True, diffuse=False), training), held_out),
        "encoder through diffusion": accuracy(train(Model(encode=True, diffuse=True), training), held_out),
    }


if __name__ == "__main__":
    for name, score in main().items():
        print(f"{name:26}{score:.1%}")
