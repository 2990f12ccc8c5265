"""Plot SHAP values: many rows as a beeswarm, or one as a waterfall."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.data.columns import Floats
from tidyboost.data.levels import label
from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

_LOW, _HIGH = style.COLOURS[:2]
_MIDDLE = "#A04FB5"  # a blend of those two would be as grey as a missing value
_MISSING = "#A6A6A6"
_BINS = 60


def plot_beeswarm(
    values: Floats, columns: Floats, names: list[str], levels: Sequence[object]
) -> "ggplot":
    """Draw `values`, by row, level and column, in the colours of the `columns`' own values."""
    import plotnine as p9

    row, level, column = np.indices(values.shape).reshape(3, -1)
    data = pd.DataFrame({"x": values.ravel(), "column": column, "level": level})
    data["y"] = _offsets(data) - column
    data["colour"] = _scaled(pd.DataFrame(columns))[row, column]
    data["panel"] = style.categories(pd.Categorical.from_codes(level, pd.Index(map(str, levels))))
    labels = style.unique_labels(style.text(name, 36) for name in names)
    subject = f" for {label(levels[0])}" if len(levels) == 1 and levels[0] is not None else ""
    plot: ggplot = (
        style.plot(data, p9.aes("x", "y", color="colour"))
        + p9.geom_vline(xintercept=0, color=style.GUIDE)
        + p9.geom_point(size=1.3, alpha=0.8, stroke=0)
        + p9.scale_y_continuous(breaks=[-at for at in range(len(names))], labels=list(labels))
        + p9.scale_color_gradientn(
            [_LOW, _MIDDLE, _HIGH],
            limits=(0, 1),
            breaks=[0, 1],
            labels=["low", "high"],
            na_value=_MISSING,
        )
        + p9.labs(x=style.text(f"SHAP value{subject}", 60), y="", color="Column's\nvalue")
    )
    across = min(len(levels), 3)
    if len(levels) > 1:
        plot += p9.facet_wrap("panel", ncol=across)
    panel = 0.3 + len(names) * (0.2 + 0.13 * style.lines_in(labels))
    height = 0.7 + panel * math.ceil(len(levels) / across)
    return plot + style.theme(max(7, 3 + 2.3 * across), max(height, 2.8))


def _offsets(data: pd.DataFrame) -> Floats:
    """Pile points with nearly equal `x` above and below their line, which shows their density."""
    bins = (data["x"] * (_BINS / (np.ptp(data["x"]) or 1))).round()
    place = data.groupby(["level", "column", bins]).cumcount()
    offsets: pd.Series[int] = (place + 1) // 2 * np.where(place % 2, 1, -1)
    widest = offsets.abs().groupby([data["level"], data["column"]]).transform("max")
    return np.asarray(0.4 * offsets / widest.clip(lower=5))


def _scaled(columns: pd.DataFrame) -> Floats:
    """Each column from 0 to 1 between its 5th and 95th percentiles, or else between its ends."""
    columns = columns.where(np.isfinite(columns))
    low, high = columns.quantile(0.05), columns.quantile(0.95)
    low, high = low.where(low < high, columns.min()), high.where(low < high, columns.max())
    return ((columns - low) / (high - low)).clip(0, 1).to_numpy()


def plot_waterfall(steps: pd.DataFrame, bias: float, level: object) -> "ggplot":
    """A bar for each `label`, as long as its `value`. They climb from `bias`, the last first."""
    import plotnine as p9

    end = bias + steps["value"][::-1].cumsum()[::-1]
    data = steps.assign(start=end - steps["value"], end=end, y=-np.arange(len(steps)))
    data["right"], data["text"] = data[["start", "end"]].max(axis=1), data["value"].map(_signed)
    data["sign"] = np.where(data["value"] > 0, "up", "down")
    labels, total = style.unique_labels(style.text(n, 40) for n in data["label"]), end.iloc[0]
    subject = "" if level is None else f" for {label(level)}"
    height = 1.3 + len(data) * (0.18 + 0.13 * style.lines_in(labels))
    return (
        style.plot(data)
        + p9.geom_vline(xintercept=[bias, total], color=style.GUIDE, linetype="dashed")
        + p9.geom_rect(
            p9.aes(xmin="start", xmax="end", ymin="y - .35", ymax="y + .35", fill="sign")
        )
        + p9.geom_text(p9.aes("right", "y", label="text"), ha="left", size=8)
        + p9.scale_x_continuous(expand=(0.04, 0, 0.16, 0))
        + p9.scale_y_continuous(breaks=data["y"].tolist(), labels=list(labels))
        + p9.scale_fill_manual({"up": _HIGH, "down": _LOW}, guide=None)
        + p9.labs(x=style.text(f"Raw score{subject}", 60), y="")
        + p9.labs(subtitle=f"From a baseline of {_number(bias)} to {_number(total)}")
        + style.theme(7, max(height, 2.5))
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.3g}"


def _signed(value: float) -> str:
    return f" {'+' * (value > 0)}{_number(value)}"
