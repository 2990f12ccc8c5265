"""Making grids of candidates."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import qmc

import tidyboost as tb
from benchmarks.frame import Comparison, R, at_least, benchmark, faster


@benchmark
def space_filling():
    """A design on five parameters. The score is the distance between its two closest points."""
    unit = {name: tb.mixture() for name in "abcde"}
    for size in (25, 100):

        def ours(size=size):
            return pdist(tb.grid_space_filling(unit, size=size).to_numpy()).min()

        def optimised_hypercube(size=size):
            points = qmc.LatinHypercube(5, optimization="random-cd", rng=0).random(size)
            return pdist(points / np.ptp(points, axis=0)).min()

        stored = R(
            f"min(dist(grid_space_filling(unit, size = {size})))",
            setup="unit <- parameters(setNames(rep(list(mixture()), 5), letters[1:5]))",
        )
        yield Comparison(
            {
                "tidyboost": ours,
                "scipy": optimised_hypercube,
                "R's stored designs": stored,
            },
            [faster("scipy", 2), at_least("scipy", 1)],
            tolerance=None,
            case=f"{size} candidates",
        )
