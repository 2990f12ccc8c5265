"""CatBoost's objectives and stopping metrics: the outcomes that they suit, and their units."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from catboost.core import is_groupwise_metric, is_maximizable_metric
from catboost.utils import eval_metric

from tidyboost.data.columns import Floats
from tidyboost.data.design_matrix import DesignMatrix
from tidyboost.data.outcome import Outcome
from tidyboost.data.rescaling import Rescaling, power_of_two
from tidyboost.engines.boosting import refuse_own_level, refuse_ranking, require_suitable, task_of
from tidyboost.engines.intercepts import (
    log_intercept,
    logit_intercept,
    net_outcome,
    offset_of,
    weighted_quantile,
)
from tidyboost.errors import DataError, SpecError
from tidyboost.protocols.engine import Args

BINARY = ("Logloss", "CrossEntropy", "Focal")
MULTICLASS = ("MultiClass", "MultiClassOneVsAll")
LOG_LINK = ("Poisson", "Tweedie", "LogLinQuantile")
RELATIVE = {"MAPE": ("MAE", 1), "RMSPE": ("RMSE", 2)}
"""Each is fitted as a plain loss, with weights of a power of `1 / max(1, |y|)`.

That is the same loss. The library's own way to fit it learns less the larger the outcome is.
"""
_NUMERIC = ("RMSE", "MAE", "Quantile", "Huber", "Expectile", "Lq", "LogCosh", *LOG_LINK, *RELATIVE)
_OBJECTIVES = {"regression": _NUMERIC, "binary": MULTICLASS + BINARY, "multiclass": MULTICLASS}
_DEFAULTS = {"regression": "RMSE", "binary": "Logloss", "multiclass": "MultiClass"}

_NUMERIC_METRICS = ("R2", "MSLE", "SMAPE", "MedianAbsoluteError", "FairLoss", "NumErrors")
_CLASS_METRICS = (
    *("Accuracy", "AUC", "HammingLoss", "HingeLoss", "Kappa", "MCC", "TotalF1", "WKappa"),
    "ZeroOneLoss",
)
_BINARY_METRICS = (
    *("BalancedAccuracy", "BalancedErrorRate", "BrierScore", "F", "F1", "NormalizedGini"),
    *("LogLikelihoodOfPrediction", "PRAUC", "Precision", "Recall"),
)

START_AT_ZERO = ("Huber", "LogCosh", "Expectile", "Lq", *LOG_LINK)
"""The losses that the library can only start from a score of zero."""
_SHRINKING = ("model_shrink_rate", "langevin", "posterior_sampling")
LABEL_ARGS = (
    *(*_SHRINKING, "boost_from_average", "monotone_constraints", "approx_on_full_history"),
    "leaf_estimation_method",
)
"""The arguments that `label_rescaling` reads, beside the loss."""
_MIN_LOG_COSH_SPREAD = 0.03  # the library's logarithm is off by about 2e-6
_QUANTILE = ("Quantile", "MultiQuantile")
_ABSOLUTE = ("MAE", "MAPE", *_QUANTILE)
_BY_MEDIAN = ("Huber", "LogCosh", *_ABSOLUTE)

_UNIT_POWERS = {"R2": 0, "Huber": 2, "Expectile": 2} | dict.fromkeys(
    ("RMSE", "MAE", *_QUANTILE, "MedianAbsoluteError", "Poisson", "LogLinQuantile"), 1
)


@dataclass(frozen=True)
class Metric:
    """A loss or a metric, which CatBoost writes as `Name:option=value;option=value`."""

    name: str
    options: dict[str, str]

    @classmethod
    def parse(cls, argument: str, text: Any) -> "Metric":
        """Parse the value of `loss_function` or `eval_metric`."""
        if not isinstance(text, str):
            raise SpecError(f"`{argument}` must name one of CatBoost's, not {text!r}.")
        name, _, rest = text.partition(":")
        pairs = (option.partition("=") for option in rest.split(";") if option)
        return cls(name, {key: value for key, _, value in pairs})

    def __str__(self) -> str:
        options = ";".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}:{options}" if options else self.name

    @property
    def sign(self) -> int:
        """What its values are multiplied by so that lower is better."""
        return -1 if is_maximizable_metric(str(self)) else 1

    def given(self, option: str, value: object) -> "Metric":
        """A copy with one option set."""
        return replace(self, options=self.options | {option: str(value)})

    def in_units(self, units: Rescaling) -> "Metric":
        """A copy with `delta`, a distance between outcomes, converted to the library's units."""
        if "delta" not in self.options or units.scale == 1:
            return self
        return self.given("delta", float(self.options["delta"]) / units.scale)

    def degree(self, units: Rescaling) -> float | None:
        """The power of the scale that converts its values, or None if no power does."""
        if not units or (self.name == "LogCosh" and units.scale == 1):
            return 0
        if self.name == "Lq":
            return float(self.options["q"])
        if self.name == "Tweedie":
            return 2 - float(self.options["variance_power"])
        return _UNIT_POWERS.get(self.name)

    def restored(self, values: Floats, units: Rescaling, rows: DesignMatrix) -> Floats:
        """Its values on these rows, converted from the library's units to the user's."""
        values = values * units.scale ** (self.degree(units) or 0)
        if self.name == "Poisson":
            values -= np.log(units.scale) * np.average(rows.y, weights=self._weights(rows))
        return values

    def score(self, estimate: Floats, rows: DesignMatrix) -> float:
        """Its value for numeric predictions of these rows, in the user's units."""
        truth, estimate = rows.rescaling.backward(rows.y), rows.rescaling.backward(estimate)
        if self.name in LOG_LINK:
            estimate = np.log(np.maximum(estimate, np.finfo(float).eps * np.abs(truth).max()))
        value = eval_metric(truth, estimate, str(self), self._weights(rows), thread_count=1)
        return float(value[0])

    def _weights(self, rows: DesignMatrix) -> Floats | None:
        return None if self.options.get("use_weights", "").lower() == "false" else rows.weights


def objective_of(args: Args, outcome: Outcome) -> Metric:
    """The loss that is minimized."""
    if levels := outcome.quantile_levels:
        name = "MultiQuantile" if len(levels) > 1 else "Quantile"
        return Metric(name, {"alpha": ",".join(map(str, levels))})
    return Metric.parse("loss_function", args.get("loss_function", _DEFAULTS[task_of(outcome)]))


def metric_of(args: Args, outcome: Outcome) -> Metric:
    """The metric for early stopping, which is by default the loss."""
    if "eval_metric" in args and not outcome.quantile_levels:
        return Metric.parse("eval_metric", args["eval_metric"])
    return objective_of(args, outcome)


def named_in(args: Args, argument: str) -> str:
    """The name of the loss or the metric that the user gave, without its options."""
    return str(args.get(argument, "")).partition(":")[0]


def check_objective(args: Args, outcome: Outcome) -> None:
    """Raise unless the loss suits the outcome, and the stopping metric the loss."""
    if (task := task_of(outcome)) == "quantile":
        for key in args.keys() & {"loss_function", "eval_metric"}:
            given = Metric.parse(key, args[key])
            require_suitable(f"`{key}`", given.name, _QUANTILE, outcome.mode)
            if given.options:
                refuse_own_level(f"`{key}`")
        return
    loss, metric = objective_of(args, outcome), metric_of(args, outcome)
    for each in (loss, metric):
        if is_groupwise_metric(each.name):
            refuse_ranking(each.name)
    require_suitable("loss", loss.name, _OBJECTIVES[task], repr(outcome.name))
    metrics: tuple[str, ...] = (*_NUMERIC, *_NUMERIC_METRICS)
    if loss.name in BINARY:
        metrics = (*BINARY, *_CLASS_METRICS, *_BINARY_METRICS)
    elif task != "regression":
        metrics = (loss.name, *_CLASS_METRICS)
    require_suitable("metric", metric.name, metrics, f"{outcome.name!r} and the loss {loss.name!r}")
    if loss.name == "LogCosh" and not _solves_leaves_exactly(args):
        raise SpecError(
            "catboost fits 'LogCosh' only by its 'Exact' leaf estimation, which these arguments "
            "rule out. Use the Huber loss."
        )
    for each in (loss, metric):
        is_maximizable_metric(str(each))  # which raises if an option is missing or unreadable


def check_domain(train: DesignMatrix, args: Args) -> None:
    """Raise if the loss or the stopping metric cannot work on these values of the outcome."""
    y = train.rescaling.backward(train.y)
    for name in (objective_of(args, train.outcome).name, metric_of(args, train.outcome).name):
        if name in LOG_LINK and (y.min() < 0 or not y.any()):
            raise DataError(
                f"{name!r} needs an outcome that is never negative and not always zero, which "
                f"{train.outcome.name!r} is not. Choose another, such as 'RMSE'."
            )
        if name == "LogCosh" and y.std() < _MIN_LOG_COSH_SPREAD:
            raise DataError(
                f"{train.outcome.name!r} varies too little for catboost to compute 'LogCosh' "
                "accurately. Use 'RMSE', which is what it comes to for such small errors."
            )


def labels(rows: DesignMatrix, args: Args, start: Rescaling) -> Any:
    """The outcome as the library is given it. Under a binary loss, the event is 1."""
    if objective_of(args, rows.outcome).name in BINARY:
        return (rows.y == rows.event).astype(int)
    return start.forward(rows.y)


def training_weights(train: DesignMatrix, args: Args) -> Floats | None:
    """The case weights, times those that a relative loss stands for."""
    if (loss := objective_of(args, train.outcome).name) not in RELATIVE:
        return train.weights
    factors = np.maximum(np.abs(train.rescaling.backward(train.y)), 1.0) ** -RELATIVE[loss][1]
    factors /= np.average(factors, weights=train.weights)
    return np.asarray(factors if train.weights is None else factors * train.weights)


def shrinkage_options(args: Args) -> list[str]:
    """The given options that shrink the whole model towards a score of zero at each round."""
    return [name for name in _SHRINKING if args.get(name)]


def label_rescaling(train: DesignMatrix, args: Args) -> Rescaling:
    """A rescaling of labels that puts a score of zero near the outcome, if the loss needs one.

    The library's `baseline` would do the same, but it turns the shrinking of models off.
    """
    loss, y, weights = objective_of(args, train.outcome).name, train.y, train.weights
    # Such steps are a power of the residuals, so they have the right size only for those near 1.
    by_gradient = loss == "Lq" or (loss in _ABSOLUTE and not _solves_leaves_exactly(args))
    needed = loss in START_AT_ZERO or by_gradient or shrinkage_options(args)
    if train.mode == "classification" or not (needed and args.get("boost_from_average", True)):
        return Rescaling()
    if loss in LOG_LINK:
        return Rescaling(scale=float(np.average(y, weights=weights)))
    y = net_outcome(train)
    if loss in _BY_MEDIAN:
        center = weighted_quantile(y, 0.5, weights)
    else:
        center = float(np.average(y, weights=weights))
    return Rescaling(center, power_of_two(y.std()) if by_gradient else 1.0)


def intercept(train: DesignMatrix, args: Args) -> float:
    """The score that is added to each row's offset before the first tree."""
    loss, weights = objective_of(args, train.outcome), training_weights(train, args)
    if not args.get("boost_from_average", True):
        return 0.0
    if loss.name in LOG_LINK:
        return log_intercept(train, float(loss.options.get("variance_power", 1)))
    if loss.name in BINARY:
        return logit_intercept(train, train.y == train.event)
    if loss.name in _BY_MEDIAN:
        return weighted_quantile(net_outcome(train), float(loss.options.get("alpha", 0.5)), weights)
    return float(np.average(net_outcome(train), weights=weights))


def baseline(train: DesignMatrix, args: Args, rows: DesignMatrix) -> Floats | None:
    """The scores that rows with an offset start from, in the units of the library's labels."""
    if (offset := offset_of(rows)) is None:
        return None
    scores, start = offset + intercept(train, args), label_rescaling(train, args)
    if objective_of(args, train.outcome).name in LOG_LINK:
        return np.asarray(scores - np.log(start.scale))
    return np.asarray(start.forward(scores))


def _solves_leaves_exactly(args: Args) -> bool:
    """Whether the library can use its "Exact" leaf estimation with these arguments."""
    impossible = "monotone_constraints" in args or args.get("approx_on_full_history")
    return not impossible and args.get("leaf_estimation_method", "Exact") == "Exact"


def units_of(train: DesignMatrix, args: Args) -> Rescaling:
    """The whole rescaling, from the user's outcome to the library's labels."""
    outer, start = train.rescaling, label_rescaling(train, args)
    return Rescaling(outer.backward(start.shift), outer.scale * start.scale)


def undo_label_rescaling(model: Any, loss: str, start: Rescaling) -> None:
    """Make a model that was fitted to rescaled labels predict the outcome itself."""
    _, bias = model.get_scale_and_bias()
    if loss in LOG_LINK:
        model.set_scale_and_bias(1.0, float(bias + np.log(start.scale)))
        return
    if start.scale != 1:  # the library has no SHAP values for a model with a scale of its own
        model.set_leaf_values(model.get_leaf_values() * start.scale)
    model.set_scale_and_bias(1.0, np.asarray(start.backward(bias)).tolist())
