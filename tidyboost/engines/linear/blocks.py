"""Cut a tall matrix into blocks of rows that fit the processor's cache."""

_CELLS, _LEAST_ROWS = 2**19, 1024


def row_blocks(rows: int, columns: int) -> list[slice]:
    """The blocks of a matrix of this shape."""
    height = max(_CELLS // max(columns, 1), _LEAST_ROWS)
    return [slice(start, start + height) for start in range(0, rows, height)]
