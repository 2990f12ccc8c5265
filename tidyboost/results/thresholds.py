"""Score each threshold on the event's probability."""

from collections.abc import Iterable
from typing import Unpack

import pandas as pd

from tidyboost.data.selectors import Selection
from tidyboost.results.chances import Predictions, Reading, check_options, read_chances
from tidyboost.scoring.thresholds import threshold_table


def threshold_perf(
    data: Predictions,
    /,
    truth: Selection | None = None,
    estimate: Selection | None = None,
    thresholds: Iterable[float] | float | None = None,
    *,
    metrics: object = None,
    **options: Unpack[Reading],
) -> pd.DataFrame:
    """Score predictions of two classes at each `.threshold` on the event's probability.

    Args:
        data: A search's results, a frame of predictions, or `frame.groupby(...)`.
        truth: A frame's column of observed classes.
        estimate: A frame's column of the event's probability. By default, `.pred_<level>`.
        thresholds: The values to try. By default, as in R, 21 from 0.5 to 1.
        metrics: Metrics of classes. By default `sensitivity`, `specificity` and `j_index`. With
            the first two comes `distance`, the sum of their squared shortfalls from 1.
        **options: `event_level`; a frame's `case_weights`; and, for results, the `parameters` of
            the candidate to read, which is by default the best.

    Example:
        `results.threshold_perf(thresholds=np.linspace(0, 1, 51))`
    """
    check_options(options, Reading.__annotations__)
    return threshold_table(read_chances(data, truth, estimate, options), thresholds, metrics)
