"""The tailor: a list of adjustments to a model's predictions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import dropwhile
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from tidyboost.arguments import flag, number, one_of, proportion
from tidyboost.data.outcome import Mode, Outcome
from tidyboost.data.prediction import Prediction
from tidyboost.display import as_html
from tidyboost.docstrings import shared_args
from tidyboost.errors import SpecError
from tidyboost.params import dials
from tidyboost.params.placeholders import Tunable, Tune, fill, find_tunables
from tidyboost.params.ranges import Parameter, listed
from tidyboost.protocols.workflow import Candidate, WorkflowLike
from tidyboost.saving.verbs import save
from tidyboost.tailors import custom

THRESHOLD = "probability_threshold"
SCALE = "outcome_scale"
INTERVAL = "conformal_interval"
_RANGE = "numeric_range"
_CUSTOM = "predictions_custom"
_FIXED = (THRESHOLD, _RANGE, _CUSTOM)
"""The adjustments that need nothing from a fit."""


class HeldOut(NamedTuple):
    """The fractions of the training rows that a tailor holds out. It is falsy if both are 0.

    Attributes:
        calibration: The fraction for a calibrator and for smearing.
        coverage: The fraction for intervals, most of which sets their coverage.
    """

    calibration: float
    coverage: float

    def __bool__(self) -> bool:
        return any(self)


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
    SCALE: {
        "smear": _Argument(flag, partial(listed, "smear", "Smearing", (False, True))),
        "held_out": _Argument(proportion),
    },
    _CUSTOM: {"pred": _Argument(custom.checked)},
    INTERVAL: {"held_out": _Argument(proportion)},
}
_NOT_FOR_QUANTILES = {
    "numeric_calibration": "It would move each quantile to the mean.",
    INTERVAL: "For bounds with a guarantee from quantiles, see int_conformal_quantile().",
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
        adjustments: The arguments of each adjustment, by its name, in the order they apply.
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

        For `log(y) ~ x`, the limits apply to the logarithm, unless `adjust_outcome_scale` comes
        first. They also clip quantiles, and the bounds of an interval that comes before them.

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

    def adjust_outcome_scale(
        self, *, smear: bool | Tune = False, held_out: float | Tune = 0.2
    ) -> Self:
        """Undo the transformation of the outcome, so that predictions are in its original units.

        The transformation is that of the formula, as in `log(price) ~ .`, or of the recipe's steps.
        Intervals, scores and `augment` are then in the original units too, and so are the
        adjustments that follow this one.

        Args:
            smear: The plain inverse of a mean logarithm is nearer the median than the mean. If
                True, predict the mean: the average of the inverse of the prediction plus each
                held-out residual. Bounds are never smeared. Tunable. Default: False.
            held_out: With `smear`, the fraction of the training rows that give the residuals. The
                model and its preprocessor never see them. Default: 0.2.

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> train = pd.DataFrame({"x": [1, 2, 3], "y": [10, 100, 1000]})
            >>> wf = tb.workflow("log(y) ~ x", tb.linear_reg())
            >>> model = wf.add_tailor(tb.tailor().adjust_outcome_scale()).fit(train)
            >>> model.predict({"x": 4}).round()
                 .pred
            0  10000.0
        """
        if smear is False and held_out != 0.2:
            raise SpecError(
                "Only smearing holds rows out. Add smear=True, or leave out `held_out`."
            )
        return self._with(SCALE, smear=smear, held_out=held_out)

    def adjust_predictions_custom(self, pred: str | Mapping[str, str] | Tune) -> Self:
        """Replace predictions with expressions of them.

        Args:
            pred: An expression of `.pred`, in the language of `step_mutate`, such as
                `"round(.pred)"`. In quantile regression, `.pred` stands for each quantile. For a
                classifier, a dict of expressions by the column that they replace: any
                `.pred_<level>`, and last `.pred_class`. The other probabilities are scaled so
                that each row sums to 1 or, if you replace them all, those that you give are.

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
            >>> whole = tb.tailor().adjust_predictions_custom("ceiling(.pred)")
            >>> tb.workflow("y ~ x", tb.linear_reg()).add_tailor(whole).fit(train).predict({"x": 1})
               .pred
            0    3.0
            >>> train["z"] = ["no", "yes", "no", "yes"]
            >>> halved = tb.tailor().adjust_predictions_custom({".pred_yes": ".pred_yes / 2"})
            >>> model = tb.workflow("z ~ x", tb.logistic_reg()).add_tailor(halved).fit(train)
            >>> model.predict({"x": 2.5}, type="prob").round(2)
               .pred_no  .pred_yes
            0      0.75       0.25
        """
        return self._with(_CUSTOM, pred=pred)

    def adjust_conformal_interval(self, *, held_out: float | Tune = 0.2) -> Self:
        """Give any regression model prediction intervals, for `predict(type="pred_int", level=)`.

        They are split conformal intervals, which are wider where the model's errors are larger.
        On average they cover at least `level` of new rows, or of the rows of new groups. Under a
        time order that is not guaranteed, so measure it with `interval_coverage`. With `set_time`,
        the latest periods are forecast from many origins, and each horizon gets its own width.

        Args:
            held_out: Fraction of the training rows to hold out. 15% of them check the widths, if
                there are 40 or more. The rest set the coverage, and teach nothing else. A level of
                0.9 needs 9 such rows or groups, and 0.95 needs 19. Default: 0.2.

        Returns:
            A new tailor, with this adjustment added.

        Examples:
            >>> wf = tb.workflow("Y ~ X", tb.decision_tree("regression"))
            >>> wf = wf.add_tailor(tb.tailor().adjust_conformal_interval())
            >>> model = wf.fit(tb.datasets.sine())
            >>> model.predict({"X": 1.0}, type="pred_int", level=0.9).columns.tolist()
            ['.pred_lower', '.pred_upper']
        """
        return self._with(INTERVAL, held_out=held_out)

    @property
    def method(self) -> str | None:
        """The calibration method, or None if there is no calibration."""
        method = self._calibration.get("method", "none")
        return None if method == "none" else method

    @property
    def undoes_scale(self) -> bool:
        """Whether its predictions are in the outcome's original units."""
        return SCALE in self.adjustments

    @property
    def moves_after_scale(self) -> bool:
        """Whether a calibration or a custom adjustment follows the return to the original units."""
        later = set(dropwhile(lambda name: name != SCALE, self.adjustments))
        return _CUSTOM in later or bool(self.method and "numeric_calibration" in later)

    @property
    def smears(self) -> bool:
        """Whether it undoes the outcome's transformation with smearing."""
        return bool(self.adjustments.get(SCALE, {}).get("smear"))

    @property
    def gives_intervals(self) -> bool:
        """Whether it makes conformal intervals."""
        return INTERVAL in self.adjustments

    @property
    def held_out(self) -> HeldOut:
        """The fractions of the rows to hold out. A calibrator and smearing share theirs."""
        learners = [self._calibration] if self.method else []
        learners += [self.adjustments[SCALE]] if self.smears else []
        calibration = [args["held_out"] for args in learners]
        if any(isinstance(each, Tune) for each in calibration):
            calibration = [each for each in calibration if isinstance(each, Tune)][:1]
        coverage = self.adjustments.get(INTERVAL, {}).get("held_out", 0)
        return HeldOut(max(calibration, default=0), coverage)

    @property
    def learned(self) -> tuple[str, ...]:
        """The names of the adjustments, up to the last that needs something from a fit."""
        names = list(self.adjustments)
        while names and names[-1] in _FIXED:
            names.pop()
        return tuple(names)

    @property
    def threshold(self) -> float | None:
        """The minimum probability at which the event is predicted, if one is set."""
        return self.adjustments.get(THRESHOLD, {}).get("threshold")

    @property
    def class_rule(self) -> "Tailor":
        """The one adjustment, if any, that chooses classes from the final probabilities."""
        if text := self._custom_columns.get(custom.CLASS):
            return Tailor({_CUSTOM: {"pred": {custom.CLASS: text}}})
        return Tailor({name: args for name, args in self.adjustments.items() if name == THRESHOLD})

    @property
    def keeps_values(self) -> bool:
        """Whether predicted numbers and probabilities stay as they are."""
        return not self.method and not self.adjustments.keys() & {_RANGE, _CUSTOM, SCALE}

    def check(self, outcome: Outcome, *, probabilities: bool) -> None:
        """Raise unless the adjustments suit the outcome and the model."""
        self.check_mode(outcome.mode)
        if sum(each for each in self.held_out if not isinstance(each, Tune)) >= 1:
            raise SpecError(
                "The tailor's adjustments hold out all the training rows between them. Lower their "
                "`held_out`."
            )
        for name in self.adjustments:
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
        if self._custom_columns:
            custom.check_classes(self._custom_columns, outcome)

    def check_mode(self, mode: Mode) -> None:
        """Raise unless every adjustment applies to a mode."""
        for name, args in self.adjustments.items():
            own = "classification" if _is_for_classes(name, args) else "regression"
            if name == _CUSTOM and (own == "classification") != (mode == "classification"):
                raise SpecError(
                    f"adjust_{name}() does not apply to {mode} as it is written. It takes one "
                    'expression for numbers or quantiles, such as "round(.pred)", and a dict '
                    'for classes, such as {".pred_yes": ".pred_yes / 2"}.'
                )
            quantiles = own == "regression" and mode == "quantile regression"
            if mode != own and not (quantiles and name not in _NOT_FOR_QUANTILES):
                reason = f" {_NOT_FOR_QUANTILES[name]}" if quantiles else ""
                raise SpecError(
                    f"adjust_{name}() does not apply to {mode}.{reason} Take it out of the tailor, "
                    "or change the model's mode."
                )
        if mode == "quantile regression" and self.adjustments.get(SCALE, {}).get("smear") is True:
            raise SpecError(
                "Smearing estimates a mean. The plain inverse of a quantile is the same quantile "
                "in the original units, so leave out `smear`."
            )

    def check_interval(self, type: str, *, std_error: bool) -> None:
        """Raise unless the intervals of a `type` would match the adjusted predictions."""
        conformal = type == "pred_int" and self.gives_intervals
        if not conformal and (self.method or _CUSTOM in self.adjustments):
            raise SpecError(
                "Intervals are those of the model before its tailor, so they would not match the "
                "predictions. Ask the model of a workflow without it (see remove_tailor()) or, in "
                "regression, use adjust_conformal_interval() and type='pred_int'."
            )
        if std_error and (conformal or not self.keeps_values):
            raise SpecError(
                "The tailor makes or changes these bounds, and has no standard error to go with "
                "them. Leave out `std_error`."
            )

    def finish(
        self, prediction: Prediction, event: int, outcome: Outcome | None = None
    ) -> Prediction:
        """Apply the adjustments after the `learned` ones. Custom classes need the `outcome`."""
        for name in list(self.adjustments)[len(self.learned) :]:
            prediction = self.adjust(name, prediction, event, outcome)
        return prediction

    def adjust(
        self, name: str, prediction: Prediction, event: int, outcome: Outcome | None
    ) -> Prediction:
        """Apply one adjustment that needs nothing from a fit."""
        args = self.adjustments[name]
        if name == _CUSTOM and self._custom_columns:
            assert outcome is not None
            return custom.adjusted_classes(self._custom_columns, prediction, outcome)
        if name == _CUSTOM:
            return Prediction(custom.adjusted_numbers(args["pred"], prediction.estimate))
        if name == _RANGE:
            limits = args["lower_limit"], args["upper_limit"]
            bounds = prediction.lower, prediction.upper
            lower, upper = (None if each is None else each.clip(*limits) for each in bounds)
            return Prediction(prediction.estimate.clip(*limits), lower=lower, upper=upper)
        if prediction.prob is None:
            return prediction
        classes = np.where(prediction.prob[:, event] >= args["threshold"], event, 1 - event)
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

    @property
    def _custom_columns(self) -> Mapping[str, str]:
        """The expressions of a custom adjustment of a classifier, by the column they replace."""
        given = self.adjustments.get(_CUSTOM, {}).get("pred")
        return given if isinstance(given, Mapping) else {}

    def _with(self, name: str, **args: Any) -> Self:
        args = _checked(name, args)
        for earlier, its in self.adjustments.items():
            if earlier == name:
                raise SpecError(f"The tailor has adjust_{name}() already. Give it once.")
            if _is_for_classes(earlier, its) != _is_for_classes(name, args):
                raise SpecError(
                    f"adjust_{name}() and adjust_{earlier}() are for different modes. Keep one."
                )
            if "method" in args and earlier in (THRESHOLD, _RANGE, INTERVAL):
                raise SpecError(f"Calibration would undo adjust_{earlier}(). Put it first.")
            if name == _CUSTOM and earlier == INTERVAL:
                raise SpecError(
                    f"adjust_{name}() would undo the coverage of adjust_{earlier}(). Put it first."
                )
            if name == _CUSTOM and earlier == THRESHOLD:
                raise SpecError(f"adjust_{name}() would undo adjust_{earlier}(). Put it first.")
            if custom.CLASS in self._custom_columns:
                raise SpecError(
                    f"adjust_{name}() would replace the custom {custom.CLASS!r}. Put a calibration "
                    "first, and a threshold in the expression."
                )
        return replace(self, adjustments={**self.adjustments, name: args})


def tailor() -> Tailor:
    """Start a tailor: a list of adjustments to a model's predictions.

    Add adjustments with the `adjust_` methods. They apply in the order written. Then put the
    tailor in a workflow with `add_tailor`.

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


def _is_for_classes(name: str, args: Mapping[str, Any]) -> bool:
    return name.startswith("probability") or isinstance(args.get("pred"), Mapping)


def _checked(name: str, args: Mapping[str, Any]) -> dict[str, Any]:
    known = {k: _ARGUMENTS[name][k].check(k, v) for k, v in args.items() if not isinstance(v, Tune)}
    if known.get("lower_limit", -math.inf) >= known.get("upper_limit", math.inf):
        raise SpecError(f"`lower_limit` must be below `upper_limit`, but they are {known}.")
    return {**args, **known}
