"""Families of generated graphs, from trees to full correlation matrices."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import networkx as nx
import numpy as np
from scipy.spatial import Delaunay, KDTree
from scipy.spatial.distance import cdist

Rng = np.random.Generator
Rebuild = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | None]]


@dataclass(frozen=True)
class Sample:
    """A graph on ``size`` nodes.

    Attributes:
        points: For a graph that is built from positions, those, and ``rebuild`` the rule that builds it
            from the positions and ids of some nodes.
        mirror: Each node's mirror image, if the graph is nearly symmetric.
        team: For each edge, a number that it shares with those that come and go with it.
    """

    size: int
    edges: np.ndarray
    weight: np.ndarray | None = None
    points: np.ndarray | None = None
    rebuild: Rebuild | None = None
    mirror: np.ndarray | None = None
    team: np.ndarray | None = None


def between(rng: Rng, low: float, high: float) -> float:
    """Uniform on a log scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


# A family draws its parameters from ``kind`` and all else from ``rng``, so that two samples can share a kind.


def random(n: int, kind: Rng, rng: Rng) -> Sample:
    return Sample(n, rng.integers(n, size=(int(n * min(between(kind, 2, 20), n / 2) / 2), 2)))


def dense(n: int, kind: Rng, rng: Rng) -> Sample:
    n = min(n, 250)
    return Sample(n, np.argwhere(np.triu(rng.random((n, n)) < between(kind, 0.08, 0.7), 1)))


def regular(n: int, kind: Rng, rng: Rng) -> Sample:
    return _of(nx.random_regular_graph(int(kind.integers(2, 5)), n + n % 2, _seed(rng)))


def hubs(n: int, kind: Rng, rng: Rng) -> Sample:
    if kind.random() < 0.5:
        return _of(
            nx.powerlaw_cluster_graph(n, min(int(between(kind, 2, 9)), n // 2), kind.random(), _seed(rng))
        )
    return Sample(
        n, _popular(n, kind.uniform(0.3, 1.05), (int(n * min(between(kind, 3, 36), n / 2) / 2), 2), rng)
    )


def tree(n: int, kind: Rng, rng: Rng) -> Sample:
    graph = (
        nx.random_labeled_tree(n, seed=_seed(rng))
        if kind.random() < 0.6
        else nx.barabasi_albert_graph(n, 1, _seed(rng))
    )
    for node in rng.integers(n, size=int(n * kind.choice([0, 0, 0.1]))).tolist():  # rings, as in molecules
        graph.add_edge(node, list(nx.single_source_shortest_path_length(graph, node, 5))[-1])
    return _of(graph)


def ring(n: int, kind: Rng, rng: Rng) -> Sample:
    return _of(
        nx.watts_strogatz_graph(
            n, min(2 * int(kind.integers(1, 6)), n // 2), between(kind, 0.02, 0.4), _seed(rng)
        )
    )


def lattice(n: int, kind: Rng, rng: Rng) -> Sample:
    rows = int(kind.integers(1, n**0.5 + 1))
    graph = nx.grid_2d_graph(
        rows, n // rows, periodic=(rows > 2 and kind.random() < 0.3, kind.random() < 0.3)
    )
    return _of(graph, mirror=np.arange(len(graph))[::-1])


def roads(n: int, kind: Rng, rng: Rng) -> Sample:
    points = rng.random((n, 2))
    edges = np.unique(np.sort(_triangles(points)[0], axis=1), axis=0)
    length = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1) * rng.uniform(
        0.5, 1.5, len(edges)
    )
    graph = nx.Graph((*edge, {"weight": far}) for edge, far in zip(edges.tolist(), length, strict=True))
    streets = rng.permutation(edges[length < np.median(length)])[: int(n * kind.uniform(0.2, 1.2))]
    return Sample(n, np.concatenate([np.array(nx.minimum_spanning_tree(graph).edges), streets]))


def blocks(n: int, kind: Rng, rng: Rng) -> Sample:
    size = between(kind, 6, 50)
    block = rng.integers(max(2, int(n / size)), size=n)
    chance = np.where(
        block[:, None] == block, min(between(kind, 4, 16) / size, 0.9), between(kind, 0.3, 3) / n
    )
    return Sample(n, np.argwhere(np.triu(rng.random((n, n)) < chance, 1)))


def cliques(n: int, kind: Rng, rng: Rng) -> Sample:
    """Teams, as of authors or in protein complexes. Each is mostly drawn from near one of its members."""
    mean, reach, teams = between(kind, 1, 5), between(kind, 4, 100), [[(0, 1)]]
    for centre in _popular(n, kind.uniform(0.1, 0.8), int(n * between(kind, 0.8, 3) / mean), rng):
        size = min(1 + rng.geometric(1 / (1 + mean)), 25)
        near = (centre * 7919 + rng.normal(0, reach, size).astype(int)) % n
        teams.append(
            [*combinations(np.where(rng.random(size) < 0.15, _popular(n, 0.6, size, rng), near).tolist(), 2)]
        )
    return Sample(n, np.concatenate(teams), team=np.arange(len(teams)).repeat([*map(len, teams)]))


def duplication(n: int, kind: Rng, rng: Rng) -> Sample:
    return _of(nx.duplication_divergence_graph(n, kind.uniform(0.25, 0.55), _seed(rng)))


def bipartite(n: int, kind: Rng, rng: Rng) -> Sample:
    items, count = max(2, int(n * between(kind, 0.1, 0.5))), int(n * between(kind, 1.5, 5))
    return Sample(
        n, np.column_stack([_popular(items, kind.uniform(0, 0.7), count, rng), rng.integers(items, n, count)])
    )


def few_hubs(n: int, kind: Rng, rng: Rng) -> Sample:
    """Many users, each with a few of far fewer items."""
    items, each = max(2, int(n**0.5 * kind.uniform(0.8, 2))), int(kind.integers(2, 6))
    return Sample(
        n, np.column_stack([rng.integers(items, size=(n - items) * each), np.arange(items, n).repeat(each)])
    )


def mesh(n: int, kind: Rng, rng: Rng) -> Sample:
    return _built(rng.random((n, 2)), _triangles)


def nearest(n: int, kind: Rng, rng: Rng) -> Sample:
    k, dims = int(kind.integers(3, 13)), int(between(kind, 2, 12))
    centres = kind.normal(size=(int(between(kind, 1, 8)), dims)) * kind.uniform(0, 3)

    def rebuild(points: np.ndarray, _nodes: np.ndarray) -> tuple[np.ndarray, None]:
        near = KDTree(points).query(points, 1 + max(min(k, len(points) // 3), 1))[1][:, 1:]
        return np.column_stack([np.arange(len(points)).repeat(near.shape[1]), near.ravel()]), None

    return _built(rng.normal(size=(n, dims)) + centres[rng.integers(len(centres), size=n)], rebuild)


def geometric(n: int, kind: Rng, rng: Rng) -> Sample:
    radius = (between(kind, 4, 14) / np.pi / n) ** 0.5
    return _built(
        rng.random((n, 2)),
        lambda points, _: (KDTree(points).query_pairs(radius, output_type="ndarray"), None),
    )


def correlations(n: int, kind: Rng, rng: Rng) -> Sample:
    """Weighted and complete, or cut to the strongest edges."""
    n, dims, share = min(n, 200), int(between(kind, 3, 60)), kind.choice([1, 1, 0.2, 0.1])
    centres = kind.normal(size=(int(between(kind, 1, 10)), dims)) * kind.uniform(0, 2)

    # Each entry has a part of its own that both views share, and one that they do not.
    fine, error = rng.normal(size=(n, n)) * kind.choice([0, 0.05, 0.2]), kind.choice([0, 0.1, 0.3, 0.6])
    fine = fine + fine.T

    def rebuild(points: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weight = np.corrcoef(points)[upper := np.triu_indices(len(points), 1)]
        weight += weight.std() * (fine[np.ix_(nodes, nodes)][upper] + error * rng.normal(size=len(weight)))
        is_kept = weight >= np.quantile(weight, 1 - share)
        return np.column_stack(upper)[is_kept], weight[is_kept]

    return _built(rng.normal(size=(n, dims)) + centres[rng.integers(len(centres), size=n)], rebuild)


def wiring(n: int, kind: Rng, rng: Rng, has_sides: bool = False) -> Sample:
    """As in a brain: counts of synapses that are drawn anew in each view, by hidden positions and types."""
    n, dims, degree = min(n, 800), int(between(kind, 2, 10)), min(between(kind, 6, 50), n / 3)
    types = rng.normal(size=(max(2, int(n / between(kind, 1, 4))), dims + 1))
    own = rng.integers(len(types), size=n)
    points = types[own] + between(kind, 0.01, 0.4) * rng.normal(size=(n, dims + 1))
    paired = 2 * int(n * kind.uniform(0.4, 0.5)) * has_sides
    points[1:paired:2], own[1:paired:2] = points[:paired:2], own[:paired:2]
    points[:, 1] = (
        kind.uniform(0.1, 1) * np.resize([1, -1], n) * (np.arange(n) < paired) if has_sides else points[:, 1]
    )
    mirror = np.concatenate([np.arange(paired) ^ 1, np.arange(paired, n)])
    # Two nodes have an affinity of their own, which their mirror images share.
    quirk = between(kind, 0.01, 0.6) * rng.normal(size=(n, n))
    quirk, spread, synapses, drift = (
        quirk + quirk[mirror][:, mirror],
        kind.uniform(0.2, 0.9),
        between(kind, 2, 10),
        kind.uniform(0, 0.15),
    )

    # Counts have heavy tails, which nodes of one type share, and differ by more than their sampling error.
    strength = np.exp(kind.uniform(0, 1.2) * rng.normal(size=(len(types), len(types))))[own][:, own]
    scatter = kind.uniform(0, 0.6)

    def rebuild(moved: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moved = moved + drift * rng.normal(size=moved.shape)  # no two animals are alike
        rank = (cdist(moved[:, 1:], moved[:, 1:]) + quirk[nodes][:, nodes]).argsort(1).argsort(1)
        rate = np.exp(-rank / (degree / 4 * np.exp(spread * moved[:, :1].clip(-2, 2))))
        rate *= strength[nodes][:, nodes] * np.exp(scatter * rng.normal(size=rate.shape))
        count = rng.poisson(np.triu(rate + rate.T, 1) * synapses * between(rng, 0.4, 1))
        return np.argwhere(count), count[count > 0].astype(float)

    return replace(_built(points, rebuild), mirror=mirror if has_sides else None)


def two_sided(n: int, kind: Rng, rng: Rng) -> Sample:
    return wiring(n, kind, rng, has_sides=True)


def mirrored(n: int, kind: Rng, rng: Rng) -> Sample:
    """Two sides and a midline, as in a brain, with a few edges on one side only."""
    half = (random, hubs, blocks, nearest)[kind.integers(4)](n, kind, rng)
    paired = 2 * int(n * kind.uniform(0.38, 0.5))
    mirror = np.concatenate([np.arange(paired) ^ 1, np.arange(paired, n)])
    edges = half.edges[(half.edges[:, 0] % 2 == 0) | (half.edges[:, 0] >= paired)]
    asymmetry = kind.choice([0, 0, 0.02, 0.1, 0.3])
    return Sample(
        n, np.concatenate([edges, mirror[edges[rng.random(len(edges)) >= asymmetry]]]), mirror=mirror
    )


FAMILIES: dict[str, Callable[[int, Rng, Rng], Sample]] = {
    family.__name__: family
    for family in (
        *(random, dense, regular, hubs, tree, ring, lattice, roads, blocks, cliques, duplication, bipartite),
        few_hubs,
        *(mesh, nearest, geometric, correlations, wiring, two_sided, mirrored),
    )
}


def _seed(rng: Rng) -> int:
    return int(rng.integers(2**31))


def _of(graph: nx.Graph, mirror: np.ndarray | None = None) -> Sample:
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges, int).reshape(-1, 2)
    return Sample(len(graph), edges, mirror=mirror)


def _popular(n: int, power: float, shape: int | tuple[int, int], rng: Rng) -> np.ndarray:
    chance = np.arange(1, n + 1) ** -power
    return rng.choice(n, shape, p=chance / chance.sum())


def _built(points: np.ndarray, rebuild: Rebuild) -> Sample:
    return Sample(len(points), *rebuild(points, np.arange(len(points))), points, rebuild)


def _triangles(points: np.ndarray, _nodes: object = None) -> tuple[np.ndarray, None]:
    faces = Delaunay(points).simplices
    return np.concatenate([faces[:, :2], faces[:, 1:], faces[:, ::2]]), None
