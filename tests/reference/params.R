source("tests/reference/setup.R")

names <- c(
  "class_weights", "cost", "cost_complexity", "deg_free", "degree", "degree_int", "dist_power",
  "epochs", "freq_cut", "hidden_units", "kernel_offset", "learn_rate", "loss_reduction",
  "max_nodes", "min_n", "min_unique", "mixture", "mtry", "mtry_prop", "neighbors", "num_breaks",
  "num_comp", "num_hash", "num_leaves", "num_random_splits", "num_terms", "over_ratio", "penalty",
  "penalty_L1", "penalty_L2", "prod_degree", "rbf_sigma", "sample_prop", "scale_factor",
  "scale_pos_weight", "signed_hash", "spline_degree", "stop_iter", "svm_margin", "threshold",
  "tree_depth", "trees", "trim_amount", "under_ratio", "unique_cut", "validation_set_prop",
  "weight_func"
)
describe <- function(name) {
  parameter <- get(name, asNamespace("dials"))()
  if (has_unknowns(parameter)) parameter <- finalize(parameter, read_table("concrete"))
  grid <- grid_regular(parameter, levels = 6)
  list(id = names(grid), label = unname(parameter$label), whole = is.integer(grid[[1]]),
       values = grid[[1]])
}
spans <- expand_grid(lower = c(1, 3), upper = c(10, 31, 500), levels = c(1, 4, 7, 10, 13))
closest <- function(dimensions, size) {
  unit <- parameters(setNames(rep(list(mixture()), dimensions), letters[seq_len(dimensions)]))
  list(dimensions = dimensions, size = size,
       distance = min(dist(grid_space_filling(unit, size = size))))
}

record("params", list(
  dials = sapply(names, describe, simplify = FALSE),
  spans = pmap(spans, \(lower, upper, levels) list(
    range = c(lower, upper), levels = levels,
    values = I(grid_regular(trees(c(lower, upper)), levels = levels)$trees)
  )),
  hashes = grid_regular(num_hash(c(2, 7)), levels = 12)$num_hash,
  mixed = parameters(list(rate = learn_rate(c(-3, -1)), weight_func(), min_n())) |>
    grid_regular(levels = c(3, 2, 2)),
  filtered = grid_regular(mtry(c(1, 20)), min_n(), levels = 4, filter = mtry < min_n & min_n != 27),
  logs = grid_regular(penalty(), cost(), mixture(), levels = 2, original = FALSE),
  linear = grid_regular(penalty(c(0, 2), trans = NULL), levels = 5),
  closest = map2(c(2, 3, 4, 6), c(10, 25, 10, 30), closest)
))
