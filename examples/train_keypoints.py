"""Train an encoder through the whole aligner, on keypoints whose features are half noise."""

import torch
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

import pyg_edna
from pyg_edna import io, metrics


class Encoder(torch.nn.Linear):
    def forward(self, x, edge_index):
        return super().forward(x)


def view(points, looks):
    """The points jittered, turned and shuffled, with outliers, and the place of each."""
    outliers = int(torch.randint(7, ()))
    pos = torch.cat([points + 0.07 * torch.randn_like(points), 2 * torch.rand(outliers, 2) - 1])
    x = torch.cat([looks, torch.randn(outliers, 8)])
    x = torch.cat([x + 0.7 * torch.randn_like(x), 3 * torch.randn_like(x)], dim=1)
    order = torch.randperm(len(pos))
    pos = pos[order] @ torch.linalg.qr(torch.randn(2, 2)).Q
    edge_index = io.neighbor_graph(pos, 5).edge_index
    return Data(x=x[order], pos=pos, edge_index=edge_index), order.argsort()[: len(points)]


def random_pair():
    points, looks = 2 * torch.rand(20, 2) - 1, torch.randn(20, 8)
    (source, rows), (target, cols) = view(points, looks), view(points, looks)
    source.no_partner = torch.ones(source.num_nodes, dtype=torch.bool).index_fill(0, rows, False)
    return pyg_edna.PairData.from_graphs(source, target, truth=torch.stack([rows, cols]))


def accuracy(aligner, pairs):
    results = pyg_edna.align(next(iter(DataLoader(pairs, len(pairs)))), method=aligner)
    return sum(
        metrics.accuracy(result, pair.truth) for result, pair in zip(results, pairs, strict=True)
    ) / len(pairs)


def main():
    torch.manual_seed(0)
    train, test = [random_pair() for _ in range(240)], [random_pair() for _ in range(40)]
    aligner = pyg_edna.EDNA(encoder=Encoder(16, 16, bias=False))
    before, optimizer = accuracy(aligner, test), torch.optim.Adam(aligner.parameters(), lr=0.03)
    for batch in DataLoader(train, batch_size=6):
        optimizer.zero_grad()
        aligner.loss(batch).backward()
        optimizer.step()
    return {"before": before, "after": accuracy(aligner, test)}


if __name__ == "__main__":
    for name, score in main().items():
        print(f"{name:8}{score:.1%}")
