"""Screen several models in a workflow set, by racing."""

import pandas as pd

import tidyboost as tb
from tests.tables import read

concrete = read("concrete")

tb.set_seed(1501)
concrete_split = tb.initial_split(concrete, strata="compressive_strength")
concrete_train = tb.training(concrete_split)
tb.set_seed(1502)
concrete_folds = tb.vfold_cv(concrete_train, v=6, strata="compressive_strength")

normalized_rec = tb.recipe("compressive_strength ~ .", data=concrete_train).step_normalize(
    tb.all_predictors()
)
poly_rec = normalized_rec.step_poly("cement", "water", "age", degree=tb.tune())
model_vars = tb.workflow_variables(outcomes="compressive_strength", predictors=tb.everything())

xgb_spec = (
    tb.boost_tree(trees=25, tree_depth=tb.tune())
    .set_engine("xgboost", tree_method="exact")
    .set_mode("regression")
)
cart_spec = tb.decision_tree(mode="regression", cost_complexity=0.001, tree_depth=tb.tune())

linear = tb.workflow_set(preproc={"poly": poly_rec}, models={"lm": tb.linear_reg()})
boosted = tb.workflow_set({"simple": model_vars}, {"cart": cart_spec, "xgb": xgb_spec})
depths = pd.DataFrame({"tree_depth": range(1, 5)})
all_workflows = (
    (linear + boosted)
    .option_add(grid=pd.DataFrame({"degree": range(1, 4)}), id="poly_lm")
    .option_add(grid=depths, id="simple_cart")
    .option_add(grid=depths, id="simple_xgb")
)

race_ctrl = tb.control_race(save_pred=True, save_workflow=True, randomize=False)
race_results = all_workflows.workflow_map(
    "tune_race_anova", seed=1503, resamples=concrete_folds, control=race_ctrl
)
ranks = race_results.rank_results(rank_metric="rmse", select_best=True).query("`.metric` == 'rmse'")
ranks_plot = tb.autoplot(race_results, rank_metric="rmse", metric="rmse", select_best=True)

xgb_race = race_results.extract_workflow_set_result("simple_xgb")
race_plot = tb.plot_race(xgb_race)
folds_run = tb.collect_metrics(xgb_race, all_configs=True)
best_results = tb.select_best(xgb_race, metric="rmse")
test_scores = (
    race_results.extract_workflow("simple_xgb")
    .finalize_workflow(best_results)
    .last_fit(split=concrete_split)
    .collect_metrics()
)
