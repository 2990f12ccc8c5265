"""Read the user's table and turn it into the numeric matrix that an engine is trained on.

The path is `frames` (any table to a data frame), `reading` (a frame to a `Dataset`, checked against
a `schema`), `encoding` (categories to numbers) and `design_matrix`. The column selectors and the
case weights are public.
"""

from tidyboost.data.row_index import add_rowindex
from tidyboost.data.selectors import (
    all_date,
    all_date_predictors,
    all_logical,
    all_logical_predictors,
    all_nominal,
    all_nominal_predictors,
    all_numeric,
    all_numeric_predictors,
    all_of,
    all_ordered,
    all_ordered_predictors,
    all_outcomes,
    all_predictors,
    all_tokenized,
    all_tokenized_predictors,
    any_of,
    contains,
    ends_with,
    everything,
    has_role,
    has_type,
    matches,
    starts_with,
)
from tidyboost.data.weights import exposure_weights, frequency_weights, importance_weights

__all__ = [
    "add_rowindex",
    "all_date",
    "all_date_predictors",
    "all_logical",
    "all_logical_predictors",
    "all_nominal",
    "all_nominal_predictors",
    "all_numeric",
    "all_numeric_predictors",
    "all_of",
    "all_ordered",
    "all_ordered_predictors",
    "all_outcomes",
    "all_predictors",
    "all_tokenized",
    "all_tokenized_predictors",
    "any_of",
    "contains",
    "ends_with",
    "everything",
    "exposure_weights",
    "frequency_weights",
    "has_role",
    "has_type",
    "importance_weights",
    "matches",
    "starts_with",
]
