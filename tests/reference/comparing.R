source("tests/reference/setup.R")

numbers <- read_table("solubility_test") |> filter(solubility != 0) |>
  mutate(share = 1 / (1 + (row_number() - 1) %% 5))
signed <- metric_set(msd, mpe)

# tests/scoring/test_fairness.py makes the same tables.
group <- function(d) mutate(d, group = c("a", "b", "c", NA)[1 + (row_number() - 1) %% 7 %% 4],
                            half = row_number() %% 2, share = 1 / (1 + (row_number() - 1) %% 5))
two <- read_table("two_class_example") |> group()
four <- read_table("hpc_cv") |> transmute(truth = obs, predicted = pred) |> group()
fair <- metric_set(demographic_parity(group), equal_opportunity(group), equalized_odds(group))

# yardstick takes an equivocal class as a missing one.
zone <- mutate(two, predicted = factor(
  ifelse(Class1 >= 0.6 - 0.1 & Class1 <= 0.6 + 0.25, NA, ifelse(Class1 >= 0.6, "Class1", "Class2"))
))

concrete <- read_table("concrete") |> slice(seq(1, n(), 10))
formula <- compressive_strength ~ cement + age
set.seed(3)
samples <- bootstraps(concrete, 60, apparent = TRUE) |>
  mutate(terms = map(splits, \(split) tidy(lm(formula, analysis(split)))))
seeded <- function(...) {
  set.seed(4)
  suppressWarnings(reg_intervals(..., times = 40))
}

record("comparing", list(
  signed = signed(numbers, solubility, prediction),
  mase = list(
    plain = mase(numbers, solubility, prediction),
    seasonal = mase(numbers, solubility, prediction, m = 4, case_weights = share),
    given = mase(numbers, solubility, prediction, mae_train = 2)
  ),
  signed_weighted = signed(numbers, solubility, prediction, case_weights = share),
  fair = list(
    two = fair(two, truth, estimate = predicted),
    second = fair(two, truth, estimate = predicted, event_level = "second"),
    weighted = fair(two, truth, estimate = predicted, case_weights = share),
    grouped = fair(group_by(two, half), truth, estimate = predicted),
    four = fair(four, truth, estimate = predicted)
  ),
  zone = metric_set(accuracy, sens, kap)(zone, truth, estimate = predicted),
  reportable = mean(!is.na(zone$predicted)),
  int_pctl = suppressWarnings(int_pctl(samples, terms, alpha = 0.1)),
  int_t = suppressWarnings(int_t(samples, terms, alpha = 0.1)),
  lm = seeded(formula, concrete),
  percentile = seeded(formula, concrete, type = "percentile", filter = NULL),
  glm = seeded(Class ~ A + B, read_table("two_class_dat"), model_fn = "glm", family = "binomial"),
  ranges = list(
    penalty = unlist(range_get(penalty(), FALSE)), cost = unlist(range_get(cost())),
    trees = unlist(range_get(trees()))
  )
))
