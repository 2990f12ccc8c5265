# Each case is the text of a call, which test_rows_equal_r.py runs in Python too.
source("tests/reference/setup.R")

concrete <- read_table("concrete")
credit <- read_table("credit_data")
penguins <- read_table("penguins")
ames <- read_table("ames")
small <- head(concrete, 70)
tiny <- head(concrete, 23)
i <- 0:299
made <- tibble(
  text = c("b", "A", "c_1", "C 2")[(i * i) %% 11 %% 4 + 1],
  reversed = factor(c("z", "y", "x")[i %% 7 %% 3 + 1], levels = c("z", "y", "x")),
  number = c(10, 2, -1, 0.5, -20)[i %% 5 + 1],
  flag = i %% 3 == 0,
  zeros = pmax(0, i %% 50 - 30),
  site = (i * i + i %/% 7) %% 41,
  region = c("north", "east", "West")[site %% 3 + 1],
  tick = i %/% 2 + 5 * (i %/% 40),
  date = as.Date("2019-11-20") + 3 * tick,
  time = as.POSIXct("2021-03-10", tz = "America/New_York") + 2500 * i
)

calls <- c(
  'initial_split(concrete)',
  'initial_split(concrete, prop=0.29)',
  'initial_split(concrete, strata="compressive_strength", breaks=7)',
  'initial_split(concrete, strata="age")',
  'initial_split(small, strata="cement")',
  'initial_split(small, strata="compressive_strength")',
  'initial_split(tiny, strata="compressive_strength")',
  'initial_split(credit, strata="Income")',
  'initial_split(credit, strata="Home", pool=0.1)',
  'initial_split(credit, strata="Marital", pool=0.02)',
  'initial_split(ames, strata="Neighborhood", pool=0.05)',
  'initial_split(ames, strata="Neighborhood", pool=0.2)',
  'initial_split(penguins, strata="sex")',
  'initial_split(made, strata="text", pool=0.1)',
  'initial_split(made, strata="reversed")',
  'initial_split(made, strata="number")',
  'initial_split(made, strata="flag")',
  'initial_split(made, strata="zeros")',
  'initial_validation_split(concrete)',
  'initial_validation_split(credit, prop=c(0.7, 0.15))',
  'initial_validation_split(concrete, prop=c(0.8, 0.1))',
  'initial_validation_split(concrete, prop=c(0.7, 0.1), strata="compressive_strength")',
  'initial_validation_split(penguins, strata="sex")',
  'initial_validation_split(penguins, strata="body_mass_g")',
  'initial_validation_split(small, strata="compressive_strength")',
  'initial_validation_split(credit, strata="Home", pool=0.1)',
  'validation_set(initial_validation_split(penguins, strata="species", pool=0.1))',
  'initial_validation_split(penguins, strata="island", pool=0.1)',
  'initial_validation_split(credit, prop=c(0.8, 0.1), strata="Status", pool=0.1)',
  'validation_split(concrete, prop=0.8)',
  'validation_split(penguins, strata="species")',
  'vfold_cv(concrete)',
  'vfold_cv(tiny, v=4, repeats=10)',
  'vfold_cv(tiny, v=4, strata="compressive_strength")',
  'vfold_cv(penguins, v=3, repeats=2, strata="sex")',
  'vfold_cv(penguins, v=5, strata="bill_length_mm", breaks=6)',
  'vfold_cv(credit, v=4, strata="Job", pool=0.1)',
  'vfold_cv(made, v=7, strata="number")',
  'loo_cv(tiny)',
  'mc_cv(concrete, times=10)',
  'mc_cv(penguins, prop=0.5, times=3, strata="sex")',
  'mc_cv(credit, times=2, strata="Income")',
  'bootstraps(tiny)',
  'bootstraps(concrete, times=2, apparent=TRUE)',
  'bootstraps(penguins, times=3, strata="sex")',
  'bootstraps(concrete, times=3, strata="water")',
  'group_vfold_cv(ames, "Neighborhood")',
  'group_vfold_cv(ames, "Neighborhood", v=5, repeats=2)',
  'group_vfold_cv(ames, "Neighborhood", v=4, balance="observations")',
  'group_vfold_cv(concrete, "cement", v=10, balance="observations")',
  'group_vfold_cv(made, "site", v=3, repeats=2, balance="observations")',
  'group_vfold_cv(made, "site", strata="region")',
  'group_vfold_cv(made, "site", v=4, repeats=3, strata="region")',
  'group_vfold_cv(made, "site", v=5, strata="region", balance="observations")',
  'group_vfold_cv(penguins, "island", v=2)',
  'group_initial_split(ames, "Neighborhood")',
  'group_initial_split(concrete, "cement", prop=0.5)',
  'group_initial_split(made, "site", prop=0.6, strata="region")',
  'group_initial_split(made, "tick")',
  'group_initial_split(made, "number", prop=0.5)',
  'group_initial_split(made, "number", prop=0.7)',
  'group_vfold_cv(made, "tick", v=7, balance="observations")',
  'initial_time_split(concrete, prop=0.7)',
  'initial_validation_time_split(concrete)',
  'initial_validation_time_split(tiny, prop=c(0.55, 0.25))',
  'initial_validation_time_split(credit, prop=c(0.7, 0.15))',
  'initial_validation_time_split(small, prop=c(0.8, 0.1))',
  'rolling_origin(tiny)',
  'rolling_origin(made, initial=100, assess=30, cumulative=FALSE, skip=19)',
  'rolling_origin(tiny, initial=8, assess=3, skip=2, lag=2)',
  'sliding_window(tiny)',
  'sliding_window(made, lookback=49, assess_start=3, assess_stop=20, step=25, skip=4)',
  'sliding_window(tiny, lookback=5, assess_stop=2, complete=FALSE, step=3)',
  'sliding_window(tiny, lookback=Inf, assess_stop=Inf, skip=10)',
  'sliding_index(made, "tick", lookback=30, assess_stop=4, step=17)',
  'sliding_index(made, "tick", lookback=Inf, assess_start=2, assess_stop=9, skip=200, step=9)',
  'sliding_index(made, "date", lookback=90, assess_stop=30, complete=FALSE, step=23)',
  'sliding_period(made, "date", "year")',
  'sliding_period(made, "date", "quarter", lookback=1)',
  'sliding_period(made, "date", "month", lookback=Inf, assess_stop=2, skip=3, step=2)',
  'sliding_period(made, "date", "month", every=5)',
  'sliding_period(made, "date", "week", lookback=8, assess_start=2, assess_stop=3, step=5)',
  'sliding_period(made, "date", "week", every=6, origin=as.Date("2020-01-06"))',
  'sliding_period(made, "date", "quarter", origin=as.Date("2019-02-15"))',
  'sliding_period(made, "date", "year", origin=as.Date("2019-06-15"))',
  'sliding_period(made, "time", "day", lookback=2, complete=FALSE)',
  'sliding_period(made, "time", "hour", every=17)'
)

# Depends on every position and on their order, and stays exact in a double.
digest <- function(rows) sum((rows * seq_along(rows)) %% 1000003)

describe <- function(x) {
  if (inherits(x, "initial_validation_split")) {
    # The accessors sort the rows, so their order is not that of train_id and val_id.
    x$data <- tibble(row = seq_len(nrow(x$data)))
    return(list(ids = list(), rows = digest(c(training(x)$row, 0, validation(x)$row))))
  }
  splits <- if (inherits(x, "rset")) x$splits else list(x)
  ids <- if (inherits(x, "rset")) do.call(paste, c(x[-1], sep = "/"))
  rows <- lapply(splits, \(s) c(s$in_id, 0, complement(s), 0))
  list(ids = as.list(c(head(ids, 1), tail(ids, 1))), rows = digest(unlist(rows)))
}

run <- function(call, seed) {
  set.seed(seed)
  made <- suppressWarnings(eval(str2lang(call)))
  c(describe(made), after = sample(1e6, 1))
}

seeds <- c(123, -7, 2026)
plans <- lapply(setNames(nm = calls), \(call) lapply(seeds, run, call = call))

set.seed(42)
stream <- list(
  permutation = sample(20),
  with_replacement = sample(1e5, 10, replace = TRUE),
  across_a_power_of_two = tail(sample(65600, 200), 10),
  large_pool = sample(2e7, 10)
)
record("resampling", list(seeds = seeds, plans = plans, stream = stream))
