"""Fit a tailor's calibrator, and apply the tailor to predictions."""

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from tidyboost.data.columns import Floats
from tidyboost.data.prediction import Prediction
from tidyboost.tailors.calibrators import Calibrator, learn_calibrator
from tidyboost.tailors.spec import Tailor


@dataclass(frozen=True)
class FittedTailor:
    """A tailor with its fitted calibrator, and the position of the event for its threshold."""

    spec: Tailor
    calibrator: Calibrator | None
    event: int

    def apply(self, prediction: Prediction) -> Prediction:
        """Apply every adjustment."""
        return self.spec.finish(self.calibrate(prediction), self.event)

    def calibrate(self, prediction: Prediction) -> Prediction:
        """Apply only the calibrator."""
        if self.calibrator is None:
            return prediction
        if prediction.prob is None:
            return Prediction(self.calibrator(prediction.estimate))
        return Prediction.of_probabilities(self.calibrator(prediction.prob))


class Observed(Protocol):
    """Rows with an encoded outcome, and the weights that apply when they are scored."""

    @property
    def truth(self) -> NDArray[Any] | None:
        """The outcome."""

    @property
    def weights(self) -> Floats | None:
        """The weights, if any."""


def learn_tailor(
    spec: Tailor, event: int | None, prediction: Prediction | None, rows: Observed | None
) -> FittedTailor:
    """Fit a tailor. One that calibrates needs the calibration rows, and their predictions."""
    calibrator = None
    if spec.method:
        assert prediction is not None and rows is not None and rows.truth is not None
        calibrator = learn_calibrator(spec.method, prediction, rows.truth, rows.weights)
    return FittedTailor(spec, calibrator, event or 0)
