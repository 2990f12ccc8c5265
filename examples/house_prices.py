"""Model house prices on the log scale, and predict them, with 90% intervals, in dollars.

Argument: the number of trees.
"""

import sys
from pathlib import Path

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 300

tb.set_seed(123)
split = tb.initial_split(tb.datasets.ames(), strata="Sale_Price")
train, test = split.training(), split.testing()

rec = (
    tb.recipe("Sale_Price ~ .", train)
    .step_log("Sale_Price")
    .step_other(tb.all_nominal_predictors(), threshold=0.01)
)
booster = tb.boost_tree("regression", trees=trees, tree_depth=4, learn_rate=min(0.3, 20 / trees))

# Adjustments apply in order: the interval is set on the log scale, and then converted to dollars.
in_dollars = tb.tailor().adjust_conformal_interval().adjust_outcome_scale()
workflow = tb.workflow(rec, booster).add_tailor(in_dollars)

metrics = tb.metric_set(tb.mae, tb.metric_tweak("coverage", tb.interval_coverage, level=0.9))
results = workflow.fit_resamples(tb.vfold_cv(train, v=5, strata="Sale_Price"), metrics=metrics)
print("In cross-validation, with the error in dollars:")
print(results.collect_metrics()[[".metric", "mean", "std_err"]].round(3))

houses = workflow.fit(train).augment(test, level=0.9)
print("\nOn the test set:")
print(houses[["Sale_Price", ".pred", ".pred_lower", ".pred_upper"]].head().round(-2))
print(tb.interval_coverage(houses, "Sale_Price", ".pred_lower", ".pred_upper"))

Path("plots").mkdir(exist_ok=True)
tb.plot_intervals(houses, "Sale_Price").save("plots/house_intervals.png", verbose=False)
