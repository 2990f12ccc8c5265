"""Train/test splits and resampling plans, such as cross-validation, as in R's rsample."""

from tidyboost.resampling.folds import loo_cv, vfold_cv
from tidyboost.resampling.groups import group_initial_split, group_vfold_cv
from tidyboost.resampling.manual import from_splitter, make_splits, manual_rset
from tidyboost.resampling.nested import NestedPlan, nested_cv
from tidyboost.resampling.random_splits import (
    bootstraps,
    initial_split,
    initial_validation_split,
    mc_cv,
    validation_split,
)
from tidyboost.resampling.sliding import sliding_index, sliding_period, sliding_window
from tidyboost.resampling.splits import (
    Plan,
    Split,
    ThreeWaySplit,
    analysis,
    assessment,
    testing,
    training,
    validation,
    validation_set,
)
from tidyboost.resampling.time_splits import (
    initial_time_split,
    initial_validation_time_split,
    rolling_origin,
    time_series_cv,
)

__all__ = [
    "NestedPlan",
    "Plan",
    "Split",
    "ThreeWaySplit",
    "analysis",
    "assessment",
    "bootstraps",
    "from_splitter",
    "group_initial_split",
    "group_vfold_cv",
    "initial_split",
    "initial_time_split",
    "initial_validation_split",
    "initial_validation_time_split",
    "loo_cv",
    "make_splits",
    "manual_rset",
    "mc_cv",
    "nested_cv",
    "rolling_origin",
    "sliding_index",
    "sliding_period",
    "sliding_window",
    "testing",
    "time_series_cv",
    "training",
    "validation",
    "validation_set",
    "validation_split",
    "vfold_cv",
]
