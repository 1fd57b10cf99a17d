"""From beliefs about twin classes to matches, confidence and a verdict about nodes."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from pyg_edna.aligners.base import Solution
from pyg_edna.aligners.chance import vouched
from pyg_edna.baselines import Signature
from pyg_edna.consensus import Election, Fit, Run
from pyg_edna.consensus.survival import images
from pyg_edna.data import Candidates, Problem, Random
from pyg_edna.data.alignment import SURE
from pyg_edna.data.components import components
from pyg_edna.data.segments import segment_max, segment_sum
from pyg_edna.evidence import Classes, Evidence, gather
from pyg_edna.matching import match_classes, node_candidates

MIN_SURE_SHARE = 0.05  # unrelated graphs stay well below this share of sure nodes
MIN_SURE_NODES = 3  # in a small graph, a hub or two always are
AGREED = 0.5  # most runs have it
SURPRISE = (0.6, 0.9)  # unrelated pairs score below the first, related ones above the second
COHESION = (0.1, 0.3)  # likewise, for the share of agreed nodes that lie in their component's largest patch
MIN_RELATED = 0.05  # not 0, which would lose the order of the candidates
AUDIT_WIDTH = 8  # rivals that a match under review has to beat
AUDIT_BELIEF = 0.9  # in each match of the matching under review


class Outcome(NamedTuple):
    """What a search found.

    Attributes:
        choice: The beliefs to match by, and ``beliefs`` those to take confidence from.
        related: For each pair, from 0 to 1, how far to believe that its graphs are related at all.
        proven: The pairs whose fit luck cannot explain.
    """

    choice: Candidates
    beliefs: Candidates
    related: Tensor
    proven: Tensor


def conclude(evidence: Evidence, outcome: Outcome, flipped: bool) -> Solution:
    """The solution in node ids. If ``flipped``, the evidence has the user's target as its source."""
    choice, beliefs = outcome.choice, outcome.beliefs
    verdict = outcome.proven | better_than_chance(evidence, beliefs) & (outcome.related > 0.5)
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
        beliefs.score.minimum(ceiling) * outcome.related[source.batch].where(~is_pinned, 1)[:, None]
    )
    confidence = _confidence(beliefs, source, target, matching)
    return Solution(matching, confidence, node_candidates(beliefs, source, target, matching), verdict)


def audit(problem: Problem, matching: Tensor, candidates: Candidates, random: Random) -> Solution:
    """Confidence for a matching that no consensus made: what its neighbours' matches say of each match."""
    plain = replace(problem, prior=None, start=None)
    evidence = gather(plain, Signature().embed(plain.source, plain.target, random), False, random)
    source, target = evidence.source, evidence.target
    matched = (matching >= 0).nonzero()[:, 0]
    shares = source.flow(matched, target, matching[matched])
    beliefs = Candidates.from_csr(shares.with_value(AUDIT_BELIEF * shares.value), AUDIT_WIDTH)
    beliefs = Run(evidence, Election(evidence), beliefs.index, evidence.groups, random).review(beliefs)
    confidence = _confidence(beliefs, source, target, matching)
    ceiling = 1 / torch.maximum(
        evidence.symmetry[0][source.of_node], evidence.symmetry[1][target.of_node[matching]]
    )
    related = relatedness(evidence, beliefs, Fit.of(beliefs, evidence, plain).surprise)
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
    conserved = (images(evidence, partner, adj.row, adj.col) >= 0) & agreed[adj.row] & agreed[adj.col]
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
