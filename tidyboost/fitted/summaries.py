"""A model's coefficients and measures of fit, as tables."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, number, proportion
from tidyboost.fitted.training import Trained
from tidyboost.running.run import Run

if TYPE_CHECKING:
    from tidyboost.fitted.model import FittedModel


def tidy(
    model: "FittedModel",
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
    trained, level = at_penalty(model.trained, penalty), proportion("conf_level", conf_level)
    wanted = level if flag("conf_int", conf_int) else None
    table = pd.DataFrame(trained.engine.coefficients(trained.state, trained.feed.encoder, wanted))
    if flag("exponentiate", exponentiate):
        sizes = table.columns.intersection(["estimate", "conf.low", "conf.high"])
        with np.errstate(over="ignore"):
            table[sizes] = np.exp(table[sizes])
    return table


def glance(model: "FittedModel", /) -> pd.DataFrame:
    """A linear model's measures of fit on its training rows, such as `AIC`, in one row."""
    return pd.DataFrame([model.trained.engine.summary(model.trained.state)])


def at_penalty(trained: Trained, penalty: float | None) -> Trained:
    """The fit, read at another penalty if one is given."""
    if penalty is None:
        return trained
    state = trained.engine.at_penalty(trained.state, number("penalty", penalty, least=0))
    tailor = trained.tailor.spec if trained.tailor else None
    return replace(trained, state=state).tailored(tailor, Run())
