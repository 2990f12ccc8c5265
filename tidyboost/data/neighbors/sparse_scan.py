"""A search of every row, for a power other than 1 or 2, or for a table of many indicators."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.neighbors.candidates import add_terms, powered, replace_farthest
from tidyboost.runtime.jit import inline, kernel

# What is left of a float's bits is its exponent and the first six of its fraction.
_DROPPED_BITS = 46


class SparseScan:
    """Finds rows by Minkowski's distance of some `power`.

    In the `sparse` columns, it reads only the cells that differ from the column's `usual` value.
    """

    def __init__(self, x: Floats, power: float, usual: Floats, sparse: NDArray[np.bool_]) -> None:
        rows, columns = np.divmod(np.flatnonzero((x != usual) & sparse), x.shape[1])
        values, dense = x[rows, columns], np.flatnonzero(~sparse)
        cells = coo_array((values, (rows, columns)), shape=x.shape).tocsc()
        sizes = np.bincount(rows, np.abs(values - usual[columns]) ** power, len(x)).astype(float)
        places = cells.indices.astype(np.intp), cells.indptr.astype(np.intp)
        self._table = dense, x[:, dense].T.copy(), cells.data, *places, usual, sizes
        starts = (np.arange(2**63 >> _DROPPED_BITS, dtype=np.int64) << _DROPPED_BITS).view(float)
        with np.errstate(all="ignore"):
            self._power, self._least_terms = float(power), starts**power

    def nearest(self, x: Floats, count: int) -> Ints:
        """The positions of each row's nearest rows, in no order."""
        distances, rows = np.full((len(x), count), np.inf), np.tile(np.arange(count), (len(x), 1))
        scratch, x = np.empty((2, len(self._table[-1]))), np.ascontiguousarray(x)
        _scan(*self._table, self._power, self._least_terms, x, distances, rows, *scratch)
        return rows


@kernel
def _scan(
    dense: Ints, columns: Floats, values: Floats, owners: Ints, starts: Ints, usual: Floats,
    sizes: Floats, power: float, least_terms: Floats,
    x: Floats, distances: Floats, rows: Ints, totals: Floats, bounds: Floats,
) -> None:  # fmt: skip
    """Fill each row's heap. The distances leave out a term that all the table's rows share."""
    for at in range(len(x)):
        point, heap, found = x[at], distances[at], rows[at]
        for i in range(len(totals)):
            totals[i] = sizes[i]
        for j in range(len(point)):
            if point[j] != usual[j]:
                shared = powered(point[j] - usual[j], power)
                for cell in range(starts[j], starts[j + 1]):
                    counted = shared + powered(values[cell] - usual[j], power)
                    totals[owners[cell]] += powered(values[cell] - point[j], power) - counted
        for i in range(len(totals)):
            bounds[i] = totals[i]
        for j in range(len(dense)):
            if power in (1, 2):
                add_terms(columns[j], point[dense[j]], power, np.inf, bounds)
            else:
                _add_least_terms(columns[j], point[dense[j]], least_terms, bounds)
        for i in range(len(totals)):
            if bounds[i] < heap[0]:
                for j in range(len(dense)):
                    totals[i] += powered(columns[j, i] - point[dense[j]], power)
                if totals[i] < heap[0]:
                    replace_farthest(heap, found, totals[i], i)


@inline
def _add_least_terms(column: Floats, value: float, least_terms: Floats, bounds: Floats) -> None:
    """Add to each row a little less than its term. Looking it up is far quicker than a power."""
    for i in range(len(column)):
        bits = np.float64(abs(column[i] - value)).view(np.uint64)
        bounds[i] += least_terms[bits >> np.uint64(_DROPPED_BITS)]
