source("tests/reference/setup.R")

concrete <- read_table("concrete")
spec <- boost_tree(trees = 10, tree_depth = tune()) |>
  set_mode("regression") |>
  set_engine("xgboost", tree_method = "exact")
set.seed(5)
folds <- vfold_cv(concrete, v = 3)
formulas <- list(compressive_strength ~ ., compressive_strength ~ cement + age)
searched <- workflow_set(formulas, list(spec, linear_reg())) |>
  workflow_map(resamples = folds, grid = tibble(tree_depth = c(1, 4)),
               control = control_grid(save_pred = TRUE))

set.seed(7)
nested <- nested_cv(tibble(row = 0:23), vfold_cv(v = 3), vfold_cv(v = 2))
inner <- unlist(lapply(nested$inner_resamples, \(plan) plan$splits), recursive = FALSE)

record("workflow_sets", list(
  ranks = rank_results(searched, rank_metric = "rsq"),
  metrics = collect_metrics(searched),
  prediction_columns = names(collect_predictions(searched)),
  nested = unname(lapply(inner, \(split) assessment(split)$row))
))
