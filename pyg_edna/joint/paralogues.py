"""Let groups hold several nodes of one graph."""

from dataclasses import replace

from torch import Tensor

from pyg_edna.aligners.soft.paralogues import sharing
from pyg_edna.data import Problem, Random
from pyg_edna.data.alignment import SURE
from pyg_edna.joint.consensus import Consensus
from pyg_edna.joint.groups import Groups
from pyg_edna.settings import SETTINGS
from pyg_edna.sparse import Csr, kernels


def add_paralogues(groups: Groups, members: list[int], random: Random) -> None:
    """A node without a sure group of its own joins the one that it is most like, if most members agree.

    The likeness is the prior's. For a graph without any, it is that of the neighbours' groups.
    """
    family, label, confidence = groups.family, groups.label.clone(), groups.confidence.clone()
    is_core = groups.shared((confidence > SURE) & family.mask(members))
    if not is_core.any():
        return
    consensus = Consensus.of(family, groups.label, groups.fit, members, random, is_core)
    for number in members:
        span, problem = family.spans[number], consensus.problem(number)
        matching, is_free = consensus.node[span], ~is_core[span] & ~groups.is_tied[span]
        if problem.prior is None:
            problem = replace(problem, prior=_by_neighbors(problem, matching))
            is_free &= (
                confidence[span] < 1 - SETTINGS.agreement
            )  # or it would overrule the edges with themselves
        else:
            share = consensus.prior(number, by_count=True)
            assert share is not None
            problem = replace(problem, prior=problem.prior.keep(share.value > 1 / 2))
        if problem.prior is None or not len(problem.prior.col):
            continue
        best, belief = sharing(problem, matching, confidence[span]).best()
        is_new = is_free & (best >= 0)
        label[span] = consensus.label[best].where(is_new, label[span])
        confidence[span] = belief.where(is_new, confidence[span])
    groups.label, groups.confidence = label, confidence
    groups.part(family.barred)


def _by_neighbors(problem: Problem, matching: Tensor) -> Csr:
    """For each node, the groups that have most of its neighbours, by the cosine of the two sets."""
    links, target = problem.source.links, problem.target.links
    heard = Csr(links.ptr, matching[links.col], links.value, target.num_rows).keep(matching[links.col] >= 0)
    shared = Csr.sum_of([kernels.product(heard, kernels.largest(target, SETTINGS.reach), SETTINGS.width)])
    cosine = shared.scaled((links.counts[shared.row] * target.counts[shared.col]).rsqrt())
    return cosine.keep((shared.value > 1) & (2 * shared.value > links.counts[shared.row]))
