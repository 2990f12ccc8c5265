"""Estimate how long a fit will wait for its kernels to compile.

A kernel that grows trees is compiled apart for narrow and for wide histograms (see `Histograms`),
and a single tree's again for missing values. The estimates are for rows that are complete and have
no case weights, neither of which matters to a forest. They are the seconds of a modest processor.
"""

from collections.abc import Callable, Mapping
from typing import Any

from numba import types

from tidyboost.grower.growth import grow_on_bags
from tidyboost.grower.rounds import run_rounds
from tidyboost.grower.surrogate_search import list_splits
from tidyboost.grower.surrogates import descend
from tidyboost.grower.table import count_targets
from tidyboost.grower.traversal import add_predictions
from tidyboost.runtime.jit import is_compiled


def forest_seconds(n_classes: int) -> float:
    """The wait before a forest can predict. `n_classes` is 0 in regression."""
    growth = _seconds(grow_on_bags, 4.5, _is_plain(wide=count_targets(n_classes) > 1))
    return growth + _seconds(add_predictions, 1)


def tree_seconds(n_classes: int) -> float:
    """The wait before a decision tree, with its surrogates, can predict."""
    growth = _seconds(grow_on_bags, 4.5, _is_plain(wide=count_targets(n_classes) > 1))
    return growth + _seconds(list_splits, 3.5) + _seconds(descend, 0.5)


def boosting_seconds() -> float:
    """The wait before boosted trees can predict."""
    return _seconds(run_rounds, 5.5, _is_plain(wide=False)) + _seconds(add_predictions, 1)


def _seconds(
    kernel: Any, cost: float, where: Callable[[Mapping[str, Any]], bool] | None = None
) -> float:
    return 0.0 if is_compiled(kernel, where) else cost


def _is_plain(wide: bool) -> Callable[[Mapping[str, Any]], bool]:
    """A test for the version of a kernel that has such histograms, and no surrogates."""

    def matches(arguments: Mapping[str, Any]) -> bool:
        is_wide = len(_field(_field(arguments["work"], "hist"), "wide")) > 0
        return is_wide == wide and arguments.get("surrogates", types.none) == types.none

    return matches


def _field(named_tuple: Any, name: str) -> Any:
    return named_tuple[named_tuple.fields.index(name)]
