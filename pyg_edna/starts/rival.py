"""A start that shuns the best answer so far, to see whether there is another."""

from collections.abc import Sequence

from pyg_edna.inference import Run
from pyg_edna.inference.select import blend
from pyg_edna.model import Model, Potential
from pyg_edna.model.terms import even_odds
from pyg_edna.sparse import Csr
from pyg_edna.starts.all_pairs import all_pairs
from pyg_edna.starts.base import Proposal
from pyg_edna.starts.softassign import softassign


def rival(model: Model, runs: Sequence[Run]) -> Proposal:
    """It finds a mirror image if there is one. Otherwise it fails, or comes back as the hints fade."""
    beliefs = blend(model.evidence, runs)
    partner, belief = beliefs.best()
    rows = ((belief > 0.5) & ~model.evidence.pinned).nonzero()[:, 0]
    shunned = Csr.indicator(rows, partner[rows], (len(partner), beliefs.num_targets))
    hints, evidence = [shunned.scaled(-1)], model.evidence
    # Where only a dense start found the first answer, nothing less finds its mirror image.
    against = Potential(hints[0], 2 * even_odds(evidence.problem), "fixed")
    for name, start in ("softassign", softassign), ("all pairs", all_pairs):
        if f"hints: {name}" in evidence.potentials:
            found = start(model.given(evidence.including({"shunned": against})), runs[:1])
            hints += [found.hints] if found and found.hints else []
    return Proposal(Csr.sum_of(hints), perturbed=True, is_rival=True)
