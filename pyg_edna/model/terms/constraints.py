"""The pairs that the user has ruled out."""

from pyg_edna.data.constraints import Constraints
from pyg_edna.model.potential import Potential

BARRED = 1e4  # log-odds that no evidence outweighs, and beside which float32 still holds the rest


def barriers(constraints: Constraints) -> dict[str, Potential]:
    """Their values add up to 0 for a pair that is not barred. They have no weight to learn."""
    source, target = (bound.float()[:, None] for bound in constraints.bound)
    weight = source.new_tensor(BARRED)
    found = {"forbidden": Potential(constraints.forbidden.scaled(-1), weight, "fixed")}
    if len(constraints.allowed.col):
        # A bound node is one unit from every node of the other graph, which its list makes up for.
        found["bound"] = Potential((source, target), weight, "fixed")
        found["allowed"] = Potential(constraints.allowed, weight, "fixed")
    return {f"constraints: {name}": potential for name, potential in found.items()}
