"""Splits of a table, plans of many splits, and the inner split of a training set."""

from tidyboost.resampling.draws import (
    bootstraps,
    initial_split,
    initial_validation_split,
    mc_cv,
    validation_split,
)
from tidyboost.resampling.folds import loo_cv, vfold_cv
from tidyboost.resampling.splits import Plan, Split, ThreeWaySplit
from tidyboost.resampling.verbs import (
    analysis,
    assessment,
    testing,
    training,
    validation,
    validation_set,
)

__all__ = [
    "Plan",
    "Split",
    "ThreeWaySplit",
    "analysis",
    "assessment",
    "bootstraps",
    "initial_split",
    "initial_validation_split",
    "loo_cv",
    "mc_cv",
    "testing",
    "training",
    "validation",
    "validation_set",
    "validation_split",
    "vfold_cv",
]
