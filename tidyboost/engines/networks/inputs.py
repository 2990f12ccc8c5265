"""How a design matrix's columns become a network's inputs: scaled, and perhaps cut into bins."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.rescaling import varies

CLIP = 3.0
_MIN_WIDTH = 1e-12  # dividing by a narrower bin could overflow
_SAMPLE_CELLS, _MIN_SAMPLE_ROWS, _MAX_SAMPLE_ROWS = 2**22, 2000, 20_000


@dataclass(frozen=True, eq=False)
class Bins:
    """A piecewise-linear encoding: one input for each bin, which rises by 1 across the bin.

    Each array has an entry for each bin.

    Attributes:
        columns: The column that the bin belongs to.
        starts: Its lower edge.
        widths: Its width.
        means: Its mean over the training rows, which is subtracted.
    """

    columns: Ints
    starts: Floats
    widths: Floats
    means: Floats

    @classmethod
    def of(cls, x: Floats, columns: Ints, count: int) -> "Bins":
        """Cut some columns at their quantiles. Ties leave a column fewer than `count` bins."""
        edges = np.quantile(x[:, columns], np.linspace(0, 1, count + 1), axis=0).T
        widths = np.diff(edges).astype(x.dtype)
        kept = widths > _MIN_WIDTH
        owners, starts = np.repeat(columns, kept.sum(axis=1)), edges[:, :-1][kept].astype(x.dtype)
        bins = cls(owners, starts, widths[kept], np.zeros_like(starts))
        return replace(bins, means=bins.encode(np.ascontiguousarray(x.T)).mean(axis=1))

    def encode(self, by_column: Floats) -> Floats:
        """Turn an array with a row for each column into one with a row for each bin."""
        inputs: Floats = by_column[self.columns]
        inputs -= self.starts[:, None]
        inputs /= self.widths[:, None]
        inputs.clip(0, 1, out=inputs)
        inputs -= self.means[:, None]
        return inputs


@dataclass(frozen=True, eq=False)
class Scaling:
    """Centers and scales each column. A column with two values is only brought to a range of 1.

    Attributes:
        centers: What is subtracted from each column.
        factors: What it is then multiplied by, which is 0 for a column that never varied.
        clipped: Whether the result is squeezed smoothly into -3 to 3.
        continuous: The columns that have more than two values.
        means: Each column's mean after scaling.
        deviations: Each column's standard deviation after scaling.
    """

    centers: Floats
    factors: Floats
    clipped: bool
    continuous: Ints
    means: Floats
    deviations: Floats

    @classmethod
    def standard(cls, x: Floats, weights: Floats | None) -> "Scaling":
        """Standardize the continuous columns, and code the others as 0 and 1."""
        centers, (scales, continuous) = x.min(axis=0), _ranges(x)
        if len(continuous):
            centers[continuous] = np.average(x[:, continuous], axis=0, weights=weights)
            squares = np.square(x[:, continuous] - centers[continuous])
            scales[continuous] = np.sqrt(np.average(squares, axis=0, weights=weights))
        return cls._of(x, centers, scales, continuous, clipped=False)

    @classmethod
    def robust(cls, x: Floats, rows: DesignMatrix) -> "Scaling":
        """Scale continuous columns by median and interquartile range, and clip their outliers.

        `x` is a sample of the `rows`, which may have missed every row of a rare level.
        """
        centers, (scales, continuous) = x.mean(axis=0), _ranges(x)
        if len(x) < len(rows) and not scales.all():
            ends = [(block.min(axis=0), block.max(axis=0)) for block in rows.blocks(np.float64)]
            scales = np.where(scales, scales, _ranges(np.concatenate(ends))[0])
        if len(continuous):
            low, centers[continuous], high = np.quantile(x[:, continuous], [0.25, 0.5, 0.75], 0)
            spreads = _spreads(low, high)
            scales[continuous] = np.where(spreads, spreads, x[:, continuous].std(axis=0))
        return cls._of(x, centers, scales, continuous, clipped=True)

    @classmethod
    def _of(
        cls, x: Floats, centers: Floats, scales: Floats, continuous: Ints, *, clipped: bool
    ) -> "Scaling":
        factors = 1 / np.where(scales > 0, scales, np.inf)
        scaling = cls(centers, factors, clipped, continuous, np.empty(0), np.empty(0))
        scaled = scaling.apply(x)
        return replace(scaling, means=scaled.mean(axis=0), deviations=scaled.std(axis=0))

    def apply(self, x: Floats) -> Floats:
        """Scale a matrix, as a new one."""
        scaled: Floats = (x - self.centers) * self.factors
        if self.clipped:
            scaled.clip(-1e100, 1e100, out=scaled)  # so that the square is finite
            scaled /= np.sqrt(1 + np.square(scaled / CLIP))
        return scaled

    def matrix(self, rows: DesignMatrix, dtype: DTypeLike) -> Floats:
        """The rows' scaled matrix. It is rounded only after scaling, so units cost no digits."""
        scaled, start = np.empty((len(rows), rows.width), dtype), 0
        for block in rows.blocks(np.float64):
            scaled[start : start + len(block)] = self.apply(block)
            start += len(block)
        return scaled


def sample_of(rows: DesignMatrix) -> Floats:
    """The matrix of enough rows to place each column's quantiles. It is always the same rows."""
    size = min(max(_SAMPLE_CELLS // rows.width, _MIN_SAMPLE_ROWS), _MAX_SAMPLE_ROWS)
    if len(rows) > size:
        rows = rows.take(np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False)))
    return rows.matrix(order="F")


def _ranges(x: Floats) -> tuple[Floats, Ints]:
    """The width of each column's range, and the columns that have a value inside theirs."""
    low, high = x.min(axis=0), x.max(axis=0)
    spreads = _spreads(low, high)
    return spreads, np.flatnonzero(((x > low) & (x < high)).any(axis=0) & (spreads > 0))


def _spreads(low: Floats, high: Floats) -> Floats:
    """The differences, or 0 for one that is a rounding error, which scaling would magnify."""
    return np.where([varies(ends) for ends in np.column_stack([low, high])], high - low, 0.0)
