"""From beliefs about twin classes to matches, confidence and a verdict about nodes."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.confidence.chance import vouched
from pyg_edna.data import Problem, Random, Solution
from pyg_edna.data.alignment import SURE
from pyg_edna.data.overlay import images
from pyg_edna.inference import Conditions, Run, State, step
from pyg_edna.inference.matching import match_classes, node_candidates
from pyg_edna.inference.select import blend, is_conclusive
from pyg_edna.model import Classes, Evidence, Model
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates
from pyg_edna.sparse.components import components
from pyg_edna.sparse.segments import segment_max, segment_sum

MIN_SURE_SHARE = 0.05  # unrelated graphs stay well below this share of sure nodes
MIN_SURE_NODES = 3  # in a small graph, a hub or two always are
AGREED = 0.5  # most runs have it
SURPRISE = (0.6, 0.9)  # unrelated pairs score below the first, related ones above the second
COHESION = (0.1, 0.3)  # likewise, for the share of agreed nodes that lie in their component's largest patch
MIN_RELATED = 0.05  # not 0, which would lose the order of the candidates
AUDIT_WIDTH = 8  # rivals that a match under review has to beat
AUDIT_BELIEF = 0.9  # in each match of the matching under review


def conclude(model: Model, runs: Sequence[Run], flipped: bool) -> Solution:
    """The solution in node ids. If ``flipped``, the model has the user's target as its source."""
    evidence = model.evidence
    choice, beliefs = (
        blend(evidence, runs, SETTINGS.preference),
        blend(evidence, runs, SETTINGS.preference / 5),
    )
    proven = torch.stack([is_conclusive(evidence, run.score) for run in runs]).any(0)
    related = torch.ones_like(evidence.source.num_nodes)
    if not proven.all():
        proven |= vouched(evidence.problem)
        surprise = torch.stack([run.score.surprise for run in runs]).amax(0)
        related = relatedness(evidence, beliefs, surprise).where(~proven, 1)
        proven |= (related == 1) & (SETTINGS.luck * surprise > 1)
    verdict = proven | better_than_chance(evidence, beliefs) & (related > 0.5)
    source, target, symmetry = evidence.source, evidence.target, evidence.symmetry
    if flipped:
        is_same, beliefs = choice is beliefs, _transpose(beliefs, source, target)
        choice = beliefs if is_same else _transpose(choice, source, target)
        source, target, symmetry = target, source, symmetry[::-1]
    matching = match_classes(choice, source, target)
    # A run may settle on one of several mirror images, which is no reason to believe in that one.
    ceiling = target.size[beliefs.index].float() / torch.maximum(
        symmetry[0][:, None], symmetry[1][beliefs.index]
    )
    is_pinned = torch.isin(evidence.groups[flipped], evidence.groups[0][evidence.pinned])
    beliefs = beliefs.with_score(
        beliefs.score.minimum(ceiling) * related[source.batch].where(~is_pinned, 1)[:, None]
    )
    confidence = _confidence(beliefs, source, target, matching)
    return Solution(matching, confidence, node_candidates(beliefs, source, target, matching), verdict)


def audit(problem: Problem, matching: Tensor, candidates: Candidates, random: Random) -> Solution:
    """Confidence for a matching that no consensus made: what its neighbours' matches say of each match."""
    plain = replace(problem, prior=None, start=None)
    model = Model()(plain, random)
    evidence = model.evidence
    source, target = evidence.source, evidence.target
    matched = (matching >= 0).nonzero()[:, 0]
    shares = source.flow(matched, target, matching[matched])
    beliefs = Candidates.from_csr(shares.with_value(AUDIT_BELIEF * shares.value), AUDIT_WIDTH)
    state = State.initial(evidence, beliefs.index, evidence.groups, random)
    partner, leading = beliefs.best()
    state = state._replace(
        belief=beliefs.score, partner=partner, leading=leading, cavity=0 * state.cavity, price=0 * state.price
    )
    done = torch.ones_like(source.num_nodes)
    beliefs = step(model, state, Conditions.estimate(model, state, done, done < 0)).beliefs
    confidence = _confidence(beliefs, source, target, matching)
    ceiling = 1 / torch.maximum(
        evidence.symmetry[0][source.of_node], evidence.symmetry[1][target.of_node[matching]]
    )
    related = relatedness(evidence, beliefs, model.score(matching).surprise)
    verdict = better_than_chance(evidence, beliefs) & (related > 0.5) | vouched(problem)
    # A matching made to conserve edges has a few well-supported hubs even if the graphs are unrelated.
    ceiling = ceiling.where(verdict[problem.source.batch], ceiling.clamp(max=AGREED))
    confidence = confidence.minimum(ceiling).index_fill(0, problem.anchors[0], 1.0)
    return Solution(matching, confidence, candidates, verdict)


def better_than_chance(evidence: Evidence, beliefs: Candidates) -> Tensor:
    """For each pair, whether more of its nodes are sure than luck would give."""
    source, target = evidence.source, evidence.target
    partner, belief = beliefs.best()
    # A class that is most of its graph, such as all nodes of an edgeless one, has nowhere else to go.
    is_rare = 2 * target.size[partner] <= target.num_nodes[source.batch]
    sure = source.total(((belief > SURE) & is_rare & ~evidence.pinned).float())
    open_nodes = source.num_nodes.minimum(target.num_nodes) - source.total(evidence.pinned.float())
    return sure >= (MIN_SURE_SHARE * open_nodes).clamp(min=MIN_SURE_NODES).minimum(open_nodes)


def relatedness(evidence: Evidence, beliefs: Candidates, surprise: Tensor) -> Tensor:
    """For each pair, from 0 to 1, how far structure alone shows that its graphs are related.

    Unrelated trees or lattices share motifs, on which all runs agree. But those make a patchwork,
    whereas the edges that a true alignment conserves hang together as the graph does.
    """
    source, adj = evidence.source, evidence.source.adj
    partner, belief = beliefs.best()
    agreed = belief > AGREED
    conserved = (
        (images(adj.row, adj.col, partner, evidence.target.adj) >= 0) & agreed[adj.row] & agreed[adj.col]
    )
    patch, component = components(adj.keep(conserved)), components(adj)
    patch_size = segment_sum(source.size * agreed, patch, len(source))
    largest = segment_sum(
        segment_max(patch_size[patch], component, len(source)), source.batch, source.num_pairs
    )
    cohesion = largest / source.total(agreed.float()).clamp(min=1)
    shares = [
        (value - low) / (high - low) for value, (low, high) in ((surprise, SURPRISE), (cohesion, COHESION))
    ]
    return torch.minimum(*shares).clamp(MIN_RELATED, 1)


def _confidence(beliefs: Candidates, source: Classes, target: Classes, matching: Tensor) -> Tensor:
    partner = target.of_node[matching]
    rows = beliefs.take(source.of_node)
    return (rows.score_of(partner) / target.size[partner]).clamp(max=1).where(matching >= 0, 0)


def _transpose(beliefs: Candidates, source: Classes, target: Classes) -> Candidates:
    shares = beliefs.score * source.size[:, None] / target.size[beliefs.index]
    return beliefs.with_score(shares).transpose(beliefs.index.size(1))
