"""The searches for knots and for subsets find what trying everything finds."""

from itertools import combinations

import numpy as np
import pytest

from tidyboost.engines.mars.forward import ForwardParams, forward_pass
from tidyboost.engines.mars.regression import Regression
from tidyboost.engines.mars.terms import ABOVE, BELOW, LINEAR, basis
from tidyboost.runtime.context import FitContext


def sample(seed, width):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(40, width)) + generator.normal(size=(40, 1))
    y = np.abs(x @ generator.normal(size=(width, 2))) + generator.normal(size=(40, 2))
    return x, y, generator.uniform(0.2, 3, 40)


def error(terms, x, y, weights):
    roots = np.sqrt(weights)[:, None]
    values = roots * basis(terms, x)
    return np.square(roots * y - values @ np.linalg.lstsq(values, roots * y)[0]).sum()


@pytest.mark.parametrize("seed", range(4))
def test_each_step_adds_the_best_pair_of_hinges(seed):
    rows = x, _, _ = sample(seed, 3)
    before, after = (
        forward_pass(*rows, ForwardParams(2, nk, minspan=1, endspan=1), FitContext())
        for nk in (3, 5)
    )

    def knots(parent, column):
        """All but those in the spans at the ends, which are three times as long in a product."""
        order = np.argsort(-x[:, column])
        span, active = 3 if parent else 1, basis([parent], x)[order, 0] != 0
        return x[order[np.flatnonzero(active[: -span - 1])[span - 1 :] + 1], column]

    best = min(
        error([*before, *((*parent, (column, side, knot)) for side in (ABOVE, BELOW))], *rows)
        for parent in before
        for column in {0, 1, 2} - {hinge[0] for hinge in parent}
        for knot in knots(parent, column)
    )
    assert error(after, *rows) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(4))
def test_the_exhaustive_search_finds_the_best_subsets_and_no_other_beats_it(seed):
    rows, terms = sample(seed, 8), [(), *(((column, LINEAR, 0.0),) for column in range(8))]
    best = [
        min(error([(), *others], *rows) for others in combinations(terms[1:], size))
        for size in range(9)
    ]
    for method in ("exhaustive", "backward", "forward", "seqrep", "none"):
        found = Regression(terms, *rows).subsets(method, 9, FitContext())
        errors = [error([terms[each] for each in members], *rows) for members in found.members]
        assert found.errors == pytest.approx(errors)
        assert (found.errors >= np.array(best) - 1e-9).all()
        assert method != "exhaustive" or errors == pytest.approx(best)
