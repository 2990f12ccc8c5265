"""The theme and colours that every plot shares, and the conversion of users' text to labels.

plotnine evaluates the strings in `aes`, so a plot copies its data into columns with plain names
of its own, and shows the user's names only as labels, through `text` or `categories`.
"""

import itertools
import math
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.data.levels import as_levels, label
from tidyboost.errors import SpecError, listing

if TYPE_CHECKING:
    from plotnine import ggplot
    from plotnine import theme as Theme
    from plotnine.ggplot import PlotAddable

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
ACCENT = COLOURS[0]
GUIDE = "#8C8C8C"
SHAPES = "o^sDvPX"  # one fewer than the colours, so that no pair repeats in 56 groups
MAX_LEGEND_ENTRIES = 24
MAX_INCHES = 24  # plotnine refuses to save much more

_DASHES = ("solid", "dashed", "dotted")
_MAX_LINES = 3


def plot(data: pd.DataFrame, mapping: Any = None) -> "ggplot":
    """An empty plot of some data."""
    from tidyboost.plots.figure import Plot

    return Plot(data, mapping)


def theme(width: float = 6.4, height: float = 4.4, legend: Collection[str] = ()) -> "Theme":
    """The theme, for a figure of this many inches, and room for a legend of these labels."""
    import plotnine as p9

    if 0 < len(legend) <= MAX_LEGEND_ENTRIES:
        width += 0.7 + 0.07 * max(map(width_of, legend))
        height = max(height, 1.2 + len(legend) * (0.14 + 0.14 * lines_in(legend)))
    return p9.theme_bw(base_size=11) + p9.theme(
        figure_size=(round(min(width, MAX_INCHES), 2), round(min(height, MAX_INCHES), 2)),
        dpi=120,
        panel_grid_minor=p9.element_blank(),
        panel_border=p9.element_rect(color="#BFBFBF"),
        strip_background=p9.element_rect(fill="#F0F0F0", color="#BFBFBF"),
        axis_ticks=p9.element_line(color="#BFBFBF"),
        axis_ticks_minor=p9.element_blank(),
        legend_text=p9.element_text(ma="left"),
        legend_key=p9.element_blank(),
        panel_spacing=0.1 / min(width, MAX_INCHES),  # a share of the width
    )


def height_of(rows: int) -> float:
    """The inches that this many rows of panels need."""
    return max(3.6, 1 + 1.7 * rows)


def width_of(label: str) -> int:
    """The letters in a label's longest line."""
    return max(map(len, label.split("\n")))


def lines_in(labels: Iterable[str]) -> int:
    """The lines in the tallest of some labels."""
    return 1 + max(label.count("\n") for label in labels)


def turned(labels: Collection[str], inches: float) -> "Theme":
    """Slant the labels of an x axis of this length, if they would not fit side by side."""
    import plotnine as p9

    longest = max(map(width_of, labels))
    if 0.075 * (longest + 1) * len(labels) <= inches:
        return p9.theme()
    if longest > 14:  # slanted, the first would run off the left edge
        return p9.theme(axis_text_x=p9.element_text(rotation=90, ma="right"))
    return p9.theme(axis_text_x=p9.element_text(rotation=45, ha="right", ma="right"))


def squares(plot: "ggplot", legend: Collection[str] = (), scales: Any = "fixed") -> "ggplot":
    """Facet a plot into a square panel for each `panel` in its data."""
    import plotnine as p9

    names = plot.data["panel"].cat.categories  # type: ignore[index]
    across = math.ceil(math.sqrt(len(names))) if len(names) != 3 else 3
    side = 4 if len(names) == 1 else min(2.7, 20 / across)
    if "".join(names):
        plot += p9.facet_wrap("panel", ncol=across, scales=scales)
    width = 0.8 + side * across
    height = 0.6 + (side + 0.1 * lines_in(names)) * math.ceil(len(names) / across)
    return plot + theme(width, height, legend) + p9.theme(panel_spacing_x=0.25 / width)


def cycled(values: Sequence[str], count: int) -> list[str]:
    """A colour or a shape for each of `count` groups, starting again when they run out."""
    return list(itertools.islice(itertools.cycle(values), count))


def line_scales(names: Collection[str], title: object) -> "list[PlotAddable]":
    """Scales for `color`, `fill` and `linetype`. Lines that share a colour differ in dashes."""
    import plotnine as p9

    shown: Any = "legend" if any(names) and len(names) <= MAX_LEGEND_ENTRIES else None
    key: dict[str, Any] = {"name": text(title), "guide": shown}
    dashes = cycled([dash for dash in _DASHES for _ in COLOURS], len(names))
    return [
        p9.scale_color_manual(cycled(COLOURS, len(names)), **key),
        p9.scale_fill_manual(cycled(COLOURS, len(names)), **key),
        p9.scale_linetype_manual(dashes, **key),
    ]


def colours(count: int) -> list[str]:
    """A colour for each of `count` groups, for `scale_color_manual` or `scale_fill_manual`."""
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    from matplotlib import colormaps, colors

    return [colors.to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 0.92, count))]


def styled(geom: Any, own: Mapping[str, Any], aesthetics: Mapping[str, Any] | None) -> Any:
    """Make a plotnine geom with our default aesthetics, overridden by the user's."""
    known = sorted({"width", *geom.DEFAULT_AES} & {*geom.DEFAULT_AES, *geom.DEFAULT_PARAMS})
    if not isinstance(aesthetics, Mapping | None):
        raise SpecError("`aesthetics` must be a dict, such as {'fill': 'grey', 'alpha': 0.8}.")
    given = {"color" if k == "colour" else k: v for k, v in (aesthetics or {}).items()}
    if unknown := [name for name in given if name not in known]:
        raise SpecError(f"These geoms have no {listing(unknown)}. They have {listing(known, 20)}.")
    return geom(**{**own, **given})


def text(value: object, width: int = 28) -> str:
    """A name or level as a label: wrapped, and with no `$` for matplotlib to read as maths.

    A very long one loses its middle, since its end is often a level or a threshold.
    """
    lines = textwrap.wrap(label(value), width)
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES - 1 :] = ["…" + " ".join(lines[_MAX_LINES - 1 :])[1 - width :]]
    return "\n".join(lines).replace("$", r"\$")


def categories(values: Iterable[Any], width: int = 28) -> "pd.Categorical[str]":
    """A column as labels, in its levels' order. A missing value is `NA`; none merge."""
    levels = as_levels(pd.Series(values)).remove_unused_categories()
    shown = [*levels.categories, *["NA"] * bool(levels.isna().any())]
    codes = np.where(levels.codes < 0, len(shown) - 1, levels.codes)
    return pd.Categorical.from_codes(codes, unique_labels(text(level, width) for level in shown))


def line_names(keys: pd.DataFrame) -> "pd.Categorical[str]":
    """One label for each row's values in these columns."""
    labels = [categories(values) for _, values in keys.items()]
    line = np.zeros(len(keys), np.int64)
    for part in labels:
        line = pd.factorize(line * len(part.categories) + part.codes, sort=True)[0]
    firsts = pd.Series(line).drop_duplicates().sort_values().index
    names = (", ".join(part[row] for part in labels) for row in firsts)
    return pd.Categorical.from_codes(line, unique_labels(names))


def unique_labels(labels: Iterable[str]) -> "pd.Index[str]":
    """Labels, with spaces after any that would otherwise merge with an earlier one."""
    distinct: dict[str, None] = {}
    for name in labels:
        while name in distinct:
            name += " "
        distinct[name] = None
    return pd.Index(list(distinct))
