source("tests/reference/setup.R")
suppressMessages(library(earth))

tables <- list(
  concrete = read_table("concrete") |> rename(y = compressive_strength),
  credit_data = drop_na(read_table("credit_data")) |> rename(y = Status),
  cells = read_table("cells") |> select(-case) |> rename(y = class),
  two_class_dat = read_table("two_class_dat") |> rename(y = Class),
  penguins = drop_na(read_table("penguins")) |> rename(y = body_mass_g),
  hpc_cv = read_table("hpc_cv") |> select(y = obs, VF, `F`, M),
  islands = drop_na(read_table("penguins")) |> rename(y = island)
)

# Numbers, or a probability for each class.
learn <- function(model, train, ...) {
  if (model == "discrim_flexible") {
    fit <- mda::fda(y ~ ., train, method = earth, ...)
    return(function(new) predict(fit, new, type = "posterior"))
  }
  if (is.numeric(train$y)) {
    fit <- earth(y ~ ., train, ...)
    return(function(new) predict(fit, new)[, 1])
  }
  fit <- suppressWarnings(earth(y ~ ., train, glm = list(family = binomial), ...))
  function(new) {
    p <- predict(fit, new, type = "response")
    if (ncol(p) == 1) cbind(1 - p, p) else p / rowSums(p)
  }
}

# The RMSE, or the root of the Brier score, over five folds that take every fifth row.
held_out <- function(model, table, degree) {
  data <- as.data.frame(tables[[table]])
  squares <- lapply(split(seq_len(nrow(data)), seq_len(nrow(data)) %% 5), function(rows) {
    y <- data$y[rows]
    truth <- if (is.numeric(y)) y else diag(nlevels(y))[y, ]
    rowSums(cbind(truth - learn(model, data[-rows, ], degree = degree)(data[rows, ]))^2)
  })
  sqrt(mean(unlist(squares)))
}
errors <- crossing(model = c("mars", "discrim_flexible"), table = names(tables), degree = 1:2) |>
  filter(model == "mars" | !table %in% c("concrete", "penguins"))
errors$error <- pmap_dbl(errors, held_out)

concrete <- as.data.frame(tables$concrete)
describe <- function(...) {
  fit <- earth(y ~ ., concrete, ...)
  importance <- evimp(fit, trim = FALSE)
  list(
    coefficients = as.list(coef(fit)), gcv = fit$gcv, rsq = fit$rsq, grsq = fit$grsq,
    importance = setNames(as.list(importance[, "nsubsets"]), names(concrete)[importance[, "col"]])
  )
}
fits <- list(
  default = describe(),
  interactions = describe(degree = 2),
  short = describe(degree = 2, nprune = 6),
  none = describe(pmethod = "none", nprune = 6),
  forward = describe(pmethod = "forward", nprune = 8),
  exhaustive = describe(pmethod = "exhaustive", nprune = 8, degree = 2),
  seqrep = describe(pmethod = "seqrep", nprune = 8),
  spans = describe(nk = 11, minspan = 20, endspan = 30, penalty = 40, thresh = 0.01)
)

probabilities <- function(model, table) {
  data <- as.data.frame(tables[[table]])
  unname(learn(model, data)(data[seq(1, 333, 30), ]))
}
record("mars", list(
  errors = errors,
  fits = fits,
  probabilities = list(
    mars = list(two_class_dat = probabilities("mars", "two_class_dat")),
    discrim_flexible = sapply(c("two_class_dat", "islands"), probabilities,
                              model = "discrim_flexible", simplify = FALSE)
  )
))
