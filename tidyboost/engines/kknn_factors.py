"""Code factors as kknn does, starting from R's contrasts.

An indicator says whether a row has a level or, if the levels are ordered, whether it is past it.
A factor's indicators share one scale, and together they weigh as much as one numeric column.
"""

from itertools import accumulate
from typing import TypeAlias

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import polynomial_contrasts
from tidyboost.engines.scaling import standardize

Factors: TypeAlias = tuple[tuple[int, int, bool], ...]
"""Where each factor's contrasts start and stop among the encoded columns, and if it is ordered."""


def factors_of(train: Design) -> Factors:
    """The factors that reach kknn. As in R's workflows, a formula has made its own into numbers."""
    if train.sample.terms:
        return ()
    encoder = train.encoder
    columns = zip(encoder.terms, encoder.widths, accumulate(encoder.widths), strict=True)
    return tuple(
        (stop - width, stop, coding == "polynomial" and width > 0)
        for ((_, coding),), width, stop in columns
        if coding != "number"
    )


def recode(x: Floats, factors: Factors) -> Floats:
    """The numeric columns, followed by each factor's indicators."""
    return np.hstack(_blocks(x, factors)) if factors else x


def recode_and_scale(
    x: Floats, factors: Factors, scale: bool, power: float
) -> tuple[Floats, Floats, Floats]:
    """Training rows, recoded and standardized, with the centres and scales. `x` is overwritten."""
    numbers, *indicators = _blocks(x, factors)
    centres, scales = standardize(numbers, np.full(numbers.shape[1], scale))
    for block in indicators:
        varies = scale and np.ptp(block, axis=0).any()
        spread = np.sqrt(block.var(axis=0, ddof=1).mean()) if varies else 1
        scales = np.append(scales, [spread * block.shape[1] ** (1 / power)] * block.shape[1])
        block /= scales[-1]
    x = np.hstack([numbers, *indicators]) if factors else numbers
    return x, np.pad(centres, (0, len(scales) - len(centres))), scales


def _blocks(x: Floats, factors: Factors) -> list[Floats]:
    numeric, indicators = np.ones(x.shape[1], bool), []
    for start, stop, ordered in factors:
        own, numeric[start:stop] = x[:, start:stop], False
        if ordered:
            n_levels = own.shape[1] + 1
            shares = own @ polynomial_contrasts(n_levels).T + 1 / n_levels
            # Rounding makes the indicators exact again, so that equal distances stay equal.
            indicators.append(np.round(1 - shares.cumsum(axis=1)[:, :-1], 10))
        else:
            indicators.append(np.column_stack([1 - own.sum(axis=1), own]))
    return [x.compress(numeric, axis=1) if factors else x, *indicators]
