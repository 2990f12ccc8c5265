"""scikit-learn's trees as the grower's plain arrays, which outlive the library's versions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.outcome import Mode
from tidyboost.data.prediction import Prediction
from tidyboost.grower.table import by_column
from tidyboost.grower.trees import Trees, slice_blocks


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

    def staged_predictor(self, x: Floats) -> Callable[[int], Prediction]:
        """A function from rising counts of rounds to predictions for rows of encoded columns."""
        columns = by_column(np.asarray(x, np.float32), self.blocks[0].n_columns)
        sums, by_tree, done = np.zeros((1, len(self.start), len(x))), list[Floats](), 0
        sums += self.start[:, None]

        def predict(count: int) -> Prediction:
            nonlocal done
            for block, which in slice_blocks(self.blocks, done, count * self.per_round):
                trees = np.arange(done, done + which.stop - which.start)
                into, outputs = sums, trees % self.per_round
                if self.rule == "median":
                    into, outputs = np.zeros((1, len(trees), len(x))), trees - done
                    by_tree.extend(into[0])
                block.add_predictions(columns, into, which, outputs=outputs)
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


def _weighted_median(values: Floats, weights: Floats) -> Floats:
    """Each row's smallest value with half the weight at or below it."""
    order = values.argsort(axis=1)
    totals, rows = weights[order].cumsum(axis=1), np.arange(len(values))
    return np.asarray(values[rows, order[rows, (totals >= totals[:, -1:] / 2).argmax(axis=1)]])
