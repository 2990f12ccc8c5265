"""What the compiled searches share: sums of distances, and a heap of the nearest rows so far."""

from tidyboost.data.columns import Floats, Ints
from tidyboost.runtime.jit import inline


@inline
def powered(difference: float, power: float) -> float:
    """One column's term of a Minkowski distance."""
    if power == 2:
        return difference * difference
    return abs(difference) if power == 1 or difference == 0 else abs(difference) ** power


@inline
def add_terms(column: Floats, value: float, power: float, limit: float, totals: Floats) -> None:
    """Add one column's term to each row's total. Those that are past `limit` may be left out."""
    if power == 2:
        for i in range(len(column)):
            totals[i] += (column[i] - value) * (column[i] - value)
    elif power == 1:
        for i in range(len(column)):
            totals[i] += abs(column[i] - value)
    else:
        for i in range(len(column)):
            if totals[i] <= limit:
                totals[i] += abs(column[i] - value) ** power


@inline
def nearer(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    """Whether a row comes before another. Ties go to the earlier row."""
    return distance < other_distance or (distance == other_distance and row < other_row)


@inline
def replace_farthest(distances: Floats, rows: Ints, distance: float, row: int) -> None:
    """Put a row in place of the first of a heap, which is its farthest."""
    at, child = 0, 1
    while child < len(rows):
        if child + 1 < len(rows) and nearer(
            distances[child], rows[child], distances[child + 1], rows[child + 1]
        ):
            child += 1
        if not nearer(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at, child = child, 2 * child + 1
    distances[at], rows[at] = distance, row
