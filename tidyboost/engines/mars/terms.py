"""The terms of a MARS model, each a product of hinge functions of different columns."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.linear.least_squares import INTERCEPT

ABOVE, BELOW, LINEAR = 1, -1, 0

Hinge: TypeAlias = tuple[int, int, float]
"""A column, the side of the knot on which the hinge is not zero, and the knot."""

Term: TypeAlias = tuple[Hinge, ...]
"""The hinges that are multiplied. The intercept has none."""


def basis(terms: Sequence[Term], x: Floats) -> Floats:
    """The value of each term for each row."""
    values = np.ones((len(x), len(terms)), order="F")
    for product, term in zip(values.T, terms, strict=True):
        for column, side, knot in term:
            product *= (
                x[:, column] if side == LINEAR else np.maximum(side * (x[:, column] - knot), 0)
            )
    return values


def term_name(term: Term, names: Sequence[str]) -> str:
    """A term as earth writes it, such as `h(age-56) * h(218-water)`."""
    forms = {ABOVE: "h({0}-{1:g})", BELOW: "h({1:g}-{0})", LINEAR: "{0}"}
    hinges = (forms[side].format(names[column], knot) for column, side, knot in sorted(term))
    return " * ".join(hinges) or INTERCEPT
