# kernlab's objectives on an ill-conditioned problem, in the units of the standardized outcome.
source("tests/reference/setup.R")

rows <- read_table("concrete")[seq(1, 1030, 4), ]
model <- kernlab::ksvm(compressive_strength ~ ., rows, kernel = "polydot", C = 32, epsilon = 0.1,
                       kpar = list(degree = 3, scale = 1, offset = 1))
x <- scale(as.matrix(rows[1:8]))
y <- scale(rows$compressive_strength)[, 1]
weights <- replace(numeric(nrow(x)), kernlab::alphaindex(model), kernlab::coef(model))
sums <- drop((tcrossprod(x) + 1)^3 %*% weights)
penalty <- sum(weights * sums) / 2
record("cubic_svm", list(
  dual = sum(y * weights) - penalty - 0.1 * sum(abs(weights)),
  primal = penalty + 32 * sum(pmax(abs(y - sums + kernlab::b(model)) - 0.1, 0))
))
