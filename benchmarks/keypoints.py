"""Keypoints before and after training, beside pygmtools' RRWM: pip install pygmtools"""

import functools

import numpy as np
import pygmtools
import torch
from common import show, timed
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

import pyg_edna
from pyg_edna import io


class Encoder(torch.nn.Linear):
    def forward(self, x, edge_index):
        return super().forward(x)


def random_pair():
    """15 to 25 jittered points seen twice, turned and scaled, with up to six outliers and weak features."""
    n, graphs, places = int(torch.randint(15, 26, ())), [], []
    points, looks = 2 * torch.rand(n, 2) - 1, torch.randn(n, 8)
    for outliers in torch.randint(7, (2,)).tolist():
        pos = torch.cat([points + 0.035 * torch.randn(n, 2), 2 * torch.rand(outliers, 2) - 1])
        turn = torch.polar(0.9 + 0.3 * torch.rand(()), 0.7 * torch.rand(()) - 0.35)
        order = torch.randperm(len(pos))
        pos = torch.view_as_real(torch.view_as_complex(pos) * turn)[order] + torch.rand(2) - 0.5
        x = torch.nn.functional.pad(torch.cat([looks, torch.randn(outliers, 8)]), (0, 8))[order]
        ends = io.neighbor_graph(pos, 6).edge_index
        graphs.append(Data(x + 1.2 * torch.randn_like(x), ends, pos[ends[0]] - pos[ends[1]], pos=pos))
        graphs[-1].no_partner = order >= n
        places.append(order.argsort()[:n])
    return pyg_edna.PairData.from_graphs(*graphs, truth=torch.stack(places))


def rrwm(pair, sigma):
    sides = [(None, side.edge_attr.numpy(), side.edge_index.T.numpy()) for side in (pair.source, pair.target)]
    sizes = [np.array([side.num_nodes]) for side in (pair.source, pair.target)]
    affinity = functools.partial(pygmtools.utils.gaussian_aff_fn, sigma=sigma)
    table = pygmtools.utils.build_aff_mat(
        *sides[0], *sides[1], sizes[0], None, sizes[1], None, edge_aff_fn=affinity
    )
    chosen = pygmtools.hungarian(pygmtools.rrwm(table, *sizes))
    return torch.tensor(np.where(chosen.any(1), chosen.argmax(1), -1))


def train(aligner, pairs):
    optimizer = torch.optim.Adam(aligner.parameters(), lr=0.01)
    for batch in DataLoader(pairs, batch_size=8):
        optimizer.zero_grad()
        aligner.loss(batch).backward()
        optimizer.step()


def main():
    torch.manual_seed(0)
    test, aligner = [random_pair() for _ in range(200)], pyg_edna.EDNA(encoder=Encoder(16, 16, bias=False))
    _, spent = timed(lambda: train(aligner, [random_pair() for _ in range(6000)]))
    print(f"training: {spent:.0f} s")
    batch = Batch.from_data_list(test)
    methods = {
        "default": lambda: pyg_edna.align(batch),
        "trained": lambda: pyg_edna.align(batch, method=aligner),
    }
    methods |= {
        f"RRWM, σ = {sigma}": lambda sigma=sigma: [rrwm(pair, sigma) for pair in test]
        for sigma in (0.03, 0.1)
    }
    for name, method in methods.items():
        results, seconds = timed(method)
        truths = [
            torch.full((pair.source.num_nodes,), -2).index_put_((pair.truth[0],), pair.truth[1])
            for pair in test
        ]
        right = torch.cat([getattr(result, "matching", result) for result in results]) == torch.cat(truths)
        row = {
            "method": name,
            "accuracy": 100 * right.sum().item() / batch.truth.size(1),
            "seconds": seconds,
            "ECE": "",
        }
        if not name.startswith("RRWM"):
            confidence = torch.cat([result.confidence for result in results])
            row["ECE"] = (10 * confidence).long().clamp(max=9).bincount(
                right.float() - confidence
            ).abs().sum().item() / len(right)
        yield row


if __name__ == "__main__":
    show(main())
