"""Which relation of one knowledge graph is which of the other."""

import pandas as pd

from pyg_edna.data import Alignment, Problem
from pyg_edna.data.names import named
from pyg_edna.io.convert import GraphLike, aligned_graphs
from pyg_edna.model import Classes
from pyg_edna.model.relations import Arcs, Relations
from pyg_edna.settings import SETTINGS


def relation_map(alignment: Alignment, source: GraphLike, target: GraphLike) -> pd.DataFrame:
    """The target's relations that each of the source's falls on, where its ends are matched and linked.

    Returns:
        The ``source`` and ``target`` relations by name or id; whether the target's is ``inverse``; the
        ``triples`` that show it, weighed by confidence; and the ``score``, which estimates their share of
        the source relation's conserved triples. The highest score comes first.
    """
    graphs = aligned_graphs(alignment := alignment.to("cpu"), source, target)
    problem = Problem.build(*graphs)
    if problem.source.triples is None:
        raise ValueError("the graphs have no relations: give both an edge_type, or read them as triples")
    both = problem.source, problem.target
    left, right = sides = [Classes.singletons(graph, graph.links.col * 0, 1) for graph in both]
    relations = Relations(*map(Arcs.of, both, sides))
    _, survived, changes = relations.counts(left, right, alignment.matching, alignment.confidence)
    changes = changes.keep(changes.row % 2 == 0)
    ids = relations.source.names[changes.row // 2], relations.target.names[changes.col // 2]
    names = problem.source.data.get("edge_type_names"), problem.target.data.get("edge_type_names")
    table = pd.DataFrame(
        {
            side: own.numpy() if known is None else named(known, own)
            for side, known, own in zip(("source", "target"), names, ids, strict=True)
        }
        | {"inverse": (changes.col % 2 == 1).numpy(), "triples": changes.value.numpy()}
        | {"score": (changes.value / (survived + SETTINGS.new_relation)[changes.row]).numpy()}
    ).sort_values("score", ascending=False, kind="stable", ignore_index=True)
    table.attrs["inputs"] = alignment.inputs
    return table
