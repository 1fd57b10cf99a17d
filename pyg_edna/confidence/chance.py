"""Whether the inputs beside the edges show, each on its own, that two graphs are related."""

import torch
from torch import Tensor

from pyg_edna.data import Problem, Random
from pyg_edna.data.overlay import images
from pyg_edna.inference.matching import match
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates, kernels
from pyg_edna.sparse.neighbors import nearest
from pyg_edna.sparse.segments import poisson_surprise, segment_mean, segment_sum


def vouched(problem: Problem) -> Tensor:
    """The mask of the pairs whose known pairs, prior or features are more than chance would give."""
    found = conservation(problem, problem.anchors) > SETTINGS.significance
    for name in [*problem.vectors(), *["prior"] * (problem.prior is not None)]:
        found = found if found.all() else found | stands_alone(problem, name)
    return found


def stands_alone(problem: Problem, name: str) -> Tensor:
    """For each pair, whether the prior or the named vectors find related nodes without the edges' help."""
    random, found = Random(0, problem.device), problem.pairs_with(problem.anchors[0, :0])
    if name == "prior" and problem.prior is not None:
        candidates = Candidates.from_csr(problem.prior, SETTINGS.width // 2)
    else:
        candidates, found = _by_features(problem, *problem.vectors()[name], random)
    matching = match(candidates, random)
    pairs = torch.stack([rows := (matching >= 0).nonzero()[:, 0], matching[rows]])
    return found | (conservation(problem, pairs) > SETTINGS.significance) & _is_blind(problem, pairs)


def conservation(problem: Problem, pairs: Tensor) -> Tensor:
    """For each pair of graphs, minus the log chance that ``pairs`` conserve so many edges by degree."""
    source, target = problem.source.links, problem.target.links
    if not pairs.numel():
        return source.value.new_zeros(problem.num_pairs)
    matching = torch.full_like(problem.source.batch, -1).index_put_((pairs[0],), pairs[1])
    source = source.keep(
        (matching[source.row] >= 0) & (matching[source.col] >= 0) & (source.row < source.col)
    )
    row, col, pair = matching[source.row], matching[source.col], problem.source.batch[source.row]
    volume = segment_sum(target.counts, problem.target.batch, problem.num_pairs).clamp(min=1)
    chance = (target.counts[row] * target.counts[col] / volume[pair] / SETTINGS.luck).clamp(max=1).float()
    found = (images(source.row, source.col, matching, target) >= 0).float()
    expected, conserved = (segment_sum(each, pair, problem.num_pairs) for each in (chance, found))
    return poisson_surprise(conserved, expected)


def _is_blind(problem: Problem, pairs: Tensor) -> Tensor:
    """Pairs of like degree may themselves come from the edges, and are then no evidence about them."""
    ends = problem.source.links.counts[pairs[0]], problem.target.links.counts[pairs[1]]
    degrees, key, size = (
        torch.stack(ends, 1).float().log1p(),
        problem.source.batch[pairs[0]],
        problem.num_pairs,
    )
    centred = degrees - segment_mean(degrees, key, size)[key]
    spread = segment_sum(centred.square(), key, size).prod(1).sqrt()
    return 2 * segment_sum(centred.prod(1), key, size) <= spread  # a correlation of at most a half


def _by_features(problem: Problem, left: Tensor, right: Tensor, random: Random) -> tuple[Candidates, Tensor]:
    """Each source's nearest targets, and the pairs whose nodes lie nearer to those than to each other.

    In two samples of one population, a node's nearest neighbour is as likely to be on either side.
    """
    both, batches = torch.cat([left, right]), (problem.source.batch, problem.target.batch)
    both = ((both - both.mean(0)) / both.std(0).clamp(min=1e-30)).float()
    if both.size(1) > SETTINGS.feature_dims:
        both = both @ random.normal(both.size(1), SETTINGS.feature_dims)
    left, right = both.split(problem.shape)
    index, own = (
        nearest(left, right, SETTINGS.width // 2, *batches),
        nearest(left, left, 2, batches[0], batches[0])[:, 1:],
    )
    across, within = kernels.distances(left, right, index), kernels.distances(left, left, own)[:, 0]
    is_clear = (own[:, 0] >= 0) & (across[:, 0] != within) & (within > 0)
    count, wins = (
        segment_sum(each.float(), batches[0], problem.num_pairs)
        for each in (is_clear, is_clear & (across[:, 0] < within))
    )
    share, chance = wins / count, problem.target.sizes / (problem.source.sizes + problem.target.sizes - 1)
    tail = torch.xlogy(wins, share / chance) + torch.xlogy(count - wins, (1 - share) / (1 - chance))
    # Nearest neighbours are often mutual, which halves the evidence.
    return Candidates(index, 1 / (1 + across), len(right)), (share > chance) & (
        tail / 2 > SETTINGS.significance
    )
