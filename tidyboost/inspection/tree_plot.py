"""Draw one of a model's trees, in the user's own names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import Level, label
from tidyboost.data.rescaling import Rescaling
from tidyboost.engines.tree_export import tree_structure_of
from tidyboost.errors import SpecError, wrap_errors
from tidyboost.fitting.input_pipeline import InputPipeline
from tidyboost.fitting.state import FitState
from tidyboost.plots.tree import Box, plot_boxes
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure

if TYPE_CHECKING:
    from plotnine import ggplot


READABLE_ENDS = 12
MOST_ENDS = 256
MOST_NAMES = 4
_FAR_DIGITS = 12
_NO_THRESHOLD = 1e299


def plot_tree(model: FitState, /, tree: int = 1, *, max_depth: int | None = None) -> "ggplot":
    """Draw a decision tree, or one tree of a forest or booster.

    Args:
        model: A fitted model.
        tree: Which tree, counted from 1. With several classes, most boosters grow one for each
            class in every round.
        max_depth: How many levels of splits to draw. By default, as many as stay readable.

    Example:
        `decision_tree(mode="classification").fit("type ~ .", spam).plot_tree().save("tree.png")`
    """
    number, engine_fit = whole("tree", tree), model.engine_fit
    outcome, own = (
        engine_fit.input_pipeline.narrowed,
        engine_fit.engine.own_classes(engine_fit.state),
    )
    classes, coded_one = (outcome.levels, outcome.event or 0) if own is None else (own, 1)
    with wrap_errors("Reading the tree"):
        try:
            outline = tree_structure_of(
                fit := engine_fit.engine.extract(
                    engine_fit.state, engine_fit.input_pipeline.encoder
                ),
                number - 1,
            )
        except IndexError:
            raise SpecError(f"The model has fewer than {number:,} trees. Lower `tree`.") from None
        outline = _in_user_units(outline, engine_fit.input_pipeline)
        depth = _depth_to_draw(outline, max_depth)
        root = _box(outline, outline.root, depth, engine_fit.input_pipeline, classes)
    if not outline.boosted:
        prefix = f"Tree {number}: " if _has_several(fit) else ""
        return plot_boxes(root, prefix + outcome.name, len(classes))
    title = f"Tree {number}: a score for {outcome.name}"
    if outline.output is not None or len(classes) == 2:
        title += f" = {label(classes[coded_one if outline.output is None else outline.output])}"
    return plot_boxes(root, title, n_classes=0)


def _in_user_units(outline: TreeStructure, input_pipeline: InputPipeline) -> TreeStructure:
    """The tree with its thresholds, values and errors converted back from the engine's units."""
    outcome, encoder = input_pipeline.rescaling, input_pipeline.encoder

    def read(at: Any) -> Node:
        node = outline.read(at)
        split, facts = node.split, dict(node.facts)
        if split and not isinstance(split.column, tuple) and abs(split.threshold) < _NO_THRESHOLD:
            rescaling = encoder.rescalings.get(encoder.names[split.column], Rescaling())
            split = replace(split, threshold=float(rescaling.backward(split.threshold)))
        if outcome.scale != 1:
            facts.pop("gain", None)  # whose units depend on the loss
            facts |= {"MSE": facts["MSE"] * outcome.scale**2} if "MSE" in facts else {}
        own = replace(outcome, shift=0.0) if outline.boosted else outcome
        return Node(list(own.backward(node.value)), facts, split)

    return replace(outline, read=read)


def _has_several(fit: Any) -> bool:
    try:
        tree_structure_of(fit, 1)
    except IndexError:
        return False
    return True


def _depth_to_draw(outline: TreeStructure, wanted: int | None) -> int:
    deepest = math.inf if wanted is None else whole("max_depth", wanted, minimum=0)
    depth, ends, front = 0, 1, [outline.root]
    while depth < deepest and (splits := [s for at in front if (s := outline.read(at).split)]):
        front = [child for split in splits for child in split.children]
        ends += len(front) - len(splits)
        if wanted is None and ends > READABLE_ENDS:
            break
        if ends > MOST_ENDS:
            raise SpecError(f"So many nodes cannot be read. Use max_depth={depth} or less.")
        depth += 1
    return depth


def _box(
    outline: TreeStructure,
    at: Any,
    depth: int,
    input_pipeline: InputPipeline,
    classes: Sequence[Level],
) -> Box:
    node = outline.read(at)
    lines = _values(node, classes, outline.boosted, far=bool(input_pipeline.rescaling.shift))
    top = outline.read(outline.root).facts
    for name, fact in node.facts.items():
        rounding_error = abs(fact) < 1e-12 * abs(top.get(name, 0))
        lines.append(f"{name} = {_figure(0 if rounding_error else fact)}")
    group, strength = None, node.value[0] if len(node.value) == 1 else math.nan
    if classes and not outline.boosted:
        group, strength = int(np.argmax(node.value)), max(node.value)
    if node.split is None or not depth:
        return Box(lines, group, strength, cut_short=node.split is not None)
    children = [
        _box(outline, child, depth - 1, input_pipeline, classes) for child in node.split.children
    ]
    question = _question(node.split, input_pipeline.encoder)
    return Box(lines, group, strength, question, children, node.split.missing_child)


def _values(node: Node, classes: Sequence[Level], boosted: bool, *, far: bool) -> list[str]:
    """A number, or the likeliest classes. An outcome `far` from zero needs more digits."""
    if far and not boosted:
        return [f"{value:,.{_FAR_DIGITS}g}" for value in node.value]
    if len(node.value) < 2:
        return [f"{value:+.3g}" if boosted else _figure(value) for value in node.value]
    ranked = sorted(zip(node.value, classes, strict=True), key=lambda pair: -pair[0])[:MOST_NAMES]
    if boosted:
        return [f"{label(level)}: {score:+.3g}" for score, level in ranked]
    return [f"{label(level)}: {share:.0%}" for share, level in ranked if share > 0]


def _question(split: Split, columns: Encoder) -> str:
    sign = "≤" if split.inclusive else "<"
    if isinstance(split.column, tuple):
        names = " and ".join(columns.names[column] for column in split.column)
        return f"code of {names} {sign} {split.threshold:.3g}"
    name = columns.names[split.column]
    if split.levels is None and abs(split.threshold) >= _NO_THRESHOLD:
        return f"{name} is {'missing' if split.threshold < 0 else 'known'}"
    if not columns.level_counts[split.column]:
        far = columns.rescalings.get(name, Rescaling()).shift
        shown = f"{split.threshold:.{_FAR_DIGITS}g}" if far else _threshold(split.threshold)
        return f"{name} {sign} {shown}"
    levels, codes = columns.levels[name], np.arange(columns.level_counts[split.column])
    passes = codes <= split.threshold if split.inclusive else codes < split.threshold
    if split.levels is not None:
        passes = np.isin(codes, split.levels)
    negated = passes.sum() > max(MOST_NAMES, (~passes).sum())
    named = [label(levels[code]) for code in codes[passes != negated]]
    more = f" or {len(named) - MOST_NAMES} more" * (len(named) > MOST_NAMES)
    return f"{name} is {'not ' * bool(negated)}{', '.join(named[:MOST_NAMES])}{more}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e8 else f"{value:.3g}"


def _threshold(value: float) -> str:
    """Six digits, or as many as tell a date such as 20240311.5 from its neighbours."""
    return f"{value:.1f}".removesuffix(".0") if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
