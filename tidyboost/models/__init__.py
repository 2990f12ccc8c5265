"""Model specs."""

from tidyboost.models.boosting import boost_tree
from tidyboost.models.estimators import from_sklearn
from tidyboost.models.linear import linear_reg, logistic_reg, multinom_reg
from tidyboost.models.nearest import nearest_neighbor
from tidyboost.models.specs import ModelSpec
from tidyboost.models.svm import svm_linear, svm_poly, svm_rbf
from tidyboost.models.trees import decision_tree, rand_forest

__all__ = [
    "ModelSpec",
    "boost_tree",
    "decision_tree",
    "from_sklearn",
    "linear_reg",
    "logistic_reg",
    "multinom_reg",
    "nearest_neighbor",
    "rand_forest",
    "svm_linear",
    "svm_poly",
    "svm_rbf",
]
