"""The step that describes a cycle with sines and cosines."""

import datetime as dt
from collections.abc import Sequence
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from tidyboost.arguments import number, positive
from tidyboost.data.columns import Values, as_floats, kind_of
from tidyboost.data.memory import require_memory
from tidyboost.data.selectors import Selection
from tidyboost.errors import SpecError
from tidyboost.params.placeholders import Tune
from tidyboost.params.ranges import ranged
from tidyboost.recipes.arguments import ColumnCreatorOptions, increasing
from tidyboost.recipes.base import Expander, NewColumns, R, Report, State, step_args
from tidyboost.recipes.steps.dates import Calendar
from tidyboost.recipes.training import TrainingData

_SECONDS_IN_A_DAY = 86_400


def _size(name: str, value: Any) -> float | pd.Timedelta:
    if not isinstance(value, dt.timedelta | np.timedelta64):
        return positive(name, value)
    positive(name, pd.Timedelta(value).total_seconds())
    return pd.Timedelta(value)


def _start(name: str, value: Any) -> float | pd.Timestamp:
    return pd.Timestamp(value) if isinstance(value, dt.date) else number(name, value)


def _seconds(times: Values) -> Values:
    """Seconds since 1970 on the local clock, so that a daily cycle survives a change of clocks."""
    return (times.tz_localize(None) - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(seconds=1)


class Harmonic(Calendar):
    """Sines and cosines. A column's state is its start and its cycle, in seconds for dates."""

    name = "harmonic"
    kinds = ("numeric", "date", "nominal")
    options = Expander.options
    checks: ClassVar = {"frequency": increasing, "cycle_size": _size, "starting_val": _start}
    ranges: ClassVar = {"frequency": ranged("harmonic_frequency", "Frequency", (0.01, 1), None)}

    def learn_column(self, name: str, values: Values, train: TrainingData) -> State:
        super().learn_column(name, values, train)
        start, size = self.args["starting_val"], self.args["cycle_size"]
        if kind_of(values) != "date":
            if not (isinstance(start, float) and isinstance(size, float)):
                raise SpecError(
                    f"{name!r} holds numbers, so {self.call} needs numbers as `cycle_size` and "
                    "`starting_val`."
                )
            return start, size
        unit = _SECONDS_IN_A_DAY if pd.DatetimeIndex(values).dropna().is_normalized else 1
        return (
            start * unit if isinstance(start, float) else float(_seconds(start)),
            size * unit if isinstance(size, float) else size.total_seconds(),
        )

    def expand(self, name: str, values: Values, state: State) -> NewColumns:
        start, size = state
        cells = 2 * len(self.args["frequency"]) * len(values)
        require_memory(self.call, cells, "Give it fewer frequencies.")
        x = np.asarray(_seconds(values)) if kind_of(values) == "date" else as_floats(values)
        for wave in np.sin, np.cos:
            for at, frequency in enumerate(self.args["frequency"], 1):
                yield (
                    f"{name}_{wave.__name__}_{at}",
                    wave(2 * np.pi * frequency * (x - start) / size),
                )

    def report(self, state: State) -> Report:
        given = {name: self.args[name] for name in ("starting_val", "cycle_size")}
        return {**given, "frequency": list(self.args["frequency"])}


@step_args(Harmonic)
def step_harmonic(
    recipe: R,
    /,
    *columns: Selection,
    frequency: float | Sequence[float] | Tune = 1,
    cycle_size: float | dt.timedelta,
    starting_val: float | dt.date = 0,
    **options: Unpack[ColumnCreatorOptions],
) -> R:
    """Replace numbers or times with sines and cosines, which describe a smooth cycle.

    The new columns are `<column>_sin_<k>` and `<column>_cos_<k>`, for the k-th lowest frequency.
    Times are read on their local clock.

    Args:
        *columns: Names or selectors of numbers, or of dates and times.
        frequency: The number of waves in a cycle, or several such numbers. Default: 1.
        cycle_size: The length of a cycle, as a number or a `timedelta`. As in R, a number counts
            days for dates, and seconds for times of day. It is required.
        starting_val: The number or the time at which a cycle starts. Default: 0, which for times
            is the start of 1970.

    Returns:
        A new recipe, with this step added.

    Examples:
        >>> train = pd.DataFrame({"hour": [3, 6, 12]})
        >>> tb.recipe("~ .", train).step_harmonic("hour", cycle_size=24).prep().juice().round(2)
           hour_sin_1  hour_cos_1
        0        0.71        0.71
        1        1.00        0.00
        2        0.00       -1.00
    """
    args = {"frequency": frequency, "cycle_size": cycle_size, "starting_val": starting_val}
    return recipe.with_step(Harmonic.of(columns, options, **args))
