"""Steps that impute from the rest of the row: by neighbors, linear regression or bagged trees."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.columns import (
    Columns,
    Floats,
    Ints,
    Kind,
    Values,
    as_floats,
    kind_of,
    missing_mask,
)
from tidyboost.data.levels import Level, levels_of, locate, with_levels
from tidyboost.data.rescaling import Rescaling, extreme_columns
from tidyboost.data.selectors import Selection, Selector, all_predictors, as_selectors
from tidyboost.errors import DataError, SpecError, counted, listing, warn
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.arguments import Options, optional_seed
from tidyboost.recipes.base import BaseStep, NewColumns, R, State, step_args
from tidyboost.recipes.encoding import check_column_count, map_levels
from tidyboost.recipes.neighbors import gower_neighbors, majority_vote
from tidyboost.recipes.regression import (
    Source,
    dense_design,
    indicators,
    least_squares,
    sparse_design,
)
from tidyboost.recipes.training import TrainingData
from tidyboost.seeds import derive_seed

_SPARSE_MIN_LEVELS = 200
_MAX_TREES = 100_000


class Imputer(BaseStep):
    """The base class of steps that impute some columns (targets) from others (sources).

    It works on a matrix of the sources and then the other targets, with levels as integer codes.
    The state has each such column's `levels` (None for numbers), the count of `sources`, the
    `targets`, and whatever `learn_models` adds.
    """

    kinds: ClassVar[tuple[Kind, ...]] = ("numeric", "nominal", "logical")
    finite = True
    reads_levels = True

    def learn_models(self, matrix: Floats, state: State, train: TrainingData) -> Mapping[str, Any]:
        """Fit the models, and return the entries that they add to the state."""
        raise NotImplementedError

    def predict(self, x: Floats, state: State, missing: Mapping[str, Ints]) -> Iterable[Floats]:
        """Predict each target in its `missing` rows of `x`, which holds the sources."""
        raise NotImplementedError

    def mentions(self) -> list[tuple[Selector, ...]]:
        """The targets, and the sources."""
        return [self.selectors, self.args["impute_with"]]

    def learn(self, x: Columns, train: TrainingData) -> State:
        """Check the columns, and fit a model for each target."""
        # A date has no distance or slope here, and all_predictors() should not trip over one.
        chosen = self.resolve(train, self.args["impute_with"])
        sources = {name: values for name, values in chosen.items() if kind_of(values) != "date"}
        if outcomes := sources.keys() & train.with_role("outcome"):
            raise SpecError(
                f"`impute_with` includes the outcome {listing(outcomes)}, which would leak and "
                "which new data lacks. Choose among the predictors."
            )
        for name in x:
            if len(sources) == (name in sources):
                raise SpecError(f"{self.call} has no other column to fill {name!r} from.")
        if empty := [name for name, values in x.items() if missing_mask(values).all()]:
            raise DataError(
                f"{listing(empty, len(empty))} has no training values for {self.call}. Remove it."
            )
        levels = {name: _levels(values) for name, values in (sources | x).items()}
        state = {"levels": levels, "sources": len(sources), "targets": tuple(x)}
        return {**state, **self.learn_models(_matrix(sources | x, levels), state, train)}

    def reads(self, x: Columns, state: State) -> Iterable[str]:
        """The sources and the targets."""
        return list(state["levels"]) if x else ()

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Impute each target from the sources as they were before this step."""
        levels = state["levels"]
        sources = list(levels)[: state["sources"]]
        if any(name not in x for name in sources):
            return ()
        filled = {name: x[name] for name in state["targets"] if name in x}
        missing = {n: at for n, v in filled.items() if len(at := np.flatnonzero(missing_mask(v)))}
        if missing:
            incomplete = np.unique(np.concatenate(list(missing.values())))
            places = {name: np.searchsorted(incomplete, at) for name, at in missing.items()}
            matrix = _matrix({n: x[n][incomplete] for n in sources}, levels)
            found = self.predict(matrix, state, places)
            for name, values in zip(missing, found, strict=True):
                filled[name] = self._filled(x[name], missing[name], values, levels[name])
            if left := {n: count for n in missing if (count := int(missing_mask(filled[n]).sum()))}:
                warn(
                    f"{self.call} leaves {counted(sum(left.values()), 'missing value')} in "
                    f"{listing(left)}, where the columns that it imputes from are missing too. "
                    "Impute those first, or use step_impute_knn()."
                )
        return filled.items()

    def _filled(self, values: Values, missing: Ints, found: Floats, levels: Any) -> Values:
        if not isinstance(values, pd.Categorical):
            values = values.copy()
            values[missing] = found if levels is None else found.astype(bool)
            return values
        values = with_levels(values, levels, bool(values.ordered))
        codes = values.codes.copy()
        codes[missing] = found
        return pd.Categorical.from_codes(codes, dtype=values.dtype)


def _levels(values: Values) -> tuple[Level, ...] | None:
    if isinstance(values, pd.Categorical):
        return levels_of(values)
    return (False, True) if kind_of(values) == "logical" else None


def _matrix(x: Columns, levels: Mapping[str, Any]) -> Floats:
    def numbers(name: str, values: Values) -> Floats:
        if not isinstance(values, pd.Categorical):
            return as_floats(values)
        places = np.array(locate(values.categories.tolist(), levels[name]), dtype=float)
        return map_levels(values, np.where(places < 0, np.nan, places))

    return np.array([numbers(name, values) for name, values in x.items()], ndmin=2).T


class KnnImputer(Imputer):
    """Imputes from nearest neighbors. Its state holds the training rows."""

    name = "impute_knn"
    imputes = True
    checks: ClassVar = {"neighbors": whole}
    ranges: ClassVar = {"neighbors": dials.neighbors()}

    def learn_models(self, matrix: Floats, state: State, train: TrainingData) -> Mapping[str, Any]:
        return {"rows": matrix}

    def predict(self, x: Floats, state: State, missing: Mapping[str, Ints]) -> Iterable[Floats]:
        known, names = state["rows"], list(state["levels"])
        nominal = np.array([levels is not None for levels in state["levels"].values()])
        wanted = np.zeros((len(x), len(missing)), bool)
        for position, rows in enumerate(missing.values()):
            wanted[rows, position] = True
        targets, width = [names.index(name) for name in missing], x.shape[1]
        donors, found = ~np.isnan(known[:, targets]), np.empty(wanted.shape)
        for position, rows, nearest in gower_neighbors(
            known[:, :width], donors, x, wanted, nominal[:width], self.args["neighbors"]
        ):
            near = known[nearest, at := targets[position]]
            found[rows, position] = majority_vote(near) if nominal[at] else near.mean(axis=1)
        return [found[rows, position] for position, rows in enumerate(missing.values())]


class RegressionImputer(Imputer):
    """The base class of imputers with a model for each target, on one-hot encoded sources."""

    supports_missing: ClassVar[bool]

    def learn_model(self, x: Any, y: Floats, weights: Floats, seed: int) -> Any:
        """Fit a model of `y`, which has one column for a number, or one for each level."""
        raise NotImplementedError

    def predict_model(self, model: Any, x: Floats) -> Floats:
        """Predict the columns of `y`."""
        raise NotImplementedError

    def source(self, name: str, values: Floats, state: State) -> Floats:
        """A source as the models take it."""
        return values

    def others(self, matrix: Floats, state: State, target: str) -> dict[str, Source]:
        """The sources of a target, by name, which exclude the target itself."""
        sources = zip(matrix.T[: state["sources"]], state["levels"].items(), strict=False)
        return {
            name: (self.source(name, values, state), len(levels or ()))
            for values, (name, levels) in sources
            if name != target
        }

    def learn_models(self, matrix: Floats, state: State, train: TrainingData) -> Mapping[str, Any]:
        sizes = {name: len(levels or ()) for name, levels in state["levels"].items()}
        check_column_count(sizes, train.row_metadata, self.call)
        weights, models = np.ones(len(train)) if train.counts is None else train.counts, {}
        complete_rows = ~np.isnan(matrix[:, : state["sources"]].max(axis=1))
        usable = (weights > 0) & (complete_rows | self.supports_missing)
        for name in state["targets"]:
            y = matrix[:, list(sizes).index(name)]
            sources = list(self.others(matrix, state, name).values())
            rows = np.flatnonzero(usable & ~np.isnan(y))
            if not len(rows):
                raise DataError(f"{self.call} needs complete rows. Narrow `impute_with`.")
            wide = sum(levels for _, levels in sources) > max(_SPARSE_MIN_LEVELS, 20 * len(sources))
            sparse = wide and complete_rows[rows].all()
            x = (sparse_design if sparse else dense_design)(sources, rows)
            y, seed = indicators(y[rows], sizes[name]).T, derive_seed(train.seed, name)
            models[name] = self.learn_model(x, np.ascontiguousarray(y), weights[rows], seed)
        return {"models": models}

    def design(self, x: Floats, state: State, target: str, rows: Ints) -> Floats:
        """The design matrix for predicting some rows of a target."""
        return dense_design(list(self.others(x, state, target).values()), rows)

    def predict(self, x: Floats, state: State, missing: Mapping[str, Ints]) -> Iterable[Floats]:
        for name, rows in missing.items():
            found = self.predict_model(state["models"][name], self.design(x, state, name, rows))
            yield found[:, 0] if state["levels"][name] is None else found.argmax(axis=1)


class LinearImputer(RegressionImputer):
    """Imputes by least squares."""

    name = "impute_linear"
    kinds = ("numeric",)
    supports_missing = False

    def learn_models(self, matrix: Floats, state: State, train: TrainingData) -> Mapping[str, Any]:
        """`averaged` has the sources in which an unknown level counts as the average row."""
        nominal = (name for name, levels in state["levels"].items() if levels)
        complete = tuple(name for name in nominal if not missing_mask(train.columns[name]).any())
        averaged = () if train.unknown_levels == "missing" else complete
        return {**super().learn_models(matrix, state, train), "averaged": averaged}

    def design(self, x: Floats, state: State, target: str, rows: Ints) -> Floats:
        design, sources = super().design(x, state, target, rows), self.others(x, state, target)
        widths = [levels or 1 for _, levels in sources.values()]
        averaged = np.repeat([name in state["averaged"] for name in sources], widths)
        return np.where(averaged & np.isnan(design), state["models"][target][0], design)

    def learn_model(self, x: Any, y: Floats, weights: Floats, seed: int) -> Any:
        return least_squares(x, y, weights)

    def predict_model(self, model: Any, x: Floats) -> Floats:
        center, slopes, mean = model
        return np.asarray((x - center) @ slopes + mean)


class BaggedImputer(RegressionImputer):
    """Imputes with bagged trees, which scikit-learn grows and the state holds as arrays."""

    name = "impute_bag"
    checks: ClassVar = {"trees": partial(whole, maximum=_MAX_TREES), "seed": optional_seed}
    ranges: ClassVar = {"trees": dials.trees((5, 25))}
    supports_missing = imputes = True

    def learn_models(self, matrix: Floats, state: State, train: TrainingData) -> Mapping[str, Any]:
        sources = dict(zip(state["levels"], matrix.T[: state["sources"]], strict=False))
        found = {
            name: Rescaling.of_predictor(sources[name], "shift_and_scale")
            for name in extreme_columns(sources)
        }
        own = {"rescalings": {name: each for name, each in found.items() if each}}
        return own | {**super().learn_models(matrix, {**state, **own}, train)}

    def source(self, name: str, values: Floats, state: State) -> Floats:
        """Rescale a source whose values would merge in the trees' float32, as times would."""
        return np.asarray(state["rescalings"].get(name, Rescaling()).forward(values))

    def learn_model(self, x: Any, y: Floats, weights: Floats, seed: int) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        # On indicators, squared error is the Gini index, so one kind of tree serves both.
        mean, spread = y.mean(axis=0), float(np.sqrt(y.var(axis=0).mean())) or 1.0
        forest = RandomForestRegressor(
            self.args["trees"],
            min_samples_leaf=min(7, len(y) // 10 + 1),
            min_impurity_decrease=0.002,
            random_state=seed if self.args["seed"] is None else derive_seed(self.args["seed"]),
        )
        target, counts = (y - mean) / spread, None if (weights == 1).all() else weights
        forest.fit(_as_float32(x), target[:, 0] if y.shape[1] == 1 else target, counts)
        return tuple(
            (
                np.column_stack([tree.children_right, tree.children_left]),
                tree.feature.copy(),
                tree.threshold.copy(),
                tree.missing_go_to_left.astype(bool),
                tree.value[:, :, 0] * spread + mean,
            )
            for tree in (each.tree_ for each in forest.estimators_)
        )

    def check_state(self, state: State) -> None:
        for model in state["models"].values():
            for children, feature, *_ in model:
                splits = np.flatnonzero(feature >= 0)
                if children.shape != (len(feature), 2) or np.any(splits >= children[splits].T):
                    raise DataError(f"The trees of {self.call} have a loop.")

    def predict_model(self, model: Any, x: Floats) -> Floats:
        x, total = _as_float32(x), 0.0
        for children, feature, threshold, missing_left, value in model:
            node = np.zeros(len(x), np.intp)
            while len(rows := np.flatnonzero(feature[node] >= 0)):
                at = node[rows]
                seen = x[rows, feature[at]]
                left = np.where(np.isnan(seen), missing_left[at], seen <= threshold[at])
                node[rows] = children[at, left.astype(np.intp)]
            total = total + value[node]
        return np.asarray(total / len(model))


def _as_float32(x: Any) -> Any:
    """Convert a design matrix for the trees. It is clipped in place, so that nothing overflows."""
    values = x if isinstance(x, np.ndarray) else x.data
    values.clip(-1e30, 1e30, out=values)
    return x.astype(np.float32)


def imp_vars(*columns: Selection) -> tuple[Selector, ...]:
    """Choose the columns to impute from. A list of names and selectors does the same.

    Args:
        *columns: Names or selectors of the columns.

    Returns:
        The selection, for the `impute_with` of an imputation step.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 3], "b": [5, 0, 9], "x": [2, 4, None]})
        >>> rec = tb.recipe("~ .", train).step_impute_linear("x", impute_with=tb.imp_vars("a"))
        >>> rec.prep().juice()["x"].round(6).tolist()
        [2.0, 4.0, 6.0]
    """
    if not columns:
        raise SpecError("imp_vars() needs columns: give their names, or a selector.")
    return as_selectors(*columns)


def _sources(impute_with: "Selection | None") -> tuple[Selector, ...]:
    return as_selectors(all_predictors() if impute_with is None else impute_with)


@step_args(KnnImputer)
def step_impute_knn(
    recipe: R,
    /,
    *columns: Selection,
    neighbors: int | Tune = 5,
    impute_with: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Impute missing values from the nearest training rows.

    A number gets the neighbors' mean, and a category their most frequent level. The distance is
    Gower's, which mixes numeric and categorical columns and allows missing values. The prepared
    recipe holds the training rows of these columns.

    Args:
        *columns: Names or selectors of the numeric, categorical or boolean columns to impute.
        neighbors: Number of neighbors. Tunable. Default: 5.
        impute_with: Names or selectors of the columns to impute from. Dates among them are ignored,
            and the outcome is not allowed. Default: all predictors.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 9, 1], "x": [10, 20, 90, None]})
        >>> prepared = tb.recipe("~ .", train).step_impute_knn("x", neighbors=2).prep()
        >>> prepared.bake(train)["x"].tolist()
        [10.0, 20.0, 90.0, 15.0]
    """
    step = KnnImputer.of(columns, options, neighbors=neighbors, impute_with=_sources(impute_with))
    return recipe.with_step(step)


@step_args(LinearImputer)
def step_impute_linear(
    recipe: R,
    /,
    *columns: Selection,
    impute_with: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Impute missing numbers by linear regression on other columns.

    Where one of those columns is missing too, the value stays missing, with a warning.

    Args:
        impute_with: Names or selectors of the columns to impute from. Dates among them are ignored,
            and the outcome is not allowed. Default: all predictors.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 3, 4], "x": [10, 20, 30, None]})
        >>> prepared = tb.recipe("~ .", train).step_impute_linear("x").prep()
        >>> prepared.bake(train)["x"].round(6).tolist()
        [10.0, 20.0, 30.0, 40.0]
    """
    return recipe.with_step(LinearImputer.of(columns, options, impute_with=_sources(impute_with)))


@step_args(BaggedImputer)
def step_impute_bag(
    recipe: R,
    /,
    *columns: Selection,
    trees: int | Tune = 25,
    impute_with: "Selection | None" = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Impute missing values with bagged decision trees on other columns.

    Those columns may have missing values too.

    Args:
        *columns: Names or selectors of the numeric, categorical or boolean columns to impute.
        trees: Number of trees for each imputed column. Tunable. Default: 25.
        impute_with: Names or selectors of the columns to impute from. Dates among them are ignored,
            and the outcome is not allowed. Default: all predictors.
        seed: Seed of the random sampling. Default: derived from the seed of the fit, or of `prep`.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 9] * 20, "x": [10, 90] * 20})
        >>> prepared = tb.recipe("~ .", train).step_impute_bag("x", trees=3).prep()
        >>> prepared.bake(pd.DataFrame({"a": [9], "x": [None]}))["x"].round(6).tolist()
        [90.0]
    """
    sources = _sources(impute_with)
    step = BaggedImputer.of(columns, options, trees=trees, impute_with=sources, seed=seed)
    return recipe.with_step(step)
