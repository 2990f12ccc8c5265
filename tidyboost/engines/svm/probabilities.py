"""Turn the scores of each pair of classes into probabilities."""

from itertools import combinations

import numpy as np
from scipy.special import expit

from tidyboost.data.columns import Floats, Ints

_MAX_STEPS, _TOLERANCE, _RIDGE = 200, 1e-10, 1e-12


def class_pairs(classes: int) -> Ints:
    """Each pair of classes, as a row."""
    return np.array(list(combinations(range(classes), 2)))


def platt_scaling(first: Floats, second: Floats) -> tuple[float, float]:
    """The intercept and slope of the second class's log odds, from the two classes' scores.

    This is logistic regression on targets that stop short of 0 and 1. glm's solver would take most
    of the time of a fit with many classes.
    """
    scores, counts = np.concatenate([first, second]), np.array([len(first), len(second)])
    targets = np.repeat([1 / (counts[0] + 2), 1 - 1 / (counts[1] + 2)], counts)
    centre, scale = scores.mean(), scores.std() if np.ptp(scores) else np.inf
    x = np.array([np.ones(len(scores)), (scores - centre) / scale])
    line, step, least, ridge = np.zeros(2), np.zeros(2), np.inf, _RIDGE * np.eye(2)
    for _ in range(_MAX_STEPS):
        odds = (line + step) @ x
        if (loss := np.logaddexp(0, odds).sum() - targets @ odds) > least:
            step /= 2
            continue
        line, least, fitted = line + step, loss, expit(odds)
        gradient = x @ (targets - fitted)
        step = np.linalg.solve(x * (fitted * (1 - fitted)) @ x.T + ridge, gradient)
        if step @ gradient < _TOLERANCE * loss:
            line += step
            break
    return line[0] - line[1] * centre / scale, line[1] / scale


def pairwise_coupling(probabilities: Floats, classes: int) -> Floats:
    """Class probabilities from those of each pair, by Wu, Lin and Weng's second method."""
    if classes == 2:
        return np.hstack([1 - probabilities, probabilities])
    first, second = class_pairs(classes).T
    system, own = np.zeros((len(probabilities), classes, classes)), np.arange(classes)
    system[:, first, second] = system[:, second, first] = -probabilities * (1 - probabilities)
    eye = np.eye(classes)
    system[:, own, own] = probabilities**2 @ eye[first] + (1 - probabilities) ** 2 @ eye[second]
    # Adding a constant leaves the best point on the simplex alone, and makes the system regular.
    solution = np.maximum(np.linalg.solve(system + 1, np.ones(classes)), 0)
    return np.asarray(solution / solution.sum(axis=1, keepdims=True))
