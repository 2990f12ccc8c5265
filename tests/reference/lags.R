# Record R's step_lag and step_harmonic. Run from this folder: Rscript lags.R
library(recipes)

d <- data.frame(
  x = c(3, NA, 4, 1, 5, 9),
  kind = factor(c("a", "b", "b", "c", "a", "c")),
  day = as.Date("2024-02-27") + c(0, 1, 2, 3, 40, 200)
)
baked <- function(rec) as.list(bake(prep(rec), d))
base <- recipe(~ ., d)
recorded <- list(
  data = as.list(d),
  lag = baked(step_lag(base, x, kind, lag = c(2, 1))),
  lag_default = baked(step_lag(base, x, default = 0, prefix = "before_")),
  harmonic = baked(step_harmonic(base, x, frequency = c(2, 1), cycle_size = 12, starting_val = 1)),
  harmonic_dates = baked(step_harmonic(base, day, frequency = 1, cycle_size = 365.25))
)
writeLines(jsonlite::toJSON(recorded, digits = NA, na = "null"), "lags.json")
