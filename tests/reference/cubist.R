# Cubist is called as the rules package calls it.
source("tests/reference/setup.R")

tables <- list(
  concrete = list(read_table("concrete"), "compressive_strength"),
  credit_data = list(read_table("credit_data")[1:1200, ] |>
                       mutate(Time = cut(Time, c(0, 24, 36, 48, 72), labels = FALSE) |> ordered(1:4)), "Amount")
)

case <- function(table, committees = 1, neighbors = 0, max_rules = 100, weighted = FALSE, ...) {
  d <- as.data.frame(tables[[table]][[1]])
  outcome <- tables[[table]][[2]]
  held <- seq_len(nrow(d)) %% 4 == 0
  x <- d[names(d) != outcome]
  model <- Cubist::cubist(x[!held, ], d[[outcome]][!held], committees,
                          Cubist::cubistControl(rules = max_rules, ...),
                          weights = if (weighted) 1 + seq_len(sum(!held)) %% 3)
  p <- predict(model, x[held, ], neighbors = neighbors)
  list(table = table, outcome = outcome, weighted = weighted, first = p[1:5], digest = mean(p * seq_along(p)),
       args = list(committees = committees, neighbors = neighbors, max_rules = max_rules, ...),
       usage = set_names(as.list((model$usage$Conditions + model$usage$Model) / 2), model$usage$Variable))
}

record("cubist", list(
  case("concrete"),
  case("concrete", 5, 3),
  case("concrete", 2, 0, 4, unbiased = TRUE, extrapolation = 5),
  case("concrete", 2, weighted = TRUE),
  case("credit_data", 3),
  case("credit_data", 2, 7)
))
