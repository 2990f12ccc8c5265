"""The step for uniform manifold approximation and projection (UMAP)."""

from functools import partial
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number, one_of, positive, proportion, whole
from tidyboost.data.columns import Columns, Floats, Ints, kind_of
from tidyboost.data.selectors import Selection, as_selectors
from tidyboost.errors import DataError, SpecError, counted
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import ColumnCreatorOptions, optional, optional_seed, text
from tidyboost.recipes.base import NewColumns, R, State, step_args
from tidyboost.recipes.components import Components
from tidyboost.recipes.embedding import METRICS, place
from tidyboost.recipes.statistics import classes_of, complete_matrix
from tidyboost.recipes.supervised import Supervised
from tidyboost.recipes.training import TrainingData
from tidyboost.runtime.extras import import_extra
from tidyboost.runtime.forking import fork_safe_lock

_TARGET_WEIGHT = 0.5
# numba's default thread pool ends the process if two threads use it at once.
_ONE_AT_A_TIME = fork_safe_lock()


class Umap(Supervised, Components):
    """UMAP. The state has the distinct training `rows`, and their `embedding`."""

    name = "umap"
    checks: ClassVar = {
        "neighbors": partial(whole, minimum=2),
        "num_comp": partial(whole, minimum=0),
        "min_dist": partial(number, minimum=0, maximum=1),
        "metric": partial(one_of, options=METRICS),
        "learn_rate": positive,
        "epochs": optional(whole),
        "initial": partial(one_of, options=("spectral", "pca", "random")),
        "target_weight": partial(proportion, zero=True, one=True),
        "seed": optional_seed,
        "prefix": text,
    }
    ranges: ClassVar = {
        "neighbors": dials.neighbors((5, 200)),
        "num_comp": dials.num_comp((1, 10)),
        "min_dist": dials.min_dist((-4, -0.69897)),
        "learn_rate": dials.learn_rate(),
        "epochs": dials.epochs((100, 700)),
        "initial": dials.initial_umap(),
        "target_weight": dials.target_weight(),
    }

    def fit(self, x: Columns, train: TrainingData) -> tuple[State, NewColumns]:
        outcomes = self.outcomes(x, train) if self.args["outcome"] else {}
        if not x or not self.args["num_comp"]:
            return None, ()
        # Copies would crowd out a row's true neighbors, and each would get a place of its own.
        rows, copy_of = np.unique(complete_matrix(x, self.call).T, axis=0, return_inverse=True)
        count = min(self.args["num_comp"], max(len(x) - 1, 1))
        if len(rows) < count + 3:
            raise DataError(
                f"{self.call} needs {count + 3} distinct rows for {counted(count, 'component')}, "
                f"and has {len(rows)}. Lower `num_comp`, or select more columns."
            )
        embedding = self._embed(rows, self._target(outcomes, copy_of), count, train)
        state, places = {"rows": rows, "embedding": embedding}, embedding.copy()
        if outcomes:
            # A row's own place shows its outcome, so it is placed by the others, as a new row is.
            sources = pd.Series(train.row_metadata.source).groupby(copy_of).nunique()
            alone = np.flatnonzero(sources == 1)
            places[alone] = self._place(rows[alone], state, alone)
        return state, self.named(places[copy_of].T.copy())

    def _target(self, outcomes: Columns, copy_of: Ints) -> Floats | Ints | None:
        """Each distinct row's mean outcome, or the code of its first class, or else -1."""
        for y in outcomes.values():
            if kind_of(y) != "numeric":
                return np.asarray(pd.Series(classes_of(y).codes).groupby(copy_of).first(), np.intp)
            means = np.asarray(pd.Series(y).groupby(copy_of).mean(), float)
            return np.asarray(np.nan_to_num(means - np.nanmean(means)) / (np.nanstd(means) or 1))
        return None

    def _embed(
        self, rows: Floats, y: Floats | Ints | None, count: int, train: TrainingData
    ) -> Floats:
        library, args = import_extra("umap", self.call), self.args
        if args["metric"] in ("euclidean", "manhattan"):  # it computes in 32 bits
            rows = rows - rows.mean(axis=0)
            rows /= np.abs(rows).max()
        model = library.UMAP(
            n_neighbors=min(args["neighbors"], len(rows) - 1),
            n_components=count,
            metric=args["metric"],
            n_epochs=args["epochs"],
            learning_rate=args["learn_rate"],
            init=args["initial"],
            min_dist=args["min_dist"],
            target_metric="l2" if y is not None and y.dtype.kind == "f" else "categorical",
            target_weight=args["target_weight"],
            random_state=train.seed_for(args["seed"]),
            n_jobs=1,  # as a seed requires
            disconnection_distance=np.inf,  # or a row that is far from all others gets no place
            compatibility_layout=True,  # the optimizer of R's uwot, whose learning rate this is
        )
        with _ONE_AT_A_TIME:
            return np.asarray(model.fit_transform(rows, y), float)

    def _place(self, x: Floats, state: State, own: Ints | None = None) -> Floats:
        neighbors = min(self.args["neighbors"], len(state["rows"]) - 1)
        return place(x, state["rows"], state["embedding"], neighbors, self.args["metric"], own)

    def scores(self, matrix: Floats, state: State) -> Floats:
        return self._place(matrix.T, state).T.copy()


@step_args(Umap)
def step_umap(
    recipe: R,
    /,
    *columns: Selection,
    outcome: "Selection | None" = None,
    neighbors: int | Tune = 15,
    num_comp: int | Tune = 2,
    min_dist: float | Tune = 0.01,
    metric: str = "euclidean",
    learn_rate: float | Tune = 1,
    epochs: int | Tune | None = None,
    initial: str | Tune = "spectral",
    target_weight: float | Tune = _TARGET_WEIGHT,
    seed: int | None = None,
    prefix: str = "UMAP",
    **common: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numeric columns with a few in which near rows stay near each other (UMAP).

    Put `step_normalize` first. The columns must have no missing values. Fitting needs the
    `umap-learn` extra, which takes a while to compile in each process. A new row is placed among
    its nearest training rows, whatever other rows come with it, so a saved file holds those rows.

    Args:
        outcome: Name or selector of a column whose like values are drawn together. Each training
            row is then placed by its neighbors, as a new row is. Default: none.
        neighbors: Number of near rows that each row is kept close to. Tunable. Default: 15.
        num_comp: Number of components, at most one fewer than the columns. With 0, the columns are
            left unchanged. Tunable. Default: 2.
        min_dist: How closely rows may be packed, from 0 to 1. Tunable. Default: 0.01.
        metric: The distance: "euclidean", "cosine", "manhattan", "hamming" or "correlation".
            Default: "euclidean".
        learn_rate: The optimizer's first step size. Tunable. Default: 1.
        epochs: Number of passes of the optimizer. Tunable. Default: 500, or 200 for over 10,000
            rows.
        initial: The layout to start from: "spectral", "pca" or "random". Tunable. Default:
            "spectral".
        target_weight: How much `outcome` counts against the columns, from 0 to 1. Tunable.
            Default: 0.5.
        seed: Seed of the layout. Default: derived from the seed of the fit, or of `prep`.
        prefix: Start of the components' names. Default: "UMAP".

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> rec = tb.recipe("type ~ .", tb.datasets.spam()).step_normalize(tb.all_predictors())
        >>> rec.step_umap(tb.all_predictors(), outcome="type", neighbors=tb.tune())
        Recipe (57 predictor, 1 outcome)
          1. step_normalize(all_predictors())
          2. step_umap(all_predictors(), neighbors=tune())
    """
    target = () if outcome is None else as_selectors(outcome)
    if not target and target_weight != _TARGET_WEIGHT:
        raise SpecError("`target_weight` has no use without `outcome`. Give both, or neither.")
    step = Umap.of(
        columns,
        common,
        outcome=target,
        neighbors=neighbors,
        num_comp=num_comp,
        min_dist=min_dist,
        metric=metric,
        learn_rate=learn_rate,
        epochs=epochs,
        initial=initial,
        target_weight=target_weight,
        seed=seed,
        prefix=prefix,
    )
    return recipe.with_step(step)
