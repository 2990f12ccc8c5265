"""Boosted trees: grow them in blocks of rounds, and predict round by round."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tidyboost.arguments import one_of
from tidyboost.data.columns import Floats
from tidyboost.errors import DataError, FitError, SpecError
from tidyboost.grower.rounds import BoostingState, run_rounds
from tidyboost.grower.table import Table, Targets, as_proportions, by_column
from tidyboost.grower.trees import Trees, check_blocks, importance, slice_blocks, tree_structure
from tidyboost.grower.workspace import TreeParams, Workspace, allocate_trees
from tidyboost.protocols.tree_structure import TreeStructure

LOSSES = ("gaussian", "bernoulli", "adaboost", "multinomial")
"""In the order of their codes in `rounds`."""
CELLS_PER_BLOCK = 2**24
"""A block of rounds visits about this many values of the table, which takes some 20 ms."""
MAX_ROUNDS_PER_BLOCK = 4096


class BoostingParams(NamedTuple):
    """The loss, the number of rounds, the learning rate, and the fraction of rows in a round."""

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
        parts = slice_blocks(self.blocks, 0, rounds * len(self.start))
        return Boosted([block.first(which.stop) for block, which in parts], self.loss, self.start)

    def importance(self) -> Floats:
        """Friedman's relative influence: each column's percentage of the splits' gain."""
        gains = importance(self.blocks)
        return 100 * gains / (gains.sum() or 1)

    def tree_structure(self, tree: int) -> TreeStructure:
        """Describe one tree, counted from 0."""
        output = tree % len(self.start) if self.loss == "multinomial" else None
        return replace(tree_structure(self.blocks, tree, n_classes=0), boosted=True, output=output)

    def predict(self, x: Floats) -> Floats:
        """The predictions after every round."""
        return self.inverse_link(StagedPredictor(self, x).after(len(self)))

    def inverse_link(self, scores: Floats) -> Floats:
        """Convert raw scores, by output and row, to each row's number or class probabilities."""
        if self.loss == "gaussian":
            return scores.T.copy()
        if self.loss == "multinomial":
            odds = np.exp(scores - scores.max(axis=0))
            return np.transpose(odds / odds.sum(axis=0))
        log_odds = scores.T * (2 if self.loss == "adaboost" else 1)
        return as_proportions(1 / (1 + np.exp(-np.maximum(log_odds, -700))), 2)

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
    """The raw scores of some rows, updated as a model grows. `rounds` must never decrease."""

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
        return slice_blocks(self._blocks, start * self._outputs, rounds * self._outputs)


def boost(
    table: Table, targets: Targets, params: TreeParams, boosting: BoostingParams, seed: int
) -> Iterator[tuple[Boosted, int]]:
    """Yield one growing model, and its number of rounds, after each block."""
    targets.require_rows(table)
    params = params._replace(missing_branch=True).within(table)
    state, start = _initial_state(targets, boosting, seed)
    work = Workspace.of(table, 1, targets.weighted)
    cells = table.x.size * len(start) * min(params.max_splits, 8)
    longest = min(CELLS_PER_BLOCK // max(cells, 1) + 1, MAX_ROUNDS_PER_BLOCK)
    model, done = None, 0
    while done < boosting.rounds:
        # Blocks lengthen by degrees, so that early stopping wastes only a small part of the work.
        length = min(16 + done // 4, longest, boosting.rounds - done)
        roots = np.empty((length, len(start)), np.int64)
        arrays = allocate_trees(table, params, roots.size, 1, state.bag_size)
        work.used[:] = 0
        run_rounds(table, state, params, done, work, arrays, roots)
        if not (np.abs(state.scores) < 1e150).all():
            raise FitError(f"Boosting diverged by round {done + length}. Lower `learn_rate`.")
        block = Trees.of(arrays, work.used, roots.ravel(), table.n_columns)
        if model is None:
            model = Boosted([block], boosting.loss, start)
        else:
            model.blocks.append(block)
        done += length
        yield model, done


def _initial_state(
    targets: Targets, boosting: BoostingParams, seed: int
) -> tuple[BoostingState, Floats]:
    """The state before the first round, and each output's initial score."""
    y, weights, loss = targets.y, targets.weights, one_of("loss", boosting.loss, LOSSES)
    if loss == "multinomial":
        y = as_proportions(y, targets.n_classes)
        start = np.zeros(y.shape[1])
    else:
        start = np.average(y, axis=0, weights=weights)
    if loss in ("bernoulli", "adaboost"):
        prob = np.clip(start, 1e-15, 1 - 1e-15)
        start = np.log(prob / (1 - prob)) / (2 if loss == "adaboost" else 1)
    if loss != "multinomial" and len(start) > 1:
        raise SpecError(f"The {loss} loss cannot fit {len(start)} classes. Use 'multinomial'.")
    # Squared error needs only residuals, which keep their precision however far the outcome is.
    y, scores = (y - start, np.zeros(1)) if loss == "gaussian" else (y, start)
    pool, shape = np.flatnonzero(weights).astype(np.uint32), y.T.shape
    state = BoostingState(
        loss=LOSSES.index(loss),
        rate=float(boosting.rate),
        seed=int(seed),
        y=y,
        weights=weights,
        pool=pool,
        bag_size=max(int(min(boosting.fraction, 1) * len(pool)), 1),
        bag=np.empty(len(pool), np.uint32),
        scores=np.repeat(scores[None, :, None], len(y), axis=2),
        residuals=np.empty((*shape, 1)),
        hessians=np.empty(shape),
        whole_trees=np.zeros(1, np.int64),
        cancelled=np.zeros(1, np.bool_),
    )
    return state, start
