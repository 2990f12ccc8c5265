source("tests/reference/setup.R")

# The offset leaves no two rows equally far from a third, where R's choice would be arbitrary.
credit <- drop_na(read_table("credit_data"))[1:800, ] |>
  mutate(Time = cut(Time, c(0, 24, 36, 48, 72), labels = FALSE) |> ordered(1:4),
         Age = Age + sin(row_number()) / 3, Owes = Debt > 0)
held <- seq_len(nrow(credit)) %% 4 == 0

neighbours <- function(outcome, preprocessor, neighbors, weight_func, dist_power, scale) {
  numeric <- is.numeric(credit[[outcome]])
  formula <- reformulate(".", outcome)
  spec <- nearest_neighbor(if (numeric) "regression" else "classification", neighbors = !!neighbors,
                           weight_func = !!weight_func, dist_power = !!dist_power) |>
    set_engine("kknn", scale = !!scale)
  d <- if (preprocessor == "formula") select(credit, -Owes) else credit
  model <- fit(workflow(if (preprocessor == "formula") formula else recipe(formula, d), spec), d[!held, ])
  p <- predict(model, d[held, ], type = if (numeric) "numeric" else "prob")[[1]]
  # A model that was trained with scale = FALSE forgets that when it predicts, so kknn is asked itself.
  if (!scale) p <- fitted(kknn::kknn(formula, d[!held, ], d[held, ], k = neighbors, distance = dist_power,
                                     kernel = weight_func, scale = FALSE))
  list(outcome = outcome, preprocessor = preprocessor, scale = scale, first = p[1:10],
       args = list(neighbors = neighbors, weight_func = weight_func, dist_power = dist_power),
       digest = mean(p * seq_along(p)),
       classes = if (!numeric) paste(as.integer(predict(model, d[held, ])$.pred_class) - 1, collapse = ""))
}

record("kknn", pmap(tribble(
  ~outcome, ~preprocessor, ~neighbors, ~weight_func, ~dist_power, ~scale,
  "Status", "recipe", 5, "optimal", 2, TRUE,
  "Status", "recipe", 4, "rectangular", 2, TRUE,
  "Status", "formula", 5, "optimal", 2, TRUE,
  "Status", "formula", 6, "rectangular", 1, TRUE,
  "Job", "recipe", 7, "rectangular", 1, TRUE,
  "Job", "recipe", 2, "rank", 2, TRUE,
  "Price", "recipe", 9, "optimal", 1, TRUE,
  "Price", "recipe", 9, "triangular", 0.5, TRUE,
  "Price", "recipe", 9, "inv", 2, FALSE,
  "Price", "formula", 9, "gaussian", 1.5, TRUE
), neighbours))
