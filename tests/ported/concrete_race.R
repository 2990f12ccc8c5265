# Screen several models in a workflow set, by racing. Needs lme4.
library(finetune)
concrete <- read_table("concrete")

set.seed(1501)
concrete_split <- initial_split(concrete, strata = compressive_strength)
concrete_train <- training(concrete_split)
set.seed(1502)
concrete_folds <- vfold_cv(concrete_train, v = 6, strata = compressive_strength)

normalized_rec <- recipe(compressive_strength ~ ., data = concrete_train) |>
  step_normalize(all_predictors())
poly_rec <- normalized_rec |> step_poly(cement, water, age, degree = tune())
model_vars <- workflow_variables(outcomes = compressive_strength, predictors = everything())

xgb_spec <- boost_tree(trees = 25, tree_depth = tune()) |>
  set_engine("xgboost", tree_method = "exact") |>
  set_mode("regression")
cart_spec <- decision_tree(mode = "regression", cost_complexity = 0.001, tree_depth = tune())

linear <- workflow_set(preproc = list(poly = poly_rec), models = list(lm = linear_reg()))
boosted <- workflow_set(list(simple = model_vars), list(cart = cart_spec, xgb = xgb_spec))
depths <- tibble(tree_depth = 1:4)
all_workflows <- bind_rows(linear, boosted) |>
  option_add(grid = tibble(degree = 1:3), id = "poly_lm") |>
  option_add(grid = depths, id = "simple_cart") |>
  option_add(grid = depths, id = "simple_xgb")

race_ctrl <- control_race(save_pred = TRUE, save_workflow = TRUE, randomize = FALSE)
race_results <- all_workflows |>
  workflow_map("tune_race_anova", seed = 1503, resamples = concrete_folds, control = race_ctrl)
ranks <- race_results |>
  rank_results(rank_metric = "rmse", select_best = TRUE) |>
  filter(.metric == "rmse")
ranks_plot <- autoplot(race_results, rank_metric = "rmse", metric = "rmse", select_best = TRUE)

xgb_race <- race_results |> extract_workflow_set_result("simple_xgb")
race_plot <- plot_race(xgb_race)
folds_run <- collect_metrics(xgb_race, all_configs = TRUE)
best_results <- select_best(xgb_race, metric = "rmse")
test_scores <- race_results |>
  extract_workflow("simple_xgb") |>
  finalize_workflow(best_results) |>
  last_fit(split = concrete_split) |>
  collect_metrics()
