"""Fit a tailor's adjustments in turn, and apply them to predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from tidyboost.data.columns import Floats, Ints
from tidyboost.data.dataset import Dataset
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.data.sparse import take_rows
from tidyboost.errors import SpecError
from tidyboost.tailors.calibrators import Calibrator, learn_calibrator
from tidyboost.tailors.conformal_scores import rounded_outwards
from tidyboost.tailors.intervals import ConformalInterval, HorizonInterval
from tidyboost.tailors.outcome_scale import OutcomeScale
from tidyboost.tailors.smearing import Smearing
from tidyboost.tailors.spec import INTERVAL, SCALE, Tailor
from tidyboost.tailors.widths import Errors, WidthModel


class Purpose(IntEnum):
    """What a tailor learns from a row. `TRAINING` rows help with the widths of intervals."""

    CALIBRATION = 0
    WIDTHS = 1
    COVERAGE = 2
    TRAINING = 3


class Rows(Protocol):
    """Encoded rows, as in an `EncodedBatch`."""

    @property
    def design(self) -> DesignMatrix:
        """The rows that the engine can score."""

    @property
    def scorable(self) -> NDArray[np.bool_] | None:
        """A mask of those among all the rows, or None if they are all."""

    @property
    def horizon(self) -> Ints | None:
        """For forecasts, how many periods ahead each row is."""

    @property
    def series(self) -> Ints | None:
        """For forecasts, the number of each row's series."""


class Observed(Rows, Protocol):
    """The rows that a tailor learns from."""

    @property
    def truth(self) -> NDArray[Any] | None:
        """The encoded outcome, in the units of the tailor's final predictions."""

    @property
    def purposes(self) -> Ints:
        """Each row's `Purpose`."""

    @property
    def spreads(self) -> Floats | None:
        """For forecasts, the typical change of each series on the model's scale."""


@dataclass(frozen=True)
class FittedTailor:
    """A tailor, with what its adjustments have learned.

    Attributes:
        spec: The adjustments.
        calibrator: The fitted calibration, if any.
        event: The position of the event, for a threshold.
        scale: The transformation of the outcome, if it is undone.
        smearing: The residuals that turn its inverse into a mean, if asked for.
        interval: The fitted conformal interval, if any.
        outcome: The outcome, whose classes a custom adjustment names.
    """

    spec: Tailor
    calibrator: Calibrator | None
    event: int
    scale: OutcomeScale | None = None
    smearing: Smearing | None = None
    interval: ConformalInterval | HorizonInterval | None = None
    outcome: Outcome | None = None

    def apply(
        self, prediction: Prediction, rows: Rows | None = None, level: float | None = None
    ) -> Prediction:
        """Apply every adjustment. Conformal bounds need the rows and a level."""
        prediction = self.apply_learned(prediction, rows, level)
        return self.spec.finish(prediction, self.event, self.outcome)

    def apply_learned(
        self, prediction: Prediction, rows: Rows | None = None, level: float | None = None
    ) -> Prediction:
        """Apply the adjustments up to the last that learns. `Tailor.finish` applies the rest."""
        return self._adjusted(self.spec.learned, prediction, rows, level)

    def check_horizon(self, rows: Rows, level: float | None) -> None:
        """Raise, before any rows are forecast, unless intervals of this level reach them."""
        if level and rows.horizon is not None and isinstance(self.interval, HorizonInterval):
            self.interval.quantiles(rows.horizon, level)

    def adjust_bounds(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """Adjust the bounds of an engine's own intervals, if `Tailor.check_interval` allows."""
        if self.spec.keeps_values:
            return lower, upper
        adjusted = replace(self, smearing=None).apply(Prediction(lower, lower=lower, upper=upper))
        assert adjusted.lower is not None and adjusted.upper is not None
        return adjusted.lower, adjusted.upper

    def _adjusted(
        self,
        names: Iterable[str],
        prediction: Prediction,
        rows: Rows | None = None,
        level: float | None = None,
    ) -> Prediction:
        for name in names:
            if name == SCALE:
                prediction = self._in_original_units(prediction)
            elif name == INTERVAL:
                if rows is not None and level is not None:
                    prediction = self._with_bounds(prediction, rows, level)
            elif name.endswith("calibration"):
                prediction = self._calibrated(prediction)
            else:
                prediction = self.spec.adjust(name, prediction, self.event, self.outcome)
        return prediction

    def _calibrated(self, prediction: Prediction) -> Prediction:
        if self.calibrator is None:
            return prediction
        if prediction.prob is None:
            return Prediction(self.calibrator(prediction.estimate))
        return Prediction.of_probabilities(self.calibrator(prediction.prob))

    def _in_original_units(self, prediction: Prediction) -> Prediction:
        scale, estimate = self.scale, prediction.estimate
        assert scale is not None
        estimate = (
            self.smearing.mean(estimate, scale) if self.smearing else scale.backward(estimate)
        )
        if prediction.lower is None or prediction.upper is None:
            return Prediction(estimate)
        lower, upper = scale.backward(prediction.lower), scale.backward(prediction.upper)
        return Prediction(estimate, lower=np.minimum(lower, upper), upper=np.maximum(lower, upper))

    def _with_bounds(self, prediction: Prediction, rows: Rows, level: float) -> Prediction:
        assert self.interval is not None
        estimate, scored = prediction.estimate, _scored(rows)
        if isinstance(self.interval, ConformalInterval):
            half = np.full(len(estimate), np.nan)
            half[scored] = self.interval.half_width(rows.design.dataset.x, estimate[scored], level)
        elif rows.horizon is None or rows.series is None:
            raise SpecError("The intervals of forecasts need the recipe. Ask the fitted workflow.")
        else:
            units = self._units(self.interval.spread(rows.series), estimate)
            half = self.interval.quantiles(rows.horizon, level) * units
        lower, upper = rounded_outwards(estimate - half, estimate + half)
        return Prediction(estimate, lower=lower, upper=upper)

    def _units(self, spreads: Floats, estimate: Floats) -> Floats:
        """Spreads on the model's scale, in the units that the interval's estimates have."""
        if (
            self.scale is None
            or SCALE not in self.spec.learned[: self.spec.learned.index(INTERVAL)]
        ):
            return spreads
        return np.abs(self.scale.backward(self.scale.forward(estimate) + spreads) - estimate)


def learn_tailor(
    spec: Tailor,
    outcome: Outcome,
    prediction: Prediction | None,
    rows: Observed | None,
    scale: OutcomeScale | None = None,
) -> FittedTailor:
    """Fit each adjustment to the predictions of those before it.

    A tailor that holds rows out needs those rows, and the engine's predictions for them.
    """
    fitted = FittedTailor(spec, None, outcome.event or 0, scale, outcome=outcome)
    if not spec.held_out:
        return fitted
    assert prediction is not None and rows is not None and rows.truth is not None
    scored, dataset = _scored(rows), rows.design.dataset
    if rows.scorable is not None:
        prediction = prediction.take(rows.scorable)
    original, weights = rows.truth[scored], dataset.score_weights
    truth = scale.forward(original) if scale else original
    purposes = rows.purposes[scored]
    if rows.horizon is not None:  # a recursive batch cannot tell ahead which rows can be scored
        purposes = np.where(prediction.missing, -1, purposes)
    at = {purpose: np.flatnonzero(purposes == purpose) for purpose in Purpose}
    calibration = at[Purpose.CALIBRATION]
    counts = None if weights is None else weights[calibration]
    for name in spec.learned:
        estimate = prediction.estimate
        if name == SCALE:
            if spec.smears:
                smearing = Smearing.learn((truth - estimate)[calibration], counts)
                fitted = replace(fitted, smearing=smearing)
            truth = original
        elif name == INTERVAL and rows.spreads is not None:
            assert rows.horizon is not None and rows.series is not None
            interval, own = HorizonInterval(rows.spreads, ()), at[Purpose.COVERAGE]
            units = fitted._units(interval.spread(rows.series[scored]), estimate)
            errors, horizon = np.abs(truth - estimate) / units, rows.horizon[scored]
            own_weights = None if weights is None else weights[own]
            fitted = replace(
                fitted, interval=interval.learn(errors[own], horizon[own], own_weights)
            )
        elif name == INTERVAL:
            fitted = replace(fitted, interval=_learn_interval(dataset, estimate, truth, at))
        elif spec.method and name.endswith("calibration"):
            held_out = prediction.take(calibration)
            calibrator = learn_calibrator(spec.method, held_out, truth[calibration], counts)
            fitted = replace(fitted, calibrator=calibrator)
        if name != spec.learned[-1]:
            prediction = fitted._adjusted([name], prediction)
    return fitted


def _learn_interval(
    rows: Dataset, estimate: Floats, truth: Floats, at: Mapping[Purpose, Ints]
) -> ConformalInterval:
    """Learn the widths, and then set the coverage on rows that nothing else has learned from."""
    sizes = np.abs(truth - estimate)

    def errors(purpose: Purpose) -> Errors:
        known = at[purpose][np.isfinite(sizes[at[purpose]])]
        return Errors(take_rows(rows.x, known), estimate[known], sizes[known])

    widths = WidthModel.learn(errors(Purpose.TRAINING), errors(Purpose.WIDTHS))
    coverage = at[Purpose.COVERAGE]
    return ConformalInterval.learn(widths, rows.take(coverage), estimate[coverage], sizes[coverage])


def _scored(rows: Rows) -> NDArray[np.bool_] | slice:
    return slice(None) if rows.scorable is None else rows.scorable
