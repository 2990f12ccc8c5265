"""Save a metric that is among a model's arguments. A file holds no code, so a user's is a name."""

from dataclasses import replace
from typing import Any, NoReturn, get_args

from tidyboost.arguments import one_of
from tidyboost.errors import SpecError
from tidyboost.scoring.decorators import NumericMetric
from tidyboost.scoring.metric import Direction, Metric
from tidyboost.scoring.sets import built_in_metrics


class SavedMetric(NumericMetric):
    """A user's metric as a file holds it, with a name and a direction but no formula."""

    def __repr__(self) -> str:
        return f"<saved metric {self.name}: {self.direction}>"

    def require_kernel(self) -> NoReturn:
        """Raise, since the metric cannot be computed."""
        _refuse()


def pack(metric: Metric) -> dict[str, Any]:
    """The metric's name and direction and, if it is made from a built-in one, how."""
    saved: dict[str, Any] = {"name": metric.name, "direction": metric.direction}
    for name, original in built_in_metrics().items():
        if original.kernel is metric.kernel and original.direction == metric.direction:
            shared = {key: getattr(metric, key) for key in ("estimator", "event_level", "na_rm")}
            return saved | {"built_in": name, "arguments": {**shared, **metric.options}}
    return saved


def unpack(saved: dict[str, Any]) -> Metric:
    """Rebuild a built-in metric with its arguments, or make the stand-in for a user's."""
    name, direction = str(saved["name"]), saved["direction"]
    if "built_in" not in saved:
        return SavedMetric(name, _refuse, one_of("direction", direction, get_args(Direction)))
    return replace(built_in_metrics()[saved["built_in"]].tweaked(**saved["arguments"]), name=name)


def _refuse(*_: object) -> NoReturn:
    raise SpecError(
        "A saved model holds only the name of a metric of your own, and not its code. To fit it "
        "again, give the metric itself, as in set_args(stop_metric=my_metric), or for auto_ml() "
        "set_args(metric=my_metric)."
    )
