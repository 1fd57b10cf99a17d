"""The constants that shape the default method's results, beside the parameters of ``Model``."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Each field's comment gives its reason."""

    # The model
    degree_offset: float = 0.15  # of the mean, so that one lost edge moves no signature far
    clustering_offset: float = 0.05  # keeps a few chance triangles from looking important
    own_degree: float = 2.0  # in a signature, the weight of its steadiest coordinate
    redundancy: float = 1 / 3  # what is left of a term that is drawn from the edges, once they have spoken
    soft_odds: float = 9.0  # that a soft anchor is right
    unlisted: float = 0.2  # the mean confidence below which matches outside a sound prior are left out
    listed_alpha: float = 0.1  # the edges' weight where they only choose among a prior's pairs
    feature_dims: int = 64  # wider features are sketched down to this
    weight_bins: int = 6  # quantiles of the weights that count as kinds of edge
    max_types: int = 512  # mixes of edge types that a table of kinds holds; more are relations
    new_relation: float = 0.5  # conserved edges that it takes to trust a relation's counterparts by half
    drift: float = 0.3  # first guess at how far an edge's kind moves between the graphs
    pseudo_count: float = 20.0  # observations that a first guess is worth

    # Inference
    width: int = 16  # candidates per node
    reach: int = 256  # entries of a row that a prior keeps, or that a product with a hub reads
    offers: int = 128  # targets that a hub may propose, or it would cost its degree squared
    horizon: float = 8.0  # log-odds by which a candidate is out of the running, or a leader safe
    min_belief: float = 0.01  # weaker beliefs send no message
    negligible: float = 0.1  # of that belief for a new candidate, or of its first weight for guessed heat
    sweeps: int = 8  # of the one-to-one constraint in a step; the next step continues from them
    damping: float = 0.2  # the share of the old belief that a step keeps, against oscillation
    ramp: int = 10  # steps over which the inverse temperature rises
    hurry: float = 3.0  # how much faster it rises once every node has a partner
    max_steps: int = 25  # what still moves by then oscillates
    tolerance: float = 0.003  # a negligible share: of belief that still moves, or of nodes without a partner
    sharpenings: int = 3  # doublings of the signature's weight where beliefs are faint

    # The search
    runs: int = 3  # restarts, and as many repairs, at effort 1
    jitter: float = 0.07  # on a restart's signatures: about what a few lost edges do
    edge_noise: float = 0.25  # on the log weight of a restart's messages, so that close calls differ
    conclusive: float = 0.995  # of the edges conserved, or of the sure matches repeated, ends the search
    luck: float = 0.6  # of the edge score that beats chance, which unrelated graphs reach too
    agreement: float = 0.75  # the belief, and the share of the usual fit, at which a repair keeps a pair
    hops: int = 3  # a neighbourhood this deep seldom agrees by chance, and a deeper one seldom survives
    held_out: float = 0.25  # of the anchors, on which τ is evolved and heat is weighed
    dense_temperature: float = 0.5  # softassign's inverse temperature, for matrices of unit variance
    tree_edges: int = 7  # in the trees that are counted, which makes 85 shapes
    tree_clip: float = 2.5  # standard deviations, as products of counts have heavy tails
    tree_share: float = 0.15  # of the compared nodes become hints

    # The finish
    small: int = (
        64  # nodes on the smaller side, up to which local search pays; four times that for a subgraph
    )
    coolings: int = 8  # of the annealing, each from the best matching so far
    moves: int = 400  # for each node in a cooling

    # Samples of one population
    parts: int = 10  # of a graph that heat tells apart at first: about the cell types of a tissue
    stray: float = 0.5  # the cost to one known pair's fitness of a gene that is e times its first guess

    # Several graphs
    consensus_size: int = 3  # times the largest graph: the most nodes that a consensus shows
    consensus_share: float = 0.1  # of the graphs have to have an edge, or their noise would add up
    consensus_edges: float = 1.5  # times a graph's own: the strongest, which its first run sees
    hopeless: float = 0.02  # the chance of being right, up to symmetry, below which a node stays alone
    as_good: float = 0.98  # of the edges that its former place conserved, for a new one to stand
    placements: int = 60  # in the last rounds of all graphs together, unless the groups settle sooner
    nucleus: float = 1 / 6  # of the nodes, from which a nearly symmetric graph is grown again

    # Confidence
    significance: float = 9.0  # minus the log of the chance at which a test passes
    rival_margin: float = 3.0  # standard errors by which a second answer has to fall short to be dismissed

    # Sizes of approximations
    sample: int = 512  # pairs that fit a handful of weights
    large_sample: int = 6000  # edges that estimate a share, and hubs whose tree counts are compared
    dense_nodes: int = 4096  # beyond so many a side, no stage holds all pairs of nodes
    exact_pairs: int = 2**27  # beyond so many pairs, nearest neighbours are approximate
    exact_products: int = 2**39  # or for wide features, beyond so many pairs times columns
    tree_dims: int = 8  # a k-d tree stops pruning beyond about this many dimensions


SETTINGS = Settings()
