"""`Dataset`: predictors, outcome and weights, on their way from the user's table to an engine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.rescaling import extreme_columns
from tidyboost.data.sparse import STORED_CELL_BYTES, runs, take_rows


@dataclass(frozen=True, eq=False)
class RowMetadata:
    """Which rows are related, so that a split can keep them on one side.

    Attributes:
        source: Each row's position in the user's table. Copies of a row, from a bootstrap or from
            upsampling, have the same one.
        group: Each row's group number, or None if there are no groups.
        order: Each row's rank in time, or None if there is no order. Simultaneous rows share one.
    """

    source: Ints
    group: Ints | None = None
    order: Ints | None = None

    @classmethod
    def plain(cls, rows: int) -> "RowMetadata":
        """The metadata of distinct rows with no groups and no time order."""
        return cls(np.arange(rows))

    def __len__(self) -> int:
        return len(self.source)

    @property
    def units(self) -> Ints:
        """What a split must keep whole: each row's group or, with no groups, its source."""
        return self.source if self.group is None else self.group

    def take(self, rows: Ints | slice) -> "RowMetadata":
        """Select rows by position."""
        group, order = (None if part is None else part[rows] for part in (self.group, self.order))
        return RowMetadata(self.source[rows], group, order)


@dataclass(frozen=True)
class Terms:
    """The terms of a formula.

    Attributes:
        products: For each term, the names of the columns that it multiplies. A main effect has one.
        intercept: Whether the formula has an intercept.
    """

    products: tuple[tuple[str, ...], ...]
    intercept: bool = True

    @property
    def additive(self) -> bool:
        """Whether they are main effects with an intercept, as a plain list of columns is."""
        return self.intercept and all(len(term) == 1 for term in self.products)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of data, held column by column, with their outcome, weights and groups.

    An engine meets one as `train.dataset`, and in the methods that check the data before a fit.
    `len(dataset)` is the number of rows. The arrays are shared, so never modify them.

    Before encoding, a numeric column is a float array with NaN for missing values, a nominal column
    is a `pd.Categorical`, and booleans and dates are pandas arrays. Inside a `DesignMatrix`, `x` is
    as `Encoder.match` returns it and `y` is encoded. Most engines need only `train.matrix()`.
    A numeric column may also be sparse, and `np.asarray` then gives its values.

    Attributes:
        x: A dict from name to values, of every column but the outcome.
        y: The outcome's values, or None for new data.
        outcome: The outcome's name.
        row_metadata: Each row's position in the user's table, its group and its rank in time.
        weights: The case weights, or None.
        frequency: Whether the weights are frequencies, which also apply to metrics.
        text: The names of the columns, the outcome included, that came as plain text and not as
            categoricals.
        terms: How a formula combines the columns of `x`. None means one term for each column.
        weights_column: The name of the column that the weights came from.
        fill_levels: Whether the engine cannot take missing values, so that a step which encodes
            levels must give an unknown level the average of the training rows.
        offset: What a model adds to each row's prediction on the scale of its link, or None.
        exposure: Whether the weights are exposures, which apply to metrics but count no rows.
    """

    x: Columns
    y: Values
    outcome: str
    row_metadata: RowMetadata
    weights: Floats | None = None
    frequency: bool = False
    text: frozenset[str] = frozenset()
    terms: Terms | None = None
    weights_column: str | None = None
    fill_levels: bool = False
    offset: Floats | None = None
    exposure: bool = False

    def __len__(self) -> int:
        return len(self.row_metadata)

    @property
    def score_weights(self) -> Floats | None:
        """The weights that metrics use: the frequency or exposure weights, or None."""
        return self.weights if self.frequency or self.exposure else None

    @property
    def nbytes(self) -> int:
        """The size of the predictors in bytes."""
        return sum(
            int(run.block.counts[run.positions].sum()) * STORED_CELL_BYTES
            if run.block
            else sum(values.nbytes for values in run.values)
            for run in runs(self.x)
        )

    @cached_property
    def _safe_in_float32(self) -> frozenset[str]:
        """The dense numeric columns that need no rescaling. All the folds ask the same table."""
        dense = {name: x for name, x in self.x.items() if isinstance(x, np.ndarray)}
        return frozenset(dense).difference(extreme_columns(dense))

    def weighted(self) -> "Dataset":
        """Prepare weighted rows for training, whatever the units of their weights.

        Rows of zero weight are dropped. Importance weights that average under 1 are scaled up to
        average 1, since libraries compare their sums with limits that count rows. Exposures keep
        their units, in which a rate and its standard errors are measured.
        """
        if self.weights is None:
            return self
        kept = self if self.weights.all() else self.take(np.flatnonzero(self.weights))
        weights = self.weights[self.weights > 0]
        small = weights.sum() < len(weights) and not self.exposure
        return replace(kept, weights=weights / weights.mean()) if small else kept

    def take(self, rows: Ints | slice, *, float32: bool = False) -> "Dataset":
        """Select rows by position. Positions may repeat.

        `float32` also rounds the numeric predictors, except those that may need rescaling first.
        """
        rounded = self._safe_in_float32 if float32 else frozenset()
        # Each column is rounded as it is taken, so that the table is never copied in 64 bits.
        others = {n: x for n, x in self.x.items() if n not in rounded} if rounded else self.x
        x = take_rows(others, rows)
        if rounded:
            x = {n: x[n] if n in x else self.x[n][rows].astype(np.float32) for n in self.x}
        return replace(
            self,
            x=x,
            y=None if self.y is None else self.y[rows],
            row_metadata=self.row_metadata.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            offset=None if self.offset is None else self.offset[rows],
        )
