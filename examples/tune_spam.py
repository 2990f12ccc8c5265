"""Tune the depth of a boosted spam filter, and test the winner. Argument: the most trees."""

import sys
from pathlib import Path

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 500

spam = tb.datasets.spam()
tb.set_seed(123)
split = tb.initial_split(spam, strata="type")
folds = tb.vfold_cv(split.training(), v=5, strata="type")

booster = (
    tb.boost_tree(tree_depth=tb.tune(), trees=trees, learn_rate=0.05, stop_iter=10)
    .set_mode("classification")
    .set_engine("xgboost", validation=0.2)
)
wf = tb.workflow().add_model(booster).add_formula("type ~ .")

results = wf.tune_grid(folds, grid={"tree_depth": [1, 3, 8, 10]})
print(results, results.show_best("roc_auc").to_string(), sep="\n\n")

best = results.select_best("roc_auc")
final = wf.finalize_workflow(best).last_fit(split)
model = final.extract_workflow()
print(f"\nBest depth: {best['tree_depth'].item()}\nTrees kept: {model.best_iteration}")
print("\nTest scores:", final.collect_metrics().iloc[:, :3], sep="\n")

Path("plots").mkdir(exist_ok=True)
results.autoplot().save("plots/spam_depth.png", verbose=False)
model.vip().save("plots/spam_importance.png", verbose=False)
print("\nSaved plots/spam_depth.png and plots/spam_importance.png")
