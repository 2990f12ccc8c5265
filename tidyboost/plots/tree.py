"""Draw a decision tree as labelled boxes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tidyboost.plots import style

if TYPE_CHECKING:
    from plotnine import ggplot

# The plot's units are inches, at this font size.
FONT_SIZE, CHAR_WIDTH, LINE_HEIGHT, PADDING, EDGE_HEIGHT = 9, 0.074, 0.155, 0.09, 0.5
WRAP_WIDTH = 24
EDGE_LABELS = ("yes", "no", "missing")


@dataclass(frozen=True, eq=False)
class Box:
    """A node of the tree to draw.

    Attributes:
        lines: The text that describes its rows.
        group: The code of its class, which gives its colour.
        strength: How dark the colour is, in any units; NaN for none.
        question: The split's condition. `children` are for true, false and missing, in that order.
        missing_child: Which child takes missing values, if any does.
        cut_short: Whether it has children that are not drawn.
    """

    lines: Sequence[str]
    group: int | None
    strength: float
    question: str = ""
    children: Sequence["Box"] = ()
    missing_child: int | None = None
    cut_short: bool = False


def plot_boxes(root: Box, title: str, n_classes: int) -> "ggplot":
    """Draw the tree from the top down, in a figure that is as large as its text needs."""
    import plotnine as p9

    boxes = _measure(pd.DataFrame(list(_walk(root, itertools.count()))))
    boxes["fill"] = _fills(boxes, n_classes)
    width, height = max(boxes["right"].max() + 0.2, 5.5), 0.9 - boxes["bottom"].min()
    shrink = min(style.MAX_INCHES / max(width, height), 1)
    middle = (boxes["left"].min() + boxes["right"].max()) / 2
    notes = ["* takes missing values too"] * bool(boxes["edge"].str.endswith("*").any())
    notes += ["… has further splits"] * bool(boxes["cut_short"].any())

    def line(x: str, y: str, xend: str, yend: str) -> p9.geom_segment:
        return p9.geom_segment(p9.aes(x, y, xend=xend, yend=yend), color=style.GUIDE)

    font: dict[str, Any] = {"size": FONT_SIZE * shrink, "lineheight": 1.2}
    frame = p9.aes(xmin="left", xmax="right", ymin="bottom", ymax="top", fill="fill")
    return (
        style.plot(boxes)
        + line("parent", "start", "parent", "bend")
        + line("parent", "bend", "x", "bend")
        + line("x", "bend", "x", "top")
        + p9.geom_text(p9.aes("x", "middle", label="edge"), ha="left", nudge_x=0.05, **font)
        + p9.geom_rect(frame, color=style.GUIDE, size=0.4)
        + p9.geom_text(p9.aes("x", "text_y", label="text"), **font)
        + p9.geom_text(p9.aes("x", "question_y", label="question"), fontweight="bold", **font)
        + p9.scale_fill_identity()
        + p9.scale_x_continuous(
            name="", breaks=[], limits=(middle - width / 2, middle + width / 2), expand=(0, 0)
        )
        + p9.scale_y_continuous(name="", breaks=[], expand=(0, 0.05))
        + p9.labs(title=style.text(title, int(width / 0.1)), caption=";  ".join(notes))
        + p9.theme_void(base_size=10)
        + p9.theme(
            figure_size=(width * shrink, height * shrink),
            dpi=120,
            plot_background=p9.element_rect(fill="white", color="white"),
            plot_margin=0.005,
        )
    )


def _walk(box: Box, leaves: Iterator[int], depth: int = 0) -> Iterator[dict[str, Any]]:
    """Yield a row for each node in post-order. Leaves take the next slot; parents are centred."""
    below = [list(_walk(child, leaves, depth + 1)) for child in box.children]
    slot = (below[0][-1]["slot"] + below[-1][-1]["slot"]) / 2 if below else next(leaves) + 0.5
    for position, rows in enumerate(below):
        star = "*" * (position == box.missing_child != 2)
        rows[-1] |= {"parent": slot, "edge": EDGE_LABELS[position] + star}
        yield from rows
    yield {
        "slot": slot,
        "depth": depth,
        "parent": slot,
        "edge": "",
        "text": "\n".join(style.text(line, WRAP_WIDTH) for line in box.lines),
        "question": style.text(box.question, WRAP_WIDTH) or "…" * box.cut_short,
        "group": box.group,
        "strength": box.strength,
        "cut_short": box.cut_short,
    }


def _measure(boxes: pd.DataFrame) -> pd.DataFrame:
    """Each box's edges, and the places of its text."""
    text, question = (boxes[part].map(str.splitlines) for part in ("text", "question"))
    plain = [max(map(len, lines)) for lines in text]
    bold = [1.12 * max(map(len, lines), default=0) for lines in question]
    width = CHAR_WIDTH * np.maximum(plain, bold) + 2 * PADDING
    upper, lower = LINE_HEIGHT * text.map(len), LINE_HEIGHT * question.map(len)
    height = upper + lower + 2 * PADDING
    tallest = height.groupby(boxes["depth"]).max()
    tops = -(tallest + EDGE_HEIGHT).cumsum().shift(fill_value=0)
    pitch = width.max() + 0.12
    x, top = pitch * boxes["slot"], boxes["depth"].map(tops)
    return boxes.assign(
        parent=pitch * boxes["parent"],
        x=x,
        left=x - width / 2,
        right=x + width / 2,
        top=top,
        bottom=top - height,
        # Lines start from the top of the parent, which is drawn over them. The root's vanish.
        start=(boxes["depth"] - 1).clip(lower=0).map(tops),
        bend=(top + 0.65 * EDGE_HEIGHT).clip(upper=0),
        middle=(top + 0.3 * EDGE_HEIGHT).clip(upper=0),
        text_y=top - PADDING - upper / 2,
        question_y=top - PADDING - upper - lower / 2,
    )


def _fills(boxes: pd.DataFrame, n_classes: int) -> list[str]:
    """Each class's colour, or one for numbers, pale enough to read black text on."""
    from matplotlib.colors import to_hex, to_rgb

    strength = boxes["strength"]
    minimum, maximum = (1 / n_classes, 1) if n_classes else (strength.min(), strength.max())
    tints = (0.06 + 0.44 * (strength - minimum) / ((maximum - minimum) or 1)).fillna(0)
    palette = [colour.replace("#000000", "#555555") for colour in style.colours(n_classes or 1)]
    hues = np.array([to_rgb(palette[int(group)]) for group in boxes["group"].fillna(0)])
    return [to_hex(tuple(shade)) for shade in 1 - tints.to_numpy()[:, None] * (1 - hues)]
