"""Give each metric and curve, though it is an object, the help and signature of a function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

from tidyboost.docstrings import with_args

DATA_ARGS = {
    "data": "A data frame, or `frame.groupby(...)` to get a result for each group.",
    "truth": "Name of the column of observed values, if it is not given by position.",
    "estimate": "Name of the column of predictions, if it is not given by position.",
    "na_rm": """If True, rows with a missing value are left out. If False, such a row makes the
        score NaN. Default: {default}.""",
    "case_weights": "Name of a column of non-negative row weights. Default: equal weights.",
    "event_level": """Which of two classes is the event (the positive class): its label, "first"
        or "second". Default: the class that a single probability column is named for, or else
        the first level of a categorical, or 1 or True. Plain text has no default.""",
}
PROBABILITY_COLUMNS = """Name of the column of observed classes, then the names of the probability
    columns, or a selector such as `starts_with(".pred_")`. With two classes, one is enough."""
_SURV = """The observed times, written as in a formula, such as `"Surv(time, event)"`, and"""
# What the frame form takes by position, and the vector form as `estimate`, for each `needs`.
COLUMNS = {
    "prob": PROBABILITY_COLUMNS,
    "quantile": """Name of the column of observed values, then the names of the predicted quantiles,
        or a selector such as `starts_with(".pred_")`.""",
    "interval": "Name of the column of observed values, then those of the lower and upper bounds.",
    "time": f"{_SURV}\nthen the name of the column of predicted times.",
    "survival": f"""{_SURV}
        then the name of the column of survival probabilities. The frame is long, as `augment` gives
        it, and also has `.eval_time` and `.weight_censored`.""",
}
ESTIMATES = {
    "prob": """The event's probabilities, or a frame or a matrix with a column for each class.
        Rows are matched with `truth` by position, never by index.""",
    "quantile": "A frame or a matrix with a column for each quantile level.",
    "interval": "A frame or a matrix of two columns: the lower and the upper bounds.",
    "survival": """A frame with `.eval_time`, `.pred_survival` and `.weight_censored`. It and
        `truth` have a row for each subject and time.""",
}


class _PerInstance:
    """An attribute that is computed for an instance, and has a fixed value on its class."""

    def __init__(self, on_class: object, compute: Callable[[Any], object]) -> None:
        self.on_class, self.compute = on_class, compute

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self.on_class if instance is None else self.compute(instance)


class FunctionLike(ABC):
    """A callable object with its own `__name__`, `__signature__` and `__doc__`.

    They are built when they are read, so importing, tweaking and pickling cost nothing.
    """

    name: str
    __name__ = _PerInstance(None, lambda self: self.name)
    __signature__ = _PerInstance(None, lambda self: self._signature())

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = _PerInstance(cls.__doc__, lambda self: self._help())  # type: ignore[assignment]

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        # help() prints a signature only for what `inspect.isroutine` accepts, which needs this.
        return self

    @abstractmethod
    def _signature(self) -> inspect.Signature:
        """The arguments that this instance accepts."""

    @abstractmethod
    def _help(self) -> str:
        """This instance's docstring."""

    def _completed(self, doc: str | None, args: Mapping[str, str], returns: str) -> str:
        """A kernel's docstring, with the shared `Args` and, unless it has its own, `Returns`."""
        text, heading, examples = inspect.cleandoc(doc or "").partition("\n\nExamples:\n")
        if "\nReturns:\n" not in text:
            text += f"\n\nReturns:\n    {returns}"
        return with_args(f"\n{text}{heading}{examples}", self._signature(), args)
