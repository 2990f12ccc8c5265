"""What a fit keeps of its training rows, if its engine predicts them out of bag."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.prediction import Prediction
from tidyboost.fitted.feeding import Batch
from tidyboost.fitted.staging import Stage


@dataclass(frozen=True, eq=False)
class Bagged:
    """The prediction, outcome, scoring weight and source of each row that the engine was given.

    `table` has the source of each row before any step dropped some, under the user's index.
    `related` says that rows share groups, or have a time order.
    """

    prediction: Prediction
    truth: NDArray[Any]
    weights: Floats | None
    source: Ints
    related: bool
    table: "pd.Series[int] | None" = None

    @classmethod
    def of(cls, answer: Prediction | None, stage: Stage) -> "Bagged | None":
        """The record of an engine's out-of-bag predictions, if it made any."""
        if answer is None:
            return None
        feed, train, identity = stage.feed, stage.train, stage.train.sample.identity
        return cls(
            feed.widen(answer, Batch(train, None, None, None)),
            feed.truth(train),
            train.sample.score_weights,
            identity.source,
            identity.group is not None or identity.order is not None,
        )

    @property
    def has_copies(self) -> bool:
        """Whether several rows come from one, which synthetic rows do too."""
        return bool(np.bincount(self.source).max() > 1)
