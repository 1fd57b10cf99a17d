"""The front door for several graphs."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Batch, Data, HeteroData

from pyg_edna import __version__
from pyg_edna.aligners import Aligner
from pyg_edna.aligners.base import Progress, silent
from pyg_edna.api import configured
from pyg_edna.data import JointAlignment, Random
from pyg_edna.data.checks import check_device, check_share
from pyg_edna.data.joint import numbered, place_of
from pyg_edna.distributed.workers import Workers
from pyg_edna.io.convert import GraphLike, PairsLike, PriorLike, all_as_graphs, as_anchors, as_pairs, as_prior
from pyg_edna.io.hetero import Typed, bipartite
from pyg_edna.io.options import refuse
from pyg_edna.io.samples import is_rectangular
from pyg_edna.joint.family import Family
from pyg_edna.joint.groups import Groups
from pyg_edna.joint.paralogues import add_paralogues
from pyg_edna.joint.rounds import Rounds
from pyg_edna.runtime.threads import in_blocks, share

Key = tuple[Any, Any]


def align_jointly(
    graphs: Iterable[GraphLike] | Mapping[Hashable, GraphLike],
    priors: Mapping[Key, PriorLike] | None = None,
    anchors: Mapping[Key, PairsLike] | None = None,
    one_to_one: bool = True,
    method: str | Aligner = "edna",
    seed: int = 0,
    *,
    forbidden: Mapping[Key, PairsLike] | None = None,
    allowed: Mapping[Key, PairsLike] | None = None,
    attributes: Mapping[str, Any] | None = None,
    min_confidence: float = 0.0,
    device: torch.device | str | None = None,
    progress: Progress | None = None,
    ray: bool | str = False,
    **settings: Any,
) -> Any:
    """Find the groups of nodes that correspond across several graphs.

    The arguments that are not listed are those of :func:`align`.

    Args:
        graphs: Two or more in any form that :func:`align` takes, as a list, a ``Batch`` or a dict by name.
        priors: For any pairs of graphs, keyed by their two places or names, a prior. Each has its own scale.
        anchors: Known pairs likewise, and so are ``forbidden`` and ``allowed``.
        one_to_one: If false, a group may hold several nodes of one graph, such as paralogues.
        ray: Where to run the graphs that are placed side by side, as in :func:`align_many`.

    Returns:
        A :class:`JointAlignment`, or for graphs with types of node a dict with one for each type.
    """
    aligner, named = configured(method, **settings), by_name(graphs)
    check_share("min_confidence", min_confidence)
    if not aligner.one_to_one:
        raise ValueError("the method has to be one-to-one: pass one_to_one=False to align_jointly instead")
    names, labels = list(named), [f"graph {name!r}" for name in named]
    given = {"anchors": anchors, "priors": priors, "forbidden": forbidden, "allowed": allowed}
    keyed = {what: _by_places(what, values, names) for what, values in given.items()}
    files = [each for own in keyed.values() for each in own.values() if isinstance(each, str | PathLike)]

    sides, typed = [bipartite(graph) if is_rectangular(graph) else graph for graph in named.values()], None
    if any(isinstance(graph, HeteroData) for graph in sides):
        refuse(["attributes"] * bool(attributes), "a HeteroData")
        typed = Typed(dict(zip(labels, sides, strict=True)))
        sides = [typed.flat(number) for number in range(len(sides))]
    sides = all_as_graphs(dict(zip(labels, sides, strict=True)), attributes)
    pairs = {what: _as_tensors(what, own, sides, labels, typed) for what, own in keyed.items()}
    if device is not None:  # on copies, as Data.to works in place
        sides = [copy(graph).to(check_device("device", device)) for graph in sides]
    family = Family.build(dict(zip(labels, sides, strict=True)), **pairs)

    groups, workers = Groups(family, getattr(aligner, "soft_anchors", False)), Workers(ray)
    rounds = Rounds(groups, aligner, _runner(workers), Random(seed, family.known.device), progress or silent)
    with workers.held(), in_blocks(), torch.no_grad():
        rounds.solve()
        groups.cohere()
        for members in () if one_to_one else rounds.kin:
            add_paralogues(groups, members, rounds.random)
    sets = filter(None, (rounds.related.intersection(members) for members in rounds.kin))
    kin = {number: place for place, members in enumerate(sets) for number in members}
    is_grouped = groups.shared(groups.confidence >= min_confidence)
    confidence = (groups.confidence * is_grouped).float()
    group = numbered(groups.label, confidence, is_grouped)
    notes = {"aligner": repr(aligner), "seed": int(seed), "min_confidence": float(min_confidence)}
    notes |= {"version": __version__, "one_to_one": one_to_one, "used": ["edges", *sorted(rounds.used)]}
    result = JointAlignment(
        [group[span] for span in family.spans],
        [confidence[span] for span in family.spans],
        [kin.get(number, -1) for number in range(len(names))],
        [number in rounds.ambiguous for number in range(len(names))],
        names,
        [
            own if len(own or ()) == len(group[span]) else None
            for own, span in zip(_noted(sides, "node_names", list), family.spans, strict=True)
        ],
        notes | {"graphs": _noted(sides, "summary", str)},
        tuple(str(Path(path).resolve()) for path in filter(None, [*_noted(sides, "path", str), *files])),
    )
    return result if typed is None else _by_type(result, typed)


def by_name(graphs: Any) -> dict[Hashable, Any]:
    """Under their keys, else their files' paths from the folder that they share, else their places."""
    if not isinstance(graphs, Mapping):
        graphs = graphs.to_data_list() if isinstance(graphs, Batch) else graphs
        if isinstance(graphs, Data | HeteroData | str | PathLike) or hasattr(graphs, "shape"):
            raise TypeError(f"graphs must be a list or a dict of graphs, got one {type(graphs).__name__}")
        graphs = list(graphs)
        paths = [each.get("path") if isinstance(each, Data) else each for each in graphs]
        paths = [Path(path).absolute() for path in paths if isinstance(path, str | PathLike)]
        files = {path.relative_to(commonpath([p.parent for p in paths])).as_posix(): 0 for path in paths}
        graphs = dict(zip(files, graphs, strict=True) if len(files) == len(graphs) else enumerate(graphs))
    if len(graphs) < 2:
        raise ValueError(f"graphs must hold at least two graphs, got {len(graphs)}")
    return dict(graphs)


def _noted(graphs: list[Data], key: str, form: type) -> list[Any]:
    """What a reader noted on each graph, or ``None``."""
    return [own if isinstance(own := graph.get(key), form) else None for graph in graphs]


def _by_places(what: str, given: Any, names: list[Hashable]) -> dict[tuple[int, int], Any]:
    if given is not None and not (
        isinstance(given, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in given)
    ):
        raise TypeError(f"{what} must be a dict whose keys are pairs of graphs, as in {{(0, 1): ...}}")
    found = {}
    for key, value in (given or {}).items():
        i, j = (place_of(name, names, what) for name in key)
        if i == j or (i, j) in found:
            raise ValueError(
                f"{what} has the key {key!r}, which names one graph twice or repeats another key"
            )
        found[i, j] = value
    return found


def _as_tensors(
    what: str, given: dict[tuple[int, int], Any], graphs: list[Data], labels: list[str], typed: Typed | None
) -> dict[tuple[int, int], Any]:
    found = dict[tuple[int, int], Any]()
    for (i, j), own in given.items():
        try:
            if typed:
                own = typed.prior(own, (i, j)) if what == "priors" else typed.pairs(own, what, (i, j))
            elif what == "priors":
                own = as_prior(own, graphs[i], graphs[j])[0]
            elif what == "anchors":
                own = as_anchors(own, graphs[i], graphs[j])
            else:
                own = as_pairs(own, graphs[i], graphs[j], what)
        except ValueError as error:
            raise ValueError(f"{labels[i]} and {labels[j]}: {error}") from error
        found |= {} if own is None else {(i, j): own}
    return found


def _runner(workers: Workers) -> Callable[[Sequence[Callable[[], Any]]], list[Any]]:
    def run(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        if not workers.ray:
            return share(lambda task: task(), tasks)
        with closing(workers.run(tasks)) as outcomes:
            results = [outcome for _, outcome in sorted(outcomes, key=lambda each: each[0])]
        for error in (each for each in results if isinstance(each, Exception)):
            raise error
        return results

    return run


def _by_type(result: JointAlignment, typed: Typed) -> dict[str, JointAlignment]:
    found = {}
    for kind in typed.shared:
        spans = [typed.spans(number).get(kind, slice(0)) for number in range(len(result.groups))]
        groups, confidence = (
            [own[span] for own, span in zip(each, spans, strict=True)]
            for each in (result.groups, result.confidence)
        )
        group = numbered(label := torch.cat(groups), torch.cat(confidence), label >= 0)
        found[kind] = replace(
            result,
            groups=list(group.split([*map(len, groups)])),
            confidence=confidence,
            node_names=[g[kind].get("node_names") if kind in g.node_types else None for g in typed.graphs],
        )
    return found
