"""Models of the time until an event."""

from tidyboost.data.outcome import Mode
from tidyboost.docstrings import shared_args
from tidyboost.models.constructors.descriptions import ARGS
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


@shared_args(ARGS)
def proportional_hazards(
    mode: Mode = "censored regression",
    *,
    engine: str = "survival",
    penalty: float | Tune | None = None,
    mixture: float | Tune | None = None,
) -> ModelSpec:
    """Specify a Cox proportional hazards model, for the time until an event.

    The outcome is written `Surv(time, event)`. Each predictor multiplies a baseline hazard, whose
    shape is learned from the data. As in R, a positive coefficient means a higher hazard.

    Args:
        mode: Always "censored regression".
        engine: "survival" (default), which follows `coxph` in the R package of that name.
        penalty: Total amount of regularization, for an engine that you register. "survival"
            refuses it. Default: none.
        mixture: Fraction of that penalty that is L1. "survival" refuses it. Default: none.

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 0, 1, 0, 0], "t": [1, 2, 3, 4, 5], "d": [1, 1, 1, 1, 0]})
        >>> tb.proportional_hazards().fit("Surv(t, d) ~ x", data).tidy()["term"].tolist()
        ['x']
    """
    given = {"penalty": penalty, "mixture": mixture}
    return ModelSpec("proportional_hazards", given, engine, mode, ("censored regression",))


@shared_args(ARGS)
def survival_reg(
    mode: Mode = "censored regression", *, engine: str = "survival", dist: str | Tune | None = None
) -> ModelSpec:
    """Specify a parametric survival model, for the time until an event.

    The outcome is written `Surv(time, event)`. This is an accelerated failure time model: each
    predictor stretches or shrinks the time, and a positive coefficient means a longer one.

    Args:
        mode: Always "censored regression".
        engine: "survival" (default), which follows `survreg` in the R package of that name.
        dist: The distribution of the times: "weibull" (default), "exponential", "lognormal",
            "loglogistic", "gaussian" or "logistic".

    Returns:
        An unfitted `ModelSpec`.

    Examples:
        >>> data = pd.DataFrame({"x": [1, 0, 1, 0, 0], "t": [1, 2, 3, 4, 5], "d": [1, 1, 1, 1, 0]})
        >>> tb.survival_reg().fit("Surv(t, d) ~ x", data).predict(data, type="time").shape
        (5, 1)
    """
    return ModelSpec("survival_reg", {"dist": dist}, engine, mode, ("censored regression",))
