"""Fill a column's gaps from the rest of the row: by neighbours, a line or bagged trees."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Unpack

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.selectors import Selection, Selector, all_predictors, as_selectors
from tidyboost.errors import DataError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tune
from tidyboost.recipes.checks import own_seed
from tidyboost.recipes.imputing import Imputer
from tidyboost.recipes.nearness import commonest, gower, nearest_of
from tidyboost.recipes.operation import Options, R, State
from tidyboost.recipes.steps.dummies import refuse_many
from tidyboost.recipes.training import Training
from tidyboost.seeds import derive_seed

_CHUNK_CELLS = 2**18


class Neighbors(Imputer):
    name = "impute_knn"
    checks: ClassVar = {"neighbors": whole}
    ranges: ClassVar = {"neighbors": dials.neighbors()}

    def learn_models(self, matrix: Floats, state: State, train: Training) -> Mapping[str, Any]:
        return {"rows": matrix}

    def predict(self, x: Floats, state: State, holes: Mapping[str, Ints]) -> Iterable[Floats]:
        known, names = state["rows"], list(state["levels"])
        nominal = np.array([levels is not None for levels in state["levels"].values()])
        distances = gower(known[:, : x.shape[1]], nominal[: x.shape[1]], np.isnan(x.sum(axis=0)))
        found = {name: np.empty(len(x)) for name in holes}
        wanted = np.zeros((len(x), len(holes)), bool)
        for position, rows in enumerate(holes.values()):
            wanted[rows, position] = True
        asking = np.flatnonzero(wanted.any(axis=1))
        targets = np.array([names.index(name) for name in holes])
        barred = np.where(np.isnan(known[:, targets].T), np.inf, 0)
        counts = np.minimum(self.args["neighbors"], (barred == 0).sum(axis=1))
        step = max(_CHUNK_CELLS // len(known), 4)
        for rows in np.split(asking, range(step, len(asking), step)):
            block = distances(x[rows])
            for position in np.flatnonzero(wanted[rows].any(axis=0)).tolist():
                some, at = wanted[rows, position], targets[position]
                near = known[nearest_of(block[some] + barred[position], counts[position]), at]
                found[names[at]][rows[some]] = commonest(near) if nominal[at] else near.mean(axis=1)
        return [found[name][rows] for name, rows in holes.items()]


class Regressions(Imputer):
    """An imputer with a model for each target, on the other sources with levels as indicators."""

    def learn_model(self, x: Floats, y: Floats, weights: Floats, seed: int) -> Any:
        """A model of `y`, which has one column for a number, or one for each level."""
        raise NotImplementedError

    def predict_model(self, model: Any, x: Floats) -> Floats:
        """Estimates of the columns of `y`."""
        raise NotImplementedError

    def learn_models(self, matrix: Floats, state: State, train: Training) -> Mapping[str, Any]:
        sizes = {name: len(levels or ()) for name, levels in state["levels"].items()}
        if any(sizes.values()):
            refuse_many(sum(sizes.values()), self.call, max(sizes, key=sizes.__getitem__))
        weights, models = np.ones(len(train)) if train.counts is None else train.counts, {}
        for name in state["targets"]:
            y = matrix[:, list(sizes).index(name)]
            known = ~np.isnan(y) & (weights > 0)
            x, y = _design(matrix, known, state, name), _indicators(y[known], sizes[name])
            models[name] = self.learn_model(x, y, weights[known], derive_seed(train.seed, name))
        return {"models": models}

    def predict(self, x: Floats, state: State, holes: Mapping[str, Ints]) -> Iterable[Floats]:
        for name, rows in holes.items():
            found = self.predict_model(state["models"][name], _design(x, rows, state, name))
            yield found[:, 0] if state["levels"][name] is None else found.argmax(axis=1)


class Linear(Regressions):
    name = "impute_linear"
    kinds = ("numeric",)

    def learn_model(self, x: Floats, y: Floats, weights: Floats, seed: int) -> Any:
        if not (whole_rows := ~np.isnan(x).any(axis=1)).any():
            raise DataError(f"{self.call} needs rows with no gaps. Narrow `impute_with`.")
        if not whole_rows.all():
            x, y, weights = x[whole_rows], y[whole_rows], weights[whole_rows]
        center, mean = (weights @ each / weights.sum() for each in (x, y))
        roots = np.sqrt(weights)[:, None]
        x = (x - center) * roots
        lengths = np.sqrt(np.einsum("ij,ij->j", x, x))
        lengths[lengths <= 1e-12 * np.abs(center) * np.sqrt(weights.sum())] = np.inf
        slopes = np.linalg.lstsq(x / lengths, (y - mean) * roots, rcond=1e-9)[0]
        return center, slopes / lengths[:, None], mean

    def predict_model(self, model: Any, x: Floats) -> Floats:
        center, slopes, mean = model
        return np.asarray((x - center) @ slopes + mean)


class Bag(Regressions):
    name = "impute_bag"
    checks: ClassVar = {"trees": whole, "seed": own_seed}
    ranges: ClassVar = {"trees": dials.trees((5, 25))}

    def learn_model(self, x: Floats, y: Floats, weights: Floats, seed: int) -> Any:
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
        forest.fit(_single(x), target[:, 0] if y.shape[1] == 1 else target, counts)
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
        x, total = _single(x), 0.0
        for children, feature, threshold, gaps_left, value in model:
            node = np.zeros(len(x), np.intp)
            while len(rows := np.flatnonzero(feature[node] >= 0)):
                at = node[rows]
                seen = x[rows, feature[at]]
                left = np.where(np.isnan(seen), gaps_left[at], seen <= threshold[at])
                node[rows] = children[at, left.astype(np.intp)]
            total = total + value[node]
        return np.asarray(total / len(model))


def _design(matrix: Floats, rows: Any, state: State, target: str) -> Floats:
    sources = enumerate(list(state["levels"].items())[: state["sources"]])
    parts = [
        _indicators(matrix[:, at][rows], len(v or ())) for at, (n, v) in sources if n != target
    ]
    return np.vstack([part.T for part in parts]).T


def _indicators(values: Floats, levels: int) -> Floats:
    values = values[:, None]
    return np.where(np.isnan(values), np.nan, values == np.arange(levels)) if levels else values


def _single(x: Floats) -> Floats:
    return x.clip(-1e30, 1e30).astype(np.float32)


def _sources(impute_with: "Selection | None") -> tuple[Selector, ...]:
    return as_selectors(all_predictors() if impute_with is None else impute_with)


def step_impute_knn(
    recipe: R,
    /,
    *columns: Selection,
    neighbors: int | Tune = 5,
    impute_with: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Fill gaps with the mean, or commonest level, of the nearest training rows.

    Nearness is Gower's distance over the `impute_with` columns, by default all predictors.
    """
    step = Neighbors.of(columns, options, neighbors=neighbors, impute_with=_sources(impute_with))
    return recipe.with_operation(step)


def step_impute_linear(
    recipe: R,
    /,
    *columns: Selection,
    impute_with: "Selection | None" = None,
    **options: Unpack[Options],
) -> R:
    """Fill the gaps of numeric columns by linear regression on the `impute_with` columns."""
    return recipe.with_operation(Linear.of(columns, options, impute_with=_sources(impute_with)))


def step_impute_bag(
    recipe: R,
    /,
    *columns: Selection,
    trees: int | Tune = 25,
    impute_with: "Selection | None" = None,
    seed: int | None = None,
    **options: Unpack[Options],
) -> R:
    """Fill gaps with bagged trees on the `impute_with` columns, which may have gaps too."""
    step = Bag.of(columns, options, trees=trees, impute_with=_sources(impute_with), seed=seed)
    return recipe.with_operation(step)
