source("tests/reference/setup.R")

# Holes, weights and held-out rows follow the rows' numbers, so that Python needs no random numbers.
credit <- read_table("credit_data") |>
  mutate(Time = cut(Time, c(0, 12, 24, 30, 36, 42, 48, 54, 72), labels = FALSE) |> ordered(1:8))
row <- seq_len(nrow(credit))
held <- row %% 4 == 0
with_holes <- function(d, outcome, rows) {
  for (at in which(names(d) != outcome)) d[rows & (row * (at + 1) + row %/% 7) %% 23 < 3, at] <- NA
  d[rows & row %% 101 == 0, names(d) != outcome] <- NA
  d
}

tree <- function(outcome, holes, weighted, args = list()) {
  d <- credit
  if (outcome == "Job") d$Job <- replace_na(d$Job, "others")
  usable <- if (holes) !held else !held & complete.cases(d)
  d <- with_holes(d, outcome, held | holes)
  weights <- if (weighted) importance_weights((1 + row %% 3 / 2)[usable])
  numeric <- is.numeric(d[[outcome]])
  spec <- decision_tree(if (numeric) "regression" else "classification", cost_complexity = 0.002,
                        min_n = 60) |> set_engine("rpart", xval = 0, !!!args)
  model <- fit(spec, reformulate(".", outcome), d[usable, ], case_weights = weights)
  p <- predict(model, d, type = if (numeric) "numeric" else "prob")[[1]]
  list(outcome = outcome, holes = holes, weighted = weighted, args = args, first = p[held][1:10],
       digest = mean(p * row), importance = as.list(model$fit$variable.importance))
}
defaults <- crossing(outcome = c("Status", "Price", "Job"), holes = c(FALSE, TRUE), weighted = c(FALSE, TRUE))
settings <- list(list(maxsurrogate = 0), list(maxsurrogate = 1), list(usesurrogate = 0),
                 list(usesurrogate = 1), list(surrogatestyle = 1))
rpart <- c(pmap(defaults, tree), map(settings, \(args) tree("Price", TRUE, FALSE, args)))

# The outcome zigzags along the levels, so a split into any two sets would fit it at once.
zigzag <- tibble(size = ordered(rep(c(1, 3, 4, 6, 7), 12), 1:7), y = rep(c(0, 9, 1, 12, 3), 12))
new <- tibble(size = ordered(1:7))
boosted <- gbm::gbm.fit(as.data.frame(zigzag["size"]), zigzag$y, distribution = "gaussian", n.trees = 5,
                        shrinkage = 0.1, bag.fraction = 1, verbose = FALSE)
ordered <- list(rpart = predict(fit(decision_tree("regression", tree_depth = 2), y ~ size, zigzag), new)$.pred,
                gbm = predict(boosted, as.data.frame(new), n.trees = 5))

record("surrogates", list(rpart = rpart, ordered = ordered))
