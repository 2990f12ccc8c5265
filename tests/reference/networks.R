source("tests/reference/setup.R")

# Standardized as tidyboost does it, so that the decay acts on the same weights.
penguins <- drop_na(read_table("penguins")) |> mutate(w = 1 + row_number() %% 3)
center <- function(x) x - weighted.mean(x, penguins$w)
standard <- function(x) center(x) / sqrt(weighted.mean(center(x)^2, penguins$w))
scaled <- mutate(penguins, across(c(body_mass_g, bill_length_mm, bill_depth_mm), standard))

converged <- function(outcome) {
  formula <- reformulate(c("bill_length_mm", "bill_depth_mm", "island"), outcome)
  set.seed(1)
  # The loss has local minima, so keep the best of several starts.
  fits <- lapply(1:8, function(start) {
    nnet::nnet(formula, scaled, weights = w, size = 2, decay = 8, maxit = 2000,
               reltol = 1e-14, linout = outcome == "body_mass_g", trace = FALSE)
  })
  model <- fits[[which.min(sapply(fits, `[[`, "value"))]]
  unname(predict(model, scaled[seq(1, 333, 30), ]))
}
record("networks", sapply(c("body_mass_g", "sex", "species"), converged, simplify = FALSE))
