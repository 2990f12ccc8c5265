"""Gaussian kernel density estimates of many columns at once, on the grid of R's `density`."""

from dataclasses import dataclass

import numpy as np

from tidyboost.data.columns import Floats

POINTS = 512
# In bandwidths: how far the grid reaches beyond the data, and the bins beyond the grid.
_GRID_MARGIN, _BIN_MARGIN = 3, 4
_NORMAL_IQR = 1.34
_ROUNDING = 1e-16


@dataclass(frozen=True, eq=False)
class Sample:
    """One class's numeric columns, as rows of `values`, with what every bandwidth shares.

    Attributes:
        values: Each column in increasing order, with its missing values last.
        counts: The number of values that are not missing.
        bandwidths: Silverman's rule of thumb, which is R's `bw.nrd0`.
    """

    values: Floats
    counts: Floats
    means: Floats
    deviations: Floats
    bandwidths: Floats

    @classmethod
    def of(cls, columns: Floats) -> "Sample":
        """Summarize columns, given as rows, each of which has at least one value."""
        values = np.sort(columns, axis=1)
        counts, lowest = (~np.isnan(values)).sum(axis=1).astype(float), values[:, 0]
        above = values - lowest[:, None]  # so that a constant's deviation is exactly 0
        means = np.nansum(above, axis=1) / counts
        squares = np.nansum((above - means[:, None]) ** 2, axis=1)
        deviations = np.sqrt(squares / np.maximum(counts - 1, 1))
        first, third = interpolate(values, (counts[:, None] - 1) * [0.25, 0.75]).T
        spreads = np.minimum(deviations, (third - first) / _NORMAL_IQR)
        for fallback in (deviations, np.abs(lowest), 1):
            spreads = np.where(spreads > 0, spreads, fallback)
        return cls(values, counts, lowest + means, deviations, 0.9 * spreads * counts**-0.2)

    def densities(self, adjust: float) -> tuple[Floats, Floats, Floats]:
        """Each column's first grid point, the step to the next, and the density at each point."""
        widths, lowest = adjust * self.bandwidths[:, None], self.values[:, :1]
        above = (self.values - lowest) / widths  # from here on, in bandwidths
        span = np.nanmax(above, axis=1, keepdims=True) + 2 * _GRID_MARGIN
        step, bin_width = span / (POINTS - 1), (span + 2 * _BIN_MARGIN) / (POINTS - 1)
        shares = _binned((above + _GRID_MARGIN + _BIN_MARGIN) / bin_width) / self.counts[:, None]
        lags = np.fft.fftfreq(2 * POINTS, 1 / (2 * POINTS)) * bin_width
        kernels = np.exp(-(lags**2) / 2) / np.sqrt(2 * np.pi)
        smooth = np.fft.irfft(np.fft.rfft(shares, 2 * POINTS) * np.fft.rfft(kernels))
        heights = interpolate(smooth, (_BIN_MARGIN + step * np.arange(POINTS)) / bin_width) / widths
        # In a wide gap between values, the transform leaves only rounding errors, of either sign.
        heights = np.maximum(heights, _ROUNDING * heights.max(axis=1, keepdims=True))
        return (lowest - _GRID_MARGIN * widths)[:, 0], (step * widths)[:, 0], heights


def interpolate(table: Floats, positions: Floats) -> Floats:
    """Read each row of a table at its own row of fractional positions."""
    low, high = (
        np.take_along_axis(table, rounded(positions).astype(np.intp), axis=1)
        for rounded in (np.floor, np.ceil)
    )
    return np.asarray(low + (positions - np.floor(positions)) * (high - low))


def _binned(positions: Floats) -> Floats:
    """For each row, share every position that is not missing between its two nearest bins."""
    known, size = ~np.isnan(positions), len(positions) * POINTS
    positions = np.where(known, positions, 0)
    left = np.minimum(positions.astype(np.intp), POINTS - 2)
    right_share = (positions - left).ravel()
    bins = (left + POINTS * np.arange(len(positions))[:, None]).ravel()
    totals = np.bincount(bins, known.ravel() - right_share, size)
    return np.asarray(totals + np.bincount(bins + 1, right_share, size)).reshape(-1, POINTS)
