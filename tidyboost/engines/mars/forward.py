"""The forward pass of MARS: add the pair of hinges that lowers the squared error most, and repeat.

Friedman leaves some choices open, such as where the first knot lies. They are made as in R's
earth, so that a model has the same knots in both.
"""

import math
from typing import NamedTuple

import numpy as np

from tidyboost.data.columns import Floats
from tidyboost.engines.mars.knots import ROUNDING, best_knots
from tidyboost.engines.mars.terms import ABOVE, BELOW, LINEAR, Term, basis
from tidyboost.runtime.context import FitContext

_ALPHA = 0.05  # the chance that a knot follows a run of noise, which sets the spans
_INTERACTION_ENDSPANS = 3
# In the first steps, a hinge must differ more from the terms that the model already has.
_EARLY_STEPS, _EARLY_TOLERANCE, _TOLERANCE = 7, 0.01, 1e-5


class ForwardParams(NamedTuple):
    """The settings of the forward pass, under earth's names. A span of 0 is worked out."""

    prod_degree: int
    nk: int
    thresh: float = 0.001
    minspan: int = 0
    endspan: int = 0
    fast_k: int = 20
    fast_beta: float = 1.0


def forward_pass(
    x: Floats, y: Floats, weights: Floats, params: ForwardParams, context: FitContext
) -> list[Term]:
    """Choose independent terms, the intercept first. `y` has a column for each response."""
    model, queue = _Model(x, y, weights, params), _Queue(params)
    total = error = model.error
    for step in range((params.nk - 1) // 2):
        if error <= max(params.thresh, ROUNDING) * total:
            break
        best, terms = max(params.thresh, ROUNDING) * total, list[Term]()
        tolerance = _EARLY_TOLERANCE if step < _EARLY_STEPS else _TOLERANCE
        for place, parent in queue.parents():
            context.check()
            gain, children = model.best_children(parent, tolerance)
            queue.record(place, gain)
            if gain > best * (1 + ROUNDING):
                best, terms = gain, children
        if not (added := [term for term in terms if model.add(term)]):
            break
        queue.extend(added)
        error = model.error
    return model.terms


class _Model:
    """The terms so far, with an orthonormal basis of them and the residuals that they leave."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, params: ForwardParams) -> None:
        self.x, self.params, self.roots = x, params, np.sqrt(weights)
        self.orders = np.ascontiguousarray(np.argsort(x.T, kind="stable")[:, ::-1], np.uint32)
        # Sums of squares keep their digits about the median, whatever the units and the outliers.
        self.scaled = x.T - np.median(x, axis=0)[:, None]
        self.scaled /= np.maximum(np.abs(self.scaled).max(axis=1, keepdims=True), 1e-300)
        self.squares = self.scaled**2
        self.values = np.ascontiguousarray(np.take_along_axis(self.scaled, self.orders, axis=1))
        self.bends = np.count_nonzero(np.diff(self.values), axis=1) > 1
        self.responses, self.terms = y.shape[1], list[Term]()
        self.vectors = self.roots[:, None] * y
        self.add(())

    @property
    def error(self) -> float:
        """The residual sum of squares."""
        return float(np.square(self.vectors[:, : self.responses]).sum())

    def add(self, term: Term) -> bool:
        """Add a term, unless the model already spans it. Return whether it was added."""
        residuals, spanned = np.hsplit(self.vectors, [self.responses])
        new = self._weighted(term)
        size = np.linalg.norm(new)
        for _ in range(2):  # the second pass removes the rounding error of the first
            new -= spanned @ (new @ spanned)
        if (length := np.linalg.norm(new)) <= ROUNDING * size:
            return False
        new /= length
        self.vectors = np.ascontiguousarray(
            np.column_stack([residuals - np.outer(new, new @ residuals), spanned, new])
        )
        self.terms.append(term)
        return True

    def best_children(self, parent: Term, tolerance: float) -> tuple[float, list[Term]]:
        """The parent's best products with a further column, and the fall in error that they bring.

        A pair of hinges spans the same as one hinge and the column itself, so the two are scored
        apart. A column that no knot improves on, such as an indicator, enters as it is.
        """
        weighted, width = self._weighted(parent), len(self.values)
        products = self.scaled @ (weighted[:, None] * self.vectors)
        with_residuals, with_model = np.hsplit(products, [self.responses])
        sizes = self.squares @ weighted**2
        unexplained = sizes - np.square(with_model).sum(axis=1)
        is_new = unexplained > ROUNDING * sizes
        reciprocals = np.divide(1, unexplained, out=np.zeros(width), where=is_new)
        free = np.ones(width, bool)
        free[[column for column, _, _ in parent]] = False
        gains, knots = np.zeros(width), np.zeros(width, np.intp)
        best_knots(
            self.values, self.orders, free & self.bends, weighted, self.vectors, self.responses,
            np.column_stack([products, reciprocals]),
            *self._spans(parent, int(np.count_nonzero(weighted))),
            tolerance, np.empty((2, products.shape[1])), gains, knots,
        )  # fmt: skip
        gains += free * reciprocals * np.square(with_residuals).sum(axis=1)
        column = int(np.argmax(gains >= gains.max() * (1 - ROUNDING)))  # the first of any ties
        if not knots[column]:
            return gains[column], [(*parent, (column, LINEAR, 0.0))]
        knot = float(self.x[self.orders[column, knots[column]], column])
        sides = (ABOVE, BELOW) if is_new[column] else (ABOVE,)
        return gains[column], [(*parent, (column, side, knot)) for side in sides]

    def _weighted(self, term: Term) -> Floats:
        values = basis([term], self.x)[:, 0]
        return np.asarray(self.roots * (values / (np.abs(values).max() or 1)))

    def _spans(self, parent: Term, support: int) -> tuple[int, int, int]:
        """The rows above the first knot, between knots and below the last (equations 43, 45)."""
        rows, width = self.x.shape
        between = -math.log2(-math.log1p(-_ALPHA) / (width * support)) / 2.5
        step = self.params.minspan or max(int(between), 1)
        ends = self.params.endspan or int(3 - math.log2(_ALPHA / width))
        ends = max(min(ends * (_INTERACTION_ENDSPANS if parent else 1), rows // 2 - 1), 1)
        room = max(rows - 2 * ends, 0)
        spare = room % step or min(step, room)  # is shared between the two ends
        return ends + spare // 2, step, ends


class _Queue:
    """The priority queue of Fast MARS, which limits the parents that each step tries.

    A term ranks by the gain that it last offered, with new terms first, and sinks as that gain
    ages. As in earth, a term that cannot be a parent still takes a place, and so does the missing
    half of a pair, which makes later terms wait for theirs.
    """

    def __init__(self, params: ForwardParams) -> None:
        self.params = params
        self.terms: list[Term | None] = [()]
        self.gains, self.dates = [math.inf], [1]

    def parents(self) -> list[tuple[int, Term]]:
        """The places and terms that the next step tries."""
        ranked = np.argsort(-np.array(self.gains), kind="stable")
        priority = np.arange(len(ranked)) - self.params.fast_beta * np.array(self.dates)[ranked]
        places = ranked[np.argsort(priority, kind="stable")][: self.params.fast_k or None]
        tried = ((place, self.terms[place]) for place in places)
        return [(p, t) for p, t in tried if t is not None and len(t) < self.params.prod_degree]

    def record(self, place: int, gain: float) -> None:
        """Note the best gain that a parent has just offered."""
        self.gains[place], self.dates[place] = gain, len(self.terms)

    def extend(self, added: list[Term]) -> None:
        """Give a step's terms a pair of places, and open one more place for each term."""
        self.dates += [len(self.terms)] * len(added)
        self.gains += [math.inf] * len(added)
        self.terms += [*added, None][:2]
