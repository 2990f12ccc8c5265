"""A search of every row, for a table whose columns mostly hold one value, as indicators do."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.neighbors.candidates import add_terms, powered, replace_farthest
from tidyboost.runtime.jit import kernel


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
        self._power = float(power)

    def nearest(self, x: Floats, count: int) -> Ints:
        """The positions of each row's nearest rows, in no order."""
        distances, rows = np.full((len(x), count), np.inf), np.tile(np.arange(count), (len(x), 1))
        totals = np.empty_like(self._table[-1])
        _scan(*self._table, self._power, np.ascontiguousarray(x), distances, rows, totals)
        return rows


@kernel
def _scan(
    dense: Ints, columns: Floats, values: Floats, owners: Ints, starts: Ints, usual: Floats,
    sizes: Floats, power: float, x: Floats, distances: Floats, rows: Ints, totals: Floats,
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
        for j in range(len(dense)):
            add_terms(columns[j], point[dense[j]], power, np.inf, totals)
        for i in range(len(totals)):
            if totals[i] < heap[0]:
                replace_farthest(heap, found, totals[i], i)
