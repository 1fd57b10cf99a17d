"""Whether the inputs beside the edges show, each on its own, that two graphs are related."""

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.data.overlay import images
from pyg_edna.inference.matching import match
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.neighbors import nearest
from pyg_edna.sparse.segments import segment_mean, segment_sum

FALSE_ALARM = 9.0  # minus the log of the most that a test may pass unrelated inputs
LIFT = 2.0  # degrees explain chance edges only to within about this factor
STRUCTURAL = 0.5  # the correlation of partners' log degrees; sequence similarity stays well below
WIDTH = 8


def vouched(problem: Problem) -> Tensor:
    """The mask of the pairs whose known pairs, prior or features are more than chance would give."""
    found, random = conserve_edges(problem, problem.anchors), Random(0, problem.device)
    guesses = []
    if problem.prior is not None:
        guesses.append(Candidates.from_csr(problem.prior, WIDTH))
    for left, right in problem.vectors().values():
        if not found.all():
            near, are_close = _by_features(problem, left, right, random)
            guesses, found = [*guesses, near], found | are_close
    for candidates in guesses:
        matching = match(candidates, random)
        pairs = torch.stack([rows := (matching >= 0).nonzero()[:, 0], matching[rows]])
        found |= conserve_edges(problem, pairs) & _is_blind(problem, pairs)
    return found


def conserve_edges(problem: Problem, pairs: Tensor) -> Tensor:
    """For each pair of graphs, whether ``pairs`` conserve far more edges than their degrees explain."""
    source, target = problem.source.links, problem.target.links
    matching = torch.full_like(problem.source.batch, -1).index_put_((pairs[0],), pairs[1])
    source = source.keep(
        (matching[source.row] >= 0) & (matching[source.col] >= 0) & (source.row < source.col)
    )
    row, col, pair = matching[source.row], matching[source.col], problem.source.batch[source.row]
    volume = segment_sum(target.counts, problem.target.batch, problem.num_pairs).clamp(min=1)
    chance = (LIFT * target.counts[row] * target.counts[col] / volume[pair]).clamp(max=1)
    found = (images(source.row, source.col, matching, target) >= 0).to(chance)
    expected, conserved = (segment_sum(each, pair, problem.num_pairs) for each in (chance, found))
    tail = torch.xlogy(conserved, conserved / expected) - conserved + expected  # Chernoff's bound
    return (conserved > expected) & (tail > FALSE_ALARM)


def _is_blind(problem: Problem, pairs: Tensor) -> Tensor:
    """Pairs of like degree may themselves come from the edges, and are then no evidence about them."""
    ends = problem.source.links.counts[pairs[0]], problem.target.links.counts[pairs[1]]
    degrees, key, size = torch.stack(ends, 1).log1p(), problem.source.batch[pairs[0]], problem.num_pairs
    centred = degrees - segment_mean(degrees, key, size)[key]
    spread = segment_sum(centred.square(), key, size).prod(1).sqrt()
    return segment_sum(centred.prod(1), key, size) <= STRUCTURAL * spread


def _by_features(problem: Problem, left: Tensor, right: Tensor, random: Random) -> tuple[Candidates, Tensor]:
    """Each source's nearest targets, and the pairs whose nodes are nearer to one than to their own kind.

    In two samples of one population, a node's nearest neighbour is as likely to be on either side.
    """
    both, batches = torch.cat([left, right]), (problem.source.batch, problem.target.batch)
    both = ((both - both.mean(0)) / both.std(0).clamp(min=1e-30)).float()
    if both.size(1) > 64:
        both = both @ random.normal(both.size(1), 64)
    left, right = both.split(problem.shape)
    index, own = nearest(left, right, WIDTH, *batches), nearest(left, left, 2, batches[0], batches[0])[:, 1:]
    across, within = kernels.distances(left, right, index), kernels.distances(left, left, own)[:, 0]
    is_clear = (own[:, 0] >= 0) & (across[:, 0] != within) & (within > 0)
    count, wins = (
        segment_sum(each.float(), batches[0], problem.num_pairs)
        for each in (is_clear, is_clear & (across[:, 0] < within))
    )
    share, chance = wins / count, problem.target.sizes / (problem.source.sizes + problem.target.sizes - 1)
    tail = torch.xlogy(wins, share / chance) + torch.xlogy(count - wins, (1 - share) / (1 - chance))
    return Candidates(index, 1 / (1 + across), len(right)), (share > chance) & (tail > 2 * FALSE_ALARM)
