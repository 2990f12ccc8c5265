"""Which columns a model relies on."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from tidyboost.arguments import flag, one_of, whole
from tidyboost.fitted.failures import blaming
from tidyboost.fitted.summaries import at_penalty
from tidyboost.plots.importance import plot_importance

if TYPE_CHECKING:
    from plotnine import ggplot

    from tidyboost.fitted.model import FittedModel


def vi(
    model: "FittedModel",
    /,
    *,
    method: Literal["model"] = "model",
    scale: bool = False,
    lambda_: float | None = None,
) -> pd.DataFrame:
    """The `Importance` of each `Variable`, from most to least. Linear models add its `Sign`.

    Args:
        model: A fitted model.
        method: `"model"` is the engine's own measure, for each column that the engine sees.
        scale: Whether to scale the largest to 100.
        lambda_: For glmnet, another penalty than the model's own.
    """
    one_of("method", method, ("model",))
    trained = at_penalty(model.trained, lambda_)
    with blaming(trained.engine.name):
        importance = trained.engine.importance(trained.state, trained.feed.encoder)
    if flag("scale", scale):
        importance = 100 * importance / (abs(importance).max() or 1)
    table = pd.DataFrame({"Variable": trained.feed.encoder.names, "Importance": importance})
    if (effects := trained.engine.effects(trained.state, trained.feed.encoder)) is not None:
        table["Sign"] = np.where(effects > 0, "POS", "NEG")
    return table.sort_values("Importance", ascending=False, kind="stable", ignore_index=True)


def vip(
    model: "FittedModel",
    /,
    *,
    num_features: int = 10,
    geom: Literal["col", "point"] = "col",
    horizontal: bool = True,
    method: Literal["model"] = "model",
    scale: bool = False,
) -> "ggplot":
    """Plot the `num_features` most important variables, as bars or points. See `vi`."""
    table = vi(model, method=method, scale=scale).head(whole("num_features", num_features))
    geom = one_of("geom", geom, ("col", "point"))
    return plot_importance(table, geom, horizontal=flag("horizontal", horizontal))
