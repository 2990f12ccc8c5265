library(survival)

# Whole-number times, so that most are tied. `twice` is collinear, and some rows leave early.
set.seed(1)
n <- 90
d <- data.frame(x = round(rnorm(n), 2), age = round(runif(n, 20, 80)),
                g = sample(c("a", "b", "c"), n, TRUE), shift = round(rnorm(n, sd = 0.3), 2),
                count = sample(1:3, n, TRUE), w = round(runif(n, 0.2, 2), 2))
d$twice <- 2 * d$x + 1
true <- 1 + ceiling(rweibull(n, 1.4, 12 * exp(0.5 * d$x - 0.01 * d$age + 0.4 * (d$g == "b"))))
left <- ceiling(runif(n, 0, 25))
d$time <- pmin(true, left)
d$event <- as.integer(true <= left)
new <- d[1:5, ]
times <- c(0, 1, 2, 4.5, 9, 100)

fitted <- function(f, right, weights, ...) {
  formula <- as.formula(paste("Surv(time, event) ~", right))
  do.call(f, list(formula, data = d, weights = if (weights != "") d[[weights]], model = TRUE, ...))
}

# The predictions are those that the censored package asks of survival.
cox <- function(right, weights, ties) {
  m <- fitted(coxph, right, weights, ties = ties)
  curves <- survfit(m, new)
  offset <- if (grepl("offset", right)) new$shift else 0
  list(right = right, weights = weights, args = list(ties = ties),
       tidy = broom::tidy(m, conf.int = TRUE), glance = as.list(broom::glance(m)),
       time = unname(summary(curves)$table[, "rmean"]),
       linear_pred = -offset - c(model.matrix(m, data = new) %*% ifelse(is.na(coef(m)), 0, coef(m))),
       survival = c(summary(curves, times = times, extend = TRUE)$surv))
}

parametric <- function(right, weights, dist, scale = 0) {
  m <- fitted(survreg, right, weights, dist = dist, scale = scale)
  # predict() gives NA if a column is collinear, and forgets the offset of new rows.
  location <- m$linear.predictors[1:5]
  list(right = right, weights = weights, args = c(list(dist = dist), if (scale) list(scale = scale)),
       tidy = broom::tidy(m), glance = as.list(broom::glance(m)), linear_pred = location,
       time = unname(predict(m, type = "response")[1:5]),
       survival = c(sapply(location, function(mean) 1 - psurvreg(times, mean, m$scale, dist))))
}

plain <- "x + age + g"
values <- list(
  data = d, eval_time = times,
  cox = list(
    cox(plain, "", "efron"), cox(plain, "", "breslow"), cox(plain, "count", "efron"),
    cox(plain, "w", "efron"), cox(plain, "w", "breslow"), cox("x + twice + g", "", "efron"),
    cox("x + g + offset(shift)", "count", "efron")
  ),
  parametric = c(
    lapply(c("weibull", "exponential", "gaussian", "logistic", "lognormal", "loglogistic"),
           function(dist) parametric(plain, "w", dist)),
    list(parametric(plain, "", "weibull"), parametric("x + twice + g", "", "lognormal"),
         parametric("x + g + offset(shift)", "count", "weibull"),
         parametric(plain, "", "loglogistic", scale = 0.7))
  )
)
jsonlite::write_json(values, "tests/reference/survival_engines.json", digits = I(10), na = "null",
                     dataframe = "columns", auto_unbox = TRUE)
