"""A model's mean prediction, as one column runs through its values."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.columns import Columns, Floats, Values, kind_of, missing_mask
from tidyboost.data.frames import NewData, free_name
from tidyboost.data.prediction import Prediction
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.fitting.prediction import context_for, path_points
from tidyboost.inspection.perturbation import (
    Blended,
    ColumnOverride,
    Explained,
    PerturbedPredictor,
    readers,
)
from tidyboost.protocols.engine import Args

_TAIL = 0.05


def partial_dependence(
    model: Explained,
    /,
    data: NewData,
    column: str,
    *,
    grid: Iterable[Any] | None = None,
    grid_resolution: int = 50,
    **values: Any,
) -> pd.DataFrame:
    """The mean prediction, `.yhat`, with a column set to each of its values in every row.

    In classification it is the probability of the class in `.level`, or for a model with no
    probabilities the share of rows that it gives that class. Of two classes only the event is
    given, if that is known. `autoplot` draws the frame.

    Args:
        model: A fitted model.
        data: The rows to average over.
        column: One of the table's own columns.
        grid: The values to set it to. By default all that it has, or if a numeric column has more
            than `grid_resolution`, that many even steps from its 5th to its 95th percentile.
        grid_resolution: The most values of a numeric or date column to try.
        **values: Values of `trees`, `neighbors` or `penalty` to compare, as in `multi_predict`.

    Example:
        `autoplot(model.partial_dependence(spam, "charDollar", trees=[10, 100, 500]))`
    """
    if values and isinstance(model, Blended):
        raise SpecError(f"A blend has no {listing(values)} to compare. Ask one of its members.")
    probe = PerturbedPredictor.of(model, data)
    model = probe.model
    own, name = probe.column(column), str(column)
    steps = whole("grid_resolution", grid_resolution, 2)
    tried = _grid(name, own, steps) if grid is None else _given(probe, name, grid)
    points, count = path_points(model, values) if values else [{}], len(probe.rows)
    classes, weights = len(model.outcome.levels), probe.weights
    for each in readers(probe.whole):
        probe.batch(each)  # for its warnings

    kinds = pd.factorize(tried)[0]
    _, first, stand_ins = np.unique(kinds, return_index=True, return_inverse=True)
    needed = tried[first]
    means = np.empty((len(points), max(classes, 1), len(needed)))
    for block in probe.blocks(len(needed)):
        at = np.arange(block.start, block.stop)
        rows = np.tile(np.arange(count), len(at)) if len(at) > 1 else None
        change = ColumnOverride(rows, name, needed[at.repeat(count)])
        for position, prediction in _along(probe, change, points):
            means[position, :, block] = _means(prediction, classes, count, weights)

    event = model.named_outcome.event if classes == 2 else None
    shown = np.arange(means.shape[1]) if event is None else np.array([event])
    point, level, step = np.indices((len(points), len(shown), len(tried))).reshape(3, -1)
    ours: Columns = {key: np.array([each[key] for each in points])[point] for key in values}
    if classes:
        ours[".level"] = model.outcome.classes(shown[level])
    ours[".yhat"] = means[:, shown][:, :, stand_ins].ravel()
    return pd.DataFrame({free_name(name, ours): tried[step], **ours})


def _along(
    probe: PerturbedPredictor, change: ColumnOverride, points: Sequence[Args]
) -> Iterable[tuple[int, Prediction]]:
    if isinstance(probe.whole, Blended):
        return [(0, probe.predict(change))]
    batch = probe.batch(probe.model, change)
    return probe.model.engine_fit.predict_path(batch, points, context_for(batch))


def _grid(name: str, values: Values, steps: int) -> Values:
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


def _given(probe: PerturbedPredictor, name: str, grid: Iterable[Any]) -> Values:
    if not pd.api.types.is_list_like(grid) or not (listed := list(grid)):
        raise SpecError("`grid` must list the column's values. For a count, use grid_resolution=.")
    field = probe.predictors[name]
    values = field.conform(name, pd.Series(listed))
    if field.levels and (unseen := values.categories[len(field.levels) :].tolist()):
        raise SpecError(f"`grid` has {unseen[0]!r}, which {name!r} did not hold in training.")
    return values


def _means(prediction: Prediction, classes: int, rows: int, weights: Floats | None) -> Floats:
    """By class and copy of the table, the mean over the rows that could be scored."""
    values = prediction.estimate[None] if prediction.prob is None else prediction.prob.T
    if classes and prediction.prob is None:
        values = values == np.arange(classes)[:, None]
    scored = ~prediction.missing.reshape(-1, rows)
    counts = scored if weights is None else scored * weights
    totals = (np.where(scored, values.reshape(len(values), -1, rows), 0) * counts).sum(axis=2)
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / counts.sum(axis=1))
