"""The step for principal component analysis."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, proportion, whole
from tidyboost.data.columns import Columns, Floats
from tidyboost.data.frames import numbered
from tidyboost.data.selectors import Selection
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import ColumnCreatorOptions, optional, settings, text
from tidyboost.recipes.base import ColumnCreator, NewColumns, R, State, step_args
from tidyboost.recipes.statistics import as_matrix, complete_matrix, safe_scale
from tidyboost.recipes.training import TrainingData

_SVD_MAX_CELLS = 100_000
_MAX_REPORTED = 500
_ROUNDING_ERROR = 1e-14


class Pca(ColumnCreator):
    """Principal components. The state is None if the columns are left unchanged."""

    name = "pca"
    kinds = ("numeric", "logical")
    finite = True
    checks: ClassVar = {
        "num_comp": partial(whole, minimum=0),
        "threshold": optional(partial(proportion, zero=True, one=True)),
        "prefix": text,
        "center": flag,
        "scale": flag,
    }
    ranges: ClassVar = {"num_comp": dials.num_comp((1, 4)), "threshold": dials.threshold()}

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        count, threshold = self.args["num_comp"], self.args["threshold"]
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
        every = threshold is not None or len(x) <= max(_MAX_REPORTED, 20 * count)
        squares, rotation = _axes(weighted, None if every else count)
        total = float(squares.sum() if every else np.vdot(weighted, weighted))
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
        scores = dict(self._scores(matrix, state))
        # Past the columns' rank a score is rounding error, and a linear model would give it
        # a huge slope.
        sizes = [np.linalg.norm(values) for values in scores.values()]
        for values, size in zip(scores.values(), sizes, strict=True):
            if size < _ROUNDING_ERROR * sizes[0]:
                values[:] = 0
        return state, scores.items()

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        if state is None:
            return ()
        matrix = as_matrix(x, rows)
        if self.args["center"]:
            matrix -= state["center"][:, None]
        return self._scores(matrix, state)

    def _scores(self, centered: Floats, state: State) -> NewColumns:
        scores = (state["rotation"][: state["count"]] / state["scale"]) @ centered
        return zip(numbered(self.args["prefix"], state["count"]), scores, strict=True)

    def removes(self, x: Columns, state: State, train: TrainingData) -> Iterable[str]:
        return () if state is None else super().removes(x, state, train)

    def tidy(self, columns: Sequence[str], state: State) -> pd.DataFrame:
        rotation = np.empty((0, len(columns))) if state is None else state["rotation"]
        names = [f"{self.args['prefix']}{n + 1}" for n in range(len(rotation)) for _ in columns]
        terms = list(columns) * len(rotation)
        return pd.DataFrame({"terms": terms, "value": rotation.ravel(), "component": names})

    @staticmethod
    def variances(state: State) -> pd.DataFrame:
        """The table of each component's variance, in units and in percent, with running sums."""
        each, total = (state["variances"], state["total"]) if state else (np.empty(0), 1)
        names = "variance", "cumulative variance", "percent variance", "cumulative percent variance"
        values = [each, each.cumsum(), 100 * each / total, 100 * each.cumsum() / total]
        terms, components = np.repeat(names, len(each)), np.tile(np.arange(len(each)) + 1, 4)
        return pd.DataFrame({"terms": terms, "value": np.hstack(values), "component": components})


def _axes(matrix: Floats, only: int | None) -> tuple[Floats, Floats]:
    """The sum of squares along each principal axis, largest first, and the axes as rows.

    With `only`, those after the first `only` may be left out.
    """
    width, rows = matrix.shape
    if rows <= min(width, 20 * (only or width)) or matrix.size <= _SVD_MAX_CELLS:
        # This is R's way, so it gives R's signs.
        _, singular, axes = np.linalg.svd(matrix.T, full_matrices=False)
        return singular**2, axes
    if only and matrix.any():
        from scipy.sparse.linalg import aslinearoperator, eigsh

        table: Any = aslinearoperator(matrix)
        start: Any = np.random.default_rng(0).normal(size=width)
        squares, axes = eigsh(table @ table.T, only, which="LA", v0=start, tol=1e-12)
    else:
        squares, axes = np.linalg.eigh(matrix @ matrix.T)
    axes = axes.T[::-1]
    largest = np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1)
    return squares[::-1].clip(0), axes * np.sign(largest)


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


def step_pca_truncated(recipe: object) -> object:
    """Not written yet."""
    raise NotImplementedError
