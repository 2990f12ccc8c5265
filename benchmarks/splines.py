"""The default grids of the MARS models, against R. A score is the best RMSE or Brier score."""

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, faster
from benchmarks.trees import table

FOLDS = 5
TUNED = {"num_terms": tb.tune(), "prod_degree": tb.tune()}
SETUP = f"""library(earth); set.seed(1); folds <- vfold_cv(d, v = {FOLDS})
    family <- if (is.factor(d$y)) list(family = binomial)
    loss <- function(y, p) if (is.factor(y)) mean((as.integer(y) - 1 - p)^2) else rmse_vec(y, p)"""


def against_r(model, name, code, tolerance=0.05, **native):
    """One search in each, with the same folds and the candidates of our default grid."""
    data, is_number = table(name), name == "concrete"
    spec = model("regression" if is_number else "classification", **TUNED).set_args(**native)
    folds, metric = tb.vfold_cv(data, v=FOLDS, seed=1), tb.rmse if is_number else tb.brier_class

    def search():
        return spec.tune_grid("y ~ .", folds, metrics=metric).collect_metrics()

    peer = R(code, setup=SETUP, tables={"d": data, "grid": search()[list(TUNED)]})
    contenders = {"tidyboost": lambda: search()["mean"].min(), "R": peer}
    case = f"{model.__name__}, {name}"
    return Comparison(contenders, [faster("R", 2)], tolerance=tolerance, case=case)


def in_a_loop(predictions):
    """R's search with no framework, from code that predicts `new` after learning from `train`."""
    return f"""min(pmap_dbl(grid, function(num_terms, prod_degree) {{
        mean(map_dbl(folds$splits, function(split) {{
            train <- as.data.frame(analysis(split)); new <- as.data.frame(assessment(split))
            loss(new$y, suppressWarnings({predictions}))
        }}))
    }}))"""


@benchmark
def mars_grid():
    """`num_terms` and `prod_degree` of `mars`, on five folds, against `tune_grid`."""
    code = """mode <- if (is.factor(d$y)) "classification" else "regression"
        metric <- if (is.factor(d$y)) metric_set(brier_class) else metric_set(rmse)
        spec <- mars(mode, num_terms = tune(), prod_degree = tune())
        results <- suppressMessages(tune_grid(spec, y ~ ., folds, grid = grid, metrics = metric))
        min(collect_metrics(results)$mean)"""
    for name in ("concrete", "cells"):
        yield against_r(tb.mars, name, code)


@benchmark
def flexible_discriminant_grid():
    """The same for `discrim_flexible`, against a bare loop over `mda::fda`."""
    # mda cannot predict from an intercept alone.
    fit = "mda::fda(y ~ ., train, method = earth, nprune = max(num_terms, 2), degree = prod_degree)"
    code = in_a_loop(f'predict({fit}, new, type = "posterior")[, 2]')
    return against_r(tb.discrim_flexible, "cells", code)


@benchmark
def bagged_mars_grid():
    """The same for `bag_mars`, with three members, against a bare loop over earth."""
    fit = """earth(y ~ ., train[sample(nrow(train), replace = TRUE), ], glm = family,
        nprune = num_terms, degree = prod_degree)"""
    code = in_a_loop(f'rowMeans(replicate(3, predict({fit}, new, type = "response")[, 1]))')
    # The two draw different rows. On concrete, our own RMSE ranges over 0.22 in ten seeds.
    yield against_r(tb.bag_mars, "concrete", code, tolerance=0.22, times=3)
    yield against_r(tb.bag_mars, "cells", code, times=3)
