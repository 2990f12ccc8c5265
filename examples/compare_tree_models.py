"""Two boosters, a forest and a pruned tree on spam. Argument: the most trees."""

import sys
from pathlib import Path

import pandas as pd

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 1000

spam = tb.datasets.spam()
spam["type"] = pd.Categorical(spam["type"], ["spam", "nonspam"])  # the first level is the event
tb.set_seed(1)
split = tb.initial_split(spam, prop=3000.5 / len(spam))
metrics = tb.metric_set(tb.roc_auc, tb.accuracy)

tree = tb.decision_tree("classification", cost_complexity=tb.tune())
pruning = tree.tune_grid("type ~ .", tb.vfold_cv(split.training(), v=5), grid=20)
booster = tb.boost_tree("classification", trees=trees, tree_depth=2, learn_rate=0.05)
models = {
    "AdaBoost": booster.set_engine("gbm", distribution="adaboost"),
    "LogitBoost": booster.set_engine("gbm", distribution="bernoulli"),
    "Forest": tb.rand_forest("classification", trees=trees // 2),
    "Pruned tree": tree.finalize_model(pruning.select_best("accuracy")),
}


def summary(results, column):
    scores = {name: r.collect_metrics().set_index(".metric")[column] for name, r in results.items()}
    scores = pd.DataFrame(scores).T
    return pd.DataFrame({"AUC": scores["roc_auc"], "error": 1 - scores["accuracy"]}).round(4)


tested = {name: spec.last_fit("type ~ .", split, metrics=metrics) for name, spec in models.items()}
print(f"Trained on {len(split.training()):,} messages, tested on {len(split.testing()):,}:")
print(summary(tested, ".estimate"))

folds = tb.vfold_cv(spam, v=5, strata="type")
crossed = {
    name: spec.fit_resamples("type ~ .", folds, metrics=metrics) for name, spec in models.items()
}
print("\nBy 5-fold cross-validation:", summary(crossed, "mean"), sep="\n")

predictions = pd.concat(r.collect_predictions().assign(model=name) for name, r in tested.items())
Path("plots").mkdir(exist_ok=True)
curves = tb.roc_curve(predictions.groupby("model"), "type", ".pred_spam")
tb.autoplot(curves).save("plots/spam_roc_curves.png", verbose=False)
