"""Race eight kinds of model in a workflow set, and stack the candidates that finish."""

import re

import numpy as np
import pandas as pd
from plotnine import aes, geom_text, theme

import tidyboost as tb
from tests.tables import read

concrete = read("concrete")
mixture = concrete.columns.drop("compressive_strength").tolist()
concrete = concrete.groupby(mixture, as_index=False).mean()

tb.set_seed(1501)
concrete_split = tb.initial_split(concrete, prop=0.5, strata="compressive_strength")
concrete_train = tb.training(concrete_split)
concrete_test = tb.testing(concrete_split)
tb.set_seed(1502)
concrete_folds = tb.vfold_cv(concrete_train, strata="compressive_strength", v=5)

normalized_rec = tb.recipe("compressive_strength ~ .", data=concrete_train).step_normalize(
    tb.all_predictors()
)
poly_recipe = normalized_rec.step_poly(tb.all_predictors()).step_interact(
    '~ starts_with("age"):starts_with("cement")'
)

linear_reg_spec = tb.linear_reg(penalty=tb.tune(), mixture=tb.tune()).set_engine("glmnet")
nnet_spec = (
    tb.mlp(hidden_units=tb.tune(), penalty=1, epochs=100)
    .set_engine("nnet", MaxNWts=2600)
    .set_mode("regression")
)
mars_spec = tb.mars(prod_degree=tb.tune()).set_engine("earth").set_mode("regression")
svm_r_spec = (
    tb.svm_rbf(cost=tb.tune(), rbf_sigma=0.1).set_engine("kernlab", tol=1e-8).set_mode("regression")
)
knn_spec = (
    tb.nearest_neighbor(neighbors=tb.tune(), weight_func="triangular")
    .set_engine("kknn")
    .set_mode("regression")
)
cart_spec = (
    tb.decision_tree(cost_complexity=tb.tune(), min_n=20).set_engine("rpart").set_mode("regression")
)
rf_spec = tb.rand_forest(mtry=tb.tune(), trees=50).set_engine("ranger").set_mode("regression")
xgb_spec = (
    tb.boost_tree(tree_depth=tb.tune(), trees=50)
    .set_engine("xgboost", tree_method="exact")
    .set_mode("regression")
)

nnet_param = nnet_spec.extract_parameter_set_dials().update(hidden_units=tb.hidden_units((2, 6)))
normalized = tb.workflow_set(
    preproc={"normalized": normalized_rec},
    models={"SVM_radial": svm_r_spec, "KNN": knn_spec, "neural_network": nnet_spec},
)
model_vars = tb.workflow_variables(outcomes="compressive_strength", predictors=tb.everything())
no_pre_proc = tb.workflow_set(
    preproc={"simple": model_vars},
    models={"MARS": mars_spec, "CART": cart_spec, "RF": rf_spec, "boosting": xgb_spec},
)
with_features = tb.workflow_set({"full_quad": poly_recipe}, {"linear_reg": linear_reg_spec})
joined = no_pre_proc + normalized + with_features
all_workflows = tb.as_workflow_set(
    {re.sub("(simple_)|(normalized_)", "", id): joined.extract_workflow(id) for id in joined}
).option_add(param_info=nnet_param, id="neural_network")

grids = {
    "MARS": pd.DataFrame({"prod_degree": range(1, 3)}),
    "CART": tb.grid_regular(tb.cost_complexity((-3, -1))),
    "RF": pd.DataFrame({"mtry": (1, 5)}),
    "boosting": pd.DataFrame({"tree_depth": (1, 2, 4)}),
    "SVM_radial": tb.grid_regular(tb.cost((-3, 3))),
    "KNN": pd.DataFrame({"neighbors": (5, 15, 45)}),
    "full_quad_linear_reg": {"penalty": (0.1, 3), "mixture": (0.5, 1)},
}
for id in grids:
    all_workflows = tb.option_add(all_workflows, grid=grids[id], id=id)
all_workflows = tb.option_add(all_workflows, grid=2, id="neural_network")

race_ctrl = tb.control_race(
    save_pred=True, parallel_over="everything", save_workflow=True, randomize=False
)
race_results = all_workflows.workflow_map(
    "tune_race_anova", seed=1503, resamples=concrete_folds, control=race_ctrl
)
ranks_plot = (
    tb.autoplot(race_results, rank_metric="rmse", metric="rmse", select_best=True)
    + geom_text(aes(y="mean - 1 / 2", label="wflow_id"), angle=90, ha="right")
    + theme(legend_position="none")
)
mars_plot = tb.autoplot(race_results, id="MARS", metric="rmse")
best = (
    race_results.rank_results(rank_metric="rmse", select_best=True)
    .query("`.metric` == 'rmse' and wflow_id not in ('RF', 'neural_network')")
    .rename(columns={"mean": "rmse"})[["wflow_id", "model", "rmse", "n"]]
)

concrete_stack = tb.stacks().add_candidates(race_results)
tb.set_seed(2001)
ens = tb.blend_predictions(concrete_stack, penalty=10 ** np.linspace(-2, -0.5, 5))
penalty_plot = tb.autoplot(ens, type="performance")
weights_plot = tb.autoplot(ens, type="weights")
ens = tb.fit_members(ens)

reg_metrics = tb.metric_set(tb.rmse, tb.rsq)
stack_scores = (
    tb.predict(ens, concrete_test)
    .join(concrete_test)
    .pipe(reg_metrics, "compressive_strength", ".pred")
)
member_preds = tb.predict(ens, concrete_test, members=True)
