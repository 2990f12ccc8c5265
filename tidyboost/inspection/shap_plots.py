"""Gather SHAP values and the columns' own values, for a beeswarm plot or a waterfall."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.arguments import whole
from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.frames import NewData
from tidyboost.data.levels import UNSEEN, label, locate
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError, counted, listing
from tidyboost.fitting.prediction import read_design
from tidyboost.fitting.state import MODEL_ARGS, FitState
from tidyboost.inspection.shap import contributions, margin_levels
from tidyboost.plots.shap import plot_beeswarm, plot_waterfall

if TYPE_CHECKING:
    from plotnine import ggplot

_MAX_ROWS = 2000
_ARGS = MODEL_ARGS | {"num_features": "The number of columns to draw. Default: 10."}


@shared_args(_ARGS)
def plot_shap_beeswarm(
    model: FitState, /, new_data: NewData, *, num_features: int = 10, level: object = None
) -> "ggplot":
    """Plot the SHAP values of the columns that matter most, with a point for each row.

    A point's colour shows whether the column is low or high in that row, and is grey for a missing
    value or a category. Of a large table, 2,000 evenly spaced rows are drawn.

    Args:
        level: The class or the quantile level to explain. Default: the event of two classes, or
            else each, in a panel of its own.

    Returns:
        A plotnine plot.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ X", sine)
        >>> len(model.plot_shap_beeswarm(sine).data)
        200
    """
    count, design = whole("num_features", num_features), read_design(model, new_data)[1].design
    design = design.take(np.linspace(0, len(design) - 1, min(len(design), _MAX_ROWS)).astype(int))
    sizes = sum(
        abs(_of_level(model, part, level)[0]).sum(axis=(0, 1))
        for part in contributions(model, design)
    )
    top = np.argsort(-np.asarray(sizes)[:-1], kind="stable")[:count]
    # Only these columns are kept, as all those of a text model might not fit in memory.
    parts = [_of_level(model, part[:, :, top], level) for part in contributions(model, design)]
    values, levels = np.concatenate([part for part, _ in parts]), parts[0][1]
    categories = np.array(design.encoder.level_counts)[top] > 0
    colours = np.where(categories, np.nan, _columns(design, top))
    return plot_beeswarm(values, colours, [design.encoder.names[at] for at in top], levels)


@shared_args(_ARGS)
def plot_shap_waterfall(
    model: FitState, /, new_data: NewData, *, num_features: int = 10, level: object = None
) -> "ggplot":
    """Plot how each column moves one row's prediction, from the baseline to the model's raw score.

    Args:
        new_data: A table of one row, such as `test.iloc[[0]]`.
        num_features: The number of columns to draw. The others share one more bar. Default: 10.
        level: The class or the quantile level to explain. Default: the event of two classes, the
            class with the highest score of several, or the middle one of the quantile levels.

    Returns:
        A plotnine plot.

    Examples:
        >>> sine = tb.datasets.sine()
        >>> model = tb.boost_tree("regression", trees=5).fit("Y ~ X", sine)
        >>> model.plot_shap_waterfall(pd.DataFrame({"X": [1.5]})).data["label"].tolist()
        ['X = 1.5']
    """
    count, (frame, batch) = whole("num_features", num_features), read_design(model, new_data)
    if len(frame) != 1:
        raise DataError(
            f"A waterfall explains one row, but `new_data` has {len(frame):,}. Choose one, as in "
            "data.iloc[[0]], or draw them all with plot_shap_beeswarm()."
        )
    (found,), levels = _of_level(model, next(contributions(model, batch.design)), level)
    margin = len(found) // 2 if model.outcome.quantile_levels else int(found.sum(axis=1).argmax())
    values, bias = found[margin, :-1], float(found[margin, -1])
    order = np.argsort(-abs(values), kind="stable")
    top, rest = order[:count], order[count:]
    steps = pd.DataFrame({"label": _described(batch.design, top), "value": values[top]})
    if len(rest):
        steps.loc[len(steps)] = [counted(len(rest), "other column"), values[rest].sum()]
    return plot_waterfall(steps, bias, levels[margin])


def _of_level(model: FitState, values: Floats, level: Any) -> tuple[Floats, list[Any]]:
    """SHAP values by row, margin and column, for one level or all, and those margins' levels."""
    own = margin_levels(model, values.shape[1])
    if level is None:
        return values, [None] if own is None else list(own)
    if own is None:
        raise SpecError("`level` chooses a class or a quantile level, and this model has neither.")
    levels = list(own)
    if len(levels) == 1 and len(model.outcome.levels) == 2:  # the other's log odds are opposite
        levels += [each for each in model.outcome.levels if each != levels[0]]
        values = np.concatenate([values, -values], axis=1)
    if not np.isscalar(level) or (at := locate([level], levels)[0]) == UNSEEN:
        raise SpecError(f"`level` must be one of {listing(levels)}, not {level!r}.")
    return values[:, [at]], [levels[at]]


def _columns(design: DesignMatrix, positions: Ints) -> Floats:
    """Some columns of the matrix, in the user's units."""
    matrix = np.concatenate([part.matrix()[:, positions] for part in design.parts()])
    for at, position in enumerate(positions):
        if rescaling := design.encoder.rescalings.get(design.encoder.names[position]):
            matrix[:, at] = rescaling.backward(matrix[:, at])
    return matrix


def _described(design: DesignMatrix, positions: Ints) -> list[str]:
    """The names of some columns, each with its value in the first row."""
    encoder, labels = design.encoder, []
    for position, value in zip(positions, _columns(design, positions)[0], strict=True):
        name, shown = encoder.names[position], "NA" if np.isnan(value) else f"{value:.7g}"
        if encoder.level_counts[position] and value >= 0:
            shown = label(encoder.levels[name][int(value)])
        labels.append(f"{name} = {shown}")
    return labels
