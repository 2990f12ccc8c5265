"""Watch xgboost learn a sine wave, then choose its rounds on spam. Argument: the most rounds."""

import sys
from pathlib import Path

from plotnine import aes, facet_wrap, geom_line, geom_point, ggplot, theme, theme_bw

import tidyboost as tb

most = int(sys.argv[1]) if len(sys.argv) > 1 else 500
Path("plots").mkdir(exist_ok=True)
tb.set_seed(1234)

sine = tb.datasets.sine()
spec = tb.boost_tree("regression", trees=100)
spec = spec.set_engine("xgboost", tree_method="exact", base_score=0.5)
path = spec.fit("Y ~ X", sine).multi_predict(sine, trees=[1, 2, 3, 4, 5, 20, 100]).join(sine)
print("Training log:", path.groupby("trees").pipe(tb.rmse, "Y", ".pred"), sep="\n")

fits = (
    ggplot(path[path["trees"].isin([1, 20, 100])], aes("X", "Y"))
    + geom_point(color="#999999", size=0.8)
    + geom_line(aes(y=".pred"), color="#0072B2")
    + facet_wrap("trees", labeller="label_both")
    + theme_bw()
    + theme(figure_size=(9, 3.2))
)
fits.save("plots/sine_fits.png", verbose=False)

results = spec.tune_iterations("Y ~ X", tb.vfold_cv(sine, v=5), stop_iter=10, metrics=tb.rmse)
print("\nBest round on the sine data:", results.show_best(n=1).to_string(), sep="\n")
results.autoplot().save("plots/sine_rounds.png", verbose=False)

folds = tb.vfold_cv(tb.datasets.spam(), v=5, strata="type")
booster = tb.boost_tree("classification", trees=most, tree_depth=4, learn_rate=0.1)
results = booster.tune_iterations("type ~ .", folds, stop_iter=20, metrics=tb.roc_auc)
print("\nBest round on spam:", results.show_best(n=1).to_string(), sep="\n")
results.autoplot().save("plots/spam_rounds.png", verbose=False)

out_of_fold = results.collect_predictions(parameters=results.select_best())
curve = tb.roc_curve(out_of_fold, "type", ".pred_spam")
tb.autoplot(curve).save("plots/spam_roc.png", verbose=False)
