"""Draw where a classifier of two predictors predicts each class."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats, Values, as_floats
from tidyboost.data.frames import NewData, with_text_names
from tidyboost.data.levels import MISSING
from tidyboost.data.schema import Field, Schema
from tidyboost.errors import DataError, SpecError, listing
from tidyboost.fitting.prediction import predict
from tidyboost.fitting.state import FitState
from tidyboost.inspection.perturbation import Explained, predictors_of, readers
from tidyboost.plots.regions import Axis, plot_regions

if TYPE_CHECKING:
    from plotnine import ggplot

MARGIN = 0.04


def plot_decision_regions(model: Explained, /, data: NewData, *, resolution: int = 200) -> "ggplot":
    """Colour the plane of a classifier's two predictors by predicted class, under the rows.

    Args:
        model: A fitted classifier that reads two columns, of numbers or levels.
        data: The rows to draw, whose range is the plane's. They are coloured by their outcome.
        resolution: The number of steps along a numeric axis.

    Example:
        `decision_tree(mode="classification").fit("y ~ a + b", d).plot_decision_regions(d)`
    """
    first, fields = readers(model)[0], predictors_of(model)
    reader, outcome, steps = first.reader, first.outcome, whole("resolution", resolution, 2, 2000)
    names, frame = list(fields), with_text_names(reader.frame(data))
    if not outcome.levels:
        raise SpecError(f"Decision regions need a classifier, but {outcome.name!r} is a number.")
    if len(names) != 2:
        raise SpecError(
            f"Decision regions need a model of two predictors, not {listing(names)}. "
            "Fit one on two of them, as in 'y ~ a + b'."
        )
    columns = Schema(fields).conform(frame, names)
    axes = [_axis(name, fields[name]) for name in names]
    rows = pd.DataFrame({"x": _places(columns[names[0]]), "y": _places(columns[names[1]])})
    rows["group"] = MISSING
    if reader.has_outcome(frame):
        processed = first.engine_fit.input_pipeline.process(reader.read(frame, outcome=True))
        rows["group"] = outcome.encode(processed.y)
    rows = rows[np.isfinite(rows["x"]) & np.isfinite(rows["y"])]
    if rows.empty:
        raise DataError(f"No row of `data` has a value for both of {listing(names)}.")

    ticks = [_ticks(axis, rows[side], steps) for axis, side in zip(axes, "xy", strict=True)]
    x, y = (side.ravel() for side in np.meshgrid(*ticks))
    grid = {axis.name: _values(axis, at) for axis, at in zip(axes, (x, y), strict=True)}
    points = pd.DataFrame(grid)
    classes = predict(model, points) if isinstance(model, FitState) else model.predict(points)
    predicted = classes[".pred_class"].cat.codes
    for axis, side, jitter in zip(
        axes, "xy", np.random.default_rng(0).random((2, len(rows))), strict=True
    ):
        rows[side] += 0.7 * (jitter - 0.5) * bool(axis.levels)
    cells = pd.DataFrame({"x": x, "y": y, "group": predicted})
    return plot_regions(cells, rows, axes, Axis(outcome.name, outcome.levels))


def _axis(name: str, field: Field) -> Axis:
    if field.kind == "date":
        raise SpecError(
            f"{name!r} holds dates. Fit the model on a number, such as days, to draw it."
        )
    return Axis(name, (False, True) if field.kind == "logical" else field.levels)


def _places(values: Values) -> Floats:
    if isinstance(values, pd.Categorical):
        return np.where(values.codes == MISSING, np.nan, values.codes)
    return as_floats(values)


def _ticks(axis: Axis, places: "pd.Series[float]", steps: int) -> Floats:
    if axis.levels:
        return np.arange(len(axis.levels), dtype=float)
    margin = MARGIN * (places.max() - places.min()) or 0.5
    return np.linspace(places.min() - margin, places.max() + margin, steps)


def _values(axis: Axis, places: Floats) -> Any:
    return pd.Series(axis.levels).array.take(places.astype(int)) if axis.levels else places
