"""Partial dependence: a model's mean prediction as a function of one column or two."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.arguments import require_known, whole
from tidyboost.data.columns import Columns, Floats, Values, kind_of, missing_mask
from tidyboost.data.frames import NewData, free_name
from tidyboost.data.prediction import Prediction
from tidyboost.data.schema import Field
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.fitting.prediction import context_for, path_points
from tidyboost.inspection.perturbation import (
    Blended,
    ColumnOverride,
    Explainable,
    PerturbedPredictor,
    explained_models,
)
from tidyboost.protocols.engine import Args

_TAIL = 0.05


def partial_dependence(
    model: Explainable,
    /,
    data: NewData,
    column: str | Sequence[str],
    *,
    grid: Iterable[Any] | Mapping[str, Iterable[Any]] | None = None,
    grid_resolution: int | None = None,
    **values: Any,
) -> pd.DataFrame:
    """Compute how the mean prediction depends on one column, or on two together.

    For each value of a grid, the column is set to that value in every row of `data`, and the
    predictions are averaged. In classification the result is the mean probability of each class,
    or for a model without probabilities the fraction of rows that get that class. With two classes
    only the event is reported, if it is known. Quantile regression gives the mean of each quantile,
    and censored regression the mean predicted time. Each row keeps its own offset, if the model
    has one. Pass the result to `autoplot` to plot it.

    Args:
        model: A fitted model or model stack.
        data: The rows to average over.
        column: The name of a predictor, as it is in the table before any recipe, or a list of two
            names. Two get every combination of their values.
        grid: The values to try, or a dict of them by column. Default: a column's distinct values,
            or if a numeric one has more than `grid_resolution`, that many even steps from its 5th
            to its 95th percentile.
        grid_resolution: Maximum number of values in the default grid of a numeric or date column.
            Default: 50, or 20 for each of two columns.
        **values: Values of `trees`, `neighbors` or `penalty` to compare, as in `multi_predict`.

    Returns:
        A data frame with the columns' values, any parameters, the class as `.level` in
        classification or the `.quantile_level`, and the mean prediction as `.yhat`.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
        >>> model = tb.linear_reg().fit("y ~ x", train)
        >>> model.partial_dependence(train, "x", grid=[0.0, 10.0]).round(1)
              x  .yhat
        0   0.0    0.5
        1  10.0   18.5
    """
    if values and isinstance(model, Blended):
        raise SpecError(f"A blend has no {listing(values)} to compare. Ask one of its members.")
    predictor = PerturbedPredictor.of(model, data)
    model = predictor.model
    tried = _grid(predictor, column, grid, grid_resolution)
    points, count = path_points(model, values) if values else [{}], len(predictor.rows)
    classes, weights = len(model.outcome.levels), predictor.weights
    for each in explained_models(predictor.explained):
        predictor.batch(each)  # for its warnings

    codes = np.column_stack([pd.factorize(each)[0] for each in tried.values()])
    _, distinct, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    quantiles = np.array(model.outcome.quantile_levels)
    means = np.empty((len(points), max(classes, len(quantiles), 1), len(distinct)))
    for block in predictor.blocks(len(distinct)):
        copies = np.arange(block.start, block.stop)
        rows = np.tile(np.arange(count), len(copies)) if len(copies) > 1 else None
        positions = distinct[copies.repeat(count)]
        change = ColumnOverride(rows, {name: each[positions] for name, each in tried.items()})
        for position, prediction in _predict_path(predictor, change, points):
            means[position, :, block] = _means(prediction, classes, count, weights)

    event = model.named_outcome.event if classes == 2 else None
    shown = np.arange(means.shape[1]) if event is None else np.array([event])
    point, level, step = np.indices((len(points), len(shown), len(codes))).reshape(3, -1)
    added: Columns = {key: np.array([each[key] for each in points])[point] for key in values}
    if model.outcome.mode == "classification":
        added[".level"] = model.outcome.classes(shown[level])
    elif len(quantiles):
        added[".quantile_level"] = quantiles[level]
    added[".yhat"] = means[:, shown][:, :, inverse.ravel()].ravel()
    own = {free_name(name, added): each[step] for name, each in tried.items()}
    table = pd.DataFrame({**own, **added})
    if len(own) > 1:  # or `autoplot` could not tell the second column from a parameter
        table.attrs["columns"] = list(own)
    return table


def _grid(predictor: PerturbedPredictor, column: object, grid: Any, steps: int | None) -> Columns:
    """Every combination of the values to try, with a column for each name."""
    names = list(map(str, column if isinstance(column, list | tuple) else [column]))
    if len(names) not in (1, 2) or len(set(names)) < len(names):
        raise SpecError("`column` must name one column, or two different ones in a list.")
    steps = whole("grid_resolution", (50, 20)[len(names) - 1] if steps is None else steps, 2)
    if grid is not None and not isinstance(grid, Mapping):
        if len(names) > 1:
            raise SpecError(f"For two columns `grid` is a dict, as in {{{names[0]!r}: [1, 2]}}.")
        grid = {names[0]: grid}
    given, axes = {str(name): each for name, each in (grid or {}).items()}, {}
    require_known(given, names, "`grid` has values for a column that is not explained:")
    for name in names:
        observed = predictor.column(name)
        if name in given:
            axes[name] = _conformed(name, given[name], predictor.predictors[name])
        else:
            axes[name] = _default_grid(name, observed, steps)
    positions = np.indices([len(each) for each in axes.values()]).reshape(len(axes), -1)
    return {name: axes[name][at] for name, at in zip(names, positions, strict=True)}


def _predict_path(
    predictor: PerturbedPredictor, change: ColumnOverride, points: Sequence[Args]
) -> Iterable[tuple[int, Prediction]]:
    if isinstance(predictor.explained, Blended):
        return [(0, predictor.predict(change))]
    batch = predictor.batch(predictor.model, change)
    return predictor.model.engine_fit.predict_path(batch, points, context_for(batch))


def _default_grid(name: str, values: Values, steps: int) -> Values:
    known = values[np.isfinite(values) if kind_of(values) == "numeric" else ~missing_mask(values)]
    if not len(known):
        raise DataError(f"Column {name!r} has no values in `data`. Give some with grid=.")
    distinct: Any = pd.Series(known).drop_duplicates().sort_values().array
    if kind_of(values) == "date":
        return distinct[np.unique(np.linspace(0, len(distinct) - 1, steps).round().astype(int))]
    if kind_of(values) != "numeric":
        return distinct
    if len(distinct) <= steps:
        return distinct.to_numpy()
    low, high = np.quantile(known, [_TAIL, 1 - _TAIL])
    return np.linspace(*((low, high) if low < high else (distinct[0], distinct[-1])), steps)


def _conformed(name: str, grid: Iterable[Any], field: Field) -> Values:
    if not pd.api.types.is_list_like(grid) or not (listed := list(grid)):
        raise SpecError("`grid` must list the column's values. For a count, use grid_resolution=.")
    values = field.conform(name, pd.Series(listed))
    if field.levels and (unseen := values.categories[len(field.levels) :].tolist()):
        raise SpecError(f"`grid` has {unseen[0]!r}, which {name!r} did not hold in training.")
    return values


def _means(prediction: Prediction, classes: int, rows: int, weights: Floats | None) -> Floats:
    """The mean prediction of the rows that were scored, by class or quantile and by table copy."""
    values = np.atleast_2d((prediction.estimate if prediction.prob is None else prediction.prob).T)
    if classes and prediction.prob is None:
        values = values == np.arange(classes)[:, None]
    scored = ~prediction.missing.reshape(-1, rows)
    counts = scored if weights is None else scored * weights
    totals = (np.where(scored, values.reshape(len(values), -1, rows), 0) * counts).sum(axis=2)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / counts.sum(axis=1))
