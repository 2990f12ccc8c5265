"""The one exporter of trees, on ONNX's `TreeEnsemble` in 64 bits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from tidyboost.data.columns import Floats, Ints
from tidyboost.onnx.graph import Tensor, hstack, op
from tidyboost.onnx.numeric import missing_with, rows_of
from tidyboost.protocols.tree_structure import TreeStructure

LEAF = -1
_BRANCH_LT = 1
_SETS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree, as arrays with an entry for each node. The first node is the root.

    Attributes:
        left: The node for values below the threshold, or `LEAF`.
        right: The node for the other values.
        missing: The node for missing values: one of those, a third, or the node itself, to stop.
        column: The column that is tested.
        threshold: The value that it is tested against.
        values: What the node predicts, with a column for each output that the tree adds to.
        output: The first of those outputs.
        sets: For each node that splits levels, those that go left and those that go right. If the
            latter is None, all others go right. Otherwise they go with the missing values.
    """

    left: Ints
    right: Ints
    missing: Ints
    column: Ints
    threshold: Floats
    values: Floats
    output: int = 0
    sets: dict[int, tuple[Any, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, structure: TreeStructure) -> "Tree":
        """Read a library's tree of two-way splits. Missing values go left unless it says not."""
        handles, rows, values, sets = [structure.root], list[tuple[Any, ...]](), {}, {}
        for at, handle in enumerate(handles):
            node = structure.read(handle)
            if (split := node.split) is None:
                values[at] = node.value
                rows.append((LEAF, LEAF, LEAF, 0, 0.0))
                continue
            if split.levels is not None:
                sets[at] = split.levels, None
            left, limit = len(handles), split.threshold
            limit = np.nextafter(limit, np.inf) if split.inclusive else limit
            rows.append((left, left + 1, left + (split.missing_child or 0), split.column, limit))
            handles += split.children
        leaves = np.array(list(values.values()))
        matrix = np.zeros((len(rows), leaves.shape[1]))
        matrix[list(values)] = leaves
        lefts, rights, missing, column, threshold = map(np.array, zip(*rows, strict=True))
        return cls(lefts, rights, missing, column, threshold, matrix, structure.output or 0, sets)


def tree_sum(x: Tensor, trees: Sequence[Tree], level_counts: Sequence[int] = ()) -> Tensor:
    """The sum of the trees' values, with a column for each output."""
    width = max(tree.output + tree.values.shape[1] for tree in trees)
    return reduce(add, (_ensemble(*_with_sets(x, g, level_counts), width) for g in _groups(trees)))


def tree_values(x: Tensor, trees: Sequence[Tree]) -> Tensor:
    """The value of each of some trees, which have one output each."""
    return tree_sum(x, [replace(tree, output=at) for at, tree in enumerate(trees)])


def _groups(trees: Iterable[Tree]) -> Iterator[list[Tree]]:
    """Runs of trees with few enough splits of levels that a column for each takes little memory."""
    group: list[Tree] = []
    sets = 0
    for tree in trees:
        if sets > _SETS_AT_ONCE:
            yield group
            group, sets = [], 0
        group.append(tree)
        sets += len(tree.sets)
    yield group


def _with_sets(x: Tensor, trees: list[Tree], counts: Sequence[int]) -> tuple[Tensor, list[Tree]]:
    """Turn each split of levels into a split of a new column, which is 0 for left and 1 for right.

    ONNX can test membership of a set, but onnxruntime copies a branch for each member.
    """
    by_column: dict[int, dict[bytes, list[tuple[Tree, int]]]] = {}
    trees = [replace(t, column=t.column.copy(), threshold=t.threshold.copy()) for t in trees]
    for tree in trees:
        for at, (left, right) in tree.sets.items():
            column = int(tree.column[at])
            sides = np.full(counts[column], 1 if right is None else np.nan, np.float16)
            sides[left], sides[[] if right is None else right] = 0, 1
            by_column.setdefault(column, {}).setdefault(sides.tobytes(), []).append((tree, at))
    parts, width = [x], x.width
    for column, sets in by_column.items():
        table = np.frombuffer(b"".join(sets), np.float16).reshape(len(sets), -1).T
        parts.append(missing_with(x.take(column), rows_of(table, x.take(column)).cast()))
        for position, nodes in enumerate(sets.values(), width):
            for tree, at in nodes:
                tree.column[at], tree.threshold[at] = position, 0.5
        width += len(sets)
    return hstack(parts), trees


def _ensemble(x: Tensor, trees: list[Tree], width: int) -> Tensor:
    """One `TreeEnsemble`. Its leaves have one value each, so a tree is repeated for each output."""
    splits, leaves, outputs, roots = [], [], [], []
    first_split = first_leaf = 0
    for tree in trees:
        column, threshold, missing_left, children, is_leaf, values = _two_way(tree)
        for output, own in enumerate(values.T, tree.output):
            numbers = children + np.where(is_leaf, first_leaf, first_split)
            if numbers[0, 0] == numbers[1, 0]:
                # onnxruntime 1.21 takes such a root for a leaf, so an unused leaf renumbers them.
                numbers, own = numbers + is_leaf, np.append(0, own)
            splits.append((column, threshold, missing_left, *numbers, *is_leaf))
            leaves.append(own)
            outputs.append(np.full(len(own), output))
            roots.append(first_split)
            first_split, first_leaf = first_split + len(column), first_leaf + len(own)
    columns, thresholds, *links = (np.concatenate(each) for each in zip(*splits, strict=True))
    names = "missing_value_tracks_true", "truenodeids", "falsenodeids", "trueleafs", "falseleafs"
    return op(
        "TreeEnsemble",
        x,
        width=width,
        n_targets=width,
        tree_roots=roots,
        nodes_featureids=columns.tolist(),
        nodes_splits=thresholds.astype(float),
        nodes_modes=np.full(len(columns), _BRANCH_LT, np.uint8),
        leaf_weights=np.concatenate(leaves).astype(float),
        leaf_targetids=np.concatenate(outputs).tolist(),
        **{f"nodes_{n}": each.astype(int).tolist() for n, each in zip(names, links, strict=True)},
    )


def _two_way(tree: Tree) -> tuple[Any, ...]:
    """A tree's splits and leaves, numbered apart as ONNX has them, with the root first.

    Where missing values take a third way, the node tests for them, and a new one has its split.
    """
    count, nodes = len(tree.left), np.arange(len(tree.left))
    if tree.left[0] == LEAF:  # it still needs a split, and in onnxruntime 1.21 two leaves
        return [0], [0.0], [0], np.array([[0], [1]]), np.ones((2, 1), bool), tree.values[[0, 0]]
    third = nodes[(tree.left != LEAF) & (tree.missing != tree.left) & (tree.missing != tree.right)]
    stops = third[tree.missing[third] == third]
    source = np.concatenate([nodes, third, stops])
    left, right, threshold = tree.left[source], tree.right[source], tree.threshold[source]
    missing_left = tree.missing[source] == left
    left[third], threshold[third] = count + np.arange(len(third)), np.inf
    right[third] = tree.missing[third]
    right[stops] = np.arange(count + len(third), len(source))
    left[count + len(third) :] = LEAF
    is_leaf = left == LEAF
    numbers = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    children = np.array([left, right])[:, ~is_leaf]
    tests = (each[~is_leaf] for each in (tree.column[source], threshold, missing_left))
    return *tests, numbers[children], is_leaf[children], tree.values[source[is_leaf]]
