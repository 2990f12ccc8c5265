"""Plot the decision regions of a classifier with two predictors."""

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
from tidyboost.inspection.perturbation import Explainable, explained_models, predictors_of
from tidyboost.plots.regions import Axis, plot_regions

if TYPE_CHECKING:
    from plotnine import ggplot

_MARGIN = 0.04


def plot_decision_regions(
    model: Explainable, /, data: NewData, *, resolution: int = 200
) -> "ggplot":
    """Plot the class that a model of two predictors predicts at each point of their plane.

    The rows of `data` are drawn on top, coloured by their outcome if the table has it.

    Args:
        model: A fitted classifier or model stack with two predictors, numeric or categorical.
        data: The rows to draw. Their range sets the limits of the axes.
        resolution: Number of grid points along a numeric axis, from 2 to 2,000. Default: 200.

    Returns:
        A plotnine plot.

    Examples:
        >>> train = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4], "y": list("nnyy")})
        >>> model = tb.decision_tree("classification").fit("y ~ a + b", train)
        >>> from plotnine import labs
        >>> plot = model.plot_decision_regions(train, resolution=20) + labs(title="One tree")
        >>> plot.labels.title
        'One tree'
    """
    first, fields = explained_models(model)[0], predictors_of(model)
    reader, outcome, steps = first.reader, first.outcome, whole("resolution", resolution, 2, 2000)
    names, frame = list(fields), with_text_names(reader.frame(data))
    if outcome.mode != "classification":
        raise SpecError(f"Decision regions need a classifier, but {outcome.name!r} is a number.")
    if any(each.reader.inputs.offsets for each in explained_models(model)):
        raise SpecError(
            "With an offset, each row has decision regions of its own. Use partial_dependence()."
        )
    if len(names) != 2:
        raise SpecError(
            f"Decision regions need a model of two predictors, not {listing(names)}. "
            "Fit one on two of them, as in 'y ~ a + b'."
        )
    columns = Schema(fields).conform(frame, names)
    axes = [_axis(name, fields[name]) for name in names]
    across, up = (_coordinates(columns[name]) for name in names)
    rows = pd.DataFrame({"x": across, "y": up, "group": MISSING})
    if reader.has_outcome(frame):
        processed = first.engine_fit.input_pipeline.process(reader.read(frame, outcome=True))
        rows["group"] = outcome.encode(processed.y)
    rows = rows[np.isfinite(rows["x"]) & np.isfinite(rows["y"])]
    if rows.empty:
        raise DataError(f"No row of `data` has a value for both of {listing(names)}.")

    ticks = [_grid_points(axis, rows[side], steps) for axis, side in zip(axes, "xy", strict=True)]
    x, y = (side.ravel() for side in np.meshgrid(*ticks))
    points = pd.DataFrame({names[0]: _values(axes[0], x), names[1]: _values(axes[1], y)})
    classes = predict(model, points) if isinstance(model, FitState) else model.predict(points)
    predicted = classes[".pred_class"].cat.codes
    jitters = np.random.default_rng(0).random((2, len(rows)))  # spreads the rows within a level
    for axis, side, jitter in zip(axes, "xy", jitters, strict=True):
        rows[side] += 0.7 * (jitter - 0.5) * bool(axis.levels)
    cells = pd.DataFrame({"x": x, "y": y, "group": predicted})
    return plot_regions(cells, rows, axes, Axis(outcome.name, outcome.levels))


def _axis(name: str, field: Field) -> Axis:
    if field.kind == "date":
        raise SpecError(
            f"{name!r} holds dates. Fit the model on a number, such as days, to draw it."
        )
    return Axis(name, (False, True) if field.kind == "logical" else field.levels)


def _coordinates(values: Values) -> Floats:
    if isinstance(values, pd.Categorical):
        return np.where(values.codes == MISSING, np.nan, values.codes)
    return as_floats(values)


def _grid_points(axis: Axis, coordinates: "pd.Series[float]", steps: int) -> Floats:
    if axis.levels:
        return np.arange(len(axis.levels), dtype=float)
    margin = _MARGIN * (coordinates.max() - coordinates.min()) or 0.5
    return np.linspace(coordinates.min() - margin, coordinates.max() + margin, steps)


def _values(axis: Axis, ticks: Floats) -> Any:
    return pd.Series(axis.levels).array.take(ticks.astype(int)) if axis.levels else ticks
