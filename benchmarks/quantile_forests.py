"""ranger's quantile forest against the quantile-forest package, on one core."""

from functools import partial

import numpy as np

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, faster, within
from benchmarks.trees import Problem

LEVELS = [0.05, 0.5, 0.95]


def loss(quantiles, truth):
    """The mean pinball loss, as a share of that of the test rows' own quantiles."""

    def pinball(predictions):
        errors = truth[:, None] - predictions
        return np.mean(errors * (np.array(LEVELS) - (errors < 0)))

    return pinball(quantiles) / pinball(np.quantile(truth, LEVELS))


def ours(problem, trees):
    spec = tb.rand_forest(trees=trees).set_mode("quantile regression", quantile_levels=LEVELS)
    model = spec.fit("y ~ .", problem.train, seed=0)
    return loss(model.predict(problem.test).to_numpy(), problem.truth)


def peer(problem, trees, max_samples_leaf):
    from quantile_forest import RandomForestQuantileRegressor

    # scikit-learn counts a node's distinct rows, so 4 gives trees of the size of min_n=5.
    model = RandomForestQuantileRegressor(
        trees, max_features="sqrt", min_samples_split=4, max_samples_leaf=max_samples_leaf
    )
    model.set_params(random_state=0).fit(*problem.numbers)
    return loss(model.predict(problem.x_test, LEVELS), problem.truth)


@benchmark
def quantile_forest():
    """Fit a forest to three quarters of a table, and predict three quantiles of the other rows."""
    for name, trees in ("concrete", 500), ("ames", 500), ("100,000 rows", 50):
        problem = Problem(name)
        peers = {
            "quantile-forest": partial(peer, problem, trees, 1),
            "quantile-forest, whole leaves": partial(peer, problem, trees, None),
        }
        targets = [faster(each, 2) for each in peers]
        targets += [within(each, 1.03, of="score") for each in peers]
        contenders = {"tidyboost": partial(ours, problem, trees), **peers}
        yield Comparison(contenders, targets, case=f"{name}, {trees} trees", tolerance=None)
