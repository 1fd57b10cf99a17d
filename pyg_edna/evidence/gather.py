"""Turn everything a problem holds into cues about twin classes."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna import kernels
from pyg_edna.baselines.signature import neighbor_mean, relative_log
from pyg_edna.data import Csr, Graph, Problem, Random
from pyg_edna.data.segments import scramble, segment_max, segment_sum, shared_ids
from pyg_edna.evidence.edge_kinds import EdgeKinds, quantiles
from pyg_edna.evidence.evidence import Cue, Evidence
from pyg_edna.evidence.refinement import look_alikes
from pyg_edna.evidence.twins import Classes

STRUCTURE_WEIGHT = 3.0  # per unit of distance between signatures
STRUCTURE_KEPT = 1 / 3  # what is left breaks ties that the edges leave
KIND_MIX_SCALE = 3.0  # brings a node's mix of edge kinds to the spread of its log degree
NEARBY_KEPT = 0.5  # matched neighbours repeat what their features said
PRIOR_RANK_WEIGHT = 1.0  # log-odds from the lowest score to the highest, before fitting
PRIOR_SHARE_WEIGHT = 4.0  # log-odds of being the best hit, before fitting
SOFT_ANCHOR_ODDS = 9.0  # nine in ten are taken to be right
FEATURE_WEIGHT = 4.0  # what a random pair pays for each view of the features, before fitting
MAX_FEATURE_DIMS = 64  # wider features are sketched down to this
MAX_PRIOR_ROW = 256  # entries kept for each source node


def gather(
    problem: Problem, structure: tuple[Tensor, Tensor], soft_anchors: bool, random: Random
) -> Evidence:
    """The evidence of a problem, given the baseline's embedding of its ``structure``."""
    source, target = problem.source, problem.target
    kinds = EdgeKinds.of(source, target)
    pins = problem.anchors[:, :0] if soft_anchors else problem.anchors
    groups = _groups(source, target, pins)
    even_odds = even_log_odds(problem)

    given = [*_edge_cues(source, target, kinds), *_pair_cues(problem, soft_anchors, even_odds)]
    if source.x is not None and target.x is not None:
        given += _feature_cues("features", problem, source.x, target.x, random)
    if isinstance(problem.start, tuple):
        given += _feature_cues("start", problem, *problem.start, random)
    colours = [_colours(given, side, groups[side], random) for side in (0, 1)]
    left = Classes.of(source, kinds.source, colours[0], random)
    right = Classes.of(target, kinds.target, colours[1], random)

    cues = [Cue("structure", structure, STRUCTURE_WEIGHT, STRUCTURE_KEPT, limit=STRUCTURE_WEIGHT), *given]
    cues = [replace(cue, data=_to_classes(cue.data, left, right)) for cue in cues]
    if isinstance(problem.start, Csr):
        start = problem.start
        start = Csr.indicator(left.of_node[start.row], right.of_node[start.col], (len(left), len(right)))
        cues.append(Cue("start", start, even_odds, kept=0.0, hint=True))
    groups = groups[0][left.first], groups[1][right.first]
    symmetry = look_alikes(left, colours[0][left.first]), look_alikes(right, colours[1][right.first])
    pinned = torch.isin(left.first, pins[0])
    return Evidence(left, right, tuple(cues), groups, pinned, kinds, symmetry)


def even_log_odds(problem: Problem) -> float:
    """The weight at which a cue makes its pair as likely as all other targets together."""
    return math.log(max(problem.shape) / problem.num_pairs + 1)


def _groups(source: Graph, target: Graph, pins: Tensor) -> tuple[Tensor, Tensor]:
    if source.node_type is not None and target.node_type is not None:
        clash = pins[:, source.node_type[pins[0]] != target.node_type[pins[1]]].T
        if len(clash):
            raise ValueError(f"anchors pair the nodes {clash[0].tolist()}, whose node_type differs")
    keys = []
    for graph, pinned in (source, pins[0]), (target, pins[1]):
        key = graph.batch if graph.node_type is None else graph.batch + scramble(graph.node_type)
        keys.append(key.index_put((pinned,), -1 - torch.arange(len(pinned), device=key.device)))
    return shared_ids(*keys)


def _edge_cues(source: Graph, target: Graph, kinds: EdgeKinds) -> Iterator[Cue]:
    """How much of a node's degree goes out, comes in, and is heavy or of each type."""
    if len(kinds.likeness) == 1:
        return
    # Kinds that are alike get nearby coordinates, so that a weight near a bin's edge does no harm.
    values, vectors = torch.linalg.eigh(kinds.likeness)
    coordinates = (vectors * values.clamp(min=0).sqrt())[:, -MAX_FEATURE_DIMS // 4 :]
    profiles = []
    for graph, kind in (source, kinds.source), (target, kinds.target):
        links = graph.links
        mix = (
            Csr(links.ptr, kind, links.value, len(coordinates))
            @ coordinates
            / links.counts.clamp(min=1)[:, None]
        )
        strength = graph.adj.with_value(quantiles(graph.adj.value))
        flows = relative_log(graph, torch.stack([strength.sum(), strength.T.sum()], dim=1))
        own = torch.cat([KIND_MIX_SCALE * mix, flows], dim=1)
        profiles.append(torch.cat([own, neighbor_mean(graph, own)], dim=1))
    yield Cue("edge kinds", (profiles[0], profiles[1]), STRUCTURE_WEIGHT, STRUCTURE_KEPT)


def _pair_cues(problem: Problem, soft_anchors: bool, even_odds: float) -> Iterator[Cue]:
    if soft_anchors and problem.anchors.numel():
        weight = even_odds + math.log(SOFT_ANCHOR_ODDS)
        yield Cue(
            "anchors", Csr.indicator(problem.anchors[0], problem.anchors[1], problem.shape), weight, hint=True
        )
    if (prior := problem.prior) is None:
        return
    value = prior.value.detach().double()
    prior = prior.with_value(value - value.min().clamp(max=0))
    prior = kernels.largest(prior, MAX_PRIOR_ROW)
    best = segment_max(prior.value, prior.row, prior.num_rows)[prior.row].sqrt()
    best = best * segment_max(prior.value, prior.col, prior.num_cols)[prior.col].sqrt()
    listed = even_odds - math.log(len(prior.col) / int((prior.counts > 0).sum()))
    # Three views that no scale changes: being listed, rank among all scores, and share of the best rival's.
    yield Cue("prior: listed", prior.with_value(torch.ones_like(best).float()), max(listed, 0.0))
    # Beliefs echo the scores where the edges say little, so fitting may lower these two but not raise them.
    rank, share = quantiles(prior.value), (prior.value / best).nan_to_num(1.0).float()
    yield Cue("prior: rank", prior.with_value(rank), PRIOR_RANK_WEIGHT, limit=PRIOR_RANK_WEIGHT)
    yield Cue("prior: share", prior.with_value(share), PRIOR_SHARE_WEIGHT, limit=PRIOR_SHARE_WEIGHT)


def _feature_cues(name: str, problem: Problem, left: Tensor, right: Tensor, random: Random) -> Iterator[Cue]:
    """Three views, as nothing says which suits the features: by column, by angle, and nearby."""
    x = (
        torch.cat([left.double(), right.double()])
        if left.size(1) <= MAX_FEATURE_DIMS
        else torch.cat([left, right])
    )
    span = x.amax(0) - x.amin(0)
    if not span.any():  # such as the ones that stand in for missing features
        return
    views = {"columns": (x - x.amin(0)) / span.where(span > 0, 1), "angle": torch.nn.functional.normalize(x)}
    for view, z in list(views.items()):
        views[view] = _reduce(z.float(), random)
    own = views["angle" if x.size(1) > 2 else "columns"].split(problem.shape)
    views["nearby"] = torch.cat(
        [neighbor_mean(problem.source, own[0]), neighbor_mean(problem.target, own[1])]
    )
    for view, z in views.items():
        if (spread := math.sqrt(2 * float(z.var(0).sum()))) > 1e-6:
            scaled = (z / spread).split(problem.shape)
            yield Cue(
                f"{name}: {view}",
                (scaled[0], scaled[1]),
                FEATURE_WEIGHT,
                NEARBY_KEPT if view == "nearby" else 1.0,
            )


def _reduce(x: Tensor, random: Random) -> Tensor:
    x = x - x.mean(0)
    if x.size(1) <= MAX_FEATURE_DIMS:
        return x
    # A sketch leans to the leading components, yet keeps rare columns apart, which PCA would drop.
    return x @ torch.linalg.qr(x.T @ (x @ random.normal(x.size(1), MAX_FEATURE_DIMS))).Q


def _colours(cues: list[Cue], side: int, group: Tensor, random: Random) -> Tensor:
    """A hash of all that the cues say about each node, so that twins agree in every cue."""
    colour = scramble(group)
    for cue in cues:
        if isinstance(cue.data, Csr):
            own, other = (cue.data.row, cue.data.col) if side == 0 else (cue.data.col, cue.data.row)
            entries = scramble(scramble(other) + cue.data.value.view(torch.int32))
            colour = scramble(colour + segment_sum(entries, own, len(group)))
        else:
            bits = (cue.data[side] * 4096).round().long()  # coarse enough to hide the order of sums
            colour = scramble(colour + (bits * random.integers(2**62, bits.size(1))).sum(1))
    return colour


def _to_classes(
    data: tuple[Tensor, Tensor] | Csr, left: Classes, right: Classes
) -> tuple[Tensor, Tensor] | Csr:
    if not isinstance(data, Csr):
        return data[0][left.first], data[1][right.first]
    data = data.take(left.first)
    data = data.keep(right.first[right.of_node[data.col]] == data.col)
    return Csr.from_entries(data.row, right.of_node[data.col], data.value, (len(left), len(right)))
