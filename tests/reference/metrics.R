source("tests/reference/setup.R")

# tests/scoring/conftest.py makes the same tables. Rounding makes ties.
weigh <- function(d) mutate(d, count = (row_number() - 1) %% 4, share = 1 / (1 + (row_number() - 1) %% 5))
tables <- list(
  two = read_table("two_class_example") |>
    transmute(truth, estimate = predicted, Class1 = round(Class1, 2)) |> weigh(),
  four = read_table("hpc_cv") |> slice(seq(1, n(), 7)) |>
    transmute(truth = obs, estimate = pred, across(c("F", L, M, VF), \(p) round(p, 3))) |> weigh(),
  numbers = read_table("solubility_test") |> filter(solubility != 0) |>
    transmute(truth = solubility, estimate = prediction) |> weigh()
)
tables$lacking <- filter(tables$four, truth != "L", estimate != "M")

events <- c("sens", "sensitivity", "recall", "spec", "specificity", "precision", "f_meas",
            "bal_accuracy", "j_index", "ppv", "npv", "detection_prevalence")
rankings <- c("roc_auc", "pr_auc", "average_precision", "gain_capture")
losses <- c("mn_log_loss", "brier_class")
numerics <- c("rmse", "mae", "rsq", "rsq_trad", "mape", "smape", "huber_loss", "ccc")

predictions <- function(d, name) {
  if (!name %in% c(rankings, losses)) return(d$estimate)
  if ("Class1" %in% names(d)) d$Class1 else as.matrix(d[levels(d$truth)])
}

cases <- list()
add <- function(table, names, ...) {
  d <- tables[[table]]
  arguments <- list(...)
  for (name in names) {
    score <- function(d, weights = NULL) {
      p <- predictions(d, name)
      if (identical(arguments$event_level, "second") && is.numeric(p)) p <- 1 - p
      call <- c(list(d$truth, p, case_weights = weights), arguments)
      suppressWarnings(do.call(paste0(name, "_vec"), call))
    }
    cases[[length(cases) + 1]] <<- list(
      table = table, metric = name, arguments = arguments,
      plain = score(d), repeated = score(d[rep(seq_len(nrow(d)), d$count), ]),
      weighted = tryCatch(score(d, d$share), error = \(e) NA)
    )
  }
}

add("numbers", numerics)
add("numbers", "huber_loss", delta = 0.4)
add("numbers", "ccc", bias = TRUE)
for (table in c("two", "four", "lacking")) {
  add(table, c("accuracy", "kap", "mcc", events, rankings, losses))
}
add("two", c(events, rankings), event_level = "second")
for (table in c("four", "lacking")) {
  add(table, c(events, rankings), estimator = "macro_weighted")
  add(table, events, estimator = "micro")
}
add("two", events, estimator = "macro")
add("four", "roc_auc", estimator = "macro")
for (weighting in c("linear", "quadratic")) add("four", "kap", weighting = weighting)
for (table in c("two", "four")) {
  add(table, "f_meas", beta = 2)
  add(table, c("ppv", "npv"), prevalence = 0.1)
  add(table, "mn_log_loss", sum = TRUE)
}

coarse <- function(d) mutate(d, across(any_of(c("Class1", "F", "L", "M", "VF")), \(p) floor(p * 4) / 4))
curves <- list()
for (name in c("roc_curve", "pr_curve", "gain_curve", "lift_curve")) {
  curve <- function(d, ...) {
    # JSON has no infinity.
    get(name)(coarse(d), truth, ...) |> mutate(across(any_of(".threshold"), \(x) pmax(pmin(x, 9), -9)))
  }
  curves[[name]] <- list(
    two = curve(tables$two, Class1),
    weighted = curve(tables$two, Class1, case_weights = share),
    four = curve(tables$four, "F", L, M, VF)
  )
}

matrix <- conf_mat(tables$four, truth, estimate)
record("metrics", list(
  cases = cases,
  curves = curves,
  tidy = tidy(matrix),
  summary = summary(matrix),
  tweaked_summary = conf_mat(tables$two, truth, estimate, case_weights = share) |>
    summary(prevalence = 0.2, beta = 3, event_level = "second"),
  usual_classes = metrics(tables$two, truth, estimate, Class1),
  usual_numbers = metrics(tables$numbers, truth, estimate),
  grouped = metric_set(roc_auc, sens, accuracy)(
    group_by(tables$four, count), truth, "F", L, M, VF, estimate = estimate, estimator = "micro"
  )
))
