"""CatBoost's losses and metrics: which suit an outcome, and the units that each works in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from catboost.core import is_groupwise_metric, is_maximizable_metric
from catboost.utils import eval_metric

from tidyboost.data.columns import Floats
from tidyboost.data.design import Design
from tidyboost.data.rescaling import Rescaling, power_of_two
from tidyboost.errors import DataError, SpecError
from tidyboost.protocols.engine import Args

TWO_CLASSES = ("Logloss", "CrossEntropy", "Focal")
ANY_CLASSES = ("MultiClass", "MultiClassOneVsAll")
LOG_LINK = ("Poisson", "Tweedie", "LogLinQuantile")
EQUIVARIANT = ("RMSE", "MAE", "Quantile", "Huber", "Expectile", "Lq")
"""The losses whose best model follows any shift or scaling of the outcome."""
NUMERIC = (*EQUIVARIANT, *LOG_LINK, "LogCosh", "MAPE", "RMSPE")

_ROBUST = ("Huber", "LogCosh")
UNSTARTED = (*_ROBUST, "Expectile", "Lq", *LOG_LINK)
"""The losses that the library can only start from a score of zero."""

_DEGREES = {"R2": 0, "Huber": 2, "Expectile": 2} | dict.fromkeys(
    ("RMSE", "MAE", "Quantile", "MedianAbsoluteError", "Poisson", "LogLinQuantile"), 1
)


@dataclass(frozen=True)
class Metric:
    """A loss or a metric, which CatBoost writes as `Name:option=value;option=value`."""

    name: str
    options: dict[str, str]

    @classmethod
    def parse(cls, argument: str, text: Any) -> "Metric":
        """The value of `loss_function` or `eval_metric`."""
        if not isinstance(text, str):
            raise SpecError(f"`{argument}` must name one of CatBoost's, not {text!r}.")
        name, _, rest = text.partition(":")
        pairs = (option.partition("=") for option in rest.split(";") if option)
        return cls(name, {key: value for key, _, value in pairs})

    def __str__(self) -> str:
        options = ";".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}:{options}" if options else self.name

    @property
    def ranks(self) -> bool:
        """Whether it compares the rows of one query with each other."""
        return bool(is_groupwise_metric(self.name))

    @property
    def sign(self) -> int:
        """What its values are multiplied by so that lower is better."""
        return -1 if is_maximizable_metric(str(self)) else 1

    def given(self, option: str, value: object) -> "Metric":
        """With one option set."""
        return replace(self, options=self.options | {option: str(value)})

    def in_units(self, units: Rescaling) -> "Metric":
        """With `delta`, a distance between outcomes, converted to the library's units."""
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
        return _DEGREES.get(self.name)

    def restored(self, values: Floats, units: Rescaling, rows: Design) -> Floats:
        """Its values on these rows, converted from the library's units to the user's."""
        values = values * units.scale ** (self.degree(units) or 0)
        if self.name == "Poisson":
            values -= np.log(units.scale) * np.average(rows.y, weights=self._weights(rows))
        return values

    def score(self, estimate: Floats, rows: Design) -> float:
        """Its value for numeric predictions of these rows, in the user's units."""
        truth, estimate = rows.rescaling.backward(rows.y), rows.rescaling.backward(estimate)
        if self.name in LOG_LINK:
            estimate = np.log(np.maximum(estimate, np.finfo(float).eps * np.abs(truth).max()))
        value = eval_metric(truth, estimate, str(self), self._weights(rows), thread_count=1)
        return float(value[0])

    def _weights(self, rows: Design) -> Floats | None:
        return None if self.options.get("use_weights", "").lower() == "false" else rows.weights


def loss_of(args: Args, classes: int) -> Metric:
    """The loss that is minimized."""
    default = {0: "RMSE", 2: "Logloss"}.get(classes, "MultiClass")
    return Metric.parse("loss_function", args.get("loss_function", default))


def metric_of(args: Args, classes: int) -> Metric:
    """The metric that early stopping watches."""
    if "eval_metric" in args:
        return Metric.parse("eval_metric", args["eval_metric"])
    return loss_of(args, classes)


def start_of(train: Design, args: Args) -> Rescaling:
    """The change of labels that puts a score of zero near the outcome, where the loss needs one.

    The library's `baseline` would do the same, but it turns the shrinking of models off.
    """
    loss, y, weights = loss_of(args, train.classes).name, train.y, train.weights
    if loss in LOG_LINK and (y.min() < 0 or not y.any()):
        raise DataError(
            f"The loss {loss!r} needs an outcome that is never negative and not always zero, "
            f"which {train.outcome.name!r} is not. Choose another loss, such as 'RMSE'."
        )
    if loss not in UNSTARTED or not args.get("boost_from_average", True):
        return Rescaling()
    if loss in _ROBUST:
        return Rescaling(float(np.quantile(y, 0.5, weights=weights, method="inverted_cdf")))
    mean = float(np.average(y, weights=weights))
    if loss in LOG_LINK:
        return Rescaling(scale=mean)
    # Lq's steps are a power of the residuals, so they have the right size only for those near 1.
    return Rescaling(mean, power_of_two(y.std()) if loss == "Lq" else 1.0)


def units_of(train: Design, args: Args) -> Rescaling:
    """The whole change from the user's outcome to the library's labels."""
    outer, start = train.rescaling, start_of(train, args)
    return Rescaling(outer.backward(start.shift), outer.scale * start.scale)


def undo_start(model: Any, loss: str, start: Rescaling) -> None:
    """Make a model that was fitted to changed labels predict the outcome itself."""
    if loss in LOG_LINK:
        model.set_scale_and_bias(1.0, float(np.log(start.scale)))
        return
    if start.scale != 1:  # the library has no SHAP values for a model with a scale of its own
        model.set_leaf_values(model.get_leaf_values() * start.scale)
    model.set_scale_and_bias(1.0, start.shift)
