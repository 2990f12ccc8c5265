"""Find the gradient in a large, dense matrix's slopes without reading most of its columns.

The gradient is linear in the rows' errors, which change little from one penalty to the next. So the
latest full gradients give an estimate of it, and the Cauchy-Schwarz inequality bounds how far off
that is. A column need not be read if even the bound leaves it under the penalty.
"""

from collections import deque

import numpy as np

from tidyboost.data.columns import Floats, Ints

_MEMORY = 4
_MAX_SHARE = 0.3
"""With more than this share of the columns in doubt, all are read, which renews the estimate."""
_SMALLEST_DIRECTION = 1e-7


class Screen:
    """Rules out columns of `x`. As in a solver's `beta`, term 0 is the intercept's."""

    def __init__(self, x: Floats) -> None:
        self.lengths = np.append(0, np.sqrt(np.einsum("ij,ij->j", x, x)))
        self.known: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)

    def remember(self, errors: Floats, gradient: Floats) -> None:
        """Keep a gradient for which every column was read."""
        self.known.append((errors, gradient))

    def doubtful(self, errors: Floats, limit: float, gradient: Floats) -> Ints | None:
        """Estimate `gradient` in place, and return the terms in which it may reach `limit`.

        The result is None if all the columns should be read.
        """
        if not (self.known and limit):
            return None
        past, gradients = map(np.concatenate, zip(*self.known, strict=True))
        amounts = np.linalg.lstsq(past.T, errors.T, _SMALLEST_DIRECTION)[0].T
        np.matmul(amounts, gradients, out=gradient)
        bounds = np.outer(np.linalg.norm(errors - amounts @ past, axis=1), self.lengths)
        terms = np.flatnonzero((np.abs(gradient) + bounds >= limit).any(axis=0))
        return terms if len(terms) <= _MAX_SHARE * len(self.lengths) else None
