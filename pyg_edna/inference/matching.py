"""One-to-one matching on sparse candidates."""

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.data.overlay import Overlay
from pyg_edna.model import Classes
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, Csr, kernels
from pyg_edna.sparse.blocks import by_blocks
from pyg_edna.sparse.segments import expand, falling, offsets, segment_sum

HOPELESS = SETTINGS.tolerance**2  # below this belief, no partner is a better answer


def match(candidates: Candidates, random: Random, pins: Tensor | None = None) -> Tensor:
    """The partner of each row, or -1: after ``pins``, pairs are taken best first while both ends are free."""
    pins = candidates.index.new_empty(2, 0) if pins is None else pins
    ones = [candidates.index.new_ones(n) for n in (len(candidates.index), candidates.num_targets)]
    free = [side.index_fill(0, ids, 0) for side, ids in zip(ones, pins, strict=True)]
    row, col, _ = assign(candidates, free[0], free[1], random)
    return torch.full_like(ones[0], -1).index_put_((torch.cat([row, pins[0]]),), torch.cat([col, pins[1]]))


def by_prior(prior: Csr, random: Random) -> Tensor:
    """The pairs ``[2, K]`` that a prior gives alone: the highest scores first, while both ends are free."""
    order = random.permutation(len(prior.col))
    order = order[prior.value[order].argsort(descending=True, stable=True)]
    pairs = torch.stack([prior.row, prior.col])[:, order]
    return pairs[:, kernels.greedy(pairs[0], pairs[1], *map(order.new_ones, prior.shape)) > 0]


def more_conserving(problem: Problem, first: Tensor, second: Tensor) -> Tensor:
    """For each pair of a batch, the matching that conserves more edges; ``first`` if they tie."""
    source = problem.source
    kept = [Overlay(source, problem.target, matching).in_target.long() for matching in (first, second)]
    lead = segment_sum(kept[0] - kept[1], source.batch[source.adj.row], problem.num_pairs)
    return first.where(lead[source.batch] >= 0, second)


def assign(
    candidates: Candidates, supply: Tensor, capacity: Tensor, random: Random | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Greedy transport, as (row, column, amount) in row order. Only positive scores count.

    ``random`` decides ties, where the order of the ids must not.
    """
    entries = candidates.to_csr(candidates.score > 0)
    key = falling(entries.value)
    order = (key if random is None else key * 2**16 + random.integers(2**16, len(key))).argsort(stable=True)
    amount = kernels.greedy(entries.row[order], entries.col[order], supply, capacity)
    flow = entries.with_value(torch.empty_like(amount).scatter_(0, order, amount))
    flow = flow.keep(flow.value > 0)
    return flow.row, flow.col, flow.value


def match_classes(beliefs: Candidates, source: Classes, target: Classes) -> Tensor:
    """The partner of each source *node*, from beliefs about twin classes."""
    size = source.size[:, None]
    fill = beliefs.score * size / torch.minimum(size, target.size.float().take(beliefs.index))
    fill = fill.where(fill > HOPELESS, 0)
    row, col, amount = assign(beliefs.with_score(fill), source.size, target.size)
    flow, _ = expand(amount, amount)
    matching = torch.full_like(source.of_node, -1)
    return matching.index_put_((_deal(row[flow], source),), _deal(col[flow], target))


def node_candidates(beliefs: Candidates, source: Classes, target: Classes, matching: Tensor) -> Candidates:
    """Beliefs about classes as beliefs about nodes: twins share theirs, the matched twin first."""
    k, place_of = beliefs.index.size(1), target.members.argsort()

    def spread(own: Tensor, partner: Tensor) -> tuple[Tensor, Tensor]:
        each = beliefs.take(own[:, 0])
        each = each.with_score(each.score / target.size.take(each.index)).top(k)
        ends = (target.size.take(each.index) * (each.index >= 0)).cumsum(1)
        places = torch.arange(k, device=ends.device).repeat(len(ends), 1)
        slot = torch.searchsorted(ends, places, right=True)
        filled, slot = slot < k, slot.clamp(max=k - 1)
        classes = each.index.gather(1, slot).clamp(min=0)
        start = target.ptr.take(classes)
        offset = places - ends.gather(1, slot) + place_of[partner, None] - start
        index = target.members.take(start + offset % target.size.take(classes))
        return index.where(filled, -1), each.score.gather(1, slot) * filled

    index, score = by_blocks(spread, source.of_node[:, None].expand(-1, k), matching)
    return Candidates(index, score, len(target.of_node))


def _deal(classes: Tensor, side: Classes) -> Tensor:
    """A different member for each time that a class is named."""
    classes, order = classes.sort(stable=True)
    first = offsets(segment_sum(torch.ones_like(classes), classes, len(side)))
    nodes = side.members[side.ptr[classes] + torch.arange(len(classes), device=order.device) - first[classes]]
    return torch.empty_like(nodes).scatter_(0, order, nodes)
