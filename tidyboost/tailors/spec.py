"""The tailor: a list of adjustments to a model's predictions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from tidyboost.arguments import number, one_of, proportion
from tidyboost.data.outcome import Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tunable, Tune, fill, find_tunables
from tidyboost.params.ranges import Parameter, listed
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.saving.verbs import save

THRESHOLD = "probability_threshold"
_RANGE = "numeric_range"


class _Argument(NamedTuple):
    """How to check an adjustment's argument, and its default tuning range if it has one."""

    check: Callable[[str, Any], Any]
    dial: Callable[[], Parameter] | None = None


def _calibration(*methods: str) -> dict[str, _Argument]:
    dial = partial(listed, "method", "Calibration Method", (methods[0], "isotonic", "none"))
    check = partial(one_of, options=(*methods, "isotonic", "none"))
    return {"method": _Argument(check, dial), "held_out": _Argument(proportion)}


def _limit(name: str, value: Any) -> float:
    infinite = isinstance(value, float) and math.isinf(value)
    return value if infinite else number(name, value)


_ARGUMENTS = {
    "probability_calibration": _calibration("logistic", "multinomial"),
    THRESHOLD: {"threshold": _Argument(partial(proportion, zero=True, one=True), dials.threshold)},
    "numeric_calibration": _calibration("linear"),
    _RANGE: {"lower_limit": _Argument(_limit), "upper_limit": _Argument(_limit)},
}
_CALIBRATION_ARGS = {
    "held_out": """Fraction of the training rows that the calibrator learns from. The model and
        its preprocessor never see them. Default: {default}.""",
}


@dataclass(frozen=True, repr=False)
class Tailor:
    """A list of adjustments to a model's predictions, such as calibration or a threshold.

    Make one with `tailor()`, add adjustments with its `adjust_` methods, and put it in a workflow
    with `add_tailor`. It is then fitted, tuned and saved with the model.

    Attributes:
        adjustments: The arguments of each adjustment, by its name. A calibration comes first.
    """

    adjustments: Mapping[str, Mapping[str, Any]]

    _repr_html_ = as_html
    save = save

    @shared_args(_CALIBRATION_ARGS)
    def adjust_probability_calibration(
        self,
        method: Literal["logistic", "multinomial", "isotonic", "none"] | Tune = "logistic",
        *,
        held_out: float | Tune = 0.2,
    ) -> Self:
        """Calibrate predicted probabilities, so that they match how often the classes occur.

        Args:
            method: "logistic" is Platt scaling, a logistic regression on the log odds.
                "multinomial" is another name for it. "isotonic" fits any non-decreasing curve, and
                needs more rows. "none" does nothing. Tunable. Default: "logistic".

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> tb.tailor().adjust_probability_calibration("isotonic", held_out=0.3)
            Tailor
              1. adjust_probability_calibration(method='isotonic', held_out=0.3)
        """
        return self._with("probability_calibration", method=method, held_out=held_out)

    def adjust_probability_threshold(self, threshold: float | Tune = 0.5) -> Self:
        """Set the probability at which a model of two classes predicts the event.

        Only the predicted classes change. The probabilities stay as they are.

        Args:
            threshold: Minimum probability of the event for it to be predicted, from 0 to 1.
                Tunable. Default: 0.5.

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> train = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [0, 0, 1, 0, 1, 1]})
            >>> wf = tb.workflow("y ~ x", tb.logistic_reg())
            >>> model = wf.add_tailor(tb.tailor().adjust_probability_threshold(0.3)).fit(train)
            >>> model.augment({"x": 0}).round(2)
              .pred_class  .pred_0  .pred_1  x
            0           1     0.67     0.33  0
        """
        return self._with(THRESHOLD, threshold=threshold)

    @shared_args(_CALIBRATION_ARGS)
    def adjust_numeric_calibration(
        self,
        method: Literal["linear", "isotonic", "none"] | Tune = "linear",
        *,
        held_out: float | Tune = 0.2,
    ) -> Self:
        """Calibrate numeric predictions, to correct a model's systematic errors.

        Args:
            method: "linear" regresses the outcome on the predictions. "isotonic" fits any
                non-decreasing curve, and needs more rows. "none" does nothing. Tunable.
                Default: "linear".

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> tb.tailor().adjust_numeric_calibration()
            Tailor
              1. adjust_numeric_calibration(method='linear', held_out=0.2)
        """
        return self._with("numeric_calibration", method=method, held_out=held_out)

    def adjust_numeric_range(
        self, lower_limit: float | Tune = -math.inf, upper_limit: float | Tune = math.inf
    ) -> Self:
        """Clip numeric predictions to a range.

        The limits are on the model's scale: for `log(y) ~ x`, they apply to the logarithm.

        Args:
            lower_limit: Minimum prediction. Default: -inf.
            upper_limit: Maximum prediction. Default: inf.

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
            >>> wf = tb.workflow("y ~ x", tb.linear_reg())
            >>> model = wf.add_tailor(tb.tailor().adjust_numeric_range(0, 10)).fit(train)
            >>> model.predict(pd.DataFrame({"x": [-9, 2, 9]}))[".pred"].round(1).tolist()
            [0.0, 4.1, 10.0]
        """
        return self._with(_RANGE, lower_limit=lower_limit, upper_limit=upper_limit)

    @property
    def method(self) -> str | None:
        """The calibration method, or None if there is no calibration."""
        method = self._calibration.get("method", "none")
        return None if method == "none" else method

    @property
    def held_out(self) -> float:
        """The fraction of the training rows to hold out for the calibrator."""
        return self._calibration["held_out"] if self.method else 0

    @property
    def threshold(self) -> float | None:
        """The minimum probability at which the event is predicted, if one is set."""
        return self.adjustments.get(THRESHOLD, {}).get("threshold")

    @property
    def keeps_values(self) -> bool:
        """Whether predicted numbers and probabilities stay as they are."""
        return not self.method and _RANGE not in self.adjustments

    def check(self, outcome: Outcome, *, probabilities: bool) -> None:
        """Raise unless the adjustments suit the outcome and the model."""
        for name in self.adjustments:
            mode = "classification" if name.startswith("probability") else "regression"
            if outcome.mode != mode:
                raise SpecError(
                    f"adjust_{name}() does not apply to {outcome.mode}. Take it out of the "
                    "tailor, or change the model's mode."
                )
            if outcome.mode == "classification" and not probabilities:
                raise SpecError(
                    f"adjust_{name}() needs class probabilities, which this model does not give. "
                    "Use another engine or objective."
                )
            if name == THRESHOLD and len(outcome.levels) != 2:
                raise SpecError(
                    f"A threshold chooses between two classes, but {outcome.name!r} has "
                    f"{len(outcome.levels)}. Take adjust_{name}() out of the tailor."
                )

    def finish(self, prediction: Prediction, event: int) -> Prediction:
        """Apply the adjustments that follow calibration: the range or the threshold."""
        if limits := self.adjustments.get(_RANGE):
            lower, upper = limits["lower_limit"], limits["upper_limit"]
            return Prediction(prediction.estimate.clip(lower, upper))
        if self.threshold is None or prediction.prob is None:
            return prediction
        classes = np.where(prediction.prob[:, event] >= self.threshold, event, 1 - event)
        classes = np.where(prediction.missing, prediction.estimate, classes)
        return Prediction(classes, prediction.prob)

    def tunables(self) -> Sequence[Tunable]:
        """The arguments that are `tune()` placeholders."""
        found = []
        for name, args in self.adjustments.items():
            known = {key: each.dial() for key, each in _ARGUMENTS[name].items() if each.dial}
            found += find_tunables(args, known, "tailor", name)
        return found

    def with_values(self, values: Candidate) -> Self:
        """The tailor with the placeholders of these ids filled in."""
        filled = {n: _checked(n, fill(args, values)) for n, args in self.adjustments.items()}
        return replace(self, adjustments=filled)

    def __repr__(self) -> str:
        lines = [
            f"  {number}. adjust_{name}({', '.join(f'{k}={v!r}' for k, v in args.items())})"
            for number, (name, args) in enumerate(self.adjustments.items(), 1)
        ]
        return "\n".join(["Tailor" if lines else "Tailor, with no adjustments", *lines])

    @property
    def _calibration(self) -> Mapping[str, Any]:
        return next((args for args in self.adjustments.values() if "method" in args), {})

    def _with(self, name: str, **args: Any) -> Self:
        for earlier in self.adjustments:
            if earlier == name:
                raise SpecError(f"The tailor has adjust_{name}() already. Give it once.")
            if earlier.startswith("numeric") != name.startswith("numeric"):
                raise SpecError(
                    f"adjust_{name}() and adjust_{earlier}() are for different modes. Keep one."
                )
            if "method" in args:
                raise SpecError(f"Calibration would undo adjust_{earlier}(). Put it first.")
        return replace(self, adjustments={**self.adjustments, name: _checked(name, args)})


def tailor() -> Tailor:
    """Start a tailor: a list of adjustments to a model's predictions.

    Add adjustments with the `adjust_` methods, calibration first. Then put the tailor in a workflow
    with `add_tailor`.

    Returns:
        A `Tailor` with no adjustments.

    Examples:
        >>> tb.tailor().adjust_probability_calibration().adjust_probability_threshold(0.2)
        Tailor
          1. adjust_probability_calibration(method='logistic', held_out=0.2)
          2. adjust_probability_threshold(threshold=0.2)
    """
    return Tailor({})


def tailor_of(workflow: WorkflowLike) -> Tailor:
    """A workflow's tailor, which is an empty one if it has none."""
    return workflow.tailor if isinstance(workflow.tailor, Tailor) else tailor()


def threshold_id(workflow: WorkflowLike) -> str | None:
    """The id of a workflow's threshold, if it is a `tune()` placeholder."""
    tunables = tailor_of(workflow).tunables()
    return next((tunable.id for tunable in tunables if tunable.component == THRESHOLD), None)


def _checked(name: str, args: Mapping[str, Any]) -> dict[str, Any]:
    known = {k: _ARGUMENTS[name][k].check(k, v) for k, v in args.items() if not isinstance(v, Tune)}
    if known.get("lower_limit", -math.inf) >= known.get("upper_limit", math.inf):
        raise SpecError(f"`lower_limit` must be below `upper_limit`, but they are {known}.")
    return {**args, **known}
