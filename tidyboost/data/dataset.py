"""Rows on their way from the user's table to an engine."""

from dataclasses import dataclass, replace

import numpy as np

from tidyboost.data.columns import Columns, Floats, Ints, Values
from tidyboost.data.rescaling import extreme_columns


@dataclass(frozen=True, eq=False)
class RowMetadata:
    """For each row: its position in the user's table, its group and its rank in time.

    Copies of a row (from a bootstrap or upsampling) share a `source`. Rows of one moment share
    an `order`.
    """

    source: Ints
    group: Ints | None = None
    order: Ints | None = None

    @classmethod
    def plain(cls, rows: int) -> "RowMetadata":
        """Rows that are all distinct, with no groups and no order."""
        return cls(np.arange(rows))

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: Ints | slice) -> "RowMetadata":
        """The identity of the rows at these positions."""
        group, order = (None if part is None else part[rows] for part in (self.group, self.order))
        return RowMetadata(self.source[rows], group, order)


@dataclass(frozen=True)
class Terms:
    """A formula's terms. Each is the names of the columns that it multiplies."""

    products: tuple[tuple[str, ...], ...]
    intercept: bool = True


@dataclass(frozen=True, eq=False)
class Dataset:
    """Standardized columns, with all that each row carries along.

    Attributes:
        x: Every column but the outcome.
        y: The outcome, or None for new data that lacks it.
        outcome: The outcome's name.
        row_metadata: Each row's source, group and order.
        weights: Case weights, if any.
        frequency: Whether the weights count rows, and so weigh scores too.
        text: The columns, the outcome included, whose levels were found in plain text.
        terms: How a formula combines `x`. None means each column by itself.
        weighed_by: The name of the column that the weights came from.
        fill_levels: Whether the rows are for a model that takes no missing value, so that a step
            which encodes levels must give an unknown one the average of the training rows.
    """

    x: Columns
    y: Values
    outcome: str
    row_metadata: RowMetadata
    weights: Floats | None = None
    frequency: bool = False
    text: frozenset[str] = frozenset()
    terms: Terms | None = None
    weighed_by: str | None = None
    fill_levels: bool = False

    def __len__(self) -> int:
        return len(self.row_metadata)

    @property
    def score_weights(self) -> Floats | None:
        """The weights that apply when these rows are scored."""
        return self.weights if self.frequency else None

    @property
    def nbytes(self) -> int:
        """The memory that the predictors take."""
        return sum(values.nbytes for values in self.x.values())

    def weighted(self) -> "Dataset":
        """The rows as a model learns from them, whatever the units of their weights.

        Rows of zero weight are left out. Importance weights that average under 1 are scaled up to
        average 1, since libraries compare their sums with limits that count rows.
        """
        if self.weights is None:
            return self
        kept = self if self.weights.all() else self.take(np.flatnonzero(self.weights))
        weights = self.weights[self.weights > 0]
        small = weights.sum() < len(weights)
        return replace(kept, weights=weights / weights.mean()) if small else kept

    def take(self, rows: Ints | slice, *, float32: bool = False) -> "Dataset":
        """The rows at these positions, which may repeat.

        `float32` rounds the numeric predictors, but for those that may need rescaling first.
        """
        exact = set(extreme_columns(self.x)) if float32 else ()

        def taken(name: str, values: Values) -> Values:
            narrow = float32 and isinstance(values, np.ndarray) and name not in exact
            return values[rows].astype(np.float32) if narrow else values[rows]

        return replace(
            self,
            x={name: taken(name, values) for name, values in self.x.items()},
            y=None if self.y is None else self.y[rows],
            row_metadata=self.row_metadata.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )
