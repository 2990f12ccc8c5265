"""The arguments that models share: the values that each may take, and its tuning range."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from tidyboost.arguments import number, positive, proportion, whole
from tidyboost.data.levels import canonical
from tidyboost.params import dials
from tidyboost.params.ranges import Parameter


class Setting(NamedTuple):
    """`check(name, value)` returns the value in its proper type, or raises."""

    check: Callable[[str, Any], Any]
    dial: Callable[[], Parameter]


def _usually_whole(check: Callable[[str, Any], float]) -> Callable[[str, Any], float]:
    """For a count that some engine also takes as a fraction."""
    return lambda name, value: canonical(check(name, value))


SETTINGS = {
    "mtry": Setting(_usually_whole(positive), dials.mtry),
    "trees": Setting(whole, dials.trees),
    "min_n": Setting(_usually_whole(partial(number, minimum=0)), dials.min_n),
    "tree_depth": Setting(partial(whole, minimum=-1), dials.tree_depth),
    "cost_complexity": Setting(partial(number, minimum=0), dials.cost_complexity),
    "learn_rate": Setting(positive, dials.learn_rate),
    "loss_reduction": Setting(partial(number, minimum=0), dials.loss_reduction),
    "sample_size": Setting(partial(proportion, one=True), dials.sample_prop),
    "stop_iter": Setting(whole, dials.stop_iter),
    "penalty": Setting(partial(number, minimum=0), dials.penalty),
    "mixture": Setting(partial(proportion, zero=True, one=True), dials.mixture),
    "neighbors": Setting(whole, dials.neighbors),
    "dist_power": Setting(positive, dials.dist_power),
    "cost": Setting(positive, dials.cost),
    "rbf_sigma": Setting(positive, dials.rbf_sigma),
    "degree": Setting(whole, dials.degree_int),
    "scale_factor": Setting(positive, dials.scale_factor),
    "margin": Setting(partial(number, minimum=0), dials.svm_margin),
    "validation": Setting(partial(proportion, zero=True), dials.validation_set_prop),
}
