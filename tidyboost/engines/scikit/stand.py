"""scikit-learn's trees as the grower's plain arrays, which outlive the library's versions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import expit, softmax

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.encoding import Encoder, Encoding
from tidyboost.data.prediction import Prediction
from tidyboost.errors import SpecError
from tidyboost.grower.nodes import NODE
from tidyboost.grower.table import by_column
from tidyboost.grower.trees import Trees, across, importance
from tidyboost.protocols.engine import Args, Engine
from tidyboost.running.run import Run

GROWTH = ("criterion", "min_weight_fraction_leaf", "max_leaf_nodes", "random_state")
"""The native arguments that all these engines have."""


@dataclass(frozen=True)
class Stand:
    """Trees, and how their values are put together. The lists lengthen while a booster grows.

    Attributes:
        rule: `"mean"`; `"median"`, weighted by `says`; `"vote"`, whose trees hold weighted votes;
            or `"sum"`, onto `start`, which for classes makes log odds.
        start: The score of each output before any tree.
        event: The class that a single output's log odds are about.
        says: The weight of each of AdaBoost's trees.
        library: The library's own object. Nothing but `extract_fit_engine` needs it.
    """

    rule: Literal["mean", "median", "vote", "sum"]
    classes: int
    start: Floats
    event: int = 1
    blocks: list[Trees] = field(default_factory=list)
    says: list[float] = field(default_factory=list)
    library: Any = None

    @property
    def per_round(self) -> int:
        """How many trees a round has."""
        return len(self.start) if self.rule == "sum" else 1

    @property
    def rounds(self) -> int:
        """How many rounds there are."""
        return sum(map(len, self.blocks)) // self.per_round

    def follow(self, x: Floats) -> Callable[[int], Prediction]:
        """A function from rising counts of rounds to predictions for rows of encoded columns."""
        columns = by_column(np.asarray(x, np.float32), self.blocks[0].n_columns)
        sums, singles, done = np.zeros((1, len(self.start), len(x))), list[Floats](), 0
        sums += self.start[:, None]

        def predict(count: int) -> Prediction:
            nonlocal done
            for block, which in across(self.blocks, done, count * self.per_round):
                trees = np.arange(done, done + which.stop - which.start)
                into, outputs = sums, trees % self.per_round
                if self.rule == "median":
                    into, outputs = np.zeros((1, len(trees), len(x))), trees - done
                    singles.extend(into[0])
                block.add_predictions(columns, into, which, outputs=outputs)
                done += len(trees)
            if self.rule == "median":
                return Prediction(weighted_median(np.array(singles).T, np.array(self.says[:done])))
            return self._read(sums[0].T, done)

        return predict

    def first(self, rounds: int) -> "Stand":
        """The model of the first rounds."""
        blocks = [b.first(w.stop) for b, w in across(self.blocks, 0, rounds * self.per_round)]
        head = self.rule, self.classes, self.start, self.event
        return Stand(*head, blocks, self.says[:rounds], self.library)

    def _read(self, sums: Floats, trees: int) -> Prediction:
        if self.rule == "mean":
            means = sums / trees
            return Prediction.of_probabilities(means) if self.classes else Prediction(means[:, 0])
        if not self.classes:
            return Prediction(sums[:, 0].copy())
        if self.rule == "vote":
            sums = sums / sum(self.says[:trees]) * self.classes / (self.classes - 1) ** 2
        if sums.shape[1] == 1:
            return Prediction.of_event(expit(sums[:, 0]), self.event)
        return Prediction.of_probabilities(softmax(sums, axis=1))


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """Each row's least value with half the weight at or below it."""
    order = values.argsort(axis=1)
    totals, rows = weights[order].cumsum(axis=1), np.arange(len(values))
    return np.asarray(values[rows, order[rows, (totals >= totals[:, -1:] / 2).argmax(axis=1)]])


def copied(members: Sequence[Any], values: Sequence[Floats], share: float | None) -> Trees:
    """Fitted trees of the library, with these values at their nodes.

    Each tree's gains add up to `share`, if that is given, as the library's importance has it.
    """
    roots = np.cumsum([0, *(member.tree_.node_count for member in members)])
    nodes, placed = np.zeros(roots[-1], NODE), np.empty((roots[-1], values[0].shape[1]))
    for member, value, root in zip(members, values, roots, strict=False):
        tree = member.tree_
        splits = np.flatnonzero(tree.children_left >= 0)
        left, right = tree.children_left[splits], tree.children_right[splits]
        places = np.full(tree.node_count, root)  # here, children are next to each other
        places[left] += np.arange(1, tree.node_count, 2)
        places[right] = places[left] + 1
        errors, at = tree.impurity * tree.weighted_n_node_samples, places[splits]
        gains = errors[splits] - errors[left] - errors[right]
        placed[places] = value
        nodes["count"][places] = tree.n_node_samples
        nodes["left"][at] = places[left]
        nodes["gap"][at] = places[np.where(tree.missing_go_to_left[splits], left, right)]
        nodes["column"][at] = tree.feature[splits]
        nodes["threshold"][at] = np.nextafter(tree.threshold[splits], np.inf)
        total = tree.weighted_n_node_samples[0] if share is None else (gains.sum() or 1) / share
        nodes["gain"][at] = gains / total
    return Trees(nodes, placed, np.empty(0, np.uint32), roots[:-1], int(members[0].n_features_in_))


def block_ends(trees: int) -> Iterator[int]:
    """Counts at which to pause. Each warm start costs a little, so the blocks grow."""
    done = 0
    while done < trees:
        done = min(done + max(10, done // 4), trees)
        yield done


class Copying(Engine[Floats, Stand]):
    """An engine whose trees scikit-learn grows."""

    name = "sklearn"
    encoding: Encoding = "one_hot"
    float32 = True
    aliases = {"seed": "random_state"}
    further: ClassVar[Collection[str]] = ()

    def native_args(self) -> Collection[str]:
        """Those that shape trees, and the engine's `further` ones."""
        return (*GROWTH, *self.further)

    def params(self, args: Args, run: Run) -> dict[str, Any]:
        """`library_args`, with the fit's seed, and None for a depth without limit."""
        params = {"random_state": run.seed} | self.library_args(args)
        if params.get("max_depth", 1) < 1:
            params["max_depth"] = None
        return params

    def prepare(self, train: Design, args: Args, run: Run) -> Floats:
        """The matrix, in the library's own type."""
        return train.matrix(np.float32, "F")

    def predict(self, state: Stand, rows: Design, run: Run) -> Prediction:
        """Numbers or probabilities."""
        return self.follow(state, rows, run)(state.rounds)

    def follow(self, state: Stand, rows: Design, run: Run) -> Callable[[int], Prediction]:
        """Add the new trees' values."""
        return state.follow(rows.matrix(np.float32, "F"))

    def cut(self, state: Stand, rounds: int) -> Stand:
        """The first rounds."""
        return state.first(rounds)

    def importance(self, state: Stand, columns: Encoder) -> Floats:
        """The library's `feature_importances_`: shares of the impurity that splits remove."""
        gains = importance(state.blocks)
        return np.asarray(gains / (gains.sum() or 1))

    def extract(self, state: Stand, columns: Encoder) -> Any:
        """A copy of the library's object, cut at the last round kept, with the columns' names."""
        if state.library is None:
            raise SpecError("A saved model has no scikit-learn object in it. Fit the model again.")
        library = deepcopy(state.library)
        library.feature_names_in_ = np.array(columns.names, object)
        if hasattr(library, "estimators_"):
            library.n_estimators = state.rounds
            for name in ("estimators_", "estimator_weights_", "estimator_errors_", "train_score_"):
                if hasattr(library, name):
                    setattr(library, name, getattr(library, name)[: state.rounds])
        return library
