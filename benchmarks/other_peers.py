"""Molecules, brain halves and several graphs, each beside a peer of its own. It needs rdkit."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import torch
from common import data_folder, find, molecules, show, timed
from rdkit import Chem
from rdkit.Chem import rdRascalMCES
from release import molecule_batch
from scipy.optimize import quadratic_assignment
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj

from pyg_edna import align, align_halves, align_jointly
from pyg_edna.datasets import random_pair

BONDS = {
    1: Chem.BondType.SINGLE,
    2: Chem.BondType.DOUBLE,
    3: Chem.BondType.TRIPLE,
    12: Chem.BondType.AROMATIC,
}


def as_molecule(graph):
    molecule = Chem.RWMol()
    for element in graph.node_type.tolist():
        molecule.AddAtom(Chem.Atom(element))
    for (first, second), kind in zip(graph.edge_index.T.tolist(), graph.edge_type.tolist(), strict=True):
        if first < second:
            molecule.AddBond(first, second, BONDS[kind])
    molecule.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(molecule)
    return molecule


def common_bonds():
    (pairs, most), options = molecules(), rdRascalMCES.RascalOptions()
    options.similarityThreshold, options.completeAromaticRings = 0.0, False
    sides = [(as_molecule(pair.source), as_molecule(pair.target)) for pair in pairs]
    found, seconds = timed(lambda: [rdRascalMCES.FindMCES(*two, options) for two in sides])
    bonds = sum(len(each[0].bondMatches()) for each in found if each)
    yield "Molecules", "RDKit's RascalMCES", 100 * bonds / sum(most), seconds
    seconds, share = molecule_batch()
    yield "Molecules", "pyg_edna", share, seconds * len(pairs)


def brain(rows, rng):
    names = pd.Index(rng.permutation(pd.unique(rows[[0, 1]].to_numpy().ravel())))
    index = torch.tensor(np.stack([names.get_indexer(rows[end]) for end in (0, 1)]))
    return Data(
        edge_index=index, edge_weight=torch.tensor(rows[2].to_numpy(np.float32)), num_nodes=len(names)
    ), names


def dense(graph):
    return (
        to_dense_adj(graph.edge_index, None, graph.edge_weight, graph.num_nodes)[0].fill_diagonal_(0).numpy()
    )


def halves(name, rng):
    edges, nodes = (
        pd.read_csv(find(f"brains/{name}_{part}"), sep="\t", header=None) for part in ("edges", "nodes")
    )
    graph, names = brain(edges, rng)
    pair, side = nodes.set_index(0).loc[names].to_numpy().T
    left, right = (np.flatnonzero(side == each) for each in "LR")
    within = [dense(graph)[np.ix_(own, own)] for own in (left, right)]
    found, seconds = timed(lambda: quadratic_assignment(*within, options={"maximize": True}).col_ind)
    yield (
        f"Halves, {name}",
        "SciPy FAQ, within the sides",
        100 * (pair[left] == pair[right[found]]).mean(),
        seconds,
    )
    matching, seconds = timed(lambda: align_halves(graph, side).matching.numpy())
    yield f"Halves, {name}", "pyg_edna", 100 * ((pair[matching] == pair) & (matching >= 0)).mean(), seconds


def worms(rng):
    """A pair of worms counts as it is or mirrored, whichever is better."""
    tables = [pd.read_csv(data_folder() / f"brains/worm_{k}.tsv", sep="\t", header=None) for k in range(1, 9)]
    graphs, names = zip(*(brain(rows[rows[3] == "chem"], rng) for rows in tables), strict=True)

    def accuracy(matching_of):
        shares = []
        for i, j in combinations(range(8), 2):
            mirrored = names[i].str.replace(r"[LR](?=\d*$)", lambda m: "RL"["LR".index(m[0])], regex=True)
            found = np.append(names[j], "")[matching_of(i, j)]
            right = max(
                (found == own).sum() for own in (names[i], mirrored.where(mirrored.isin(names[i]), names[i]))
            )
            shares.append(100 * right / len(names[i].intersection(names[j])))
        return np.mean(shares)

    def faq(i, j):
        size = max(len(names[i]), len(names[j]))
        padded = (np.pad(np.sqrt(dense(graphs[k])), (0, size - len(names[k]))) for k in (i, j))
        found = quadratic_assignment(*padded, options={"maximize": True}).col_ind[: len(names[i])]
        return np.where(found < len(names[j]), found, -1)

    yield "Eight worms", "SciPy FAQ, pair by pair", *timed(lambda: accuracy(faq))
    yield (
        "Eight worms",
        "pyg_edna, pair by pair",
        *timed(lambda: accuracy(lambda i, j: align(graphs[i], graphs[j]).matching)),
    )
    joint, seconds = timed(lambda: align_jointly(graphs))
    yield "Eight worms", "pyg_edna, jointly", accuracy(lambda i, j: joint.pair(i, j).matching), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    align(random_pair(3500, noise=0.1))  # loads the compiled kernels
    rng = np.random.default_rng(0)
    rows = [*common_bonds(), *halves("hermaphrodite", rng), *halves("larva", rng), *worms(rng)]
    show(dict(zip(("Input", "Aligner", "Right", "Seconds"), row, strict=True)) for row in rows)
