"""Model specifications: what to fit, with which arguments, and by which engine."""

from tidyboost.models.coefficient_intervals import reg_intervals
from tidyboost.models.constructors import (
    boost_tree,
    cubist_rules,
    decision_tree,
    discrim_linear,
    discrim_quad,
    discrim_regularized,
    linear_reg,
    logistic_reg,
    mlp,
    multinom_reg,
    naive_Bayes,
    nearest_neighbor,
    null_model,
    poisson_reg,
    proportional_hazards,
    rand_forest,
    survival_reg,
    svm_linear,
    svm_poly,
    svm_rbf,
)
from tidyboost.models.estimators import from_sklearn
from tidyboost.models.specs import ModelSpec

__all__ = [
    "ModelSpec",
    "boost_tree",
    "cubist_rules",
    "decision_tree",
    "discrim_linear",
    "discrim_quad",
    "discrim_regularized",
    "from_sklearn",
    "linear_reg",
    "logistic_reg",
    "mlp",
    "multinom_reg",
    "naive_Bayes",
    "nearest_neighbor",
    "null_model",
    "poisson_reg",
    "proportional_hazards",
    "rand_forest",
    "reg_intervals",
    "survival_reg",
    "svm_linear",
    "svm_poly",
    "svm_rbf",
]
