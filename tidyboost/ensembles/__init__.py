"""Models made of models: bagging, voting, stacking, and blends of tuning results."""

from tidyboost.ensembles.blending.data_stack import (
    DataStack,
    ModelStack,
    control_stack_bayes,
    control_stack_grid,
    control_stack_resamples,
    stacks,
)
from tidyboost.ensembles.blending.fitted_stack import FittedStack
from tidyboost.ensembles.constructors import bag_mars, bag_mlp, bag_tree, bagging, stacking, voting

__all__ = [
    "DataStack",
    "FittedStack",
    "ModelStack",
    "bag_mars",
    "bag_mlp",
    "bag_tree",
    "bagging",
    "control_stack_bayes",
    "control_stack_grid",
    "control_stack_resamples",
    "stacking",
    "stacks",
    "voting",
]
