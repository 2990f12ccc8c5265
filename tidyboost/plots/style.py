"""The one look that every plot shares, and users' text made safe to draw.

plotnine evaluates the strings in `aes`, so a plot copies its data into columns with plain names
of its own, and shows the user's names only as labels, through `text` or `categories`.
"""

import textwrap
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.data.levels import as_levels, label
from tidyboost.errors import SpecError, listing

if TYPE_CHECKING:
    from plotnine import theme as Theme

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
ACCENT = COLOURS[0]
GUIDE = "#8C8C8C"


def theme(width: float = 6.4, height: float = 4.4) -> "Theme":
    """The theme, for a figure of this many inches."""
    import plotnine as p9

    return p9.theme_bw(base_size=11) + p9.theme(
        figure_size=(width, height),
        dpi=120,
        panel_grid_minor=p9.element_blank(),
        panel_border=p9.element_rect(color="#BFBFBF"),
        strip_background=p9.element_rect(fill="#F0F0F0", color="#BFBFBF"),
        axis_ticks=p9.element_line(color="#BFBFBF"),
        axis_ticks_minor=p9.element_blank(),
        legend_text=p9.element_text(ma="left"),
        legend_key=p9.element_blank(),
    )


def height_of(rows: int) -> float:
    """The inches that this many rows of panels need."""
    return min(max(3.6, 1 + 1.7 * rows), 24)


def colours(count: int) -> list[str]:
    """A colour for each of `count` groups, for `scale_color_manual` or `scale_fill_manual`."""
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    from matplotlib import colormaps, colors

    return [colors.to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 0.92, count))]


def styled(geom: Any, own: Mapping[str, Any], aesthetics: Mapping[str, Any] | None) -> Any:
    """A plotnine geom with our look, and over that the user's."""
    known = sorted({"width", *geom.DEFAULT_AES} & {*geom.DEFAULT_AES, *geom.DEFAULT_PARAMS})
    if not isinstance(aesthetics, Mapping | None):
        raise SpecError("`aesthetics` must be a dict, such as {'fill': 'grey', 'alpha': 0.8}.")
    given = {"color" if k == "colour" else k: v for k, v in (aesthetics or {}).items()}
    if unknown := [name for name in given if name not in known]:
        raise SpecError(f"These marks have no {listing(unknown)}. They have {listing(known, 20)}.")
    return geom(**{**own, **given})


def text(value: object, width: int = 28) -> str:
    """A name or level as a label: wrapped, and with no `$` for matplotlib to read as maths."""
    lines = textwrap.wrap(label(value), width, max_lines=3, placeholder="...")
    return "\n".join(lines).replace("$", r"\$")


def categories(values: Iterable[Any], width: int = 28) -> "pd.Categorical[str]":
    """A column as labels, in its levels' order. A gap is `NA`; levels never merge."""
    levels = as_levels(pd.Series(values)).remove_unused_categories()
    names: dict[str, None] = {}
    for level in [*levels.categories, *["NA"] * bool(levels.isna().any())]:
        name = text(level, width)
        while name in names:
            name += " "
        names[name] = None
    codes = np.where(levels.codes < 0, len(names) - 1, levels.codes)
    return pd.Categorical.from_codes(codes, pd.Index(list(names)))
