# lm, glm and glmnet with an offset, with and without case weights, run to convergence.
suppressMessages(library(glmnet))
set.seed(19)

simulate <- function(rows, x) {
  signal <- 0.5 * x$a - 0.3 * x$b
  shift <- round(log(runif(rows, 0.1, 3)), 2)
  mean <- exp(0.5 + signal + shift)
  cbind(x, data.frame(
    shift = shift, w = round(runif(rows, 0.2, 3), 1),
    gaussian = round(1 + signal + shift + rnorm(rows), 2), poisson = rpois(rows, mean),
    binomial = rbinom(rows, 1, plogis(signal + shift)), Gamma = round(rgamma(rows, 4, 4 / mean), 3)
  ))
}
normal <- function(rows, columns) {
  x <- as.data.frame(matrix(round(rnorm(rows * columns), 1), rows))
  setNames(x, c("a", "b", paste0("x", seq_len(columns)))[seq_len(columns)])
}
tables <- list(
  tall = simulate(100, cbind(normal(100, 2), kind = sample(c("p", "q", "r"), 100, TRUE))),
  wide = simulate(24, normal(24, 30)),
  sparse = simulate(330, cbind(normal(330, 2), area = sample(rep(sprintf("a%03d", 1:110), 3))))
)
predictors <- function(data) head(names(data), -6)

unpenalized <- function(family, link, terms, weighted) {
  data <- tables$tall
  formula <- paste(family, "~", terms, "+ offset(shift)")
  arguments <- list(as.formula(formula), data = data, weights = if (weighted) data$w)
  new <- head(data, 3)
  if (link == "lm") {
    fit <- do.call(lm, arguments)
    measures <- list(r.squared = summary(fit)$r.squared, sigma = sigma(fit), AIC = AIC(fit))
    bounds <- predict(fit, new, interval = "confidence")
  } else {
    arguments$family <- get(family)(link = link)
    fit <- suppressWarnings(do.call(glm, c(arguments, epsilon = 1e-13, maxit = 100)))
    measures <- list(null.deviance = fit$null.deviance, deviance = deviance(fit))
    if (family == "poisson") measures$AIC <- AIC(fit)
    scores <- predict(fit, new, se.fit = TRUE)
    ends <- outer(scores$se.fit, qt(c(0.5, 0.025, 0.975), fit$df.residual))
    bounds <- fit$family$linkinv(scores$fit + ends)
  }
  list(formula = formula, family = family, link = link, weighted = weighted, measures = measures,
       coefficients = unname(coef(summary(fit))[, 1:2]), bounds = unname(bounds))
}
models <- data.frame(
  family = c("gaussian", "gaussian", "poisson", "poisson", "binomial", "binomial", "Gamma"),
  link = c("lm", "identity", "log", "log", "logit", "cloglog", "log"),
  terms = replace(rep("a + b + kind", 7), 4, "0 + a + b")
)
models <- merge(models, data.frame(weighted = c(FALSE, TRUE)))

penalized <- function(table, family, mixture, offset) {
  data <- tables[[table]]
  x <- Matrix::sparse.model.matrix(reformulate(predictors(data)), data)[, -1]
  if (table != "sparse") x <- as.matrix(x)
  shift <- if (offset) data$shift
  fit <- glmnet(x, data[[family]], family, data$w, shift, alpha = mixture,
                control = list(thresh = 1e-14, maxit = 1e7))
  penalty <- fit$lambda[if (mixture == 0) 90 else 20]
  terms <- c(predictors(data), if (offset) "offset(shift)")
  means <- predict(fit, x[1:3, ], s = penalty, newoffset = shift[1:3], type = "response")
  list(table = table, family = family, mixture = mixture, terms = paste(terms, collapse = " + "),
       largest = fit$lambda[1], penalty = penalty, nulldev = fit$nulldev, means = as.vector(means),
       estimates = round(as.vector(coef(fit, s = penalty)), 5))
}
paths <- expand.grid(
  table = names(tables), family = c("gaussian", "binomial", "poisson"), mixture = c(0, 0.5),
  offset = TRUE, stringsAsFactors = FALSE
)
paths <- rbind(paths, data.frame(table = names(tables), family = "poisson", mixture = 1, offset = FALSE))

for_each <- function(cases, f) unname(do.call(Map, c(f, cases)))
jsonlite::write_json(
  list(tables = tables, unpenalized = for_each(models, unpenalized), paths = for_each(paths, penalized)),
  "tests/reference/offsets.json", digits = I(12), dataframe = "columns", auto_unbox = TRUE
)
