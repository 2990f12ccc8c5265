"""The base class of steps that change each number by itself, and so can keep columns sparse."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from tidyboost.data.columns import Columns, Values
from tidyboost.data.sparse import (
    Run,
    cell_columns,
    dense_only,
    has_sparse,
    sparse_columns,
    sparse_runs,
)
from tidyboost.recipes.base import Columnwise, NewColumns, State
from tidyboost.recipes.training import TrainingData


class Elementwise(Columnwise):
    """A step whose state for a column is a number, a tuple of numbers, or None.

    `apply_column` must also take an array in place of each of those numbers, with an entry for each
    value. It then transforms the stored cells of many sparse columns in one call. A column stays
    sparse if its zeros stay zeros.
    """

    supports_sparse = True

    def learn_sparse(self, run: Run, train: TrainingData) -> Sequence[State]:
        """Estimate the states of some sparse columns, as `learn_column` does for a dense one."""
        return [None] * len(run.names)

    def learn(self, x: Columns, train: TrainingData) -> State:
        """Estimate each column's state."""
        if not has_sparse(x):
            return super().learn(x, train)
        state = dict.fromkeys(x) | super().learn(dense_only(x), train)
        for run, _ in sparse_runs(x):
            state.update(zip(run.names, self.learn_sparse(run, train), strict=True))
        return state

    def apply(self, x: Columns, state: State, rows: int) -> NewColumns:
        """Transform each column."""
        made = x | dict(super().apply(dense_only(x), state, rows))
        for run, _ in sparse_runs(x):
            made.update(self._apply_sparse(run, state))
        return made.items()

    def _apply_sparse(self, run: Run, state: State) -> Iterator[tuple[str, Values]]:
        states = np.array([state[name] for name in run.names], float).T
        keeps_zeros = self.apply_column("", np.zeros(len(run.names)), states) == 0
        filled = self.dense(dict(compress(run.items(), ~keeps_zeros)))
        if keeps_zeros.any():
            matrix = run.matrix()
            data = self.apply_column("", matrix.data, states[..., cell_columns(matrix)])
            if data is not matrix.data:
                changed = type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)
                yield from compress(sparse_columns(run.names, changed), keeps_zeros)
        for name, values in filled.items():
            yield name, self.apply_column(name, values, state[name])
