"""What an engine for censored regression needs in order to read its outcome."""

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.survival import split


def split_times(y: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Read the outcome in censored regression, which reaches an engine as one array.

    Args:
        y: The encoded outcome, `train.y`.

    Returns:
        Each row's time, and whether it ended in the event. If not, it was censored.

    Examples:
        >>> class Exponential(tb.extend.Engine):
        ...     modes = ("censored regression",)
        ...
        ...     def fit(self, data, train, args, context):
        ...         time, event = tb.extend.split_times(train.y)
        ...         return event.sum() / time.sum()
    """
    return split(y)
