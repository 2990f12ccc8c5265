"""Turn the terms that least squares chose for the classes into a classifier.

Each function is given `values`, with a column for each term and the intercept first, and returns
coefficients with a column for each linear score.
"""

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.engines.linear.families import FAMILIES, LINKS, fit_irls
from tidyboost.runtime.context import FitContext
from tidyboost.runtime.warnings import caught_warnings

_MIN_WITHIN_VARIANCE = 1e-8  # of classes that the terms separate perfectly


def indicators(y: Ints, classes: int) -> Floats:
    """A column of 0 and 1 for each class, or only for the second of two."""
    return np.eye(classes)[y, int(classes == 2) :]


def logistic_regressions(
    values: Floats, responses: Floats, weights: Floats, context: FitContext
) -> Floats:
    """The log odds of each indicator."""
    xy = np.asfortranarray(np.column_stack([values, weights]))  # the last column is scratch space
    family, link = FAMILIES["binomial"], LINKS["logit"]
    # Hinges often cut off a few rows of one class. The steps then never end, but the fit settles.
    with caught_warnings():
        fits = [fit_irls(xy, y, weights, family, link, context) for y in responses.T]
    return np.column_stack([fit.solution.coefficients for fit in fits])


def class_scores(priors: Floats) -> Floats:
    """A row for each class, in uncorrelated columns of mean 0 and variance 1 over the rows."""
    roots = np.sqrt(priors)[:, None]
    return np.asarray(np.linalg.qr(roots, "complete").Q[:, 1:] / roots)


def discriminant_functions(
    values: Floats, coefficients: Floats, weights: Floats, priors: Floats
) -> Floats:
    """Each class's log posterior, up to a constant, from the regression of `class_scores`.

    This is optimal scoring (Hastie, Tibshirani and Buja, 1994). Along each principal axis of the
    fitted scores, with variance v, a class's mean is v times its score, and the variance within
    the classes is v (1 - v).
    """
    fitted = values @ coefficients
    variances, axes = np.linalg.eigh(fitted.T @ (weights[:, None] * fitted) / weights.sum())
    scores = class_scores(priors) @ axes
    slopes = scores / np.maximum(1 - variances, _MIN_WITHIN_VARIANCE)
    functions: Floats = coefficients @ axes @ slopes.T
    functions[0] += np.log(priors) - (slopes * scores) @ variances / 2
    return functions
