"""Steps that expand numeric columns into splines and polynomials."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np

from tidyboost.arguments import flag, whole
from tidyboost.data.columns import Floats
from tidyboost.data.frames import numbered
from tidyboost.data.selectors import Selection
from tidyboost.errors import DataError, SpecError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import (
    ColumnCreatorOptions,
    increasing,
    interval,
    optional,
    settings,
)
from tidyboost.recipes.base import Expander, NewColumns, R, Report, State, step_args
from tidyboost.recipes.statistics import observed
from tidyboost.recipes.training import TrainingData

_size = partial(whole, maximum=1000)
_KNOTS = {"knots": optional(increasing), "Boundary_knots": optional(interval)}


class Spline(Expander):
    """B-splines. A column's state is its knots, and the matrix from B-splines to new columns."""

    name = "bs"
    kinds = ("numeric",)
    finite = True
    linear_tails: ClassVar[bool] = False
    checks: ClassVar = {"deg_free": optional(_size), "degree": _size, **_KNOTS}
    ranges: ClassVar = {
        "deg_free": dials.spline_degree((1, 15)),
        "degree": dials.degree_int((1, 2)),
    }

    @property
    def degree(self) -> int:
        return int(self.args.get("degree", 3))

    def inner_knots(self, values: Floats, low: float, high: float) -> Floats:
        return _quantiles(values, (self.args["deg_free"] or 0) - self.degree)

    def basis_change(self, knots: Floats) -> Floats:
        return np.eye(len(knots) - self.degree - 1)[:, 1:]

    def names(self, name: str, count: int) -> list[str]:
        return numbered(f"{name}_{self.name}_", count)

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        values, _ = observed(values)
        if not len(values) or values.min() == values.max():
            raise DataError(
                f"{self.call} needs two distinct values in {name!r}. Put step_zv() before it."
            )
        low, high = self.args["Boundary_knots"] or (values.min(), values.max())
        inside = values[(values >= low) & (values <= high)]
        if self.args["knots"] is None and len(inside):
            inner = self.inner_knots(inside, low, high)
            # Knots on the upper end would leave the maximum with no polynomial piece.
            inner[inner == high] -= (high - inside.max(initial=low, where=inside < high)) / 8
        else:
            inner = np.array(self.args["knots"] or ())
        if not len(inside) or ((inner < low) | (inner >= high)).any():
            raise DataError(
                f"The knots of {self.call} must lie inside {low:g} to {high:g}, as must some "
                f"values of {name!r}."
            )
        knots = np.r_[[low] * (self.degree + 1), inner, [high] * (self.degree + 1)]
        return knots, self.basis_change(knots)

    def expand(self, name: str, values: Floats, state: State) -> NewColumns:
        from scipy.interpolate import BSpline

        knots, weights = state
        # The pieces between knots that coincide are empty, and must not be extended outwards.
        first = int(np.searchsorted(knots, knots[0], "right")) - self.degree - 1
        coefficients = np.ascontiguousarray(weights[first:])
        spline = BSpline.construct_fast(knots[first:], coefficients, self.degree)
        inside = values.clip(knots[0], knots[-1]) if self.linear_tails else values
        basis = spline(inside)
        if len(beyond := np.flatnonzero(values != inside)):
            basis[beyond] += (values - inside)[beyond, None] * spline(inside[beyond], 1)
        return zip(self.names(name, weights.shape[1]), basis.T.copy(), strict=True)


class Natural(Spline):
    """Natural cubic splines, in the basis of R's `splines::ns`."""

    name = "ns"
    linear_tails = True
    checks: ClassVar = {"deg_free": _size, **_KNOTS}

    def inner_knots(self, values: Floats, low: float, high: float) -> Floats:
        return _quantiles(values, self.args["deg_free"] - 1)

    def basis_change(self, knots: Floats) -> Floats:
        """An orthonormal basis of the splines that do not curve at either end."""
        from scipy.interpolate import BSpline

        splines = super().basis_change(knots)
        curvature = BSpline(knots, splines, 3)(knots[[0, -1]], 2)
        return np.asarray(splines @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:])


class NonNegativeNatural(Natural):
    """Natural cubic splines, in the basis of R's `splines2::naturalSpline`."""

    name = "spline_natural"
    checks: ClassVar = {"deg_free": partial(_size, minimum=2), "complete_set": flag, **_KNOTS}
    ranges: ClassVar = {"deg_free": dials.spline_degree((2, 15))}

    def inner_knots(self, values: Floats, low: float, high: float) -> Floats:
        count = self.args["deg_free"] - 1 - self.args["complete_set"]
        inner = _quantiles(values, count)
        tied = (np.diff([low, *inner, high]) == 0).any()
        return np.linspace(low, high, count + 2)[1:-1] if tied else inner

    def basis_change(self, knots: Floats) -> Floats:
        """Sums of neighboring B-splines whose curvature cancels at the ends."""
        inner = (knots[4:-4] - knots[0]) / (knots[-1] - knots[0])
        if len(inner) == 0:
            weights = np.array([[3.0, 2, 1, 0], [0, 1, 2, 3]])
        elif len(inner) == 1:
            left, right = inner[0], 1 - inner[0]
            middle = [0, left / (1 + left), 1, right / (1 + right), 0]
            weights = np.array([[1 + left, 1, 0, 0, 0], middle, [0, 0, 0, 1, 1 + right]])
        else:
            weights = np.eye(len(inner) + 4)[1:-1]
            weights[0, :3] = weights[-1, -3:] = 1
            weights[1, 1:3] = 1, 1 + inner[1] / inner[0]
            weights[-2, -3:-1] = 1 + (1 - inner[-2]) / (1 - inner[-1]), 1
        return np.asarray(weights.T / weights.sum(axis=1))[:, 1 - self.args["complete_set"] :]

    def names(self, name: str, count: int) -> list[str]:
        return numbered(f"{name}_", count)


class Poly(Expander):
    """Polynomials. A column's state is the coefficients of their three-term recurrence."""

    name = "poly"
    kinds = ("numeric",)
    finite = True
    checks: ClassVar = {"degree": _size, "raw": flag}
    ranges: ClassVar = {"degree": dials.degree_int()}

    def learn_column(self, name: str, values: Floats, train: TrainingData) -> State:
        if self.args["raw"]:
            return None
        (values, _), degree = observed(values), self.args["degree"]
        if len(np.unique(values[: 20 * degree])) <= degree >= len(np.unique(values)):
            raise DataError(
                f"step_poly() needs more than {degree} distinct values in {name!r}. Lower `degree`."
            )
        constant = scale = len(values) ** -0.5
        before, last, terms = np.zeros(len(values)), np.full(len(values), constant), []
        for _ in range(degree):
            raised = values * last
            shift = float(raised @ last)
            raised -= shift * last + scale * before
            scale = float(np.linalg.norm(raised))
            before, last = last, raised / scale
            terms.append((shift, scale))
        return constant, tuple(terms)

    def expand(self, name: str, values: Floats, state: State) -> NewColumns:
        last, terms = state or (1.0, [(0.0, 1.0)] * self.args["degree"])
        back = 0.0
        for degree, (shift, scale) in enumerate(terms, 1):
            raised = ((values - shift) * last - back) / scale
            back, last = scale * last if state else 0.0, raised
            yield f"{name}_poly_{degree}", raised

    def report(self, state: State) -> Report:
        return {"degree": self.args["degree"]}


def _quantiles(values: Floats, count: int) -> Floats:
    return np.quantile(np.sort(values), np.linspace(0, 1, max(count, 0) + 2)[1:-1])


def _knots(options: Mapping[str, Any] | None, deg_free: object) -> dict[str, Any]:
    given = settings(options, knots=None, Boundary_knots=None)
    if given["knots"] is not None and isinstance(deg_free, Tune):
        raise SpecError("With `knots` given, `deg_free` has no effect, so it cannot be tuned.")
    return given | {"deg_free": deg_free}


@step_args(Natural)
def step_ns(
    recipe: R,
    /,
    *columns: Selection,
    deg_free: int | Tune = 2,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with a natural cubic spline basis, as R's `ns` does.

    A natural spline is linear outside its boundary knots. The new columns are named
    `<column>_ns_<number>`.

    Args:
        deg_free: Degrees of freedom, which is the number of new columns. Tunable. Default: 2.
        options: A dict that may set `knots`, the interior knots, and `Boundary_knots`, the two
            ends. Default: knots at quantiles, and ends at the training range.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(20)})
        >>> prepared = tb.recipe("~ .", train).step_ns("x", deg_free=3).prep()
        >>> prepared.bake(train).columns.tolist()
        ['x_ns_1', 'x_ns_2', 'x_ns_3']
    """
    return recipe.with_step(Natural.of(columns, common, **_knots(options, deg_free)))


@step_args(NonNegativeNatural)
def step_spline_natural(
    recipe: R,
    /,
    *columns: Selection,
    deg_free: int | Tune = 10,
    complete_set: bool = False,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with a non-negative natural cubic spline basis.

    The basis is that of R's splines2 package. The new columns are named `<column>_<number>`.

    Args:
        deg_free: Degrees of freedom, which is the number of new columns, at least 2. Tunable.
            Default: 10.
        complete_set: If True, the basis spans the intercept too. Default: False.
        options: A dict that may set `knots`, the interior knots, and `Boundary_knots`, the two
            ends. Default: knots at quantiles, and ends at the training range.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(20)})
        >>> prepared = tb.recipe("~ .", train).step_spline_natural("x", deg_free=3).prep()
        >>> prepared.bake(train).columns.tolist()
        ['x_1', 'x_2', 'x_3']
    """
    args = _knots(options, deg_free) | {"complete_set": complete_set}
    return recipe.with_step(NonNegativeNatural.of(columns, common, **args))


@step_args(Spline)
def step_bs(
    recipe: R,
    /,
    *columns: Selection,
    deg_free: int | Tune | None = None,
    degree: int | Tune = 3,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with a B-spline basis, as R's `bs` does.

    The new columns are named `<column>_bs_<number>`.

    Args:
        deg_free: Degrees of freedom, which is the number of new columns. Tunable. Default:
            `degree`, which is also the minimum and gives no interior knots.
        degree: Degree of the polynomial pieces. Tunable. Default: 3.
        options: A dict that may set `knots`, the interior knots, and `Boundary_knots`, the two
            ends. Default: knots at quantiles, and ends at the training range.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": range(20)})
        >>> prepared = tb.recipe("~ .", train).step_bs("x", deg_free=4).prep()
        >>> prepared.bake(train).columns.tolist()
        ['x_bs_1', 'x_bs_2', 'x_bs_3', 'x_bs_4']
    """
    args = _knots(options, deg_free) | {"degree": degree}
    return recipe.with_step(Spline.of(columns, common, **args))


@step_args(Poly)
def step_poly(
    recipe: R,
    /,
    *columns: Selection,
    degree: int | Tune = 2,
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with orthogonal polynomials, as R's `poly` does.

    The new columns are named `<column>_poly_<degree>`.

    Args:
        degree: Highest degree, which is the number of new columns. Tunable. Default: 2.
        options: A dict that may set `raw` to True, for plain powers. Default: `{"raw": False}`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3]})
        >>> prepared = tb.recipe("~ .", train).step_poly("x", options={"raw": True}).prep()
        >>> prepared.bake(train)
           x_poly_1  x_poly_2
        0       1.0       1.0
        1       2.0       4.0
        2       3.0       9.0
    """
    args = settings(options, raw=False) | {"degree": degree}
    return recipe.with_step(Poly.of(columns, common, **args))
