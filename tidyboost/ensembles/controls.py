"""The stacks package's names for controls that keep every prediction."""

from typing import Any, Unpack

from tidyboost.evaluation.control import Control, Options, build_control
from tidyboost.tuning.sequential import control_bayes


def control_stack_grid(**options: Unpack[Options]) -> Control:
    """`control_grid` with `save_pred=True`, so that a stack need not fit candidates again."""
    return build_control({"save_pred": True, **options})


def control_stack_resamples(**options: Unpack[Options]) -> Control:
    """`control_resamples` with `save_pred=True`."""
    return control_stack_grid(**options)


def control_stack_bayes(**options: Any) -> Control:
    """`control_bayes` with `save_pred=True`."""
    return control_bayes(**{"save_pred": True, **options})
