"""Models made of models: bagging, voting, stacking, and blends of tuning results."""

from tidyboost.ensembles.blending import DataStack, ModelStack, stacks
from tidyboost.ensembles.controls import (
    control_stack_bayes,
    control_stack_grid,
    control_stack_resamples,
)
from tidyboost.ensembles.fitted_stack import FittedStack
from tidyboost.ensembles.models import bag_tree, bagging, stacking, voting

__all__ = [
    "DataStack",
    "FittedStack",
    "ModelStack",
    "bag_tree",
    "bagging",
    "control_stack_bayes",
    "control_stack_grid",
    "control_stack_resamples",
    "stacking",
    "stacks",
    "voting",
]
