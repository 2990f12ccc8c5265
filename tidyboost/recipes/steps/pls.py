"""The step for partial least squares. scikit-learn's is neither sparse nor weighted."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Columns, Floats, kind_of
from tidyboost.data.memory import require_memory
from tidyboost.data.selectors import Selection, all_outcomes, as_selectors
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import ColumnCreatorOptions, settings, text
from tidyboost.recipes.base import R, State, step_args
from tidyboost.recipes.components import LinearComponents
from tidyboost.recipes.encoding import map_levels
from tidyboost.recipes.statistics import as_matrix, complete_matrix, safe_scale, value_counts
from tidyboost.recipes.supervised import Supervised
from tidyboost.recipes.training import TrainingData

_ROUNDING_ERROR = 1e-12
_MAX_ITERATIONS = 500


class Pls(Supervised, LinearComponents):
    """Partial least squares."""

    name = "pls"
    checks: ClassVar = {
        "num_comp": partial(whole, minimum=0),
        "predictor_prop": partial(proportion, zero=True, one=True),
        "prefix": text,
        "scale": flag,
    }
    ranges: ClassVar = {
        "num_comp": dials.num_comp((1, 4)),
        "predictor_prop": dials.predictor_prop(),
    }

    def learn(self, x: Columns, train: TrainingData) -> State:
        y = self._targets(self.outcomes(x, train, several=True), len(train))
        if not (count := min(self.args["num_comp"], len(x))):
            return None
        matrix, counts = complete_matrix(x, self.call), train.counts
        if not (known := ~np.isnan(y).any(axis=0)).any():
            raise DataError(f"{self.call} needs rows that have every outcome. Give it fewer.")
        if not known.all():
            matrix, y = matrix[:, known], y[:, known]
            counts = None if counts is None else counts[known]
        center, scale = self._standardize(matrix, counts)
        self._standardize(y, counts)
        kept = max(math.ceil(round(self.args["predictor_prop"] * len(x), 9)), 1)
        return {"center": center, "scale": scale, "rotation": _rotation(matrix, y, count, kept)}

    def _targets(self, outcomes: Columns, rows: int) -> Floats:
        """A row for each numeric outcome, or an indicator for each class."""
        nominal = [name for name, values in outcomes.items() if kind_of(values) == "nominal"]
        if not nominal:
            return as_matrix(outcomes, rows)
        if len(outcomes) > 1:
            raise SpecError(
                f"{self.call} takes several outcomes only if all are numeric, and "
                f"{listing(nominal)} is not. Choose one with `outcome`."
            )
        y = outcomes[nominal[0]]
        present = np.flatnonzero(value_counts(y))
        require_memory(self.call, len(present) * rows, "Give it an outcome with fewer classes.")
        return np.array([map_levels(y, (np.arange(len(y.categories)) == n) * 1.0) for n in present])

    def _standardize(self, matrix: Floats, counts: Floats | None) -> tuple[Floats, Floats]:
        """Center, weight and scale each row in place, and return the centers and the scales."""
        rows = matrix.shape[1] if counts is None else counts.sum()
        center = matrix.mean(axis=1) if counts is None else matrix @ counts / rows
        matrix -= center[:, None]
        if counts is not None:
            matrix *= np.sqrt(counts)
        spread = np.sqrt(np.vecdot(matrix, matrix) / max(rows - 1, 1))
        scale = safe_scale(spread, center)
        matrix[scale != spread] = 0  # a constant, apart from rounding error
        if not self.args["scale"]:
            return center, np.ones(len(matrix))
        matrix /= scale[:, None]
        return center, scale


def _rotation(x: Floats, y: Floats, count: int, kept: int) -> Floats:
    """Each component's coefficients, by Dayal and MacGregor's algorithm, which deflates only x'y.

    Once no covariance is left, a component is zero, where it would otherwise be rounding error.
    """
    covariance = x @ y.T
    negligible = _ROUNDING_ERROR * np.linalg.norm(covariance)
    rotation, loadings = np.zeros((2, count, len(x)))
    for n in range(count):
        if np.linalg.norm(covariance) <= negligible:
            break
        weights = _weights(covariance, kept)
        rotation[n] = weights - (loadings @ weights) @ rotation
        scores = rotation[n] @ x
        loadings[n] = x @ scores / (scores @ scores)
        covariance -= np.outer(loadings[n], y @ scores)
    return rotation


def _weights(covariance: Floats, kept: int) -> Floats:
    """The unit vector of at most `kept` columns that covaries the most with the outcomes."""
    left, _, right = np.linalg.svd(covariance, full_matrices=False)
    weights = left[:, 0] * np.copysign(1, right[0, 0])
    for _ in range(_MAX_ITERATIONS if kept < len(weights) else 0):
        before, weights = weights, _soft_threshold(covariance @ (weights @ covariance), kept)
        weights /= np.linalg.norm(weights)
        if np.linalg.norm(weights - before) < _ROUNDING_ERROR:
            break
    return np.asarray(weights)


def _soft_threshold(values: Floats, kept: int) -> Floats:
    """Shrink values towards zero until `kept` are left, or as many as tie for the largest."""
    sizes = np.abs(values)
    smaller = sizes[sizes < (1 - _ROUNDING_ERROR) * sizes.max()]
    threshold = min(np.sort(sizes)[-kept - 1], smaller.max(initial=0))
    return np.asarray(np.sign(values) * np.maximum(sizes - threshold, 0))


@step_args(Pls)
def step_pls(
    recipe: R,
    /,
    *columns: Selection,
    num_comp: int | Tune = 2,
    predictor_prop: float | Tune = 1,
    outcome: "Selection | None" = None,
    prefix: str = "PLS",
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with the combinations of them that best follow the outcome (PLS).

    The columns are centered and scaled, and must have no missing values. Each component rises with
    the outcome, or with its first class. `tidy` gives the coefficients.

    Args:
        num_comp: Number of components to keep. With 0, the columns are left unchanged. Tunable.
            Default: 2.
        predictor_prop: Largest proportion of the columns that each component may add (sparse
            PLS). Tunable. Default: 1.
        outcome: Name or selector of one categorical column, or of any number of numeric ones.
            Default: the recipe's outcome.
        prefix: Start of the components' names. Default: "PLS".
        options: A dict that may set `scale`. Default: it is True.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 3], "b": [6, 4, 2], "y": [10, 20, 40]})
        >>> tb.recipe("y ~ .", train).step_pls("a", "b", num_comp=1).prep().juice().round(2)
              y  PLS1
        0  10.0 -1.41
        1  20.0  0.00
        2  40.0  1.41
    """
    step = Pls.of(
        columns,
        common,
        num_comp=num_comp,
        predictor_prop=predictor_prop,
        outcome=as_selectors(all_outcomes() if outcome is None else outcome),
        prefix=prefix,
        **settings(options, scale=True),
    )
    return recipe.with_step(step)
