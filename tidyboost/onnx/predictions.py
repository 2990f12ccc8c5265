"""`Predicted`: a model's predictions inside a graph."""

from typing import NamedTuple

from tidyboost.data.outcome import Outcome
from tidyboost.onnx.graph import Tensor
from tidyboost.onnx.numeric import argmax, missing_with, row_sum


class Predicted(NamedTuple):
    """Predictions, which are all missing in a row that has none.

    Attributes:
        values: A column of numbers, or a column for each quantile level or class.
        classes: In classification, the position of each row's class.
        soft: Whether the classes' values are probabilities, and not only scores.
    """

    values: Tensor
    classes: Tensor | None = None
    soft: bool = True

    @classmethod
    def of(cls, values: Tensor, outcome: Outcome, *, soft: bool = True) -> "Predicted":
        """Predict numbers, or the first class that has the highest value."""
        if outcome.is_numeric:
            return cls(values)
        return cls(values, missing_with(row_sum(values), argmax(values)), soft)

    def missing_with(self, source: Tensor) -> "Predicted":
        """Leave no prediction in the rows where a column is missing."""
        classes = self.classes and missing_with(source, self.classes)
        return Predicted(missing_with(source, self.values), classes, self.soft)
