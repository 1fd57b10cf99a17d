"""Seconds for every public feature, on random graphs with hubs, of mean degree 10, at 5% noise.

python benchmarks/width.py [NODES ...]
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import networkx as nx
import pandas as pd
import scipy.io
import torch
from common import adjacency, show, timed
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader

import pyg_edna
from pyg_edna import align, api, io, metrics, transforms, viz
from pyg_edna.baselines import BASELINES
from pyg_edna.datasets import RandomPairs, random_pair, random_triples


def write_files(pair):
    for side in "source", "target":
        row, col = getattr(pair, side).edge_index
        edges = pd.DataFrame({"source": row[row < col], "target": col[row < col]}).map("n{}".format)
        io.write_table(edges, f"{side}.tsv")
    io.write_table(edges, "target.xlsx")
    graph = nx.from_pandas_edgelist(edges)
    for suffix in "gml", "graphml", "pajek":
        getattr(nx, f"write_{suffix}")(graph, f"target.{suffix}")
    scipy.io.mmwrite("target.mtx", adjacency(pair.target))
    edges.assign(kind="pp")[["source", "kind", "target"]].to_csv(
        "target.sif", sep="\t", header=False, index=False
    )
    io.write_table(edges.assign(score=1.5), "prior.tsv")
    io.write_table(
        pd.DataFrame(torch.randn(len(graph), 16)).set_axis(list(graph)).reset_index(names="id"), "x.tsv"
    )
    io.write_table(
        edges.assign(target="GO:" + edges.target.str[-3:]).set_axis(["gene", "term"], axis=1), "go.tsv"
    )
    return graph, edges


def features(nodes):
    pair = random_pair(nodes)
    (graph, edges), graphs = write_files(pair), (pair.source, pair.target)
    result, named = align(pair), io.read_graph("target.tsv")
    featured, labels = named.clone().update({"x": torch.randn(named.num_nodes, 16)}), torch.arange(nodes) % 7
    yield from ((f"`{method}`", partial(align, pair, method=method)) for method in api.METHODS)
    third = transforms.RemoveEdges(0.05)(pair.source)
    brain, side = next(iter(DataLoader([pair.source, pair.target], 2))), torch.arange(2 * nodes) >= nodes
    points, triples = torch.randn(2, nodes, 8).cumsum(2), random_triples(nodes, 5 * nodes, 200)
    typed = [graph.to_heterogeneous(edge_type=0 * graph.edge_index[0]) for graph in graphs]
    yield "`EDNA()`, as a module", partial(pyg_edna.EDNA(), pair)
    yield (
        "A batch of ten pairs, each a tenth",
        partial(align, next(iter(DataLoader(RandomPairs(10, nodes // 10), 10)))),
    )
    yield "`HeteroData`", partial(align, *typed)
    yield (
        "Triples, 30% known",
        partial(align, triples.source, triples.target, triples.truth[:, : nodes * 3 // 10]),
    )
    yield "`one_to_one=False`, from points", partial(align, *points.numpy(), one_to_one=False)
    yield (
        "`align_halves`",
        partial(pyg_edna.align_halves, Data(edge_index=brain.edge_index, num_nodes=2 * nodes), side),
    )
    joint = []
    yield "`align_jointly`, three graphs", lambda: joint.append(pyg_edna.align_jointly([*graphs, third]))
    yield (
        "`consensus_network`, written",
        lambda: io.write_network(pyg_edna.consensus_network(*joint, [*graphs, third]), "out.graphml"),
    )
    yield "`write_joint_report`", partial(viz.write_joint_report, *joint, [*graphs, third], "out.html")
    yield from ((f"`{kind.__name__}`", partial(kind(), *graphs)) for kind in BASELINES.values())
    for name in "RemoveEdges", "AddEdges", "RemoveNodes", "FeatureNoise", "NoisyCopy":
        yield f"`{name}`", partial(getattr(transforms, name)(0.1), featured)
    yield "`ShuffleNodes`", partial(transforms.ShuffleNodes(), featured)
    yield "`SplitAnchors`", partial(transforms.SplitAnchors(0.1), pair)
    yield "`MoanaCoarsening`", partial(transforms.MoanaCoarsening(), pair.source)
    for score in metrics.accuracy, metrics.accuracy_at_k, metrics.mean_reciprocal_rank:
        yield f"`{score.__name__}`", partial(score, result, pair.truth)
    for score in metrics.edge_scores, metrics.largest_conserved_component, metrics.neighborhood_consistency:
        yield f"`{score.__name__}`", partial(score, result, *graphs)
    yield "`go_consistency`", partial(metrics.go_consistency, result, labels, labels)
    for suffix in "tsv", "xlsx", "mtx", "sif", "pajek", "graphml", "gml":
        yield f"`read_graph`, {suffix}", partial(io.read_graph, f"target.{suffix}")
    for name, given in ("networkx", graph), ("SciPy", adjacency(pair.target)), ("DataFrame", edges):
        yield f"`as_graphs`, {name}", partial(io.as_graphs, given, given)
    yield "`read_pairs`", partial(io.read_pairs, "target.tsv", named, named)
    yield "`read_prior`", partial(io.read_prior, "prior.tsv", named, named)
    yield "`read_features`", partial(io.read_features, "x.tsv", named)
    yield "`read_annotations`", partial(io.read_annotations, "go.tsv", named)
    for name in "out.tsv", "out.xlsx":
        yield f"`write_table`, {name[4:]}", lambda name=name: io.write_table(result.to_dataframe(), name)
    yield "`save`", partial(result.save, "out.npz")
    yield "`load`", partial(pyg_edna.Alignment.load, "out.npz")
    yield "`cluster_levels`", partial(pyg_edna.cluster_levels, result, *graphs)
    yield "`transfer_labels`", partial(pyg_edna.transfer_labels, result, labels, "target")
    yield "`predict_edges`", partial(pyg_edna.predict_edges, result, *graphs)
    yield (
        "`merged_network`, written",
        lambda: io.write_network(pyg_edna.merged_network(result, *graphs), "out.graphml"),
    )
    yield "`write_report`", partial(viz.write_report, result, *graphs, "out.html")
    lines = ["--help", "align source.tsv target.tsv -o out.tsv", "evaluate source.tsv target.tsv out.tsv"]
    for line in [*lines, "joint source.tsv target.tsv -o out.tsv"]:
        command = [Path(sys.executable).with_name("pyg-edna"), *line.split()]
        yield (
            f"`pyg-edna {line.split()[0]}`, cold",
            partial(subprocess.run, command, check=True, capture_output=True),
        )


def main(*sizes):
    rows = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for number, nodes in enumerate([200, *map(int, sizes or (100, 10_000, 100_000))]):
            for name, work in features(nodes):
                seconds = timed(work)[1]
                if number:  # the first size only warms up
                    rows.setdefault(name, {"Feature": name})[f"{nodes:,}"] = (
                        f"{seconds:.3f}" if seconds < 1 else f"{seconds:.1f}"
                    )
    show(rows.values())


if __name__ == "__main__":
    main(*sys.argv[1:])
