# The random intercepts that embed's step_lencode_mixed() takes from lme4.
# Run from the project's root: Rscript tests/reference/target.R
suppressMessages(library(lme4))

set.seed(1)
shop <- sample(25, 300, replace = TRUE, prob = 1 / (1:25))
signal <- rnorm(25)[shop]
table <- data.frame(
  shop = sprintf("s%02d", shop),
  y = round(10 + signal + rnorm(300, sd = 1.5), 3),
  class = cut(signal + rlogis(300), c(-Inf, -1, 0.5, Inf), c("low", "mid", "high")),
  w = round(runif(300, 0.2, 3), 2)
)
effects <- function(fit) c(coef(fit)$shop[[1]], fixef(fit)[[1]])
shares <- function(level) effects(lmer(as.numeric(class == level) ~ (1 | shop), table))

values <- list(
  table = table,
  plain = effects(lmer(y ~ (1 | shop), table)),
  weighted = effects(lmer(y ~ (1 | shop), table, weights = w)),
  shares = sapply(levels(table$class), shares, simplify = FALSE),
  logistic = effects(glmer(class == "high" ~ (1 | shop), table, family = binomial))
)
jsonlite::write_json(values, "tests/reference/target.json", digits = I(12), dataframe = "columns")
