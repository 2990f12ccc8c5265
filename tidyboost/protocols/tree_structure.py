"""A description of one decision tree that is the same for every library, for `plot_tree`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Split:
    """The test at a node. The first child takes those that pass the test.

    Attributes:
        children: Handles of two children, or of three if the last takes only missing values.
        column: The column's position; or several, for a statistic of the outcome by their levels.
        threshold: Values below it pass the test.
        inclusive: Whether a value equal to the threshold passes too.
        levels: If given, the codes of the levels that pass.
        missing_child: Which child takes missing values, if any does.
    """

    children: Sequence[Any]
    column: int | tuple[int, ...]
    threshold: float = 0.0
    inclusive: bool = False
    levels: Sequence[int] | None = None
    missing_child: int | None = None


@dataclass(frozen=True, eq=False)
class Node:
    """A node: its prediction if known, statistics such as its size by name, and any split."""

    value: Sequence[float] = ()
    facts: Mapping[str, float] = field(default_factory=dict)
    split: Split | None = None


@dataclass(frozen=True, eq=False)
class TreeStructure:
    """A tree that is read node by node, since only the top of a large one is drawn.

    Attributes:
        root: The handle of the first node.
        read: A function from a handle to its node.
        boosted: Whether values are scores to add up, and not predictions.
        output: The class whose score the tree adds to, if it has several to choose from.
    """

    root: Any
    read: Callable[[Any], Node]
    boosted: bool = False
    output: int | None = None
