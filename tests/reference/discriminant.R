# The packages that discrim wraps are called as its engines call them.
source("tests/reference/setup.R")

tables <- list(
  penguins = list(drop_na(read_table("penguins")), species ~ bill_length_mm + bill_depth_mm + body_mass_g + sex),
  credit_data = list(drop_na(read_table("credit_data")), Status ~ Seniority + Age + Job + Income + Amount + Records),
  cells = list(select(read_table("cells"), -any_of("case")), class ~ .)
)

case <- function(table, model, engine, args, fit) {
  d <- tables[[table]][[1]]
  formula <- tables[[table]][[2]]
  x <- model.matrix(formula, d)[, -1]
  y <- d[[all.vars(formula)[1]]]
  held <- seq_len(nrow(d)) %% 4 == 0
  p <- unname(fit(x[!held, ], y[!held], x[held, ]))
  list(table = table, formula = deparse1(formula), model = model, engine = engine, args = args,
       first = p[1:5, ], digest = colMeans(p * seq_len(nrow(p))))
}
mass <- function(f, ...) \(x, y, new) predict(f(x, y, ...), new)$posterior
# MASS refuses the columns of cells that are sums of others, which tidyboost leaves out itself.
qda <- function(x, y, new) {
  kept <- with(qr(scale(x), tol = 1e-4), pivot[seq_len(rank)])
  mass(MASS::qda)(x[, kept], y, new[, kept])
}
ridge <- function(lambda) \(x, y, new) {
  predict(mda::fda(y ~ x, method = mda::gen.ridge, lambda = lambda), new, type = "posterior")
}
rda <- function(table, lambda, gamma, ...) {
  case(table, "discrim_regularized", "klaR", list(frac_common_cov = lambda, frac_identity = gamma, ...),
       mass(klaR::rda, lambda = lambda, gamma = gamma, ...))
}
prior <- c(0.2, 0.5, 0.3)

record("discriminant", c(
  list_flatten(map(names(tables), \(table) list(
    case(table, "discrim_linear", "MASS", NULL, mass(MASS::lda)),
    case(table, "discrim_linear", "mda", NULL, ridge(1)),
    case(table, "discrim_linear", "mda", list(penalty = 300), ridge(300)),
    case(table, "discrim_linear", "mda", list(penalty = 1e-8), ridge(1e-8)),
    case(table, "discrim_quad", "MASS", NULL, qda),
    rda(table, 0.3, 0.001)
  ))),
  list(
    case("penguins", "discrim_linear", "MASS", list(prior = prior), mass(MASS::lda, prior = prior)),
    case("penguins", "discrim_quad", "MASS", list(prior = prior), mass(MASS::qda, prior = prior)),
    rda("penguins", 0.6, 0, prior = prior),
    rda("penguins", 1, 0),
    rda("penguins", 0, 0),
    rda("credit_data", 0.5, 1)
  )
))
