"""A model's coefficients and measures of fit, as tables."""

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, proportion
from tidyboost.fitting.prediction import at_penalty
from tidyboost.fitting.state import FitState


def tidy(
    model: FitState,
    /,
    *,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    penalty: float | None = None,
) -> pd.DataFrame:
    """A linear model's coefficients: each `term` with its `estimate`, and its test if it has one.

    Args:
        model: A fitted linear, logistic or multinomial regression.
        conf_int: Whether to add `conf.low` and `conf.high`.
        conf_level: Their coverage.
        exponentiate: Whether to give the estimates and intervals as ratios, such as odds ratios.
        penalty: For glmnet, another penalty than the model's own.

    Example:
        `logistic_reg().fit("type ~ .", spam).tidy(conf_int=True, exponentiate=True)`
    """
    engine_fit, level = at_penalty(model.engine_fit, penalty), proportion("conf_level", conf_level)
    wanted = level if flag("conf_int", conf_int) else None
    table = pd.DataFrame(
        engine_fit.engine.coefficients(engine_fit.state, engine_fit.input_pipeline.encoder, wanted)
    )
    if flag("exponentiate", exponentiate):
        sizes = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        with np.errstate(over="ignore"):
            table[sizes] = np.exp(table[sizes])
    return table


def glance(model: FitState, /) -> pd.DataFrame:
    """A linear model's measures of fit on its training rows, such as `AIC`, in one row."""
    return pd.DataFrame([model.engine_fit.engine.summary(model.engine_fit.state)])
