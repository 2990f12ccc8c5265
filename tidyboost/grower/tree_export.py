"""Describe a grown tree for drawing."""

from collections.abc import Sequence

from tidyboost.grower.table import as_shares, impurity_scale
from tidyboost.grower.trees import Trees, across
from tidyboost.protocols.tree_structure import Node, Split, TreeStructure


def outline(blocks: Sequence[Trees], tree: int, n_classes: int) -> TreeStructure:
    """One tree of a run of blocks, counted from 0. Raises `IndexError` if there is none."""
    if not 0 <= tree < sum(map(len, blocks)):
        raise IndexError(tree)
    block, which = next(across(blocks, tree, tree + 1))

    def read(at: int) -> Node:
        node, children = block.nodes[at], block.children(at)
        impurity = impurity_scale(n_classes) * node["impurity"] / node["weight"]
        facts = {"n": node["count"], "Gini" if n_classes else "MSE": impurity}
        value = as_shares(block.values[at], n_classes).tolist()
        if not children:
            return Node(value, facts)
        levels = block.levels[node["first_level"] :][: node["n_levels"]].tolist()
        gap = children.index(node["gap"]) if node["gap"] != at else None
        split = Split(
            children,
            int(node["column"]),
            node["threshold"],
            levels=levels or None,
            missing_child=gap,
        )
        return Node(value, facts, split)

    return TreeStructure(int(block.roots[which.start]), read)
