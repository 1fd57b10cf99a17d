"""Two processes on loopback; each runs this file as a script."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch_geometric.nn import GCNConv

from pyg_edna import EDNA
from pyg_edna.datasets import random_pair
from pyg_edna.nn import Consensus, HeatDiffusion, MatchingLoss


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.diffusion, self.consensus, self.loss = HeatDiffusion(2), Consensus(2), MatchingLoss()
        self.unrolled = EDNA(encoder=GCNConv(4, 4)).loss_module()

    def forward(self, seed):
        pair, x = (
            random_pair(30, seed=seed),
            torch.randn(2, 30, 4, generator=torch.Generator().manual_seed(seed)),
        )
        edges, index = (
            (pair.source_edge_index, pair.target_edge_index),
            (pair.truth[1, :, None] + torch.arange(4)) % 30,
        )
        left, right = map(self.diffusion, x, edges)
        log_belief = self.consensus((left[:, None] * right[index]).sum(2), index, *edges)
        pair.source_x, pair.target_x = x
        return self.unrolled(pair) + self.loss(left, right, pair.truth) - log_belief[:, 0].mean()


def gradients(model, seed):
    model(seed).backward()
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_distributed_data_parallel_averages_every_gradient(tmp_path):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    workers = [
        subprocess.Popen([sys.executable, __file__, str(rank), tmp_path], env=environment) for rank in (0, 1)
    ]
    assert [worker.wait(120) for worker in workers] == [0, 0]
    expected = (gradients(Model(), 0) + gradients(Model(), 1)) / 2
    assert expected.bool().float().mean() > 0.7
    for rank in 0, 1:
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), expected)


if __name__ == "__main__":
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    torch.distributed.init_process_group("gloo", (folder / "store").as_uri(), rank=rank, world_size=2)
    torch.save(gradients(torch.nn.parallel.DistributedDataParallel(Model()), rank), folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()
