# Model matrices, level order and boosted models' numbers. Exact splits agree across xgboost versions.
source("tests/reference/setup.R")
icuSetCollate(locale = "en_US")

birds <- drop_na(read_table("penguins"))[seq(1, 333, 37), ] |>
  transmute(y = body_mass_g, a = bill_length_mm, b = bill_depth_mm, n = flipper_length_mm,
            g = species, h = sex, o = factor(island, ordered = TRUE))
formulas <- c(
  "y ~ .", "y ~ . - a - o", "y ~ a * b", "y ~ b:a + a", "y ~ g * a", "y ~ a:g", "y ~ g:h",
  "y ~ g * h", "y ~ g + g:h", "y ~ (a + b + n)^2", "y ~ a * b * n - a:b:n", "y ~ g / a",
  "y ~ g + h - 1", "y ~ 0 + a + h", "y ~ o + a", "y ~ log(a) + I(b^2 + 1) + sqrt(n):h",
  "y ~ I(-a^2) + I(n %% 7) + I(a %/% 3) + log(n, base = 2)", "y ~ factor(n > 200) + a",
  "y ~ ifelse(a > 42 & !(b < 17) | h == \"male\", a, 0) + pmin(a, 45)"
)
matrices <- lapply(setNames(nm = formulas), function(text) {
  x <- model.matrix(as.formula(text), birds)
  as.data.frame(x[, colnames(x) != "(Intercept)", drop = FALSE], optional = TRUE)
})

booster <- function(mode, ...) {
  boost_tree(mode, ...) |> set_engine("xgboost", tree_method = "exact")
}
resampled <- function(table, formula, spec, seed, ...) {
  set.seed(seed)
  folds <- vfold_cv(read_table(table), v = 3, ...)
  collect_metrics(fit_resamples(workflow(formula, spec), folds))[c(".metric", "mean", "std_err")]
}

set.seed(7)
split <- initial_split(read_table("credit_data"), strata = Status)
wf <- workflow(Status ~ ., booster("classification", trees = 12, tree_depth = tune(), min_n = tune()))
results <- tune_grid(wf, vfold_cv(training(split), v = 3), metrics = metric_set(mn_log_loss, accuracy),
                     grid = crossing(tree_depth = c(4, 1, 2), min_n = c(30, 2)))
final <- last_fit(finalize_workflow(wf, select_best(results, metric = "mn_log_loss")), split)

words <- c("b", "A", "a", "B", "a b", "a_b", "a-b", "ab", "10", "9", "Z", "\u00e9", "e", "f", "_x")
record("spine", list(
  birds = birds, matrices = matrices, sorted = sort(words),
  ames = resampled("ames", Sale_Price ~ ., booster("regression", trees = 4, tree_depth = 3), 11),
  penguins = resampled("penguins", species ~ ., booster("classification", trees = 8), 5,
                       strata = species),
  grid = collect_metrics(results),
  one_std_err = select_by_one_std_err(results, tree_depth, desc(min_n), metric = "mn_log_loss"),
  pct_loss = select_by_pct_loss(results, tree_depth, min_n, metric = "mn_log_loss", limit = 5),
  final = collect_metrics(final),
  importance = head(vip::vi(extract_fit_parsnip(final)), 5)
))
