"""Discriminant analysis, naive Bayes and Cubist, against the R packages that parsnip calls.

R runs a bare loop over the same folds and candidates, which takes less time than `tune_grid` would.
"""

import numpy as np
import pandas as pd

import tidyboost as tb
from benchmarks.frame import Comparison, R, benchmark, faster, within
from tests.tables import read

# A spec, the number of folds to use, and R's classes for `new` from `x`, `y` and a candidate `g`.
CLASSIFIERS = {
    "linear, mda": (
        tb.discrim_linear(engine="mda", penalty=tb.tune()),
        10,
        "predict(mda::fda(y ~ x, method = mda::gen.ridge, lambda = g$penalty), new)",
    ),
    "regularized": (
        tb.discrim_regularized(frac_common_cov=tb.tune(), frac_identity=tb.tune(range=(1e-3, 1))),
        3,
        "predict(klaR::rda(x, y, lambda = g$frac_common_cov, gamma = g$frac_identity), new)$class",
    ),
    "naive Bayes, klaR": (
        tb.naive_Bayes(smoothness=tb.tune(), Laplace=tb.tune()),
        2,
        "predict(klaR::NaiveBayes(x, y, usekernel = TRUE, adjust = g$smoothness, fL = g$Laplace),"
        "new)$class",
    ),
    "naive Bayes, naivebayes": (
        tb.naive_Bayes(engine="naivebayes", smoothness=tb.tune(), Laplace=tb.tune()),
        5,
        "predict(naivebayes::naive_bayes(x, y, usekernel = TRUE, adjust = g$smoothness,"
        "laplace = g$Laplace), new)",
    ),
}
LOOP = """rowMeans(sapply(unique(held$fold), function(fold) {
  rows <- held$row[held$fold == fold]
  x <- predictors[-rows, ]; y <- d$y[-rows]; new <- predictors[rows, ]; truth <- d$y[rows]
  sapply(seq_len(nrow(grid)), function(i) { g <- grid[i, ]; suppressWarnings(%s) })
}))"""


def default_grid(case, spec, data, count, metric, score, tolerance):
    splits = list(tb.vfold_cv(data, v=10, seed=1))[:count]
    folds = tb.manual_rset(splits, [split.id for split in splits])
    held = pd.concat(
        pd.DataFrame({"fold": split.id, "row": split.assessment_rows + 1}) for split in splits
    )
    grid = tb.grid_space_filling(spec.extract_parameter_set_dials(), size=10)

    def ours():
        scores = spec.tune_grid("y ~ .", folds, grid=grid, metrics=metric).collect_metrics()
        return grid.merge(scores)["mean"].to_numpy()

    setup, tables = 'predictors <- as.matrix(d[names(d) != "y"])', {"held": held, "grid": grid}
    return Comparison(
        {"tidyboost": ours, "R": R(LOOP % score, setup=setup, tables={"d": data, **tables})},
        [faster("R", 2)],
        tolerance=tolerance,
        case=case,
    )


@benchmark
def discriminant_grids():
    """Ten candidates on folds of the cells data. klaR needs it normalized, and some identity."""
    cells = read("cells").drop(columns="case").rename(columns={"class": "y"})
    cells = tb.recipe("y ~ .", cells).step_normalize(tb.all_predictors()).prep().bake(None)
    for case, (spec, count, classes) in CLASSIFIERS.items():
        score = f"mean({classes} == truth)"
        yield default_grid(case, spec, cells, count, tb.accuracy, score, 0.02)


@benchmark
def cubist_grid():
    """Ten candidates of `committees` and `neighbors`, on two folds of the concrete data."""
    concrete = read("concrete").rename(columns={"compressive_strength": "y"})
    spec = tb.cubist_rules(committees=tb.tune(), neighbors=tb.tune())
    score = "rmse_vec(truth, predict(Cubist::cubist(x, y, g$committees), new, g$neighbors))"
    return default_grid("concrete", spec, concrete, 2, tb.rmse, score, 0.001)


@benchmark
def cubist_fit():
    """`fit` and `predict` of 50 committees on the concrete data, against the cubist package."""
    data = read("concrete")
    x, y = data.iloc[:, :-1], data.iloc[:, -1]
    spec = tb.cubist_rules(committees=50, neighbors=5)

    def error(predicted):
        return np.sqrt(np.mean((predicted - y) ** 2))

    def peer():
        from cubist import Cubist

        model = Cubist(100, n_committees=50, neighbors=5, extrapolation=1.0)
        return error(model.fit(x, y).predict(x))

    return Comparison(
        {"tidyboost": lambda: error(spec.fit_xy(x, y).predict(x)[".pred"]), "cubist": peer},
        [within("cubist", 1.10)],
        tolerance=0.001,
    )
