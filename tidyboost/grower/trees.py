"""Grown trees: plain arrays, checked before any kernel sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.errors import DataError
from tidyboost.grower.nodes import LEAF, NODE, TreeArrays
from tidyboost.grower.table import as_proportions, impurity_scale
from tidyboost.grower.traversal import Router, add_predictions
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure
from tidyboost.runtime.jit import kernel

_NO_BAGS = np.empty((0, 0))


@dataclass(frozen=True, eq=False, repr=False)
class Trees:
    """A block of trees. The constructor refuses any arrays that are not trees, and copies them.

    Attributes:
        nodes: `NODE` records, one tree after another.
        values: What each node predicts, a column for each target.
        levels: The level codes that nodes list.
        roots: Each tree's first node.
        n_columns: The number of predictors.
    """

    nodes: NDArray[Any]
    values: Floats
    levels: Ints
    roots: Ints
    n_columns: int

    def __post_init__(self) -> None:
        forms = {"nodes": (NODE, 1), "values": ("f8", 2), "levels": ("u4", 1), "roots": ("i8", 1)}
        for name, form in forms.items():
            object.__setattr__(self, name, immutable_copy(getattr(self, name), *form, name))
        require_intact(isinstance(self.n_columns, int) and 0 < self.n_columns < 2**31, "columns")
        require_intact(len(self.values) == len(self.nodes) and self.values.size > 0, "values")
        require_intact(np.isfinite(self.values).all(), "values")
        require_intact(self.levels.max(initial=0) < 2**31, "levels")
        bounds = np.append(self.roots, len(self.nodes))
        require_intact(bounds[0] == 0 and (bounds[:-1] < bounds[1:]).all(), "roots")
        parents = np.zeros(len(self.nodes), np.int32)
        require_intact(
            _are_trees(self.nodes, bounds, self.n_columns, len(self.levels), parents), "nodes"
        )

    @classmethod
    def of(cls, arrays: TreeArrays, used: Ints, roots: Ints, n_columns: int) -> "Trees":
        """Copy the trees out of the first `used` nodes and levels of the arrays."""
        n, n_levels = used
        return cls(arrays.nodes[:n], arrays.values[:n], arrays.levels[:n_levels], roots, n_columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (self.nodes, self.values, self.levels, self.roots, self.n_columns)

    def __len__(self) -> int:
        return len(self.roots)

    def __repr__(self) -> str:
        return f"<Trees: {len(self):,}, of {len(self.nodes):,} nodes in all>"

    @property
    def n_targets(self) -> int:
        """How many values a node has."""
        return int(self.values.shape[1])

    def add_predictions(
        self,
        x: Floats,
        sums: Floats,
        which: slice = slice(None),
        *,
        outputs: Ints | None = None,
        min_splits: Sequence[int] = (0,),
        bags: Floats = _NO_BAGS,
    ) -> None:
        """Add the predictions of some of the trees to `sums[point, output, row]`.

        Args:
            x: The rows, as `by_column` gives them.
            sums: The array that is added to, in place.
            which: The trees to use.
            outputs: For each of them, the output that its first target goes to. 0 by default.
            min_splits: For each point of a path, in descending order, the minimum size of a node
                that is split.
            bags: For each of the trees, the rows' weights. It predicts only rows of weight 0.
        """
        roots, n = self.roots[which].copy(), x.shape[1]
        outputs = np.zeros_like(roots) if outputs is None else outputs
        if not (
            x.shape == (self.n_columns, n)
            and sums.shape[::2] == (len(min_splits), n)
            and outputs.shape == roots.shape
            and ((outputs >= 0) & (outputs <= sums.shape[1] - self.n_targets)).all()
            and bags.shape in (_NO_BAGS.shape, (len(roots), n))
        ):
            raise DataError("These trees were grown on other columns, or for another outcome.")
        arrays = TreeArrays(self.nodes, self.values, self.levels)
        router = Router.of(n, int(self.levels.max(initial=0)))
        add_predictions(arrays, roots, outputs, x, bags, np.array(min_splits), router, sums)

    def children(self, at: int) -> range:
        """A node's two or three children, or none."""
        left, missing = int(self.nodes["left"][at]), int(self.nodes["gap"][at])
        return range(0) if left == LEAF else range(left, max(left + 1, missing) + 1)

    def first(self, count: int) -> "Trees":
        """The block of the first `count` trees."""
        if count >= len(self):
            return self
        n = self.roots[count]
        return Trees(
            self.nodes[:n], self.values[:n], self.levels, self.roots[:count], self.n_columns
        )

    def cut(self, splits: Sequence[int]) -> "Trees":
        """The first tree, pruned to these splits, which must include the parent of each."""
        is_split, is_kept = np.zeros((2, len(self.nodes)), bool)
        is_split[list(splits)] = is_kept[0] = True
        lefts, missing = self.nodes["left"][is_split], self.nodes["gap"][is_split]
        is_kept[lefts] = is_kept[lefts + 1] = is_kept[missing] = True
        kept = np.flatnonzero(is_kept)
        nodes = self.nodes[kept]
        for field in ("left", "gap"):
            nodes[field] = np.where(is_split[kept], np.searchsorted(kept, nodes[field]), LEAF)
        return Trees(nodes, self.values[kept], self.levels, self.roots[:1], self.n_columns)


@kernel
def _are_trees(nodes: Any, bounds: Ints, n_columns: int, n_levels: int, parents: Ints) -> bool:
    """Whether every index is in range, and each node but a root has one parent, before it."""
    for tree in range(len(bounds) - 1):
        for at in range(bounds[tree], bounds[tree + 1]):
            node = nodes[at]
            if parents[at] != (at != bounds[tree]):
                return False
            if node.left == LEAF:
                continue
            last = max(node.left + 1, node.gap)
            if not (
                at < node.left < last < bounds[tree + 1]
                and (node.gap == at or node.left <= node.gap <= node.left + 2)
                and 0 <= node.column < n_columns
                and 0 <= node.first_level <= node.first_level + node.n_levels <= n_levels
            ):
                return False
            for child in range(node.left, last + 1):
                parents[child] += 1
    return True


def check_blocks(blocks: Sequence[Trees], n_targets: int) -> None:
    """Raise unless the blocks can be parts of one model."""
    require_intact(blocks and all(isinstance(block, Trees) for block in blocks), "blocks")
    shapes = {(block.n_columns, block.n_targets) for block in blocks}
    require_intact(shapes == {(blocks[0].n_columns, n_targets)}, "blocks")


def importance(blocks: Sequence[Trees]) -> Floats:
    """The squared error that each column's splits remove, in all."""
    gains = np.zeros(blocks[0].n_columns)
    for block in blocks:
        splits = block.nodes[block.nodes["left"] != LEAF]
        gains += np.bincount(splits["column"], splits["gain"], len(gains))
    return gains


def tree_structure(blocks: Sequence[Trees], tree: int, n_classes: int) -> TreeStructure:
    """Describe one tree of the blocks, counted from 0. Raise `IndexError` if there is none."""
    if not 0 <= tree < sum(map(len, blocks)):
        raise IndexError(tree)
    block, which = next(slice_blocks(blocks, tree, tree + 1))

    def read(at: int) -> Node:
        node, children = block.nodes[at], block.children(at)
        impurity = impurity_scale(n_classes) * node["impurity"] / node["weight"]
        facts = {"n": node["count"], "Gini" if n_classes else "MSE": impurity}
        value = as_proportions(block.values[at], n_classes).tolist()
        if not children:
            return Node(value, facts)
        levels = block.levels[node["first_level"] :][: node["n_levels"]].tolist()
        missing = children.index(node["gap"]) if node["gap"] != at else None
        column, threshold = int(node["column"]), node["threshold"]
        split = Split(children, column, threshold, levels=levels or None, missing_child=missing)
        return Node(value, facts, split)

    return TreeStructure(int(block.roots[which.start]), read)


def slice_blocks(blocks: Sequence[Trees], start: int, stop: int) -> Iterator[tuple[Trees, slice]]:
    """Trees `start` to `stop` of a run of blocks, as a slice of each block that has some."""
    for block in blocks:
        if max(start, 0) < min(stop, len(block)):
            yield block, slice(max(start, 0), min(stop, len(block)))
        start, stop = start - len(block), stop - len(block)


def immutable_copy(array: Any, dtype: Any, ndim: int, part: str) -> NDArray[Any]:
    """A copy that can never be made writeable, so that checks of it stay true."""
    require_intact(
        isinstance(array, np.ndarray) and (array.dtype, array.ndim) == (dtype, ndim), part
    )
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def require_intact(condition: Any, part: str) -> None:
    """Raise unless a condition on this part of a model's arrays holds."""
    if not condition:
        raise DataError(
            f"These arrays are not trees: their {part} are damaged. Fit the model again."
        )
