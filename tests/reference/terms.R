# The terms and the model matrices of random formulas.
source("tests/reference/setup.R")
set.seed(15)

side <- function(depth) {
  if (depth == 0) {
    return(sample(c("a", "b", "g", "h", ".", "1", "0"), 1, prob = c(4, 4, 4, 4, 0.5, 1.5, 0.7)))
  }
  part <- function() side(sample(depth, 1) - 1)
  switch(sample(4, 1, prob = c(10, 4, 1.5, 0.5)),
    paste(part(), sample(c("+", "+", "-", ":", "*", "/", "%in%"), 1), part()),
    paste0("(", side(depth), ")"),
    paste0("(", side(depth - 1), ")^", sample(2:3, 1)),
    paste("-", part())
  )
}

table <- data.frame(
  a = round(rnorm(12), 1), b = round(rnorm(12), 1),
  g = rep(c("p", "q", "r"), 4), h = rep(c("u", "v"), 6), y = 1:12
)
count <- as.integer(c(commandArgs(TRUE), 250)[1])
formulas <- unique(paste("y ~", c(
  "a %in% b", "(a + b - 1)^2", "(a + b) %in% (g + h)", "g + a %in% g", "a - (b - 1)", "(g + h)/a",
  replicate(count, side(4))
)))
described <- lapply(formulas, function(formula) {
  model <- suppressWarnings(terms(as.formula(formula), data = table))
  matrix <- model.matrix(model, table)
  matrix <- matrix[, colnames(matrix) != "(Intercept)", drop = FALSE]
  list(
    terms = I(attr(model, "term.labels")), intercept = attr(model, "intercept") == 1,
    columns = I(as.character(colnames(matrix))), sums = I(unname(colSums(matrix * table$y)))
  )
})
record("terms", list(table = table, formulas = setNames(described, formulas)))
