# Race eight kinds of model in a workflow set, and stack the candidates that finish.
library(finetune)
library(stacks)
concrete <- read_table("concrete") |>
  group_by(across(-compressive_strength)) |>
  summarize(compressive_strength = mean(compressive_strength), .groups = "drop")

set.seed(1501)
concrete_split <- initial_split(concrete, prop = 0.5, strata = compressive_strength)
concrete_train <- training(concrete_split)
concrete_test <- testing(concrete_split)
set.seed(1502)
concrete_folds <- vfold_cv(concrete_train, strata = compressive_strength, v = 5)

normalized_rec <- recipe(compressive_strength ~ ., data = concrete_train) |>
  step_normalize(all_predictors())
poly_recipe <- normalized_rec |>
  step_poly(all_predictors()) |>
  step_interact(~ starts_with("age"):starts_with("cement"))

linear_reg_spec <- linear_reg(penalty = tune(), mixture = tune()) |> set_engine("glmnet", thresh = 1e-14)
nnet_spec <- mlp(hidden_units = tune(), penalty = 1, epochs = 100) |>
  set_engine("nnet", MaxNWts = 2600) |>
  set_mode("regression")
mars_spec <- mars(prod_degree = tune()) |> set_engine("earth") |> set_mode("regression")
# At the default tolerance, the fifth digit depends on the order of the rows.
svm_r_spec <- svm_rbf(cost = tune(), rbf_sigma = 0.1) |> set_engine("kernlab", tol = 1e-8) |> set_mode("regression")
knn_spec <- nearest_neighbor(neighbors = tune(), weight_func = "triangular") |>
  set_engine("kknn") |>
  set_mode("regression")
cart_spec <- decision_tree(cost_complexity = tune(), min_n = 20) |>
  set_engine("rpart") |>
  set_mode("regression")
rf_spec <- rand_forest(mtry = tune(), trees = 50) |> set_engine("ranger") |> set_mode("regression")
xgb_spec <- boost_tree(tree_depth = tune(), trees = 50) |>
  set_engine("xgboost", tree_method = "exact") |>
  set_mode("regression")

nnet_param <- nnet_spec |> extract_parameter_set_dials() |> update(hidden_units = hidden_units(c(2, 6)))
normalized <- workflow_set(
  preproc = list(normalized = normalized_rec),
  models = list(SVM_radial = svm_r_spec, KNN = knn_spec, neural_network = nnet_spec)
) |>
  option_add(param_info = nnet_param, id = "normalized_neural_network")
model_vars <- workflow_variables(outcomes = compressive_strength, predictors = everything())
no_pre_proc <- workflow_set(
  preproc = list(simple = model_vars),
  models = list(MARS = mars_spec, CART = cart_spec, RF = rf_spec, boosting = xgb_spec)
)
with_features <- workflow_set(list(full_quad = poly_recipe), list(linear_reg = linear_reg_spec))
all_workflows <- bind_rows(no_pre_proc, normalized, with_features) |>
  mutate(wflow_id = gsub("(simple_)|(normalized_)", "", wflow_id))

grids <- list(
  MARS = tibble(prod_degree = 1:2),
  CART = grid_regular(cost_complexity(c(-3, -1))),
  RF = tibble(mtry = c(1, 5)),
  boosting = tibble(tree_depth = c(1, 2, 4)),
  SVM_radial = grid_regular(cost(c(-3, 3))),
  KNN = tibble(neighbors = c(5, 15, 45)),
  full_quad_linear_reg = crossing(penalty = c(0.1, 3), mixture = c(0.5, 1))
)
for (id in names(grids)) all_workflows <- option_add(all_workflows, grid = grids[[id]], id = id)
all_workflows <- option_add(all_workflows, grid = 2, id = "neural_network")

race_ctrl <- control_race(
  save_pred = TRUE, parallel_over = "everything", save_workflow = TRUE, randomize = FALSE
)
race_results <- all_workflows |>
  workflow_map("tune_race_anova", seed = 1503, resamples = concrete_folds, control = race_ctrl)
ranks_plot <- autoplot(race_results, rank_metric = "rmse", metric = "rmse", select_best = TRUE) +
  geom_text(aes(y = mean - 1 / 2, label = wflow_id), angle = 90, hjust = 1) +
  theme(legend.position = "none")
mars_plot <- autoplot(race_results, id = "MARS", metric = "rmse")
best <- race_results |>
  rank_results(rank_metric = "rmse", select_best = TRUE) |>
  filter(.metric == "rmse", !wflow_id %in% c("RF", "neural_network")) |>
  select(wflow_id, model, rmse = mean, n)

concrete_stack <- stacks() |> add_candidates(race_results)
set.seed(2001)
ens <- blend_predictions(concrete_stack, penalty = 10^seq(-2, -0.5, length = 5))
penalty_plot <- autoplot(ens)
weights_plot <- autoplot(ens, "weights")
ens <- fit_members(ens)

reg_metrics <- metric_set(rmse, rsq)
stack_scores <- predict(ens, concrete_test) |>
  bind_cols(concrete_test) |>
  reg_metrics(compressive_strength, .pred)
member_preds <- predict(ens, concrete_test, members = TRUE)
