"""Generated knowledge graphs in two languages."""

import torch
from torch_geometric.data import Data

from pyg_edna.data import PairData, Random
from pyg_edna.data.checks import check_count, check_share


def random_triples(
    num_entities: int = 1000,
    num_triples: int = 5000,
    num_relations: int = 100,
    noise: float = 0.2,
    seed: int = 0,
) -> PairData:
    """Two views of one knowledge graph, each with its own ids for entities and for relations.

    Some entities and some relations are far commoner than others. ``source_relation_image`` has the target's
    id for each of the source's relations.

    Args:
        noise: The share of the triples that each side lacks.
    """
    random, n, count = (
        Random(seed),
        check_count("num_entities", num_entities, 2),
        check_count("num_relations", num_relations),
    )
    draws = random.uniform(3, check_count("num_triples", num_triples)).double()
    triples = torch.stack([n * draws[0], n * draws[1] ** 2, (count + 1) ** draws[2] - 1]).long().unique(dim=1)
    triples = triples[:, triples[0] != triples[1]]
    ids, names, graphs = (
        [random.permutation(n) for _ in range(2)],
        [random.permutation(count) for _ in range(2)],
        [],
    )
    for own, vocabulary in zip(ids, names, strict=True):
        kept = random.permutation(triples.size(1))[round(check_share("noise", noise) * triples.size(1)) :]
        graphs.append(
            Data(edge_index=own[triples[:2, kept]], edge_type=vocabulary[triples[2, kept]], num_nodes=n)
        )
    pair = PairData.from_graphs(graphs[0], graphs[1], truth=torch.stack(ids)[:, random.permutation(n)])
    pair.source_relation_image = names[1][names[0].argsort()]
    return pair
