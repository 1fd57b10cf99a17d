"""Make the pair that a config describes."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import torch
from scipy.sparse.csgraph import breadth_first_order
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.utils import degree, to_scipy_sparse_matrix

from pyg_edna import datasets, io
from pyg_edna.data import PairData, Random
from pyg_edna.data.checks import check_keys, check_prior
from pyg_edna.datasets.public import PublicPairs
from pyg_edna.experiments.config import Pair
from pyg_edna.sparse import Csr
from pyg_edna.sparse.neighbors import nearest
from pyg_edna.transforms import NoisyCopy, OnSides, RemoveEdges, SplitAnchors
from pyg_edna.transforms.pairs import shuffled

PUBLIC: dict[str, type[PublicPairs]] = {
    "ppi": datasets.PPI,
    "grqc": datasets.GrQc,
    "acm-dblp": datasets.ACMDBLP,
    "foursquare-twitter": datasets.FoursquareTwitter,
    "phone-email": datasets.PhoneEmail,
}
GRAPHS = ("random", "karate", *PUBLIC)
PRIORS = ("given", "degree", "features", "planted")
TIE_JITTER = 1e-3  # spreads nodes of equal degree over each other, and is far below a step in log degree


@dataclass(frozen=True)
class Sources:
    """Where a config's files are.

    Attributes:
        folder: The config's own, to which its paths are relative.
        data: What ``{data}`` stands for. Data sets take their files from its ``upstream``, if there.
        cache: Where data sets are kept.
    """

    folder: Path
    data: Path
    cache: Path

    def files(self, spec: Pair) -> list[Path]:
        """The user's files that the pair is made from, checked to exist."""
        named = (spec.graph, GRAPHS), (spec.target, ()), (spec.truth, ()), (spec.prior, PRIORS)
        files = []
        for name, built_in in named:
            if name is not None and name not in built_in:
                if not (path := self._path(name)).is_file():
                    check_keys("the name", [name] * (bool(built_in) and not path.suffix), built_in)
                    raise ValueError(
                        f"{path} does not exist" + " (--data says where {data} is)" * ("{data}" in name)
                    )
                files.append(path)
        return files

    def pair(self, spec: Pair, seed: int) -> PairData:
        random, made = Random(seed), self._load(spec, seed)
        if isinstance(made, PairData):
            if spec.nodes:
                raise ValueError("nodes samples a single graph, not a pair")
            pair = OnSides(RemoveEdges(spec.noise, random.seed()), "target")(made)
        else:
            pair = NoisyCopy(spec.noise, random.seed())(_sample(made, spec.nodes, random))
        pair.truth_index = torch.cat([pair.truth_index, pair.anchor_index], 1)
        pair.anchor_index = pair.anchor_index[:, :0]
        pair = SplitAnchors(spec.anchors, random.seed())(shuffled(pair, random))
        if (spec.features or spec.prior == "features") and pair.source.x is None:
            raise ValueError(f"{spec.graph} has no features")
        pair.prior_index, pair.prior_weight = _prior(pair, spec, random)
        if not spec.features:
            pair.source_x = pair.target_x = None
        return pair

    def _path(self, name: str) -> Path:
        return self.folder / name.replace("{data}", str(self.data.absolute()))

    def _load(self, spec: Pair, seed: int) -> Data:
        if spec.target and spec.truth:
            graphs = io.as_graphs(self._path(spec.graph), self._path(spec.target))
            prior = (
                io.read_prior(self._path(spec.prior), *graphs)
                if spec.prior and spec.prior not in PRIORS
                else None
            )
            truth = io.read_pairs(self._path(spec.truth), *graphs)
            return PairData.from_graphs(_bare(graphs[0]), _bare(graphs[1]), prior=prior, truth=truth)
        if spec.graph == "random":
            return datasets.random_pair(spec.nodes or 1000, spec.mean_degree, 0, hubs=0, seed=seed).source
        if spec.graph == "karate":
            return _bare(io.as_graphs(*[nx.Graph(nx.karate_club_graph().edges)] * 2)[0])
        if spec.graph not in PUBLIC:
            return _bare(io.read_graph(self._path(spec.graph)))
        kind = PUBLIC[spec.graph]
        (raw := self.cache / kind.__name__ / "raw").mkdir(parents=True, exist_ok=True)
        for name in kind.checksums:
            if (copy := self.data / "upstream" / name).exists() and not (raw / name).exists():
                shutil.copyfile(copy, raw / name)
        pair = kind(self.cache)[0]
        return pair.source if kind is datasets.PPI else pair  # its pairs are noisy copies already


def _bare(graph: Data) -> Data:
    return Data(edge_index=graph.edge_index, edge_weight=graph.edge_weight, num_nodes=graph.num_nodes)


def _sample(graph: Data, nodes: int | None, random: Random) -> Data:
    """The first ``nodes`` that a breadth-first search meets, from one end of a random edge."""
    if nodes is None or nodes >= graph.num_nodes:
        return graph
    first = int(graph.edge_index[0, random.integers(graph.num_edges)])
    adjacency = to_scipy_sparse_matrix(graph.edge_index, num_nodes=graph.num_nodes)
    order = breadth_first_order(adjacency, first, directed=False, return_predecessors=False)
    return graph.subgraph(torch.from_numpy(order[:nodes]).long())


def _prior(pair: PairData, spec: Pair, random: Random) -> tuple[Tensor, Tensor]:
    source, target, size = pair.source, pair.target, min(spec.prior_size, pair.target.num_nodes)
    rows, shape = torch.arange(source.num_nodes), (source.num_nodes, target.num_nodes)
    if spec.prior is None:
        return pair.prior_index[:, :0], pair.prior_weight[:0]
    if spec.prior == "planted":  # the true partner among random ones, all scored alike
        decoys = torch.stack([rows.repeat(size - 1), random.integers(shape[1], len(rows) * (size - 1))])
        row, col = torch.cat([pair.truth_index, pair.anchor_index, decoys], 1)
        listed = Csr.indicator(row, col, shape)
        return torch.stack([listed.row, listed.col]), listed.value
    if spec.prior not in PRIORS[1:]:
        if pair.prior is None:
            raise ValueError(
                f"{spec.graph} comes with no prior, and a file of one needs a target and a truth"
            )
        return check_prior(pair.prior, shape)
    if spec.prior == "degree":
        points = [degree(graph.edge_index[0], graph.num_nodes).log1p()[:, None] for graph in (source, target)]
    else:
        points = [torch.nn.functional.normalize(graph.x.float()) for graph in (source, target)]
    left, right = (side + TIE_JITTER * random.normal(*side.shape) for side in points)
    index = nearest(left, right, size, torch.zeros_like(rows), rows.new_zeros(shape[1]))
    score = (-(points[0][:, None] - points[1][index]).norm(dim=2)).exp()
    return torch.stack([rows.repeat_interleave(size), index.flatten()]), score.flatten()
