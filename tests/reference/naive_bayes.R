# The packages that discrim wraps are called as its engines call them.
source("tests/reference/setup.R")

tables <- list(
  penguins = list(read_table("penguins"), "species"),
  credit_data = list(mutate(read_table("credit_data")[1:1200, ], Owes = Debt > 0) |>
                       select(Status, Seniority, Home, Age, Marital, Job, Income, Owes), "Status")
)

# Rows with missing values are only predicted, since klaR cannot fit them.
case <- function(table, engine, smoothness = 1, Laplace = 0, usekernel = TRUE, ...) {
  d <- as.data.frame(tables[[table]][[1]])
  outcome <- tables[[table]][[2]]
  held <- seq_len(nrow(d)) %% 4 == 0 | !complete.cases(d)
  x <- d[names(d) != outcome]
  y <- d[[outcome]][!held]
  p <- if (engine == "klaR") {
    x <- mutate(x, across(where(is.logical), factor))
    model <- klaR::NaiveBayes(x[!held, ], y, usekernel = usekernel, fL = Laplace, adjust = smoothness, ...)
    suppressWarnings(predict(model, x[held, ])$posterior)
  } else {
    model <- suppressWarnings(naivebayes::naive_bayes(x[!held, ], y, usekernel = usekernel,
                                                      laplace = Laplace, adjust = smoothness, ...))
    predict(model, x[held, ], type = "prob")
  }
  args <- list(Laplace = Laplace, usekernel = usekernel, ...)
  if (usekernel) args$smoothness <- smoothness
  list(table = table, columns = names(d), outcome = outcome, engine = engine, args = args,
       prob = signif(unname(p[, 1]), 9))
}

record("naive_bayes", list_flatten(map(c("klaR", "naivebayes"), \(engine) list(
  case("penguins", engine),
  case("penguins", engine, smoothness = 0.6, Laplace = 2, prior = c(0.2, 0.5, 0.3)),
  case("penguins", engine, usekernel = FALSE),
  case("credit_data", engine, smoothness = 1.4, Laplace = 0.5)
))))
