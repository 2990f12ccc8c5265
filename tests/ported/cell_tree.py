"""A tuned decision tree, judged once on the test set."""

import tidyboost as tb
from tests.tables import read

cells = read("cells").drop(columns="case").astype({"class": "category"})

tb.set_seed(123)
cell_split = tb.initial_split(cells, strata="class")
cell_train = tb.training(cell_split)
tb.set_seed(234)
cell_folds = tb.vfold_cv(cell_train, v=4, strata="class")

tune_spec = (
    tb.decision_tree(cost_complexity=tb.tune(), tree_depth=tb.tune(), min_n=40)
    .set_engine("rpart")
    .set_mode("classification")
)
tree_grid = tb.grid_regular(tb.cost_complexity((-3, -1.5)), tb.tree_depth((2, 4)), levels=3)

tree_wf = tb.workflow().add_model(tune_spec).add_formula("class ~ .")
tree_res = tree_wf.tune_grid(resamples=cell_folds, grid=tree_grid)
scores = tb.collect_metrics(tree_res)
scores_plot = tb.autoplot(tree_res)
best_tree = tree_res.select_best(metric="roc_auc")

final_fit = tree_wf.finalize_workflow(best_tree).last_fit(cell_split)
test_scores = final_fit.collect_metrics()
test_pred = final_fit.collect_predictions()
first_pred = test_pred.head(4)
curve = test_pred.pipe(tb.roc_curve, "class", ".pred_PS")
curve_plot = tb.autoplot(curve)
confusion = test_pred.pipe(tb.conf_mat, truth="class", estimate=".pred_class")
counts = tb.tidy(confusion)
class_scores = tb.summary(confusion)

final_tree = tb.extract_workflow(final_fit)
vip_plot = final_tree.extract_fit_parsnip().vip(num_features=5, geom="point")
top_variable = final_tree.extract_fit_parsnip().vi()[["Variable"]].head(1)
