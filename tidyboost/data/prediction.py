"""`Prediction`: the arrays that an engine returns for some rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.levels import MISSING


@dataclass(frozen=True, eq=False)
class Prediction:
    """What `Engine.predict` returns: numpy arrays with one entry for each row.

    Build one in the way that suits the model:

    | Model | Return |
    |---|---|
    | Regression | `Prediction(values)`, with floats of shape `(len(rows),)` |
    | Class probabilities | `Prediction.of_probabilities(prob)`, with a column for each class |
    | Two classes, one probability | `Prediction.of_event(probability, rows.event)` |
    | Classes only | `Prediction(positions)`, with integers of shape `(len(rows),)` |
    | Quantiles | `Prediction(values)`, with a column for each of `rows.outcome.quantile_levels` |
    | Censored times | `Prediction(time, linear_pred=..., survival=...)` |

    A class is its position in `rows.outcome.levels`, as in `train.y`. tidyboost checks the types
    and shapes, and makes the `.pred` columns. For a row that cannot be predicted, give NaN, or -1
    as its class.

    Attributes:
        estimate: The predicted numbers, classes, quantiles or times.
        prob: The class probabilities, with a column for each class, or None.
        decision: Scores with a column for each class, from a model that has no probabilities, as
            scikit-learn's `decision_function` gives. Otherwise None.
        linear_pred: A survival model's linear predictor, or None. Larger means longer survival.
        survival: The probability of surviving beyond each of `context.eval_time`, with a column
            for each. It may be None if there are no such times.
        censoring_weights: The weight of each of those probabilities in a metric. tidyboost adds it.
        lower: The lower bounds of prediction intervals at `context.level`. A tailor adds them.
        upper: Their upper bounds.
        groups: Each row's group codes, with a column for each `by` of the fairness metrics. A
            search adds them.
    """

    estimate: NDArray[Any]
    prob: Floats | None = None
    decision: Floats | None = None
    linear_pred: Floats | None = None
    survival: Floats | None = None
    censoring_weights: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def of_probabilities(cls, prob: Floats) -> "Prediction":
        """Make a prediction from an array of probabilities, with a column for each class.

        The predicted class is the most probable one, or the first of those that tie.
        """
        if np.ndim(prob) != 2:
            raise ValueError("of_probabilities() needs a column for each class. Try of_event().")
        return cls(np.where(np.isnan(prob[:, 0]), MISSING, prob.argmax(axis=1)), prob)

    @classmethod
    def of_event(cls, probability: Floats, event: int) -> "Prediction":
        """Make a two-class prediction from the probability of the class at position `event`."""
        prob = np.empty((len(probability), 2))
        prob[:, event] = probability
        prob[:, 1 - event] = 1 - prob[:, event]
        classes = np.where(np.isnan(probability), MISSING, prob[:, 1] > prob[:, 0])
        return cls(classes, prob)

    @classmethod
    def concatenate(cls, predictions: Sequence["Prediction"]) -> "Prediction":
        """Join predictions end to end, keeping the arrays that all of them have."""
        parts = [prediction._parts() for prediction in predictions]
        shared = [name for name in parts[0] if all(name in each for each in parts)]
        return cls(**{name: np.concatenate([each[name] for each in parts]) for name in shared})

    @property
    def missing(self) -> NDArray[np.bool_]:
        """A boolean mask of the rows that have no prediction."""
        missing = np.isnan(self.estimate) if self.estimate.dtype.kind == "f" else self.estimate < 0
        return np.asarray(missing if missing.ndim == 1 else missing.any(axis=1))

    @property
    def nbytes(self) -> int:
        """The size of the arrays in bytes."""
        return sum(part.nbytes for part in self._parts().values())

    def take(self, rows: Ints | NDArray[np.bool_]) -> "Prediction":
        """Select rows by position or with a boolean mask."""
        return Prediction(**{name: part[rows] for name, part in self._parts().items()})

    def spread(self, scored: NDArray[np.bool_]) -> "Prediction":
        """Place these predictions where `scored` is True, and leave the other rows missing."""
        parts = {}
        for name, part in self._parts().items():
            missing = np.nan if part.dtype.kind == "f" else MISSING
            parts[name] = np.full((len(scored), *part.shape[1:]), missing)
            parts[name][scored] = part
        return Prediction(**parts)

    def filled(self, rows: NDArray[np.bool_], **values: ArrayLike) -> "Prediction":
        """Overwrite some rows of the named arrays, if it has them.

        A value is one for all, one for each row, or one for each row and column.
        """
        parts = self._parts()
        for name in values.keys() & parts.keys():
            part = parts[name] = parts[name].astype(np.result_type(parts[name], np.int64))
            part.T[..., rows] = np.transpose(values[name])
        return Prediction(**parts)

    def averaged(self, groups: Ints) -> "Prediction":
        """Average the rows of each group, which are numbered from 0. Not for predicted classes."""
        parts = {}
        for name, part in self._parts().items():
            means = pd.DataFrame(part).groupby(groups).mean().to_numpy()
            parts[name] = means if part.ndim == 2 else means[:, 0]
        return Prediction(**parts)

    def _parts(self) -> dict[str, NDArray[Any]]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in parts.items() if part is not None}
