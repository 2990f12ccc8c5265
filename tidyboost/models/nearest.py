"""Nearest neighbours."""

from tidyboost.data.outcome import Mode
from tidyboost.models.specs import ModelSpec
from tidyboost.params.placeholders import Tune


def nearest_neighbor(
    mode: Mode | None = None,
    *,
    engine: str = "kknn",
    neighbors: int | Tune | None = None,
    weight_func: str | Tune | None = None,
    dist_power: float | Tune | None = None,
) -> ModelSpec:
    """A weighted vote or mean of the nearest training rows, with each column scaled by its SD.

    Args:
        mode: `"classification"` or `"regression"`.
        engine: `"kknn"`.
        neighbors: How many rows vote. 5 by default.
        weight_func: How a vote falls off with distance: `"optimal"` by default, `"rectangular"`
            for equal votes, or another of `weight_func()`'s values.
        dist_power: The Minkowski distance's power: 1 is Manhattan, and 2, the default, Euclidean.

    Example:
        `nearest_neighbor(mode="classification", neighbors=tune())`
    """
    given = {"neighbors": neighbors, "weight_func": weight_func, "dist_power": dist_power}
    return ModelSpec("nearest_neighbor", given, engine, mode)
