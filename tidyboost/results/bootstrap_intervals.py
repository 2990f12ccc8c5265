"""Bootstrap confidence intervals of any statistic: `int_pctl` and `int_t`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tidyboost.arguments import proportion, whole
from tidyboost.data.columns import Floats, kind_of
from tidyboost.data.frames import Table, as_frame, require_columns, to_pandas
from tidyboost.docstrings import shared_args
from tidyboost.errors import DataError, SpecError, listing, warn, wrap_errors
from tidyboost.params.ranges import is_number
from tidyboost.resampling.splits import MAX_RESAMPLES, Plan, Split
from tidyboost.results.metric_intervals import metric_intervals
from tidyboost.results.selection import Parameters
from tidyboost.results.state import ResultsState

Statistics: TypeAlias = Callable[[Split], Any]

APPARENT = "Apparent"
_HUGE = 1e300
_ARGS = {
    "statistics": """With a plan, a function that takes a split and computes estimates from its
        `analysis()` rows. It returns a frame with `term` and `estimate`, as `tidy` does, or a dict
        or a series of estimates by term, or one number. Columns whose names start with a dot
        get an interval for each of their values.""",
    "alpha": "One minus the confidence level. Default: 0.05.",
}


@shared_args(_ARGS)
def int_pctl(
    x: "Plan | ResultsState | Table",
    /,
    statistics: Statistics | None = None,
    *,
    alpha: float = 0.05,
    times: int | None = None,
    parameters: "Parameters | None" = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Compute percentile bootstrap confidence intervals, of any statistic or of a model's metrics.

    Args:
        x: A plan from `bootstraps`, of 1,000 samples or more; or a frame of their estimates, such
            as `collect_extracts` gives; or the results of `last_fit` or a search, whose held-out
            predictions are then resampled.
        times: For results, the number of bootstrap samples. Default: 1001.
        parameters: For results, the candidate, such as `select_best` gives. Default: all that ran
            every fold.
        seed: For results, the seed of the samples. Default: the last `set_seed` value.

    Returns:
        A frame with each `term`, its interval from `.lower` to `.upper`, the mean of its bootstrap
        estimates as `.estimate`, `.alpha` and `.method`. For results, it has a row for each
        candidate and `.metric`.

    Examples:
        >>> samples = tb.bootstraps(tb.datasets.sine(), times=1000)
        >>> means = tb.int_pctl(samples, lambda split: {"mean": split.analysis()["X"].mean()})
        >>> means[["term", ".lower", ".upper"]].round(1)
           term  .lower  .upper
        0  mean    -0.7     0.3
    """
    alpha = proportion("alpha", alpha)
    if isinstance(x, ResultsState):
        if statistics is not None:
            raise SpecError(
                "The statistics of results are their metrics. For others, give int_pctl() the "
                "frame from collect_extracts(), or a plan and a function."
            )
        count = 1001 if times is None else whole("times", times, 2, MAX_RESAMPLES)
        return metric_intervals(x, parameters, count, alpha, seed)
    if any(each is not None for each in (times, parameters, seed)):
        raise SpecError("`times`, `parameters` and `seed` are only for results. Leave them out.")
    return intervals(_estimates(x, statistics, studentized=False), alpha, studentized=False)


@shared_args(_ARGS)
def int_t(
    x: "Plan | Table", /, statistics: Statistics | None = None, *, alpha: float = 0.05
) -> pd.DataFrame:
    """Compute bootstrap t confidence intervals, of statistics that have standard errors.

    They need fewer samples than percentile intervals do.

    Args:
        x: A plan from `bootstraps(apparent=True)`, of 500 samples or more, or a frame of their
            estimates, with each sample's `id`.
        statistics: With a plan, a function that takes a split and computes estimates from its
            `analysis()` rows. It returns a frame with `term`, `estimate` and `std.error`, as
            `tidy` does. Columns whose names start with a dot get an interval for each value.

    Returns:
        A frame with each `term`, its interval from `.lower` to `.upper`, the mean of its bootstrap
        estimates as `.estimate`, `.alpha` and `.method`.

    Examples:
        >>> def mean(split):
        ...     x = split.analysis()["X"]
        ...     return pd.DataFrame([{"term": "mean", "estimate": x.mean(), "std.error": x.sem()}])
        >>> samples = tb.bootstraps(tb.datasets.sine(), times=500, apparent=True)
        >>> tb.int_t(samples, mean)[["term", ".lower", ".upper"]].round(1)
           term  .lower  .upper
        0  mean    -0.7     0.3
    """
    alpha = proportion("alpha", alpha)
    return intervals(_estimates(x, statistics, studentized=True), alpha, studentized=True)


def intervals(estimates: pd.DataFrame, alpha: float, *, studentized: bool) -> pd.DataFrame:
    """The interval of each term, from a frame with each sample's `id` and estimates."""
    keys = ["term", *(name for name in estimates if str(name).startswith("."))]
    if estimates.duplicated(["id", *keys]).any():
        raise DataError(
            "A sample has several estimates of one term. Start the name of the column that tells "
            "them apart with a dot, as in '.class'."
        )
    rows, scarce, advised = [], [], 500 if studentized else 1000
    for key, own in estimates.groupby(keys, dropna=False, observed=True):
        apparent, samples = own[own["id"] == APPARENT], own[own["id"] != APPARENT]
        values = samples["estimate"].astype(float)
        if studentized:
            centre, error = apparent[["estimate", "std.error"]].astype(float).mean()
            pivots = (values - centre) / samples["std.error"].astype(float)
            upper, lower = centre - error * _percentiles(pivots, alpha)
        else:
            lower, upper = _percentiles(values, alpha)
        if (pivots if studentized else values).count() < advised:
            scarce.append(key[0])
        rows.append([*key, lower, values.mean(), upper])
    if scarce:
        warn(
            f"A term is estimated in fewer than {advised:,} bootstrap samples, so its interval is "
            f"rough: {listing(dict.fromkeys(scarce))}. Draw more samples."
        )
    table = pd.DataFrame(rows, columns=[*keys, ".lower", ".estimate", ".upper"])
    return table.assign(
        **{".alpha": alpha, ".method": "student-t" if studentized else "percentile"}
    )


def _percentiles(values: "pd.Series[float]", alpha: float) -> Floats:
    """The ends of the central share of the values. Next to an infinite one, an end is infinite."""
    ends = [alpha / 2, 1 - alpha / 2]
    below, above = (values.quantile(ends, side).to_numpy() for side in ("lower", "higher"))
    # numpy would interpolate towards infinity with a NaN, and a warning.
    between = values.replace({-np.inf: -_HUGE, np.inf: _HUGE}).quantile(ends)
    return np.select([np.isinf(below), np.isinf(above)], [below, above], between.to_numpy())


def _estimates(x: object, statistics: object, *, studentized: bool) -> pd.DataFrame:
    """Every sample's estimates, with its `id`."""
    if isinstance(x, Plan):
        if not callable(statistics):
            raise SpecError(
                "`statistics` must be a function of a split, such as "
                "lambda split: spec.fit(formula, split.analysis()).tidy()."
            )
        _require_bootstraps(pd.Series([split.id for split in x]), studentized)
        with wrap_errors("`statistics`"):
            parts = {s.id: _checked(_as_terms(statistics(s)), studentized) for s in x}
        ids = np.repeat(list(parts), [len(part) for part in parts.values()])
        return pd.concat(parts.values(), ignore_index=True).assign(id=ids)
    if statistics is not None or not isinstance(to_pandas(x), pd.DataFrame):
        raise SpecError(
            "Give a plan from bootstraps() with a function as `statistics`, or else only a frame "
            "of each sample's estimates."
        )
    frame = _checked(as_frame(x, "x"), studentized)
    require_columns(frame.columns, ["id"], "a frame of bootstrap estimates")
    _require_bootstraps(frame["id"], studentized)
    return frame


def _require_bootstraps(ids: "pd.Series[Any]", studentized: bool) -> None:
    # Numbers are the user's own names for samples. Other plans' estimates vary far too little.
    if kind_of(ids) != "numeric" and not ids.astype(str).str.match(f"Bootstrap|{APPARENT}").all():
        raise SpecError("Confidence intervals need bootstrap samples. Draw them with bootstraps().")
    if studentized and not (ids == APPARENT).any():
        raise SpecError(
            "int_t() needs the estimates on all the rows too, under the id 'Apparent'. Give it a "
            "plan from bootstraps(data, apparent=True), and a function."
        )


def _as_terms(found: Any) -> pd.DataFrame:
    """What the user's function returned, as a frame of terms."""
    found = {"statistic": found} if is_number(found) else to_pandas(found)
    if isinstance(found, Mapping | pd.Series):
        return pd.DataFrame(list(found.items()), columns=["term", "estimate"])
    if not isinstance(found, pd.DataFrame):
        raise SpecError(
            f"`statistics` must return a frame with `term` and `estimate`, a dict or a number, not "
            f"{type(found).__name__}. For a model, return its tidy()."
        )
    return found


def _checked(frame: pd.DataFrame, studentized: bool) -> pd.DataFrame:
    numbers = ["estimate", "std.error"] if studentized else ["estimate"]
    require_columns(frame.columns, ["term", *numbers], "int_t()" if studentized else "int_pctl()")
    if wrong := [n for n in numbers if kind_of(frame[n]) != "numeric" and frame[n].notna().any()]:
        raise DataError(f"{listing(wrong)} must hold numbers.")
    return frame
