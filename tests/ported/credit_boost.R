# xgboost on a table with gaps: a regular grid, then the winner.
credit <- read_table("credit_data")

set.seed(2024)
credit_split <- initial_split(credit, prop = 3 / 4, strata = Status)
credit_train <- training(credit_split)
credit_folds <- vfold_cv(credit_train, v = 3, strata = Status)

credit_rec <- recipe(Status ~ ., data = credit_train) |>
  step_impute_median(all_numeric_predictors()) |>
  step_unknown(all_nominal_predictors()) |>
  step_other(Home, Marital, threshold = 0.03, other = "rare") |>
  step_mutate(financed = Amount / Price) |>
  step_dummy(all_nominal_predictors(), one_hot = TRUE, sparse = "no") |>
  step_nzv(all_predictors())

xgb_spec <- boost_tree(trees = 30, tree_depth = tune(), learn_rate = tune(), min_n = 5) |>
  set_engine("xgboost", tree_method = "exact", lambda = 2) |>
  set_mode("classification")
xgb_wf <- workflow(credit_rec, xgb_spec)

xgb_grid <- xgb_wf |>
  extract_parameter_set_dials() |>
  update(tree_depth = tree_depth(c(1, 3)), learn_rate = learn_rate(c(-1, -0.5))) |>
  grid_regular(levels = c(3, 2))
xgb_res <- tune_grid(xgb_wf, resamples = credit_folds, grid = xgb_grid,
                     metrics = metric_set(mn_log_loss, roc_auc, sens),
                     control = control_grid(save_pred = TRUE, parallel_over = "everything"))
top <- show_best(xgb_res, metric = "mn_log_loss", n = 3)
best <- select_best(xgb_res, metric = "mn_log_loss")
held_out <- collect_predictions(xgb_res, parameters = best)
first_held_out <- head(held_out, 4)
fold_auc <- held_out |> group_by(id) |> roc_auc(Status, .pred_bad)
mean_counts <- conf_mat_resampled(xgb_res, parameters = best)

final_res <- last_fit(finalize_workflow(xgb_wf, best), credit_split)
test_scores <- collect_metrics(final_res)
importance <- final_res |> extract_fit_parsnip() |> vip::vi() |> head(4)
new_loans <- augment(extract_workflow(final_res), head(testing(credit_split), 3))
