"""Pairs from any family, with every kind of noise and input, to train and to check confidence."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import torch
from scipy.spatial import KDTree
from torch_geometric.data import Data

from pyg_edna.data import PairData
from pyg_edna.datasets.families import FAMILIES, Rng, Sample, between

INPUTS = (
    "x",
    "prior",
    "anchors",
    "edge_weight",
    "direction",
    "node_type",
    "edge_type",
    "pos",
    "edge_attr",
    "relations",
)
PAIRINGS = ("noisy", "subgraph", "denser", "species")


def varied_pair(
    family: str,
    size: int,
    inputs: Collection[str],
    related: bool,
    seed: int,
    noise: float = 1.0,
    width: int = 8,
    pairing: str = "noisy",
) -> PairData:
    """Two noisy views of one graph, or of two of one kind, with shuffled ids.

    ``source_mirror`` holds each node's partner in the mirror image, or -1.

    Args:
        inputs: Some of ``INPUTS``. Each is of random quality, and now and then useless.
        noise: Scales the most noise that is drawn.
        width: Of ``x``.
        pairing: One of ``PAIRINGS``. In a ``subgraph`` pair the source is a small piece. A ``denser`` target
            has several times its edges. ``species`` share few edges, and have
            a prior that scores families of paralogues.
    """
    rng, related = np.random.default_rng(seed), related or family == "lattice"  # two of a kind are equal
    kind = int(rng.integers(2**31))
    samples = [_simple(FAMILIES[family](size, np.random.default_rng(kind), rng)) for _ in range(2 - related)]
    if pairing == "denser":
        samples = [_closed(sample, np.random.default_rng(kind).uniform(0, 3), rng) for sample in samples]
    noise *= 1 + 0.4 * bool({"x", "prior", "anchors"} & {*inputs})
    views = _views(samples[0], samples[-1], _noise(pairing, noise, rng), rng)
    if family != "correlations" and "edge_weight" not in inputs:
        views = [(replace(view, weight=None), nodes) for view, nodes in views]
    attributes = [_attributes(samples[0], inputs, width, np.random.default_rng(kind), rng)]
    attributes += (
        attributes if related else [_attributes(samples[1], inputs, width, np.random.default_rng(kind), rng)]
    )
    graphs = [_as_data(view, nodes, own, rng) for (view, nodes), own in zip(views, attributes, strict=True)]

    def pairs(image: np.ndarray) -> np.ndarray:
        return np.stack(np.intersect1d(image[views[0][1]], views[1][1], return_indices=True)[1:])

    truth, shape = pairs(np.arange(samples[0].size)), (len(views[0][1]), len(views[1][1]))
    given = truth if related else np.stack([rng.permutation(n)[: min(shape)] for n in shape])
    anchors = rng.permutation(given.T).T[:, : int(np.ceil(between(rng, 0.01, 0.35) * given.shape[1]))]
    prior = _prior(given, shape, related, rng) if "prior" in inputs else None
    if pairing == "species":
        prior = _homologues(views[0][1], views[1][1] + samples[0].size * (not related), rng)
    pair = PairData.from_graphs(
        graphs[0],
        graphs[1],
        torch.tensor(anchors) if "anchors" in inputs and "node_type" not in inputs else None,
        prior,
        torch.tensor(truth) if related else None,
    )
    mirror = samples[0].mirror
    pair.source_mirror = torch.full((shape[0],), -1)
    if related and mirror is not None:
        rows, partner = torch.tensor(pairs(mirror))
        pair.source_mirror[rows] = partner
    return pair


def _simple(sample: Sample) -> Sample:
    edges, place = np.unique(np.sort(sample.edges.reshape(-1, 2), axis=1), axis=0, return_index=True)
    place = place[is_proper := edges[:, 0] != edges[:, 1]]
    weight, team = (None if each is None else each[place] for each in (sample.weight, sample.team))
    return replace(sample, edges=edges[is_proper], weight=weight, team=team)


def _closed(sample: Sample, share: float, rng: Rng) -> Sample:
    """With so many more edges that close triangles, as in a tight community. Each comes and goes alone."""
    edges = sample.edges
    for _ in range(2 * (sample.weight is None and len(edges) > 1)):
        edges = np.concatenate([edges, _closing(edges, int(share / 2 * len(sample.edges)), rng)])
    return _simple(replace(sample, edges=edges, team=None))


class Noise(NamedTuple):
    """Of one view: the shares of edges lost and gained and of nodes absent, and the jitter of positions."""

    loss: float
    gain: float
    absent: float
    jitter: float
    is_piece: bool = False


def _noise(pairing: str, scale: float, rng: Rng) -> tuple[Noise, Noise]:
    """Most pairs have one or two kinds of noise, on one side or on both."""
    is_on = rng.random(4) < [0.7, 0.3, 0.4, 0.5]
    is_on[rng.choice([0, 0, 2])] |= not is_on[[0, 2]].any() and rng.random() < 0.8
    limits = (0.04, 0.65), (0.03, 0.6), (0.04, 0.55), (0.05, 1.5)
    amounts = scale * is_on * [between(rng, *each) for each in limits]
    if pairing == "subgraph":
        loss, gain, _, jitter = amounts * (rng.random() < 0.5) / 2
        return Noise(loss, gain, 1 - between(rng, 0.02, 0.4), jitter, True), Noise(0, 0, 0, 0)
    if pairing == "denser" and rng.random() < 0.6:  # its further edges are of the same make
        return Noise(rng.uniform(0.7, 0.92), amounts[1] / 8, amounts[2] / 2, 0), Noise(
            amounts[0] / 3, 0, amounts[2] / 2, 0
        )
    if pairing == "denser":
        sparse = Noise(scale * rng.uniform(0.2, 0.75), 0, amounts[2] / 2, 0)
        return sparse, Noise(amounts[0] / 2, between(rng, 0.5, 5), amounts[2] / 2, 0)
    if pairing == "species":
        first, second = (Noise(*rng.uniform([0.3, 0, 0.05, 0], [0.9, 1.5, 0.6, 0])) for _ in range(2))
        return first, second
    strengths, is_piece = rng.permutation([1, rng.choice([1, 1, 1, 1, 0, 0, 0.3])]), rng.random() < 0.3
    loss, gain, absent, jitter = amounts
    first, second = (
        Noise(loss * each, gain * each, (1 + is_piece / 3) * absent * each, jitter, is_piece)
        for each in strengths
    )
    return first, second


def _views(
    first: Sample, second: Sample, noises: tuple[Noise, Noise], rng: Rng
) -> list[tuple[Sample, np.ndarray]]:
    """Each side's edges in the sample's ids, and the nodes that it has, in a random order."""
    views = []
    for sample, (loss, gain, absent, jitter, is_piece) in zip((first, second), noises, strict=True):
        nodes = rng.permutation(sample.size)
        if is_piece and absent:
            graph = nx.Graph(sample.edges.tolist())
            graph.add_node(root := int(nodes[0]))
            nodes = np.array([*dict.fromkeys([*nx.bfs_tree(graph, root), *nodes.tolist()])])
        nodes = rng.permutation(nodes[: max(4, round(sample.size * (1 - absent)))])
        if (jitter or sample.weight is not None) and sample.points is not None and sample.rebuild is not None:
            points = sample.points[nodes]
            spacing = np.median(KDTree(points).query(points, 2)[0][:, 1]) / points.shape[1] ** 0.5
            edges, weight = sample.rebuild(points + jitter * spacing * rng.normal(size=points.shape), nodes)
            views.append((_simple(Sample(sample.size, nodes[edges], weight)), nodes))
            continue
        draws = (
            rng.random(len(sample.edges))
            if sample.team is None
            else rng.random(sample.team.max(initial=0) + 1)[sample.team]
        )
        is_kept = np.isin(sample.edges, nodes).all(1) & (draws >= loss)
        edges, weight = sample.edges[is_kept], None if sample.weight is None else sample.weight[is_kept]
        if weight is None and len(edges):
            edges = np.concatenate([edges, _new_edges(edges, nodes, int(gain * len(edges)), rng)])
        views.append((_simple(Sample(sample.size, edges, weight)), nodes))
    return views


def _new_edges(edges: np.ndarray, nodes: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    """At random, by degree, or closing triangles."""
    if (way := rng.integers(3)) < 2:
        return rng.choice(edges.ravel() if way else nodes, (count, 2))
    return _closing(edges, count, rng)


def _closing(edges: np.ndarray, count: int, rng: Rng) -> np.ndarray:
    arcs = rng.permutation(np.concatenate([edges, edges[:, ::-1]]))
    arcs = arcs[arcs[:, 0].argsort(kind="stable")]
    place = rng.integers(len(arcs) - 1, size=count)
    return np.column_stack([arcs[place, 1], arcs[place + 1, 1]])


def _attributes(sample: Sample, inputs: Collection[str], width: int, kind: Rng, rng: Rng) -> dict[str, Any]:
    """The true values on nodes and on all possible edges, and how noisy a view of each is."""
    n, found = sample.size, dict[str, Any]()
    noisy = {name: between(kind, 0.1, 2.5) if kind.random() < 0.85 else 100.0 for name in INPUTS}
    if "x" in inputs:
        x = rng.normal(size=(n, width))
        for _ in range(kind.choice([0, 0, 1, 4])):  # neighbours are alike
            np.add.at(x, sample.edges[:, 0], x[sample.edges[:, 1]] / 2)
            x /= x.std(1, keepdims=True) + 1
        found["x"] = x / x.std(), noisy["x"], kind.choice(["real", "real", "words", "class"])
    if "pos" in inputs:  # where the graph came from, if it has such a place
        pos = rng.random((n, 2 + width % 2))
        if sample.points is not None and sample.points.shape[1] <= 3:
            pos = np.column_stack([sample.points, 0 * pos])[:, : pos.shape[1]]
        found["pos"] = pos, noisy["pos"] * np.median(KDTree(pos).query(pos, 2)[0][:, 1]) / 2
    if "edge_attr" in inputs:
        found["edge_attr"] = rng.normal(size=(n, 2, 1 + width % 5)), noisy["edge_attr"] / 2
    if "relations" in inputs:
        found["relations"] = (
            rng.integers(2**20, size=n),
            int(between(kind, 30, 600)),
            min(noisy["relations"] / 4, 1),
        )
    if "node_type" in inputs:
        found["node_type"] = rng.geometric(kind.uniform(0.1, 0.8), n)
    for name in "edge_weight", "edge_type", "direction":
        if name in inputs:
            values = rng.normal(size=(n, n)).astype(np.float32) + kind.choice([0, 1]) * rng.normal(
                size=(n, 1)
            )
            if sample.mirror is not None:
                values = values + values[sample.mirror][:, sample.mirror]
            values = values - values.T if name == "direction" else values + values.T
            found[name] = values / values.std(), noisy[name] / 2
    return found


def _as_data(view: Sample, nodes: np.ndarray, attributes: dict[str, Any], rng: Rng) -> Data:
    place = np.zeros(view.size, int)
    place[nodes] = np.arange(len(nodes))
    seen = {
        name: value[0][tuple(view.edges.T)] + value[1] * rng.normal(size=len(view.edges))
        for name, value in attributes.items()
        if name in ("edge_weight", "edge_type", "direction")
    }
    way = seen.pop("direction", np.zeros(len(view.edges)))
    is_kept = np.concatenate([way > -0.3, way < 0.3])
    seen |= {} if view.weight is None else {"edge_weight": view.weight}
    graph = Data(num_nodes=len(nodes))
    graph.edge_index = torch.tensor(place[np.concatenate([view.edges, view.edges[:, ::-1]])[is_kept].T])
    for name, values in seen.items():
        values = np.tile(values, 2)[is_kept]
        graph[name] = torch.tensor(np.digitize(values, [0, 1]) if name == "edge_type" else values)
    ends = nodes[graph.edge_index.numpy()]
    if "edge_attr" in attributes:
        halves, noise = attributes["edge_attr"]
        values = halves[ends[0], 0] * halves[ends[1], 1]
        graph.edge_attr = torch.tensor(values + noise * rng.normal(size=values.shape)).float()
    if "relations" in attributes:  # a few are common, and each view numbers them in its own way
        key, count, noise = attributes["relations"]
        draws = np.where(
            rng.random(ends.shape[1]) < noise,
            rng.random(ends.shape[1]),
            key[ends[0]] * (key[ends[1]] + 1) % 9973 / 9973,
        )
        graph.edge_type = torch.tensor(rng.permutation(count)[(count**draws).astype(int) - 1])
    if "pos" in attributes:
        pos, noise = attributes["pos"]
        turn = np.linalg.qr(rng.normal(size=(pos.shape[1],) * 2)).Q * between(rng, 0.5, 2)
        graph.pos = torch.tensor((pos[nodes] + noise * rng.normal(size=pos[nodes].shape)) @ turn).float()
    if "node_type" in attributes:
        graph.node_type = torch.tensor(attributes["node_type"][nodes])
    if "x" in attributes:
        x, noise, form = attributes["x"]
        x = x[nodes] + (noise / 4 if form == "class" else noise) * rng.normal(size=x[nodes].shape)
        x = {"real": x, "words": x > 1.3 * x.std(), "class": x == x.max(1, keepdims=True)}[form]
        graph.x = torch.tensor(x).float()
    return graph


def _homologues(source: np.ndarray, target: np.ndarray, rng: Rng) -> torch.Tensor:
    """Scores within families. A node's counterpart has diverged least, as a rule. Some have no hits."""
    size, mean = int(max(source.max(), target.max())) + 1, between(rng, 1.2, 8)
    sizes = rng.geometric(1 / mean, size).clip(max=60)
    family = rng.permutation(np.arange(size).repeat(sizes)[:size])
    strength, has_hits = rng.normal(0, 0.7, size), rng.random(size) < rng.uniform(0.4, 1)
    rows, cols = np.nonzero((family[source, None] == family[target]) & has_hits[family[source], None])
    age = between(rng, 0.2, 2) * rng.random(size)
    gap = (age[source[rows]] + age[target[cols]]) / 2 * (source[rows] != target[cols])
    prior = np.zeros((len(source), len(target)), np.float32)
    score = strength[family[source[rows]]] - gap + rng.normal(0, between(rng, 0.03, 0.4), len(rows))
    prior[rows, cols], prior[0, 0] = np.exp(score) * (score > rng.uniform(-3, -0.7)), 0.1
    return torch.tensor(prior).to_sparse()


def _prior(truth: np.ndarray, shape: tuple[int, int], related: bool, rng: Rng) -> torch.Tensor:
    """Decoys in each row, and the partner in some, with a score that may or may not stand out."""
    prior, length = np.zeros(shape, np.float32), min(int(between(rng, 1, 40)), shape[1])
    spread, recall = rng.choice([0, 0.3, 1]), rng.choice([0, 0.3, 0.6, 0.9, 1, 1])
    rows = np.flatnonzero(rng.random(shape[0]) <= rng.choice([0.4, 1, 1])).repeat(length)
    prior[0, 0], prior[rows, rng.integers(shape[1], size=len(rows))] = 1, rng.lognormal(0, spread, len(rows))
    listed = truth[:, rng.random(truth.shape[1]) < recall * related]
    prior[tuple(listed)] = rng.lognormal(spread * rng.choice([0, 1, 3]), spread, listed.shape[1])
    return torch.tensor(prior).to_sparse()
