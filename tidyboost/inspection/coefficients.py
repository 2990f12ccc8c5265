"""Report a linear model's coefficients and goodness of fit as tables."""

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, proportion
from tidyboost.docstrings import shared_args
from tidyboost.fitting.prediction import at_penalty
from tidyboost.fitting.state import MODEL_ARGS, FitState


@shared_args(MODEL_ARGS)
def tidy(
    model: FitState,
    /,
    *,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    penalty: float | None = None,
) -> pd.DataFrame:
    """List the coefficients of a linear, logistic or multinomial regression.

    Args:
        conf_int: If True, add confidence intervals, as `conf.low` and `conf.high`. Default: False.
        conf_level: Confidence level of those intervals. Default: 0.95.
        exponentiate: If True, exponentiate the estimates and intervals, which gives odds ratios in
            a logistic regression. Default: False.

    Returns:
        A data frame with each `term` and its `estimate`. The "lm" and "glm" engines add
        `std.error`, `statistic` and `p.value`.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
        >>> tb.linear_reg().fit("y ~ x", train).tidy().round(2)
                  term  estimate  std.error  statistic  p.value
        0  (Intercept)       0.5       1.16       0.43     0.71
        1            x       1.8       0.42       4.24     0.05
    """
    fit, level = at_penalty(model.engine_fit, penalty), proportion("conf_level", conf_level)
    wanted = level if flag("conf_int", conf_int) else None
    table = pd.DataFrame(fit.engine.coefficients(fit.state, fit.input_pipeline.encoder, wanted))
    if flag("exponentiate", exponentiate):
        estimates = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        with np.errstate(over="ignore"):
            table[estimates] = np.exp(table[estimates])
    return table


def glance(model: FitState, /) -> pd.DataFrame:
    """Summarize how well a linear or logistic regression fits its training data.

    Args:
        model: A fitted linear model.

    Returns:
        A data frame of one row. Its columns depend on the engine: "lm" gives `r.squared`, `sigma`
        and `AIC` among others, and "glm" gives the deviances.

    Examples:
        >>> train = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2.0, 5.0, 5.0, 8.0]})
        >>> tb.linear_reg().fit("y ~ x", train).glance()[["r.squared", "nobs"]].round(2)
           r.squared  nobs
        0        0.9     4
    """
    return pd.DataFrame([model.engine_fit.engine.summary(model.engine_fit.state)])
