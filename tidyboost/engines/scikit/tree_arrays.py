"""scikit-learn's trees as the grower's plain arrays, which outlive the library's versions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.outcome import Mode
from tidyboost.data.prediction import Prediction
from tidyboost.grower.table import by_column
from tidyboost.grower.trees import Trees, slice_blocks

_MAX_DENSE_CELLS = 2**21


@dataclass(frozen=True)
class TreeEnsembleState:
    """Fitted trees, and how their values are combined. The lists lengthen as a booster grows.

    Attributes:
        rule: How the trees are combined: `"mean"`; `"median"`, weighted by `tree_weights`;
            `"vote"`, whose trees hold weighted votes; or `"sum"`, added to `start`, which in
            classification gives log odds.
        classes: The number of classes, which is 0 in regression.
        start: The score of each output before any tree.
        event: The class that a single output's log odds are about.
        tree_weights: The weight of each of AdaBoost's trees.
        library: The library's own object. Nothing but `extract_fit_engine` needs it.
    """

    rule: Literal["mean", "median", "vote", "sum"]
    classes: int
    start: Floats
    event: int = 1
    blocks: list[Trees] = field(default_factory=list)
    tree_weights: list[float] = field(default_factory=list)
    library: Any = None

    @property
    def mode(self) -> Mode:
        """The mode, which a saved model records only through `classes`."""
        return "classification" if self.classes else "regression"

    @property
    def per_round(self) -> int:
        """How many trees a round has."""
        return len(self.start) if self.rule == "sum" else 1

    @property
    def rounds(self) -> int:
        """How many rounds there are."""
        return sum(map(len, self.blocks)) // self.per_round

    def staged_predictor(self, x: Any) -> Callable[[int], Prediction]:
        """A function from rising counts of rounds to predictions for a dense or sparse matrix."""
        x = x if issparse(x) else by_column(np.asarray(x, np.float32), self.blocks[0].n_columns).T
        sums, by_tree, done = np.zeros((1, len(self.start), x.shape[0])), list[Floats](), 0
        sums += self.start[:, None]

        def predict(count: int) -> Prediction:
            nonlocal done
            new = list(slice_blocks(self.blocks, done, count * self.per_round))
            trees = np.arange(done, done + sum(which.stop - which.start for _, which in new))
            into, outputs = sums, trees % self.per_round
            if self.rule == "median":
                into, outputs = np.zeros((1, len(trees), x.shape[0])), trees - done
                by_tree.extend(into[0])
            for rows, columns, blocks in _dense_parts(x, [block for block, _ in new]):
                part, first = np.ascontiguousarray(into[..., rows]), 0
                for block, (_, which) in zip(blocks, new, strict=True):
                    last = first + which.stop - which.start
                    block.add_predictions(columns, part, which, outputs=outputs[first:last])
                    first = last
                into[..., rows] = part
            done += len(trees)
            if self.rule == "median":
                weights = np.array(self.tree_weights[:done])
                return Prediction(_weighted_median(np.array(by_tree).T, weights))
            return self._to_prediction(sums[0].T, done)

        return predict

    def first(self, rounds: int) -> "TreeEnsembleState":
        """The model of the first rounds."""
        blocks = [b.first(w.stop) for b, w in slice_blocks(self.blocks, 0, rounds * self.per_round)]
        return replace(self, blocks=blocks, tree_weights=self.tree_weights[:rounds])

    def _to_prediction(self, sums: Floats, trees: int) -> Prediction:
        if self.mode == "regression":
            return Prediction(sums[:, 0] / (trees if self.rule == "mean" else 1))
        if self.rule == "mean":
            return Prediction.of_probabilities(sums / trees)
        if self.rule == "vote":
            sums = sums / sum(self.tree_weights[:trees]) * self.classes / (self.classes - 1) ** 2
        if sums.shape[1] == 1:
            return Prediction.of_event(expit(sums[:, 0]), self.event)
        return Prediction.of_probabilities(softmax(sums, axis=1))


def _dense_parts(x: Any, blocks: list[Trees]) -> Iterator[tuple[slice, Floats, list[Trees]]]:
    """Yield slices of rows, their columns as `by_column` gives them, and trees that read those.

    Of a sparse matrix, only the columns that the trees split on are made dense.
    """
    if isinstance(x, np.ndarray):
        yield slice(None), x.T, blocks
    elif blocks:
        used = np.unique(np.concatenate([block.nodes["column"] for block in blocks]))
        renumbered = []
        for block in blocks:
            nodes = block.nodes.copy()
            nodes["column"] = np.searchsorted(used, nodes["column"])
            renumbered.append(replace(block, nodes=nodes, n_columns=len(used)))
        x, step = x[:, used].astype(np.float64), max(_MAX_DENSE_CELLS // len(used), 256)
        for start in range(0, x.shape[0], step):
            rows = slice(start, start + step)
            yield rows, by_column(x[rows].toarray(order="F"), len(used)), renumbered


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    """Each row's smallest value with half the weight at or below it."""
    order = values.argsort(axis=1)
    totals, rows = weights[order].cumsum(axis=1), np.arange(len(values))
    return np.asarray(values[rows, order[rows, (totals >= totals[:, -1:] / 2).argmax(axis=1)]])
