"""xgboost on a table with gaps: a regular grid, then the winner."""

from tests.tables import read
from tidyboost import *

credit = read("credit_data").astype({"Status": "category"})

set_seed(2024)
credit_split = initial_split(credit, prop=3 / 4, strata="Status")
credit_train = training(credit_split)
credit_folds = vfold_cv(credit_train, v=3, strata="Status")

credit_rec = (
    recipe("Status ~ .", data=credit_train)
    .step_impute_median(all_numeric_predictors())
    .step_unknown(all_nominal_predictors())
    .step_other("Home", "Marital", threshold=0.03, other="rare")
    .step_mutate(financed="Amount / Price")
    .step_dummy(all_nominal_predictors(), one_hot=True, sparse="no")
    .step_nzv(all_predictors())
)

xgb_spec = (
    boost_tree(trees=30, tree_depth=tune(), learn_rate=tune(), min_n=5)
    .set_engine("xgboost", tree_method="exact", lambda_=2)
    .set_mode("classification")
)
xgb_wf = workflow(credit_rec, xgb_spec)

xgb_grid = (
    xgb_wf.extract_parameter_set_dials()
    .update(tree_depth=tree_depth((1, 3)), learn_rate=learn_rate((-1, -0.5)))
    .grid_regular(levels=(3, 2))
)
xgb_res = tune_grid(
    xgb_wf,
    resamples=credit_folds,
    grid=xgb_grid,
    metrics=metric_set(mn_log_loss, roc_auc, sens),
    control=control_grid(save_pred=True, parallel_over="everything"),
)
top = show_best(xgb_res, metric="mn_log_loss", n=3)
best = select_best(xgb_res, metric="mn_log_loss")
held_out = collect_predictions(xgb_res, parameters=best)
first_held_out = held_out.head(4)
fold_auc = held_out.groupby("id").pipe(roc_auc, "Status", ".pred_bad")
mean_counts = conf_mat_resampled(xgb_res, parameters=best)

final_res = last_fit(finalize_workflow(xgb_wf, best), credit_split)
test_scores = collect_metrics(final_res)
importance = final_res.extract_fit_parsnip().vi().head(4)
new_loans = augment(extract_workflow(final_res), testing(credit_split).head(3))
