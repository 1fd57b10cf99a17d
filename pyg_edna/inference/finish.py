"""Local search on the model's score, for the pairs that are too small for beliefs to find its maximum."""

from dataclasses import replace

import torch
from torch import Tensor

from pyg_edna.data import Random
from pyg_edna.data.overlay import inverted
from pyg_edna.inference.annealing import anneal
from pyg_edna.inference.driver import Run
from pyg_edna.inference.embedding import embed
from pyg_edna.model import Evidence, Model
from pyg_edna.model.dense import DensePair
from pyg_edna.model.evidence import SIGNATURE
from pyg_edna.model.terms.constraints import BARRED
from pyg_edna.runtime.threads import share
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Candidates


def small_pairs(evidence: Evidence) -> Tensor:
    """The mask of the pairs that get a finish."""
    fewer, more = torch.stack([evidence.source.num_nodes, evidence.target.num_nodes]).aminmax(dim=0)
    is_small = (fewer <= SETTINGS.small) | (fewer <= 4 * SETTINGS.small) & (2 * fewer <= more)
    return is_small & (fewer * more <= SETTINGS.dense_nodes**2)


def finish(model: Model, best: Run, random: Random) -> Run | None:
    """A run with a better matching, which stands outside the pairs that did not gain; None if none did."""
    evidence, matching, seed = model.evidence, best.matching.clone(), random.seed()
    source, kinds = evidence.source, evidence.kinds
    if not (is_small := small_pairs(evidence)).any():
        return None
    links = evidence.problem.source.links
    most = links.with_value(kinds.credit.diagonal()[kinds.source] / 2).sum()
    lacking = source.total(most[source.first]) - best.score.credit
    lacking = lacking + torch.inf if evidence.informed else lacking
    worths, gaps = model.edges.worth(evidence).tolist(), lacking.tolist()

    def improve(pair: DensePair) -> None:
        own = (matching[pair.rows] - pair.cols.start).clamp(min=-1)
        own = _searched(pair, own, worths[pair.number], gaps[pair.number], Random(seed))
        matching[pair.rows] = (own + pair.cols.start).where(own >= 0, -1)

    share(improve, DensePair.each(evidence, is_small & (lacking > SETTINGS.tolerance)))
    found = model.score(matching)
    # The cost of choices is no reason to leave out a match that conserves an edge.
    has_gained = found.total + found.choices > best.score.total + best.score.choices + SETTINGS.tolerance
    matching = matching.where(has_gained[evidence.problem.source.batch], best.matching)
    if not has_gained.any():
        return None
    alone = model.given(evidence.only(*evidence.given, SIGNATURE))
    return replace(Run.around(alone, matching, random), is_outside=~has_gained)


def _searched(pair: DensePair, matching: Tensor, worth: float, lacking: float, random: Random) -> Tensor:
    """From the pair's own ``matching``, which is at most ``lacking`` conserved edges short of the best."""
    sides, credit, logit = (
        [pair.source, pair.target],
        pair.evidence.kinds.credit.cpu(),
        pair.logit.cpu() / worth,
    )
    partner, (n, m) = matching.cpu(), logit.shape
    if is_flipped := n > m:  # the smaller graph is the one to place
        sides, credit, logit, partner = sides[::-1], credit.T.contiguous(), logit.T, inverted(partner, m)
    graphs = [each.cpu().numpy() for side in sides for each in (side.ptr, side.col, side.value)]
    # Of equal places, try first the one that the beliefs chose, then those with few edges to spare.
    is_held = partner[:, None] == torch.arange(logit.size(1))
    preference = logit + is_held + 1 / (1 + sides[1].counts.cpu() + random.uniform(*logit.shape))
    fits, work = credit > credit.diagonal()[:, None] / 2, SETTINGS.moves * len(partner)
    preference = preference.masked_fill(logit * worth < -BARRED / 2, -torch.inf).contiguous()
    is_whole = embed(
        *graphs, fits.numpy(), preference.numpy(), partner.numpy(), work * logit.size(1) // SETTINGS.width
    )
    if not is_whole or lacking == torch.inf or pair.evidence.problem.source.weighted:
        field = torch.nn.functional.pad(logit, (0, 1)).double().contiguous()
        arrays = credit.numpy(), field.numpy(), partner.numpy()
        anneal(*graphs, *arrays, SETTINGS.coolings, work, lacking - SETTINGS.tolerance, random.seed())
    return (inverted(partner, n) if is_flipped else partner).to(matching.device)


def joined(model: Model, best: Run, finished: Run) -> Run:
    """The finished matching, with the beliefs of both."""
    source = model.evidence.source
    part = (torch.ones_like(source.num_nodes) - 1 * finished.is_outside)[source.batch] / 2
    beliefs = Candidates.mix(
        [best.beliefs, finished.beliefs], torch.stack([1 - part, part]), best.beliefs.index.size(1)
    )
    return Run(beliefs, finished.matching, finished.score)
