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
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tunable, Tune, fill, find_tunables
from tidyboost.params.ranges import Parameter, listed
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.saving.verbs import save

THRESHOLD = "probability_threshold"
_RANGE = "numeric_range"


class _Argument(NamedTuple):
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


@dataclass(frozen=True, repr=False)
class Tailor:
    """Adjustments to a model's predictions. `tailor()` makes one, and `add_tailor` uses it.

    Attributes:
        adjustments: Each one's arguments, by its name. A calibration comes first.
    """

    adjustments: Mapping[str, Mapping[str, Any]]

    _repr_html_ = as_html
    save = save

    def adjust_probability_calibration(
        self,
        method: Literal["logistic", "multinomial", "isotonic", "none"] | Tune = "logistic",
        *,
        held_out: float | Tune = 0.2,
    ) -> Self:
        """Make predicted probabilities match how often the classes occur.

        Args:
            method: `"logistic"` is a regression on the log odds, which `"multinomial"` also
                names. `"isotonic"` is any rising curve, and needs more rows. `"none"` does nothing.
            held_out: The share of the training rows that the calibrator learns from. The model
                and its preprocessor never see them.
        """
        return self._with("probability_calibration", method=method, held_out=held_out)

    def adjust_probability_threshold(self, threshold: float | Tune = 0.5) -> Self:
        """Predict the event, of two classes, when its probability is at least `threshold`.

        Example:
            `tailor().adjust_probability_threshold(tune())`
        """
        return self._with(THRESHOLD, threshold=threshold)

    def adjust_numeric_calibration(
        self,
        method: Literal["linear", "isotonic", "none"] | Tune = "linear",
        *,
        held_out: float | Tune = 0.2,
    ) -> Self:
        """Correct predicted numbers by a line, or by a rising curve, learned on `held_out` rows."""
        return self._with("numeric_calibration", method=method, held_out=held_out)

    def adjust_numeric_range(
        self, lower_limit: float | Tune = -math.inf, upper_limit: float | Tune = math.inf
    ) -> Self:
        """Keep predicted numbers within limits."""
        return self._with(_RANGE, lower_limit=lower_limit, upper_limit=upper_limit)

    @property
    def method(self) -> str | None:
        """How to calibrate, if at all."""
        method = self._calibration.get("method", "none")
        return None if method == "none" else method

    @property
    def held_out(self) -> float:
        """The share of the training rows to set aside for the calibrator."""
        return self._calibration["held_out"] if self.method else 0

    @property
    def threshold(self) -> float | None:
        """The least probability at which the event is predicted, if one is set."""
        return self.adjustments.get(THRESHOLD, {}).get("threshold")

    @property
    def keeps_values(self) -> bool:
        """Whether predicted numbers and probabilities stay as they are."""
        return not self.method and _RANGE not in self.adjustments

    def check(self, outcome: Outcome, *, probabilities: bool) -> None:
        """Raise unless the adjustments suit the outcome and the model."""
        for name in self.adjustments:
            if name.startswith("probability") != bool(outcome.levels):
                raise SpecError(
                    f"adjust_{name}() does not apply to {outcome.mode}. Take it out of the "
                    "tailor, or change the model's mode."
                )
            if outcome.levels and not probabilities:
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
        """Apply the adjustments that learn nothing."""
        if limits := self.adjustments.get(_RANGE):
            return Prediction(
                prediction.estimate.clip(limits["lower_limit"], limits["upper_limit"])
            )
        if self.threshold is None or prediction.prob is None:
            return prediction
        classes = np.where(prediction.prob[:, event] >= self.threshold, event, 1 - event)
        return Prediction(
            np.where(prediction.missing, prediction.estimate, classes), prediction.prob
        )

    def tunables(self) -> Sequence[Tunable]:
        """The arguments that are marked with `tune()`."""
        found = []
        for name, args in self.adjustments.items():
            known = {key: each.dial() for key, each in _ARGUMENTS[name].items() if each.dial}
            found += find_tunables(args, known, "tailor", name)
        return found

    def with_values(self, values: Candidate) -> Self:
        """The tailor with the marks of these ids filled in."""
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
    """Start a list of adjustments to a model's predictions, for a workflow's `add_tailor`.

    Example:
        `wf.add_tailor(tailor().adjust_probability_calibration().adjust_probability_threshold(0.2))`
    """
    return Tailor({})


def tailor_of(workflow: WorkflowLike) -> Tailor:
    """A workflow's tailor, which is an empty one if it has none."""
    return workflow.tailor if isinstance(workflow.tailor, Tailor) else tailor()


def threshold_id(workflow: WorkflowLike) -> str | None:
    """The id of a workflow's threshold, if it is marked with `tune()`."""
    tunables = tailor_of(workflow).tunables()
    return next((tunable.id for tunable in tunables if tunable.component == THRESHOLD), None)


def _checked(name: str, args: Mapping[str, Any]) -> dict[str, Any]:
    known = {k: _ARGUMENTS[name][k].check(k, v) for k, v in args.items() if not isinstance(v, Tune)}
    if known.get("lower_limit", -math.inf) >= known.get("upper_limit", math.inf):
        raise SpecError(f"`lower_limit` must be below `upper_limit`, but they are {known}.")
    return {**args, **known}
