# glmnet on a tall and on a wide sparse matrix, with case weights, run to convergence.
source("tests/reference/setup.R")
suppressMessages(library(glmnet))
set.seed(17)

fits <- function(rows, columns) {
  x <- Matrix::rsparsematrix(rows, columns, 0.06, rand.x = \(n) round(rexp(n) + 0.1, 2))
  signal <- as.vector(x[, 1:20] %*% rep(c(1, -1), 10)) + rnorm(rows, sd = 0.5)
  y <- list(gaussian = round(signal, 2), binomial = ntile(signal, 2), multinomial = ntile(signal, 3))
  weights <- sample(3, rows, replace = TRUE)
  cases <- expand.grid(
    family = names(y), mixture = c(0, 0.5, 1), standardize = TRUE, stringsAsFactors = FALSE
  ) |>
    add_row(family = c("gaussian", "binomial"), mixture = 0.5, standardize = FALSE)
  paths <- pmap(cases, function(family, mixture, standardize) {
    fit <- glmnet(x, y[[family]], family, weights, alpha = mixture, standardize = standardize,
                  control = list(thresh = 1e-14, maxit = 1e7))
    penalty <- fit$lambda[if (mixture == 0) 90 else 40]
    estimates <- unlist(lapply(c(coef(fit, s = penalty)), as.vector), use.names = FALSE)
    list(family = family, mixture = mixture, standardize = standardize, penalty = penalty,
         estimates = round(estimates, 5))
  })
  list(shape = dim(x), rows = x@i, starts = x@p, values = x@x, y = y, weights = weights, fits = paths)
}

record("sparse_glmnet", list(tall = fits(200, 100), wide = fits(70, 120)))
