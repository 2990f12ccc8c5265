"""The steps for principal component analysis."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of, proportion, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.selectors import Selection
from tidyboost.data.sparse import SparseMatrix, as_sparse_matrix, densify, has_sparse
from tidyboost.errors import DataError, listing
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import ColumnCreatorOptions, optional, settings, text
from tidyboost.recipes.base import NewColumns, R, State, step_args
from tidyboost.recipes.components import Components
from tidyboost.recipes.statistics import complete_matrix, safe_scale
from tidyboost.recipes.training import TrainingData

_SVD_MAX_CELLS = 100_000
_MAX_REPORTED = 500
_ROUNDING_ERROR = 1e-14
_TOLERANCE = 1e-12


class Pca(Components):
    """Principal components."""

    name = "pca"
    checks: ClassVar = {
        "num_comp": partial(whole, minimum=0),
        "threshold": optional(partial(proportion, zero=True, one=True)),
        "prefix": text,
        "center": flag,
        "scale": flag,
    }
    ranges: ClassVar = {"num_comp": dials.num_comp((1, 4)), "threshold": dials.threshold()}

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        count, threshold = self.args["num_comp"], self.args.get("threshold")
        if not x or (not count and threshold is None):
            return None, ()
        matrix, counts = complete_matrix(x, self.call), train.counts
        rows = max((len(train) if counts is None else counts.sum()) - 1, 1)
        center, scale = np.zeros(len(x)), np.ones(len(x))
        if self.args["center"]:
            center = matrix.mean(axis=1) if counts is None else matrix @ counts / counts.sum()
            matrix -= center[:, None]
        weighted = matrix if counts is None else matrix * np.sqrt(counts)
        if self.args["scale"]:
            spreads = np.sqrt(np.vecdot(weighted, weighted) / rows).tolist()
            scale = np.array(list(map(safe_scale, spreads, center.tolist())))
            weighted = weighted / scale[:, None]
        squares, rotation, total = self._decompose(weighted, count if threshold is None else None)
        if threshold is not None:
            count = int(np.searchsorted(squares.cumsum(), threshold * total)) + 1
        state = {
            "count": min(count, len(squares)),
            "center": center,
            "scale": scale,
            "rotation": rotation[: max(count, _MAX_REPORTED)].copy(),
            "variances": squares / rows,
            "total": total / rows,
        }
        scores = dict(self.named(_projected(matrix, state)))
        # Past the columns' rank a score is rounding error, and a linear model would give it
        # a huge slope.
        sizes = [np.linalg.norm(values) for values in scores.values()]
        for values, size in zip(scores.values(), sizes, strict=True):
            if size < _ROUNDING_ERROR * sizes[0]:
                values[:] = 0
        return state, scores.items()

    def _decompose(self, matrix: Floats, count: int | None) -> tuple[Floats, Floats, float]:
        """The sums of squares and the axes of `count` components or more, and the total."""
        every = count is None or len(matrix) <= max(_MAX_REPORTED, 20 * count)
        squares, rotation = principal_axes(matrix, None if every else count)
        return squares, rotation, float(squares.sum() if every else np.vdot(matrix, matrix))

    def scores(self, matrix: Floats, state: State) -> Floats:
        if self.args["center"]:
            matrix -= state["center"][:, None]
        return _projected(matrix, state)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        rotation = np.empty((0, len(columns))) if state is None else state["rotation"]
        names = [f"{self.args['prefix']}{n + 1}" for n in range(len(rotation)) for _ in columns]
        terms = list(columns) * len(rotation)
        return pd.DataFrame({"terms": terms, "value": rotation.ravel(), "component": names})

    def tidy_as(self, type: str, columns: Sequence[str], state: State) -> pd.DataFrame:
        coefficients = one_of("type", type, ("coef", "variance")) == "coef"
        return self.tidy(columns, state) if coefficients else self.variances(state)

    @staticmethod
    def variances(state: State) -> pd.DataFrame:
        """The table of each component's variance, in units and in percent, with running sums."""
        each, total = (state["variances"], state["total"]) if state else (np.empty(0), 1)
        names = "variance", "cumulative variance", "percent variance", "cumulative percent variance"
        values = [each, each.cumsum(), 100 * each / total, 100 * each.cumsum() / total]
        terms, components = np.repeat(names, len(each)), np.tile(np.arange(len(each)) + 1, 4)
        return pd.DataFrame({"terms": terms, "value": np.hstack(values), "component": components})


class TruncatedPca(Pca):
    """The first principal components alone, found without making sparse columns dense."""

    name = "pca_truncated"
    supports_sparse = True
    checks: ClassVar = {name: check for name, check in Pca.checks.items() if name != "threshold"}
    ranges: ClassVar = {"num_comp": Pca.ranges["num_comp"]}

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        count = self.args["num_comp"]
        if not count:
            return None, ()
        # With so few rows or columns, the result is nearly as large as the dense table.
        if not has_sparse(x) or min(len(x), len(train)) <= 2 * count + 1:
            return super().fit(densify(x, self.call, "Lower `num_comp`."), train)
        matrix = as_sparse_matrix(x, len(train))
        if len(bad := np.unique(matrix.indices[~np.isfinite(matrix.data)])):
            raise DataError(
                f"Column {listing(np.array(list(x), object)[bad])} has missing or infinite values, "
                f"which {self.call} cannot take. Impute before it, or use step_unknown() on levels."
            )
        counts = np.ones(len(train)) if train.counts is None else train.counts
        rows = max(counts.sum() - 1, 1)
        center = counts @ matrix / counts.sum() if self.args["center"] else np.zeros(len(x))
        spreads, scale = _squares_about(center, matrix, counts), np.ones(len(x))
        if self.args["scale"]:
            scale = np.array(list(map(safe_scale, np.sqrt(spreads / rows), center)))
        total = float((spreads / scale**2).sum())
        squares, rotation = np.zeros(count), np.zeros((count, len(x)))
        if total > _ROUNDING_ERROR**2 * rows * np.vdot(center / scale, center / scale):
            squares, rotation = _first_axes(_gram(matrix, center, scale, counts), len(x), count)
            # Past the columns' rank, an axis is arbitrary and its scores are rounding error.
            rotation[squares < _ROUNDING_ERROR * squares[0]] = 0
        state = {
            "count": count,
            "center": center,
            "scale": scale,
            "rotation": rotation,
            "variances": squares / rows,
            "total": total / rows,
        }
        return state, self._sparse_scores(matrix, state)

    def _decompose(self, matrix: Floats, count: int | None) -> tuple[Floats, Floats, float]:
        squares, rotation, total = super()._decompose(matrix, count)
        return squares[:count], with_fixed_signs(rotation[:count]), total

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        if state is None or not has_sparse(x):
            return super().apply(x, state, rows)
        return self._sparse_scores(as_sparse_matrix(x, rows), state)

    def _sparse_scores(self, matrix: SparseMatrix, state: State) -> NewColumns:
        axes = np.divide(state["rotation"].T, state["scale"][:, None], order="C")
        scores = np.subtract((matrix @ axes).T, (state["center"] @ axes)[:, None], order="C")
        return self.named(scores)


def _projected(centered: Floats, state: State) -> Floats:
    return np.asarray((state["rotation"][: state["count"]] / state["scale"]) @ centered)


def _squares_about(center: Floats, matrix: SparseMatrix, counts: Floats) -> Floats:
    """Each column's sum of squares about its center, from a CSR matrix."""
    columns, weights = matrix.indices, np.repeat(counts, np.diff(matrix.indptr))
    stored = np.bincount(columns, weights * (matrix.data - center[columns]) ** 2, len(center))
    zeros = counts.sum() - np.bincount(columns, weights, len(center))
    return np.asarray(stored + zeros * center**2)


def _gram(
    matrix: SparseMatrix, center: Floats, scale: Floats, counts: Floats
) -> Callable[[Floats], Floats]:
    """Multiplication by the cross-products of the centered and scaled columns, never formed."""
    transposed = matrix.T

    def multiply(vector: Floats) -> Floats:
        axis = vector / scale
        scores = (matrix @ axis - center @ axis) * counts
        return np.asarray((transposed @ scores - center * scores.sum()) / scale)

    return multiply


def principal_axes(matrix: Floats, only: int | None) -> tuple[Floats, Floats]:
    """The sum of squares along each principal axis, largest first, and the axes as rows.

    With `only`, those after the first `only` may be left out.
    """
    width, rows = matrix.shape
    if rows <= min(width, 20 * (only or width)) or matrix.size <= _SVD_MAX_CELLS:
        # This is R's way, so it gives R's signs.
        _, singular, axes = np.linalg.svd(matrix.T, full_matrices=False)
        return singular**2, axes
    if only and matrix.any():
        return _first_axes(lambda vector: matrix @ (vector @ matrix), width, only)
    squares, axes = np.linalg.eigh(matrix @ matrix.T)
    return squares[::-1].clip(0), with_fixed_signs(axes.T[::-1])


def _first_axes(gram: Callable[[Floats], Floats], width: int, count: int) -> tuple[Floats, Floats]:
    """Like `principal_axes`, from a function that multiplies by the columns' cross-products."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    random = np.random.default_rng(0)
    options: dict[str, Any] = {"which": "LA", "v0": random.normal(size=width), "tol": _TOLERANCE}
    # From scipy 1.17, the restarts that equal components need are random unless they are seeded.
    if "rng" in inspect.signature(eigsh).parameters:
        options["rng"] = random
    operator: Any = LinearOperator((width, width), gram, dtype=np.float64)
    squares, axes = eigsh(operator, count, **options)
    return squares[::-1].clip(0), with_fixed_signs(axes.T[::-1])


def with_fixed_signs(axes: Floats) -> Floats:
    """Turn each axis so that its largest loading is positive: of equal ones, the first."""
    largest = np.abs(axes).round(10).argmax(axis=1, keepdims=True)
    return axes * np.sign(np.take_along_axis(axes, largest, axis=1))


@step_args(Pca)
def step_pca(
    recipe: R,
    /,
    *columns: Selection,
    num_comp: int | Tune = 5,
    threshold: float | Tune | None = None,
    prefix: str = "PC",
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with their first principal components.

    As in R, the columns are neither centered nor scaled, so put `step_normalize` first. They must
    have no missing values. `tidy` gives the loadings, or with `type="variance"` the variances.

    Args:
        num_comp: Number of components to keep. With 0, the columns are left unchanged. Tunable.
            Default: 5.
        threshold: Fraction of the total variance that the components must cover. Tunable. Default:
            `num_comp` decides.
        prefix: Start of the components' names. Default: "PC".
        options: A dict that may set `center` and `scale`. Default: both False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [3.0, 6.0], "b": [4.0, 8.0]})
        >>> prepared = tb.recipe("~ .", train).step_pca("a", "b", num_comp=1).prep()
        >>> prepared.bake(train).abs().round(2)
            PC1
        0   5.0
        1  10.0
    """
    args = settings(options, center=False, scale=False)
    step = Pca.of(columns, common, num_comp=num_comp, threshold=threshold, prefix=prefix, **args)
    return recipe.with_step(step)


@step_args(TruncatedPca)
def step_pca_truncated(
    recipe: R,
    /,
    *columns: Selection,
    num_comp: int | Tune = 5,
    prefix: str = "PC",
    options: Mapping[str, Any] | None = None,
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace many numeric columns with their first principal components, and compute no others.

    This is `step_pca` for wide and sparse tables, such as the result of `step_tfidf`, on which it
    is latent semantic analysis. Sparse columns stay sparse, even if they are centered. The result
    needs no seed, and each component's largest loading is positive.

    Args:
        num_comp: Number of components to keep. With 0, the columns are left unchanged. Tunable.
            Default: 5.
        prefix: Start of the components' names. Default: "PC".
        options: A dict that may set `center` and `scale`. Default: both False.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [3.0, 6.0], "b": [4.0, 8.0]})
        >>> tb.recipe("~ .", train).step_pca_truncated("a", "b", num_comp=1).prep().juice().round(2)
            PC1
        0   5.0
        1  10.0
    """
    args = settings(options, center=False, scale=False)
    step = TruncatedPca.of(columns, common, num_comp=num_comp, prefix=prefix, **args)
    return recipe.with_step(step)
