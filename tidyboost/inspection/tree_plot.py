"""Plot one of a model's trees, with the names and units of the user's table."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tidyboost.arguments import whole
from tidyboost.data.encoding import Encoder
from tidyboost.data.levels import Level, label
from tidyboost.data.rescaling import Rescaling
from tidyboost.errors import SpecError, wrap_errors
from tidyboost.fitting.input_pipeline import InputPipeline
from tidyboost.fitting.state import FitState
from tidyboost.fitting.training import EngineFit
from tidyboost.plots.tree import Box, plot_boxes
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure

if TYPE_CHECKING:
    from plotnine import ggplot


_DEFAULT_MAX_LEAVES = 12
_MAX_LEAVES = 256
_MAX_NAMES = 4
_SHIFTED_DIGITS = 12
_NO_THRESHOLD = 1e299


def plot_tree(model: FitState, /, tree: int = 1, *, max_depth: int | None = None) -> "ggplot":
    """Plot a decision tree, or one tree of a forest or a boosted model.

    Each node shows its split, and what it predicts. In a boosted tree that is a score, which is
    added to those of the other trees.

    Args:
        model: A fitted `decision_tree`, `rand_forest` or `boost_tree`, or scikit-learn's trees.
        tree: Which tree to plot, counted from 1. With more than two classes, most boosted models
            grow one tree for each class in every round. Default: 1.
        max_depth: Maximum number of levels of splits to draw. Default: as many as give at most
            12 leaves.

    Returns:
        A plotnine plot.

    Examples:
        >>> model = tb.decision_tree("regression", tree_depth=2).fit("Y ~ X", tb.datasets.sine())
        >>> model.plot_tree().labels.title
        'Y'
    """
    number, engine_fit = whole("tree", tree), model.engine_fit
    pipeline, outcome = engine_fit.input_pipeline, engine_fit.input_pipeline.training_outcome
    own = engine_fit.engine.own_classes(engine_fit.state)
    classes, event = (outcome.levels, outcome.event or 0) if own is None else (own, 1)
    with wrap_errors("Reading the tree"):
        if (structure := _read_tree(engine_fit, number - 1)) is None:
            raise SpecError(f"The model has fewer than {number:,} trees. Lower `tree`.")
        structure = _in_user_units(structure, pipeline)
        if structure.boosted and outcome.quantile_levels:
            classes = tuple(f"quantile {level}" for level in outcome.quantile_levels)
        depth = _depth_to_draw(structure, max_depth)
        root = _box(structure, structure.root, depth, pipeline, classes)
    if not structure.boosted:
        prefix = f"Tree {number}: " if _read_tree(engine_fit, 1) else ""
        return plot_boxes(root, prefix + outcome.name, len(classes))
    title = f"Tree {number}: a score for {outcome.name}"
    if structure.output is not None or (len(classes) == 2 and not outcome.quantile_levels):
        title += f" = {label(classes[event if structure.output is None else structure.output])}"
    return plot_boxes(root, title, n_classes=0)


def _in_user_units(structure: TreeStructure, pipeline: InputPipeline) -> TreeStructure:
    """The tree with its thresholds, values and errors converted back from the engine's units."""
    outcome, encoder = pipeline.rescaling, pipeline.encoder

    def read(handle: Any) -> Node:
        node = structure.read(handle)
        split, facts = node.split, dict(node.facts)
        if split and not isinstance(split.column, tuple) and abs(split.threshold) < _NO_THRESHOLD:
            rescaling = encoder.rescalings.get(encoder.names[split.column], Rescaling())
            split = replace(split, threshold=float(rescaling.backward(split.threshold)))
        if outcome.scale != 1:
            facts.pop("gain", None)  # whose units depend on the loss
            facts |= {"MSE": facts["MSE"] * outcome.scale**2} if "MSE" in facts else {}
        own = replace(outcome, shift=0.0) if structure.boosted else outcome
        return Node(list(own.backward(node.value)), facts, split)

    return replace(structure, read=read)


def _read_tree(engine_fit: EngineFit, position: int) -> TreeStructure | None:
    """One of the model's trees, counted from 0, or None if it has too few."""
    encoder = engine_fit.input_pipeline.encoder
    try:
        return engine_fit.engine.tree_structure(engine_fit.state, encoder, position)
    except IndexError:
        return None


def _depth_to_draw(structure: TreeStructure, max_depth: int | None) -> int:
    limit = math.inf if max_depth is None else whole("max_depth", max_depth, minimum=0)
    depth, leaves, nodes = 0, 1, [structure.root]
    while depth < limit and (
        splits := [s for handle in nodes if (s := structure.read(handle).split)]
    ):
        nodes = [child for split in splits for child in split.children]
        leaves += len(nodes) - len(splits)
        if max_depth is None and leaves > _DEFAULT_MAX_LEAVES:
            break
        if leaves > _MAX_LEAVES:
            raise SpecError(f"So many nodes cannot be read. Use max_depth={depth} or less.")
        depth += 1
    return depth


def _box(
    structure: TreeStructure,
    handle: Any,
    depth: int,
    pipeline: InputPipeline,
    classes: Sequence[Level],
) -> Box:
    """The box of one node, with those of its descendants down to `depth` more levels."""
    node = structure.read(handle)
    lines = _format_values(node, classes, structure.boosted, pipeline)
    top = structure.read(structure.root).facts
    for name, fact in node.facts.items():
        rounding_error = abs(fact) < 1e-12 * abs(top.get(name, 0))
        lines.append(f"{name} = {_format_number(0 if rounding_error else fact)}")
    group, strength = None, node.value[0] if len(node.value) == 1 else math.nan
    if classes and not structure.boosted:
        group, strength = int(np.argmax(node.value)), max(node.value)
    if node.split is None or not depth:
        return Box(lines, group, strength, cut_short=node.split is not None)
    children = [_box(structure, each, depth - 1, pipeline, classes) for each in node.split.children]
    condition = _describe_split(node.split, pipeline.encoder)
    return Box(lines, group, strength, condition, children, node.split.missing_child)


def _format_values(
    node: Node, classes: Sequence[Level], boosted: bool, pipeline: InputPipeline
) -> list[str]:
    """Format a node's value, its quantiles' scores, or its most probable classes."""
    if pipeline.rescaling.shift and not boosted:  # such an outcome needs more digits
        return [f"{value:,.{_SHIFTED_DIGITS}g}" for value in node.value]
    if len(node.value) < 2:
        return [f"{value:+.3g}" if boosted else _format_number(value) for value in node.value]
    shown = list(zip(node.value, classes, strict=True))
    if not pipeline.outcome.quantile_levels:
        shown = sorted(shown, key=lambda pair: -pair[0])[:_MAX_NAMES]
    if boosted:
        return [f"{label(level)}: {score:+.3g}" for score, level in shown]
    return [f"{label(level)}: {share:.0%}" for share, level in shown if share > 0]


def _describe_split(split: Split, encoder: Encoder) -> str:
    """Describe the condition that sends a row to a split's first child."""
    sign = "≤" if split.inclusive else "<"
    if isinstance(split.column, tuple):
        names = " and ".join(encoder.names[column] for column in split.column)
        return f"code of {names} {sign} {split.threshold:.3g}"
    name = encoder.names[split.column]
    if split.levels is None and abs(split.threshold) >= _NO_THRESHOLD:
        return f"{name} is {'missing' if split.threshold < 0 else 'known'}"
    if not encoder.level_counts[split.column]:
        if encoder.rescalings.get(name, Rescaling()).shift:
            return f"{name} {sign} {split.threshold:.{_SHIFTED_DIGITS}g}"
        return f"{name} {sign} {_format_threshold(split.threshold)}"
    levels, codes = encoder.levels[name], np.arange(encoder.level_counts[split.column])
    passes = codes <= split.threshold if split.inclusive else codes < split.threshold
    if split.levels is not None:
        passes = np.isin(codes, split.levels)
    negated = passes.sum() > max(_MAX_NAMES, (~passes).sum())
    named = [label(levels[code]) for code in codes[passes != negated]]
    more = f" or {len(named) - _MAX_NAMES} more" * (len(named) > _MAX_NAMES)
    return f"{name} is {'not ' * bool(negated)}{', '.join(named[:_MAX_NAMES])}{more}"


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e8 else f"{value:.3g}"


def _format_threshold(value: float) -> str:
    """Format a threshold with six digits, or with more for a date such as 20240311.5."""
    return f"{value:.1f}".removesuffix(".0") if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
