"""The functions that specify the built-in models, under the names that they have in tidymodels."""

from tidyboost.models.constructors.discriminant import (
    discrim_linear,
    discrim_quad,
    discrim_regularized,
    naive_Bayes,
)
from tidyboost.models.constructors.linear import linear_reg, logistic_reg, multinom_reg, poisson_reg
from tidyboost.models.constructors.neighbors import nearest_neighbor
from tidyboost.models.constructors.networks import mlp
from tidyboost.models.constructors.null import null_model
from tidyboost.models.constructors.rules import cubist_rules
from tidyboost.models.constructors.splines import discrim_flexible, mars
from tidyboost.models.constructors.survival import proportional_hazards, survival_reg
from tidyboost.models.constructors.svm import svm_linear, svm_poly, svm_rbf
from tidyboost.models.constructors.trees import boost_tree, decision_tree, rand_forest

__all__ = [
    "boost_tree",
    "cubist_rules",
    "decision_tree",
    "discrim_flexible",
    "discrim_linear",
    "discrim_quad",
    "discrim_regularized",
    "linear_reg",
    "logistic_reg",
    "mars",
    "mlp",
    "multinom_reg",
    "naive_Bayes",
    "nearest_neighbor",
    "null_model",
    "poisson_reg",
    "proportional_hazards",
    "rand_forest",
    "survival_reg",
    "svm_linear",
    "svm_poly",
    "svm_rbf",
]
