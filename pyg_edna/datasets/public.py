"""Public benchmark pairs. Their sources state no licence, so they are downloaded, not shipped."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
import torch
from torch import Tensor
from torch_geometric.data import Data, InMemoryDataset

from pyg_edna.data import PairData, Random
from pyg_edna.datasets.download import fetch, verify
from pyg_edna.io import read_graph
from pyg_edna.runtime.files import drafted
from pyg_edna.transforms import NoisyCopy
from pyg_edna.transforms.pairs import shuffled

FINAL = "https://raw.githubusercontent.com/sizhang92/FINAL-KDD16/29f78415ad8177d1d80a56a77b4dd92d81f0dd71"


class PublicPairs(InMemoryDataset):
    """Pairs with ``truth``, and ``anchors`` or a ``prior`` where the source gives them.

    Known pairs are left out of the truth. Nodes and edges are shuffled, since in most of the files
    the ids give the answer away.

    Args:
        root: The data goes in a folder here that is named after the class.
        transform: Applied to each pair as it is read, and ``pre_transform`` once, before it is saved.
    """

    url: ClassVar[str]
    checksums: ClassVar[dict[str, str]]  # SHA-256 by path below the url

    def __init__(
        self, root: str | Path, transform: Callable | None = None, pre_transform: Callable | None = None,
        force_reload: bool = False,
    ) -> None:  # fmt: skip
        folder = os.path.join(root, type(self).__name__)
        super().__init__(folder, transform, pre_transform, log=False, force_reload=force_reload)
        self.load(self.processed_paths[0])

    @property
    def raw_file_names(self) -> list[str]:
        return [Path(name).name for name in self.checksums]

    @property
    def processed_file_names(self) -> str:
        return "pairs.pt"

    def download(self) -> None:
        for file in self._files():
            fetch(*file)

    def process(self) -> None:
        for file in self._files():
            verify(*file)
        random = Random(0)
        pairs = [shuffled(pair, random) for pair in self.pairs()]
        with drafted(self.processed_paths[0]) as draft:
            self.save(list(map(self.pre_transform, pairs)) if self.pre_transform else pairs, str(draft))

    @abstractmethod
    def pairs(self) -> Iterator[PairData]: ...

    def _files(self) -> Iterator[tuple[str, str, Path]]:
        for (name, checksum), path in zip(self.checksums.items(), self.raw_paths, strict=True):
            yield f"{self.url}/{name}", checksum, Path(path)


class PPI(PublicPairs):
    """The EDNA paper's human protein network against copies that lack 5%, 10% and 25% of its edges.

    Credit: BioGRID (Breitkreutz et al. 2007), as extracted by Grover and Leskovec 2016.
    """

    url = "https://raw.githubusercontent.com/allenhaozhu/REFINE/aed3fbd55581afdd81979681a6b9bc92ba827166/data"
    checksums: ClassVar = {"PPI.mat": "8a32b88b0576276f02d7aaa3fd282e8617a3e6db8d39abb6212a283363bf1183"}

    def pairs(self) -> Iterator[PairData]:
        graph = _graph(scipy.io.loadmat(self.raw_paths[0])["network"])
        return (NoisyCopy(noise, seed)(graph) for seed, noise in enumerate((0.05, 0.1, 0.25)))


class Yeast(PublicPairs):
    """A yeast protein network against five with 5% to 25% more edges, of lower confidence.

    Credit: Collins et al. 2007, as prepared for MAGNA (Saraph and Milenković 2014).
    """

    url = (
        "https://raw.githubusercontent.com/waynebhayes/SANA/1ed68dbe8bf346f67321d9fb2ff5529dda0dbd82/networks"
    )
    checksums: ClassVar = {
        "syeast0/syeast0.el": "ee49573dd20fff5492b1a96a59243eb89b0a8db9a22132687c8304e42f98b505",
        "syeast05/syeast05.el": "aeb17cf279d908217d40fe52348b514b6ffa0f2d9d588d79567448b4e999f523",
        "syeast10/syeast10.el": "4bbb59267fbaf4c9fc6377fad3d565d16fb507dbddf648bab3a345e6ee85f037",
        "syeast15/syeast15.el": "edafdd76973e1797d69e8e8c2072392e91dfce1a5115e37374653df45747f3c9",
        "syeast20/syeast20.el": "669dcafebadaffd1a53a7294be13255f9edaf89f7802e0b04eae64e48666fdff",
        "syeast25/syeast25.el": "727b36dd274f2e37d3b6971811e2f61e194a978df1a82ae0a95ed5c0c9ac175e",
    }

    def pairs(self) -> Iterator[PairData]:
        # All six have the same names, which read_graph numbers in sorted order.
        source, *targets = (
            Data(edge_index=g.edge_index, num_nodes=g.num_nodes) for g in map(read_graph, self.raw_paths)
        )
        return (
            PairData.from_graphs(source, target, truth=torch.arange(source.num_nodes)) for target in targets
        )


class FlyBrain(PublicPairs):
    """The left half of a fruit fly larva's brain against the right: directed and weighted.

    Credit: Pedigo et al., "Bisected graph matching" (MIT licence).
    """

    url = "https://raw.githubusercontent.com/neurodata/bgm/3cc3cac05c8de90c90ec723dd116c83ed812db45/data/processed_split"
    checksums: ClassVar = {
        "maggot_subset_edgelist.csv": "1aa345fa15a114b169eb425e8c0f823fb3af61b27e8209e5a9a1721d6d74b8b0",
        "maggot_subset_nodes.csv": "0be8d6c327b82f8fca7da2b62814cfb8ee98488e0c9b8c7fbcf540e317cb3685",
    }

    def pairs(self) -> Iterator[PairData]:
        edges, nodes = pd.read_csv(self.raw_paths[0], header=None), pd.read_csv(self.raw_paths[1])
        halves = []
        for _, half in nodes.sort_values("pair").groupby("hemisphere"):
            index = torch.tensor(
                np.stack([pd.Index(half["node_id"]).get_indexer(edges[end]) for end in (0, 1)])
            )
            inside, weight = (index >= 0).all(0), torch.tensor(edges[2].to_numpy(np.float32))
            halves.append(Data(edge_index=index[:, inside], edge_weight=weight[inside], num_nodes=len(half)))
        yield PairData.from_graphs(halves[0], halves[1], truth=torch.arange(halves[0].num_nodes))


class MatlabPair(PublicPairs):
    """Ids count from 1, and ``H`` (known pairs) and ``L`` (a prior) are target by source."""

    graphs: ClassVar[tuple[str, str]]

    def pairs(self) -> Iterator[PairData]:
        file = scipy.io.loadmat(self.raw_paths[0])
        source, target = (_graph(file[name], file.get(f"{name}_node_feat")) for name in self.graphs)
        truth, anchors, prior = torch.from_numpy(file["gnd"].astype(np.int64)).T - 1, None, None
        if "H" in file:
            anchors = _entries(file["H"].T)[0]
            truth = truth[:, ~torch.isin(truth[0], anchors[0])]
        if "L" in file:
            prior = torch.sparse_coo_tensor(*_entries(file["L"].T), file["L"].T.shape, check_invariants=True)
        yield PairData.from_graphs(source, target, anchors, prior, truth)


class ACMDBLP(MatlabPair):
    """Two co-author networks, with 17 features. Credit: Zhang and Tong 2016."""

    url, graphs = FINAL, ("ACM", "DBLP")
    checksums: ClassVar = {"ACM-DBLP.mat": "4eae008e6ac4e116c3f918fd34ccdaa33a455361e4460d5a4d4c3f2949933b17"}


class FoursquareTwitter(MatlabPair):
    """Two social networks that overlap in part. Credit: Zhang and Tong 2016."""

    url, graphs = FINAL, ("foursquare", "twitter")
    checksums: ClassVar = {
        "foursquare-twitter.mat": "e553806ab69dc1bdd73e3a222e2cf4a7ad10688f8500b173231b1c78421fb195"
    }


class PhoneEmail(MatlabPair):
    """Calls against emails, ninefold apart in density. Credit: Zeng et al. 2023."""

    url = "https://raw.githubusercontent.com/zhichenz98/PARROT-WWW23/889ed1bc99aacabc4a254e2f22b3d7bfe2a01f13/datasets"
    graphs = ("phone", "email")
    checksums: ClassVar = {
        "phone-email.mat": "e180da31abed3ceac94c25c4853138249716fe66fb10651b4dc39593ee0c816f"
    }


class GrQc(MatlabPair):
    """A co-author network against itself, with a prior that holds every true pair at its row's maximum.

    Credit: Zhang, Tong, Maciejewski and Eliassi-Rad 2019.
    """

    url = "https://raw.githubusercontent.com/sizhang92/Moana-WWW19/875bd9d7c0a68b8bed780a69c2b84e4bc51394ec"
    graphs = ("A1", "B1")
    checksums: ClassVar = {"CAGrQc.mat": "0f4b4c485776dc3aefebf87f7b91ee7f48dd13b50a6d11e03cd98d682f9c89a4"}


def _entries(matrix: Any) -> tuple[Tensor, Tensor]:
    row, col, value = scipy.sparse.find(matrix)
    return torch.from_numpy(np.stack([row, col])).long(), torch.from_numpy(value).float()


def _graph(adjacency: Any, features: np.ndarray | None = None) -> Data:
    x = None if features is None else torch.from_numpy(features).float()
    return Data(x=x, edge_index=_entries(adjacency)[0], num_nodes=adjacency.shape[0])
