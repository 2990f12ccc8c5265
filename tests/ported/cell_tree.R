# A tuned decision tree, judged once on the test set.
library(vip)
cells <- read_table("cells") |> select(-case)

set.seed(123)
cell_split <- initial_split(cells, strata = class)
cell_train <- training(cell_split)
set.seed(234)
cell_folds <- vfold_cv(cell_train, v = 4, strata = class)

tune_spec <- decision_tree(cost_complexity = tune(), tree_depth = tune(), min_n = 40) |>
  set_engine("rpart") |>
  set_mode("classification")
tree_grid <- grid_regular(cost_complexity(c(-3, -1.5)), tree_depth(c(2, 4)), levels = 3)

tree_wf <- workflow() |> add_model(tune_spec) |> add_formula(class ~ .)
tree_res <- tree_wf |> tune_grid(resamples = cell_folds, grid = tree_grid)
scores <- collect_metrics(tree_res)
scores_plot <- autoplot(tree_res)
best_tree <- tree_res |> select_best(metric = "roc_auc")

final_fit <- tree_wf |> finalize_workflow(best_tree) |> last_fit(cell_split)
test_scores <- final_fit |> collect_metrics()
test_pred <- final_fit |> collect_predictions()
first_pred <- head(test_pred, 4)
curve <- test_pred |> roc_curve(class, .pred_PS)
curve_plot <- autoplot(curve)
confusion <- test_pred |> conf_mat(truth = class, estimate = .pred_class)
counts <- tidy(confusion)
class_scores <- summary(confusion)

final_tree <- extract_workflow(final_fit)
vip_plot <- final_tree |> extract_fit_parsnip() |> vip(num_features = 5, geom = "point")
top_variable <- final_tree |> extract_fit_parsnip() |> vi() |> select(Variable) |> head(1)
