# Needs lme4. For each race: the full grid's scores, and the folds that each candidate ran.
source("tests/reference/setup.R")
library(finetune)

grid <- crossing(tree_depth = c(2, 3, 5, 7), learn_rate = c(0.15, 0.25, 0.4, 0.7))
spec <- boost_tree(trees = 15, tree_depth = tune(), learn_rate = tune()) |>
  set_mode("regression") |>
  set_engine("xgboost", tree_method = "exact", nthread = 1)
wf <- workflow(compressive_strength ~ ., spec)
both <- metric_set(rmse, rsq)

races <- function(folds, settings) {
  full <- tune_grid(wf, folds, grid = grid, metrics = both) |> collect_metrics(summarize = FALSE)
  lapply(settings, function(s) {
    control <- control_race(randomize = FALSE, burn_in = s$burn_in, alpha = s$alpha,
                            num_ties = s$num_ties)
    metrics <- if (s$metric == "rmse") metric_set(rmse) else metric_set(rsq)
    race <- tune_race_anova(wf, folds, grid = grid, metrics = metrics, control = control)
    ran <- collect_metrics(race, all_configs = TRUE) |> arrange(tree_depth, learn_rate)
    scores <- full |>
      filter(.metric == s$metric) |>
      arrange(tree_depth, learn_rate, across(starts_with("id")))
    c(s, list(n = ran$n, scores = signif(scores$.estimate, 7)))
  })
}
setting <- function(metric = "rmse", burn_in = 3, alpha = 0.05, num_ties = 10) {
  list(metric = metric, burn_in = burn_in, alpha = alpha, num_ties = num_ties)
}

concrete <- read_table("concrete")
set.seed(1)
ten <- vfold_cv(concrete, v = 10)
set.seed(2)
twelve <- vfold_cv(concrete, v = 12)
set.seed(3)
repeated <- vfold_cv(concrete, v = 4, repeats = 3)
record("racing", c(
  races(ten, list(setting(), setting("rsq", alpha = 0.01), setting(burn_in = 2, alpha = 0.2))),
  races(twelve, list(setting(burn_in = 4), setting(alpha = 0.3, num_ties = 2),
                     setting("rsq", alpha = 0.15, num_ties = 1))),
  races(repeated, list(setting(), setting(alpha = 0.01)))
))
