"""Classify reviews by their words, with a tuned lasso."""

import pandas as pd
from plotnine import labs

import tidyboost as tb
from tests.tables import read

reviews = read("fine_foods").head(1200).astype({"score": "category"})

tb.set_seed(1234)
review_split = tb.initial_split(reviews, strata="score")
review_train = tb.training(review_split)
tb.set_seed(234)
review_folds = tb.vfold_cv(review_train, v=3, strata="score")

review_rec = (
    tb.recipe("score ~ review", data=review_train)
    .step_mutate(review='gsub("<br />|:", " ", review)')
    .step_tokenize("review")
    .step_stopwords("review")
    .step_stem("review")
    .step_tokenfilter("review", max_tokens=tb.tune(), min_times=5)
    .step_tfidf("review")
    .step_normalize(tb.all_predictors())
)

null_spec = tb.null_model().set_engine("parsnip").set_mode("classification")
null_scores = (
    tb.workflow(tb.finalize_recipe(review_rec, pd.DataFrame({"max_tokens": [10]})), null_spec)
    .fit_resamples(review_folds, metrics=tb.metric_set(tb.accuracy, tb.roc_auc))
    .collect_metrics()
)

lasso_spec = (
    tb.logistic_reg(penalty=tb.tune(), mixture=1).set_mode("classification").set_engine("glmnet")
)
lasso_wf = tb.workflow().add_recipe(review_rec).add_model(lasso_spec)

final_grid = tb.grid_regular(
    tb.penalty(range=(-2.5, -1.5)),
    tb.max_tokens(range=(50, 150)),
    levels={"penalty": 4, "max_tokens": 2},
)
tb.set_seed(2020)
lasso_rs = tb.tune_grid(
    lasso_wf,
    review_folds,
    grid=final_grid,
    metrics=tb.metric_set(tb.roc_auc, tb.sensitivity, tb.specificity),
    control=tb.control_grid(save_pred=True),
)
tuning_plot = tb.autoplot(lasso_rs) + labs(title="Lasso performance across penalties and tokens")
top = tb.show_best(lasso_rs, metric="roc_auc", n=3)[["penalty", "max_tokens", "mean", "std_err"]]
chosen = lasso_rs.select_by_pct_loss(tb.desc("penalty"), metric="roc_auc", limit=3)

roc_plot = (
    lasso_rs.collect_predictions(parameters=chosen)
    .groupby("id")
    .pipe(tb.roc_curve, "score", ".pred_great")
    .pipe(tb.autoplot)
)
confusion_plot = tb.conf_mat_resampled(lasso_rs, parameters=chosen, tidy=False).autoplot(
    type="heatmap"
)

final_fitted = tb.finalize_workflow(lasso_wf, chosen).last_fit(review_split)
test_scores = tb.collect_metrics(final_fitted)
words = (
    final_fitted.extract_fit_parsnip()
    .tidy()
    .query("term != '(Intercept)' and estimate != 0")
    .sort_values("estimate", key=abs, ascending=False)
    .head(10)
    .assign(term=lambda d: d["term"].str.removeprefix("tfidf_review_"))
)
verdicts = tb.extract_workflow(final_fitted).augment(
    new_data=pd.DataFrame({"review": ["The best tea, I love it!", "Stale, and a bad taste."]})
)
