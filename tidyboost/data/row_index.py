"""Number a table's rows, as the results of resampling do."""

import numpy as np
import pandas as pd

from tidyboost.data.frames import Table, as_frame


def add_rowindex(x: Table, /) -> pd.DataFrame:
    """Add the column `.row`, by which a table can be joined to `collect_predictions`.

    Args:
        x: The table that was resampled.

    Returns:
        A copy of the table, with each row's position, counted from 0, in `.row`.

    Examples:
        >>> tb.add_rowindex(pd.DataFrame({"x": [5, 7]}, index=["a", "b"]))
           x  .row
        a  5     0
        b  7     1
    """
    frame = as_frame(x, "x")
    return frame.assign(**{".row": np.arange(len(frame))})
