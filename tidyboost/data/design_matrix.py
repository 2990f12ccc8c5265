"""The rows that an engine is given."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.encoding import Encoder
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.rescaling import Rescaling

_CHUNK_CELLS = 2**19
_CHUNK_ROWS = 1000  # columns of a power of two would crowd into a few lines of the cache
_PART_CELLS = 2**22
_PART_ROWS = 1024
_SPARSE_WIDTH = 16


@dataclass(frozen=True, eq=False)
class DesignMatrix:
    """Encoded rows. The matrix is built on request, in the form that an engine wants.

    Attributes:
        dataset: The rows, with `x` as `Encoder.match` gives it and `y` encoded.
        encoder: The columns' names, level counts and coding.
        outcome: The outcome, with only the classes that the training rows have.
        rescaling: How a numeric `y` was converted from the user's units. The engine predicts in
            the converted units, and converts any of its arguments that has the outcome's units.
    """

    dataset: Dataset
    encoder: Encoder
    outcome: Outcome
    rescaling: Rescaling = field(default_factory=Rescaling)

    def __len__(self) -> int:
        return len(self.dataset)

    @property
    def y(self) -> NDArray[Any]:
        """Floats in regression; positions in `outcome.levels` in classification."""
        return np.asarray(self.dataset.y)

    @property
    def weights(self) -> Floats | None:
        """The rows' case weights, if any."""
        return self.dataset.weights

    @property
    def width(self) -> int:
        """The number of columns."""
        return sum(self.encoder.widths)

    @property
    def cells(self) -> int:
        """The size of the matrix."""
        return len(self) * self.width

    @property
    def mode(self) -> Mode:
        """`"regression"` or `"classification"`."""
        return self.outcome.mode

    @property
    def classes(self) -> int:
        """The number of classes, which is 0 in regression."""
        return len(self.outcome.levels)

    @property
    def event(self) -> int:
        """The class that a two-class engine codes as 1."""
        return self.outcome.event or 0

    def matrix(self, dtype: DTypeLike = np.float64, order: Literal["C", "F"] = "C") -> Floats:
        """A new matrix of all the rows, with NaN for gaps."""
        if order == "F":
            return self._by_column(slice(0, len(self)), dtype)
        out = np.empty((len(self), self.width), dtype)
        for rows in self._chunks():
            self._by_row(rows, out[rows])
        return out

    def blocks(self, dtype: DTypeLike) -> Iterator[Floats]:
        """The matrix in blocks of rows, so that all of it is never in memory."""
        for rows in self._chunks():
            yield self._by_row(rows, np.empty((rows.stop - rows.start, self.width), dtype))

    def parts(self) -> list["DesignMatrix"]:
        """Runs of the rows, for work that would otherwise need one very large matrix."""
        step = _PART_ROWS * max(_PART_CELLS // (_PART_ROWS * max(self.width, 1)), 4)
        if len(self) <= step:
            return [self]
        return [self.take(slice(start, start + step)) for start in range(0, len(self), step)]

    def take(self, rows: Ints | slice) -> "DesignMatrix":
        """The rows at these positions."""
        return replace(self, dataset=self.dataset.take(rows))

    def _by_column(self, rows: slice, dtype: DTypeLike) -> Floats:
        out = np.zeros((rows.stop - rows.start, self.width), dtype, "F")
        self.encoder.fill(out, self.dataset.x, rows)
        return out

    def _by_row(self, rows: slice, out: Floats) -> Floats:
        """Turning whole columns takes half the time of writing across, unless most cells are 0."""
        if self.width <= _SPARSE_WIDTH * len(self.encoder.terms):
            out[:] = self._by_column(rows, out.dtype)
        else:
            out[:] = 0
            self.encoder.fill(out, self.dataset.x, rows)
        return out

    def _chunks(self) -> Iterator[slice]:
        """Runs of rows that fit the processor's cache while they are written column by column."""
        step = max(_CHUNK_CELLS // max(self.width, 1), _CHUNK_ROWS)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))
