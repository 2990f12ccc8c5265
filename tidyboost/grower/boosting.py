"""Boosted trees: grow them in blocks of rounds, and follow their scores round by round."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats
from tidyboost.errors import DataError, FitError, SpecError
from tidyboost.grower.rounds import BoostingState, run_rounds
from tidyboost.grower.table import Table, Targets, as_shares, by_column
from tidyboost.grower.tree_export import outline
from tidyboost.grower.trees import Trees, across, check_blocks, importance
from tidyboost.grower.workspace import TreeParams, Workspace, new_store
from tidyboost.protocols.tree_structure import TreeStructure

LOSSES = ("gaussian", "bernoulli", "adaboost", "multinomial")
"""In the order of their codes in `rounds`."""
CELLS_PER_BLOCK = 2**24
"""A block of rounds visits about this many values of the table, which takes some 20 ms."""
MOST_ROUNDS_PER_BLOCK = 4096


class Boosting(NamedTuple):
    """The loss, the number of rounds, the learning rate, and the share of rows in a round."""

    loss: str
    rounds: int
    rate: float = 0.1
    fraction: float = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Boosted:
    """Boosted trees, whose values add up to a score for each output.

    Attributes:
        blocks: The trees, a round's outputs side by side. The list grows while `boost` runs.
        loss: One of `LOSSES`.
        start: Each output's score before the first round.
    """

    blocks: list[Trees]
    loss: str
    start: Floats

    def __post_init__(self) -> None:
        one_of("loss", self.loss, LOSSES)
        check_blocks(self.blocks, n_targets=1)
        outputs = len(self.start) if np.ndim(self.start) == 1 else 0
        if not outputs or any(len(block) % outputs for block in self.blocks):
            raise DataError("These boosted trees do not make whole rounds. Fit the model again.")

    def __len__(self) -> int:
        return sum(map(len, self.blocks)) // len(self.start)

    def __repr__(self) -> str:
        return f"<Boosted: {len(self):,} rounds, {self.loss} loss>"

    def first(self, rounds: int) -> "Boosted":
        """The model of the first rounds."""
        parts = across(self.blocks, 0, rounds * len(self.start))
        return Boosted([block.first(which.stop) for block, which in parts], self.loss, self.start)

    def importance(self) -> Floats:
        """Friedman's relative influence: each column's percentage of the splits' gain."""
        gains = importance(self.blocks)
        return 100 * gains / (gains.sum() or 1)

    def outline(self, tree: int) -> TreeStructure:
        """One tree, counted from 0."""
        output = tree % len(self.start) if self.loss == "multinomial" else None
        return replace(outline(self.blocks, tree, n_classes=0), boosted=True, output=output)

    def predict(self, x: Floats) -> Floats:
        """The predictions after every round."""
        return self.respond(StagedPredictor(self, x).after(len(self)))

    def respond(self, scores: Floats) -> Floats:
        """Scores by output and row as predictions by row: a number, or each class's probability."""
        if self.loss == "gaussian":
            return scores.T.copy()
        if self.loss == "multinomial":
            odds = np.exp(scores - scores.max(axis=0))
            return np.transpose(odds / odds.sum(axis=0))
        log_odds = scores.T * (2 if self.loss == "adaboost" else 1)
        return as_shares(1 / (1 + np.exp(-np.maximum(log_odds, -700))), 2)

    def losses(self, scores: Floats, y: Floats) -> Floats:
        """The loss by round and row, given scores by round, output and row, and the outcome."""
        if self.loss == "multinomial":
            own = scores[:, y.astype(np.intp), np.arange(len(y))]
            return np.asarray(np.logaddexp.reduce(scores, axis=1) - own)
        if self.loss == "gaussian":
            return (y - scores[:, 0]) ** 2
        margins = (2 * y - 1) * scores[:, 0]
        if self.loss == "adaboost":
            return np.exp(np.minimum(-margins, 200))
        return np.logaddexp(0, -margins)


class StagedPredictor:
    """Some rows' scores, kept up with a model that may still be growing. Rounds never fall."""

    def __init__(self, model: Boosted, x: Floats) -> None:
        self._blocks, self._outputs = model.blocks, len(model.start)
        self._x = by_column(x, model.blocks[0].n_columns)
        # The start is added last, since a large one would swallow the trees' small steps.
        self._start = np.asarray(model.start, np.float64)[:, None]
        self._scores = np.zeros((1, self._outputs, len(x)))
        self._rounds = 0

    def after(self, rounds: int) -> Floats:
        """The scores by output and row."""
        for block, which in self._advance(rounds):
            outputs = np.arange(which.start, which.stop) % self._outputs
            block.add_predictions(self._x, self._scores, which, outputs=outputs)
        return self._scores[0, :] + self._start

    def through(self, rounds: int) -> Iterator[Floats]:
        """The scores by round, output and row, for each round still to come, a block at a time."""
        for block, which in self._advance(rounds):
            steps = np.zeros((1, which.stop - which.start, self._x.shape[1]))
            block.add_predictions(self._x, steps, which, outputs=np.arange(steps.shape[1]))
            scores = steps.reshape(-1, *self._scores.shape[1:])
            scores[0] += self._scores[0]
            self._scores[0] = np.cumsum(scores, axis=0, out=scores)[-1]
            yield np.add(scores, self._start, out=scores)

    def _advance(self, rounds: int) -> Iterator[tuple[Trees, slice]]:
        start, self._rounds = self._rounds, rounds
        return across(self._blocks, start * self._outputs, rounds * self._outputs)


def boost(
    table: Table, targets: Targets, rules: TreeParams, boosting: Boosting, seed: int
) -> Iterator[tuple[Boosted, int]]:
    """Yield one growing model, and its number of rounds, after each block."""
    targets.require_rows(table)
    rules = rules._replace(missing_branch=True).within(table)
    descent, start = _begin(targets, boosting, seed)
    work = Workspace.of(table, 1, targets.weighted)
    cells = table.x.size * len(start) * min(rules.max_splits, 8)
    longest = min(CELLS_PER_BLOCK // max(cells, 1) + 1, MOST_ROUNDS_PER_BLOCK)
    model, done = None, 0
    while done < boosting.rounds:
        # Blocks lengthen by degrees, so that early stopping wastes only a small share of the work.
        length = min(16 + done // 4, longest, boosting.rounds - done)
        roots = np.empty((length, len(start)), np.int64)
        store = new_store(table, rules, roots.size, 1, descent.bag_size)
        work.used[:] = 0
        run_rounds(table, descent, rules, done, work, store, roots)
        if not (np.abs(descent.scores) < 1e150).all():
            raise FitError(f"Boosting diverged by round {done + length}. Lower `learn_rate`.")
        block = Trees.of(store, work.used, roots.ravel(), table.n_columns)
        if model is None:
            model = Boosted([block], boosting.loss, start)
        else:
            model.blocks.append(block)
        done += length
        yield model, done


def _begin(targets: Targets, boosting: Boosting, seed: int) -> tuple[BoostingState, Floats]:
    y, weights, loss = targets.y, targets.weights, one_of("loss", boosting.loss, LOSSES)
    if loss == "multinomial":
        y = as_shares(y, targets.n_classes)
        start = np.zeros(y.shape[1])
    else:
        start = np.average(y, axis=0, weights=weights)
    if loss in ("bernoulli", "adaboost"):
        chance = np.clip(start, 1e-15, 1 - 1e-15)
        start = np.log(chance / (1 - chance)) / (2 if loss == "adaboost" else 1)
    if loss != "multinomial" and len(start) > 1:
        raise SpecError(f"The {loss} loss cannot fit {len(start)} classes. Use 'multinomial'.")
    # Squared error needs only residuals, which keep their precision however far the outcome is.
    y, scores = (y - start, np.zeros(1)) if loss == "gaussian" else (y, start)
    pool, shape = np.flatnonzero(weights).astype(np.uint32), y.T.shape
    descent = BoostingState(
        loss=LOSSES.index(loss),
        rate=float(boosting.rate),
        seed=int(seed),
        y=y,
        weights=weights,
        pool=pool,
        bag_size=max(int(min(boosting.fraction, 1) * len(pool)), 1),
        bag=np.empty(len(pool), np.uint32),
        scores=np.repeat(scores[None, :, None], len(y), axis=2),
        slopes=np.empty((*shape, 1)),
        curvatures=np.empty(shape),
        whole_trees=np.zeros(1, np.int64),
        halt=np.zeros(1, np.bool_),
    )
    return descent, start
