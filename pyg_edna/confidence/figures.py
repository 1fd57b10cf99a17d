"""What the assessor looks at. No figure needs the truth, and a change here needs new weights."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.baselines.signature import clustering, neighbor_mean
from pyg_edna.confidence.chance import conservation
from pyg_edna.confidence.profiles import profile_figures
from pyg_edna.confidence.rivals import standing
from pyg_edna.data import Problem
from pyg_edna.inference import Run
from pyg_edna.inference.select import counted, is_conclusive
from pyg_edna.model import Evidence
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.components import components
from pyg_edna.sparse.segments import quantiles, segment_max, segment_mean, segment_sum

CONCLUSIVE = -5  # the column of a pair's figures that marks an all but exact alignment


class Figures(NamedTuple):
    """About each source node's match, and about each pair of graphs."""

    nodes: Tensor
    pairs: Tensor


def figures(evidence: Evidence, best: Run, runs: Sequence[Run], rival: Run | None, shared: Tensor) -> Figures:
    """Of the matching in ``best``, which was made from ``runs``, or by another aligner if there are none.

    Args:
        shared: For each source node, the log of the number of equal answers that share its confidence.
    """
    graph, source, score = evidence.problem.source, evidence.source, best.score
    conclusive, is_matched = is_conclusive(evidence, score), best.matching >= 0
    partner = evidence.target.of_node[best.matching].where(is_matched, -1)

    def belief(run: Run) -> Tensor:
        return (
            own
            if run is best
            else by_blocks(partial(_belief, run.beliefs), source.of_node, partner, width=SETTINGS.width)[0]
        )

    own, others, runner_up = by_blocks(
        partial(_leaders, best.beliefs), source.of_node, partner, width=SETTINGS.width
    )
    each = torch.stack([belief(run) for run in runs or [best]])
    counts = counted(evidence, runs or [best]).float()
    say = counts[graph.batch].T
    agreement, least = (each * say).sum(0) / say.sum(0), (each + 1 - say).amin(0)
    # A rival that failed says nothing about single matches.
    has_rival = (rival or best).score.edges > SETTINGS.agreement * score.edges
    returned = belief(rival or best).where(has_rival[graph.batch], own)
    dissent = ((rival or best).beliefs.best()[1][source.of_node] - returned) * has_rival[graph.batch]
    degree, kept = graph.links.counts.float(), graph.links.with_value(score.kept.float()).sum()
    partner_degree = evidence.problem.target.links.counts[best.matching] * is_matched
    other_kept, other_degree = _look_alike(evidence, best.matching)
    margin = kept - other_kept
    likeness = other_kept * (degree + partner_degree) / (kept * (degree + other_degree)).clamp(min=1)
    agreed = (agreement > 0.5) & ~conclusive[graph.batch]
    patch, cohesion = _patches(graph.links, score.kept, agreed)
    twins = torch.maximum(source.size[source.of_node], evidence.target.size[partner]).float()

    regional = [own, agreement, kept / degree.clamp(min=1), kept / partner_degree.clamp(min=1)]
    regional += [evidence.pinned[source.of_node].float(), likeness.clamp(max=2)]
    pooled = [*regional, least, returned, dissent, clustering(graph), shared - twins.log(), cohesion]
    pooled += [(agreement > 0.9).float(), *_given(evidence, partner, others)]
    pooled += [*profile_figures(evidence.problem, best.matching), *_listed(evidence.problem, best.matching)]
    single = [
        own.logit(1e-4),
        runner_up,
        agreement.logit(1e-4),
        degree.log1p(),
        partner_degree.log1p(),
        kept.log1p(),
    ]
    single += [
        score.by_node.asinh(),
        margin.asinh(),
        (margin / (kept + 1).sqrt()).asinh(),
        twins.log(),
        patch,
    ]
    spread = [torch.stack(regional, dim=1)]
    for _ in range(4):
        spread.append(neighbor_mean(graph, spread[-1]))

    def beside(*columns: Tensor) -> tuple[Tensor]:
        return (torch.column_stack(columns).float().nan_to_num_(0.0),)

    (nodes,) = by_blocks(
        beside, *pooled, *single, spread[1], spread[2], spread[4][:, :3], width=SETTINGS.width
    )

    def mean(values: Tensor) -> Tensor:
        return segment_mean(values.double(), graph.batch, source.num_pairs).float()

    sizes, target = source.num_nodes, evidence.target
    scale, edges = score.choices.clamp(min=1), torch.stack([run.score.edges for run in runs or [best]])
    whole = [
        score.surprise.asinh(),
        (score.presence / scale).asinh(),
        ((score.edges - score.choices) / 10).asinh(),
    ]
    whole += [
        score.survival,
        counts.mean(1),
        (score.edges - (edges * counts.T).sum(0) / counts.sum(1)) / score.edges.abs().clamp(min=1),
    ]
    whole += [
        (rival or best).score.edges / score.edges.abs().clamp(min=1),
        standing(runs or [best], rival or best).asinh(),
    ]
    whole += [sizes.log(), (target.num_nodes / sizes).log(), (target.volume / source.volume).log()]
    whole += [
        (source.volume / sizes).log1p(),
        target.room,
        mean(degree.square()).log1p() - 2 * mean(degree).log1p(),
    ]
    whole += [(mean(spread[2][:, 2].square()) - mean(spread[2][:, 2]).square()).clamp(min=0).sqrt()]
    # Edges in triangles repeat each other, so that even unrelated geometric graphs beat chance by far.
    independent = score.by_node / (1 + clustering(graph) * (degree - 1).clamp(min=0))
    whole += [(mean(independent) * sizes / scale).asinh()]
    whole += [conservation(evidence.problem, evidence.problem.anchors).log1p(), conclusive.float()]
    has_kinds = evidence.kinds.varies
    flags = len(runs) == 0, has_kinds, bool(evidence.relations), graph.pos is not None
    whole += [torch.zeros_like(sizes) + flag for flag in flags]
    matches = segment_mean(nodes[:, : len(pooled)], graph.batch, source.num_pairs, is_matched)
    pairs = torch.cat([matches, torch.stack([mean(is_matched), *whole], dim=1)], dim=1)
    return Figures(nodes, pairs.float().nan_to_num(0.0))


def _belief(beliefs: Candidates, rows: Tensor, partner: Tensor) -> tuple[Tensor]:
    return (beliefs.take(rows).score_of(partner),)


def _leaders(beliefs: Candidates, rows: Tensor, partner: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The belief in the partner, the two best other candidates, and the belief in the better of those."""
    own = beliefs.take(rows)
    score, slot = own.score.masked_fill((own.index == partner[:, None]) | (own.index < 0), -1).topk(2)
    return (
        own.score_of(partner),
        own.index.gather(1, slot).masked_fill_(score < 0, -1),
        score[:, 0].clamp(min=0),
    )


def _look_alike(evidence: Evidence, matching: Tensor) -> tuple[Tensor, Tensor]:
    """The edges that each node would conserve with the best other target, taken or not, and its degree."""
    source, target = evidence.source, evidence.problem.target.links
    links, held = evidence.problem.source.links.take(source.first), matching[source.first, None]
    links = replace(links, col=matching.index_select(0, links.col), num_cols=target.num_rows)
    heard = links.keep(links.col >= 0)
    # A hub is next to everything, so each of a target's edges costs a part of one that is conserved.
    cost, none = SETTINGS.redundancy * target.counts.float(), links.value.new_empty(len(held), 0)
    groups = evidence.groups[0], evidence.groups[1][evidence.target.of_node]
    space = kernels.Space(none, none.view(len(cost), 0), [0], none, *groups)
    shunned = torch.full_like(held, -2 * len(cost), dtype=torch.float32)
    if target.counts.max() > SETTINGS.offers:  # a hub's smallest neighbours are the cheapest
        target = kernels.best_first(replace(target, col=target.col.clone()), cost, SETTINGS.offers)
    index, score, _ = kernels.top_product(
        heard, target, 1, held, shunned, -cost, space, torch.inf, SETTINGS.offers
    )
    is_other = (index >= 0) & (index != held)
    kept, degree = (score + cost[index]).where(is_other, 0), target.counts[index] * is_other
    return kept[source.of_node, 0], degree[source.of_node, 0]


def _patches(links: Csr, kept: Tensor, agreed: Tensor) -> tuple[Tensor, Tensor]:
    """The log size of each node's patch of agreed, conserved edges, and its share of the component.

    Unrelated trees or lattices share motifs, on which all runs agree. But those make a patchwork.
    """
    if not agreed.any():
        return agreed.float(), agreed.float()
    labels = components(links.keep(kept & agreed[links.row] & agreed[links.col])), components(links)
    patch, component = (segment_sum(torch.ones_like(label), label, len(label))[label] for label in labels)
    return patch.log().float() * agreed, (patch / component).float() * agreed


def _listed(problem: Problem, matching: Tensor) -> list[Tensor]:
    """Whether a match had to be listed; its rank in the prior, its lead in row and column; the row's size."""
    rows, limits = torch.arange(len(matching), device=matching.device), problem.constraints
    is_bound = limits.bound[0] | limits.bound[1][matching] if limits else rows < 0
    if (prior := problem.prior) is None:
        return [is_bound.float(), *[torch.zeros_like(is_bound, dtype=torch.float32)] * 4]
    rank, is_match = quantiles(prior.value, problem.source.batch[prior.row]), prior.col == matching[prior.row]
    own, rest = segment_max(rank * is_match, prior.row, len(rows)), rank * ~is_match
    rivals = segment_max(rest, prior.row, len(rows)), segment_max(rest, prior.col, prior.num_cols)[matching]
    leads = [((own - rival) / SETTINGS.min_belief).asinh() for rival in rivals]
    return [is_bound.float(), own, *leads, prior.counts.float().log1p()]


def _given(evidence: Evidence, partner: Tensor, others: Tensor) -> list[Tensor]:
    """What the user's inputs say: their lead for the match, and its nearness by features and by the prior."""
    found = [torch.zeros_like(partner, dtype=torch.float32) for _ in range(5)]
    if not evidence.informed:
        return found
    given, rows = evidence.only(*evidence.informed), evidence.source.of_node
    values = given.values(rows, torch.cat([partner[:, None], others], dim=1))
    logits = (values * given.weights()[evidence.source.batch[rows], None]).sum(2)
    found[0] = (
        (logits[:, 0] - logits[:, 1:].masked_fill(others < 0, -torch.inf).amax(1)).clamp(-20, 20).asinh()
    )
    is_vector, is_prior = (
        torch.tensor(each, device=rows.device)
        for each in zip(
            *(
                (isinstance(each.data, tuple), name.startswith("prior"))
                for name, each in given.potentials.items()
            ),
            strict=True,
        )
    )
    for place, chosen in (1, is_vector), (3, is_prior):
        if chosen.any():
            value = values[..., chosen].mean(2)
            found[place] = value[:, 0].exp() if place == 1 else value[:, 0]
            found[place + 1] = (value[:, 0] - value[:, 1]) / (value[:, 0] + value[:, 1]).abs().clamp(min=1e-3)
    return [each * (partner >= 0) for each in found]
