"""Bootstrap confidence intervals of a regression's coefficients, in one call."""

from typing import Any, Literal

import pandas as pd

from tidyboost.arguments import flag, one_of, proportion, whole
from tidyboost.data.frames import Table
from tidyboost.errors import DataError, FitError, warn
from tidyboost.fitted.model import FittedModel
from tidyboost.models.constructors import (
    linear_reg,
    logistic_reg,
    proportional_hazards,
    survival_reg,
)
from tidyboost.models.specs import ModelSpec
from tidyboost.params.designs import Filter, meets
from tidyboost.resampling.random_splits import bootstraps
from tidyboost.results.bootstrap_intervals import APPARENT, intervals
from tidyboost.runtime.warnings import caught_warnings


def reg_intervals(
    formula: str,
    data: Table,
    *,
    model_fn: Literal["lm", "glm", "survreg", "coxph"] = "lm",
    type: Literal["student-t", "percentile"] = "student-t",
    times: int | None = None,
    alpha: float = 0.05,
    filter: Filter | None = "term != '(Intercept)'",
    keep_reps: bool = False,
    seed: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Compute bootstrap confidence intervals for the coefficients of a regression.

    A sample is left out if the model cannot be fitted to it, or if it lacks a factor's reference
    level, which would change the meaning of the other levels' coefficients.

    Args:
        formula: The model's formula.
        data: The table to resample.
        model_fn: The model, by the name of R's function: "lm", "glm", "survreg" or "coxph".
            Default: "lm".
        type: "student-t" as in `int_t`, or "percentile" as in `int_pctl`. Default: "student-t".
        times: The number of bootstrap samples. Default: 1001, or 2001 for percentiles.
        alpha: One minus the confidence level. Default: 0.05.
        filter: A condition on `term`, as text or as a function of a frame, or None for all terms.
            Default: "term != '(Intercept)'".
        keep_reps: If True, repeat each term's row for each sample, with that sample's `id`,
            `estimate` and `std.error`. Default: False.
        seed: A seed for this call alone. Default: draw from the stream that `set_seed` starts.
        **options: The engine's arguments, such as `family="binomial"` for "glm", or `dist` for
            "survreg".

    Returns:
        A frame with each `term`, its interval from `.lower` to `.upper`, the mean of its bootstrap
        estimates as `.estimate`, `.alpha` and `.method`.

    Examples:
        >>> tb.reg_intervals("Y ~ X", tb.datasets.sine(), times=500).round(2)
          term  .lower  .estimate  .upper  .alpha    .method
        0    X    -0.1      -0.08   -0.06    0.05  student-t
    """
    studentized = one_of("type", type, ("student-t", "percentile")) == "student-t"
    spec, alpha = _spec(model_fn, options), proportion("alpha", alpha)
    keep_reps = flag("keep_reps", keep_reps)
    count = (1001 if studentized else 2001) if times is None else whole("times", times, 2)
    apparent = spec.fit(formula, data)
    parts, coding = {APPARENT: apparent.tidy()}, _coding(apparent)
    terms = parts[APPARENT][["term"]]
    wanted = terms["term"] if filter is None else terms["term"][meets(terms, filter)]
    with caught_warnings() as messages:
        for split in bootstraps(data, count, seed=seed):
            try:
                model = spec.fit(formula, split.analysis())
            except (DataError, FitError):
                continue
            if _coding(model) == coding:
                parts[split.id] = model.tidy()
    if left_out := count + 1 - len(parts):
        warn(
            f"{left_out:,} of {count:,} bootstrap samples were left out, since they lack a class "
            "or a reference level, or the fit failed. Pool rare levels, or make a common one first."
        )
    if messages:
        warn(f"The fits of some bootstrap samples gave warnings, such as: {messages[0]}")
    estimates = pd.concat(parts, names=["id"]).reset_index("id")
    estimates = estimates[["term", "id", "estimate", "std.error"]][estimates["term"].isin(wanted)]
    table = intervals(estimates, alpha, studentized=studentized)
    return table.merge(estimates[estimates["id"] != APPARENT], on="term") if keep_reps else table


def _spec(model_fn: object, options: dict[str, Any]) -> ModelSpec:
    name = one_of("model_fn", model_fn, ("lm", "glm", "survreg", "coxph"))
    if name == "survreg":
        spec = survival_reg(dist=options.pop("dist", None))
    elif name == "coxph":
        spec = proportional_hazards()
    else:
        spec = logistic_reg() if options.get("family") == "binomial" else linear_reg()
    return spec.set_engine(name if name in ("lm", "glm") else "survival", **options)


def _coding(model: FittedModel) -> object:
    """The levels that give the coefficients their meaning."""
    encoder = model.engine_fit.input_pipeline.encoder
    return {
        n: levels if n in encoder.ordered else levels[0] for n, levels in encoder.levels.items()
    }
