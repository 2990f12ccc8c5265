"""AdaBoost's loss against LogitBoost's on spam, at two rates. Argument: the most rounds."""

import sys
from pathlib import Path

import pandas as pd
import plotnine as p9

import tidyboost as tb

rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 2000

spam = tb.datasets.spam()
tb.set_seed(1)
folds = tb.vfold_cv(spam, v=5, strata="type")

searches = {}
for method, loss in {"AdaBoost": "adaboost", "LogitBoost": "bernoulli"}.items():
    for rate in (0.05, 0.5):
        spec = tb.boost_tree("classification", trees=rounds, tree_depth=2, learn_rate=rate)
        wf = tb.workflow("type ~ .", spec.set_engine("gbm", distribution=loss))
        searches[method, rate] = wf.tune_iterations(folds, metrics=tb.mn_log_loss)

curves = pd.concat(
    {key: search.collect_metrics() for key, search in searches.items()},
    names=["method", "shrinkage", None],
).reset_index(["method", "shrinkage"])
best = curves.sort_values("mean").drop_duplicates(["method", "shrinkage"])
print("The best round of each, by cross-validated log loss:")
print(best[["method", "shrinkage", "trees", "mean"]].to_string(index=False))

model = searches[best["method"].iloc[0], best["shrinkage"].iloc[0]].fit_best()
print("\nRelative influence:", model.vi().head(5).to_string(index=False), sep="\n")
message = model.augment(spam.head(1)).iloc[0]
print(f"\nThe first message is {message['.pred_class']}: P(spam) = {message['.pred_spam']:.3f}")

Path("plots").mkdir(exist_ok=True)
(
    p9.ggplot(curves, p9.aes("trees", "mean", color="method"))
    + p9.geom_line()
    + p9.geom_point(data=best, size=3)
    + p9.facet_wrap("shrinkage", labeller="label_both")
    + p9.scale_x_log10()
    + p9.scale_color_manual(["#0072B2", "#D55E00"])
    + p9.labs(x="rounds", y="cross-validated log loss")
    + p9.theme_bw()
).save("plots/spam_losses.png", width=8, height=4, verbose=False)
model.vip().save("plots/spam_influence.png", verbose=False)
