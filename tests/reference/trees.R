source("tests/reference/setup.R")

outcomes <- c(concrete = "compressive_strength", credit_data = "Status", spam = "type",
              ames = "Sale_Price", penguins = "species", cells = "class", hpc_cv = "obs")
formula_of <- function(name) as.formula(paste(outcomes[[name]], "~ ."))
mode_of <- function(d, name) if (is.factor(d[[outcomes[[name]]]])) "classification" else "regression"
# Every fourth row is held out, and weights cycle, so that Python needs no random numbers.
held <- function(d) seq_len(nrow(d)) %% 4 == 0
cycle <- function(d) 1 + seq_len(nrow(d)) %% 3 / 2
first_column <- function(p) unname(as.matrix(p)[, 1])

pruned <- function(name, cost_complexity, min_n, tree_depth, weighted) {
  d <- drop_na(read_table(name))
  weights <- if (weighted) importance_weights(cycle(d))
  spec <- decision_tree(mode_of(d, name), cost_complexity = !!cost_complexity, min_n = !!min_n,
                        tree_depth = !!tree_depth)
  model <- fit(set_engine(spec, "rpart", xval = 0), formula_of(name), d, case_weights = weights)
  p <- first_column(predict(model, d, type = if (spec$mode == "regression") "numeric" else "prob"))
  c(leaves = sum(model$fit$frame$var == "<leaf>"), digest = mean(p * seq_along(p)))
}
rpart <- crossing(name = c("concrete", "credit_data", "ames", "penguins", "cells", "hpc_cv"),
                  cost_complexity = c(0.002, 0.02), min_n = c(20, 70), tree_depth = c(3, 30),
                  weighted = c(FALSE, TRUE))
rpart <- bind_cols(rpart, bind_rows(pmap(rpart, pruned)))

boosted <- function(name, distribution, weighted) {
  d <- read_table(name)
  y <- d[[outcomes[[name]]]]
  if (distribution %in% c("bernoulli", "adaboost")) d[[outcomes[[name]]]] <- as.numeric(y == levels(y)[1])
  train <- d[!held(d), ]
  x <- as.data.frame(train[names(d) != outcomes[[name]]])
  model <- gbm::gbm.fit(x, train[[outcomes[[name]]]], w = if (weighted) cycle(train), n.trees = 25,
                        distribution = distribution, interaction.depth = 3, shrinkage = 0.2,
                        n.minobsinnode = 15, bag.fraction = 1, verbose = FALSE)
  new <- as.data.frame(d[held(d), names(x)])
  p <- first_column(drop(predict(model, new, n.trees = 25, type = "response")))
  list(name = name, distribution = distribution, weighted = weighted, first = p[1:15], mean = mean(p),
       influence = summary(model, plotit = FALSE, order = FALSE)$rel.inf)
}
gbm <- pmap(tribble(
  ~name, ~distribution, ~weighted,
  "concrete", "gaussian", FALSE, "concrete", "gaussian", TRUE, "credit_data", "bernoulli", TRUE,
  "credit_data", "adaboost", FALSE, "credit_data", "adaboost", TRUE,
  "hpc_cv", "multinomial", FALSE, "hpc_cv", "multinomial", TRUE
), boosted)

# The held-out squared error (of the first class's probability), and importance, over ten seeds.
forests <- function(name, engine, args = list()) {
  d <- drop_na(read_table(name))
  spec <- rand_forest(mode_of(d, name), trees = 100) |> set_engine(engine, !!!args)
  y <- d[[outcomes[[name]]]][held(d)]
  runs <- map(1:10, \(seed) {
    set.seed(seed)
    model <- fit(spec, formula_of(name), d[!held(d), ])
    p <- first_column(predict(model, d[held(d), ], type = if (is.factor(y)) "prob" else "numeric"))
    list(error = mean((p - if (is.factor(y)) y == levels(y)[1] else y)^2),
         importance = model$fit$variable.importance)
  })
  errors <- map_dbl(runs, "error")
  list(name = name, engine = engine, args = args, error = mean(errors), sd = sd(errors),
       importance = if (!is.null(args$importance)) signif(unname(rowMeans(sapply(runs, `[[`, "importance"))), 4))
}
forest <- c(
  map(c("spam", "concrete", "ames", "credit_data", "penguins", "cells"), forests, "ranger"),
  map(c("concrete", "credit_data", "penguins"), forests, "randomForest"),
  map(c("concrete", "credit_data"), forests, "ranger", list(splitrule = "extratrees")),
  map(c("concrete", "credit_data", "penguins"), forests, "ranger", list(importance = "impurity")),
  map(c("concrete", "credit_data", "penguins"), forests, "ranger", list(importance = "permutation")),
  list(forests("concrete", "ranger", list(replace = FALSE)),
       forests("concrete", "ranger", list(max.depth = 4, sample.fraction = 0.5, min.bucket = 6)),
       forests("concrete", "ranger", list(splitrule = "extratrees", num.random.splits = 5)),
       forests("credit_data", "ranger", list(respect.unordered.factors = "partition")))
)

record("trees", list(rpart = rpart, gbm = gbm, forest = forest))
