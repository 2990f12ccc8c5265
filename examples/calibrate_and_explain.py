"""Tune a booster with its threshold on an unbalanced table, calibrate it, and explain it.

Argument: the number of trees.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import tidyboost as tb

trees = int(sys.argv[1]) if len(sys.argv) > 1 else 300
Path("plots").mkdir(exist_ok=True)

# One message in seven is spam, which is the event because it is the first level.
spam = tb.datasets.spam()
mail = spam.drop(index=spam[spam["type"] == "spam"].sample(frac=0.75, random_state=1).index)
mail["type"] = pd.Categorical(mail["type"], ["spam", "nonspam"])
tb.set_seed(123)
split = tb.initial_split(mail, strata="type")
folds = tb.vfold_cv(split.training(), v=5, strata="type")

# Training on balanced classes inflates the probability of spam, and calibration brings it back.
booster = tb.boost_tree("classification", trees=trees, tree_depth=tb.tune(), learn_rate=0.05)
plain = tb.workflow(tb.recipe("type ~ .", mail).step_downsample("type"), booster)
adjustments = tb.tailor().adjust_probability_calibration().adjust_probability_threshold(tb.tune())
tailored = plain.add_tailor(adjustments)

metrics = tb.metric_set(tb.kap, tb.sensitivity, tb.specificity, tb.mn_log_loss)
grid = {"tree_depth": [2, 4, 6], "threshold": np.arange(1, 19) / 20}
results = tailored.tune_grid(folds, grid=grid, metrics=metrics)
best = results.select_best("kap")
print(results.show_best("kap", n=3).to_string(index=False))
results.autoplot().save("plots/mail_thresholds.png", verbose=False)

before = plain.finalize_workflow(best).last_fit(split, metrics=metrics)
after = tailored.finalize_workflow(best).last_fit(split, metrics=metrics)
fits = {"as trained": before, "tailored": after}
scores = {
    name: fit.collect_metrics().set_index(".metric")[".estimate"] for name, fit in fits.items()
}
print("\nOn the test rows:", pd.DataFrame(scores).round(3), sep="\n")
both = pd.concat(fit.collect_predictions().assign(model=name) for name, fit in fits.items())
calibration = tb.cal_plot_logistic(both.groupby("model"), "type", ".pred_spam")
calibration.save("plots/mail_calibration.png", verbose=False)

model, test = after.extract_workflow(), split.testing()
shuffles = {"method": "permute", "train": test, "metric": tb.mn_log_loss, "nsim": 10}
importance = model.vi(num_features=5, **shuffles)
print("\nThe rise in log loss when a column is shuffled:", importance.round(4), sep="\n")
model.vip(geom="boxplot", **shuffles).save("plots/mail_permutation.png", verbose=False)
model.vip(method="shap", train=test).save("plots/mail_shap.png", verbose=False)
rounds = [trees // 10, trees // 3, trees]
dependence = model.partial_dependence(test, importance["Variable"][0], trees=rounds)
tb.autoplot(dependence).save("plots/mail_dependence.png", verbose=False)
