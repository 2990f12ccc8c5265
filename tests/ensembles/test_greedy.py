"""Greedy ensemble selection, against the slow way."""

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_squared_error

from tidyboost.ensembles.blending.greedy import LogLoss, SquaredError, greedy_weights


def problem(classes, seed, rows=200, candidates=8):
    """Noisy predictions, our loss for them, and scikit-learn's."""
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0, 2, rows) if seed % 2 else None
    scales = rng.uniform(0.5, 2, candidates)
    if not classes:
        y = 1e6 + rng.normal(size=rows)
        predictions = [y + rng.normal(size=rows) * scale for scale in scales]
        reference = mean_squared_error(y, predictions[0], sample_weight=weights)
        return predictions, SquaredError(y, weights), reference
    y = rng.integers(classes, size=rows)
    odds = [np.exp(2 * np.eye(classes)[y] + rng.normal(size=(rows, classes)) * s) for s in scales]
    predictions = [each / each.sum(axis=1, keepdims=True) for each in odds]
    return predictions, LogLoss(y, weights), log_loss(y, predictions[0], sample_weight=weights)


def slow_weights(predictions, loss, rounds, max_members):
    def score(picks):
        return round(loss(np.mean([predictions[each] for each in picks], axis=0)), 9)

    path = [[]]
    for _ in range(rounds):
        members = sorted(set(path[-1]))
        allowed = members if len(members) == max_members else range(len(predictions))
        path.append(min(([*path[-1], each] for each in allowed), key=score))
    best = min(path[1:], key=score)
    return np.bincount(best, minlength=len(predictions)) / len(best)


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(("seed", "max_members"), [(0, None), (1, None), (2, 3), (3, 1)])
def test_weights_equal_those_of_the_slow_way(classes, seed, max_members):
    predictions, loss, reference = problem(classes, seed)
    assert loss(predictions[0]) == pytest.approx(reference)
    expected = slow_weights(predictions, loss, 20, max_members)
    for each in (loss, loss.__call__):
        weights = greedy_weights(predictions, each, rounds=20, max_members=max_members)
        assert weights == pytest.approx(expected)
    assert loss(np.tensordot(weights, predictions, 1)) <= min(map(loss, predictions))


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_copies_and_broken_candidates_get_no_weight(classes, bad):
    (good, *_), loss, _ = problem(classes, 0)
    for each in (loss, loss.__call__):
        weights = greedy_weights([np.full_like(good, bad), good, good], each)
        assert weights.tolist() == [0, 1, 0]
