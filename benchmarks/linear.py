"""Poisson and Tweedie models with an offset, many levels, and linear quantile regression."""

import numpy as np
import pandas as pd

from benchmarks.frame import Comparison, R, benchmark, within

FORMULA = "y ~ . - shift + offset(shift)"


def simulated_counts(rows, columns):
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.normal(size=(rows, columns))).add_prefix("x")
    shift = np.log(generator.uniform(0.1, 2, rows))
    scores = x @ generator.normal(0, 0.5 / np.sqrt(columns), columns) + shift
    return x, x.assign(shift=shift, y=generator.poisson(np.exp(scores)))


@benchmark
def tweedie_glm(rows=500_000):
    """A Tweedie glm with an offset, on 30 columns."""
    from statsmodels.genmod.families import Tweedie
    from statsmodels.genmod.generalized_linear_model import GLM

    import tidyboost as tb

    x, data = simulated_counts(rows, 30)
    spec = tb.linear_reg().set_engine("glm", family="tweedie")

    def peer():
        model = GLM(data["y"], x.assign(one=1), Tweedie(var_power=1.5), offset=data["shift"])
        return model.fit().deviance / rows

    return Comparison(
        {
            "tidyboost": lambda: spec.fit(FORMULA, data).glance()["deviance"][0] / rows,
            "statsmodels": peer,
        },
        [within("statsmodels", 1.10)],
    )


@benchmark
def poisson_glmnet(rows=100_000):
    """The whole path of a Poisson lasso with an offset, on 100 columns."""
    import tidyboost as tb

    _, data = simulated_counts(rows, 100)
    spec = tb.poisson_reg(engine="glmnet", penalty=0.01)
    return Comparison(
        {
            "tidyboost": lambda: spec.fit(FORMULA, data).predict(data)[".pred"].std(),
            "R": R(
                'fit <- glmnet::glmnet(x, d$y, "poisson", offset = d$shift);'
                'sd(predict(fit, x, s = 0.01, newoffset = d$shift, type = "response"))',
                setup="x <- as.matrix(d[1:100])",
                tables={"d": data},
            ),
        },
        [within("R", 1.10)],
        tolerance=0.002,
    )


def simulated_shops(rows, classify):
    """Five numeric predictors, a text column of 2,000 levels, and an outcome `y`."""
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.normal(size=(rows, 5))).add_prefix("x")
    codes = generator.integers(2000, size=rows)
    y = x["x0"] + generator.normal(0, 0.5, 2000)[codes] + generator.logistic(size=rows)
    return x.assign(shop=[f"s{code:04}" for code in codes], y=1 * (y > 0) if classify else y)


def spread(spec, data):
    """The SD of a model's predictions or, with two classes, of its probabilities."""
    kind = "numeric" if data["y"].dtype == float else "prob"
    return spec.fit("y ~ .", data).predict(data, kind).iloc[:, -1].std()


@benchmark
def glm_many_levels(rows=200_000):
    """lm and glm with 2,000 levels. scikit-learn has sparse dummies, and no standard errors."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LinearRegression, LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    import tidyboost as tb

    def compare(case, spec, estimator, classify):
        data = simulated_shops(rows, classify)
        x, dummies = data.drop(columns="y"), (OneHotEncoder(drop="first"), ["shop"])
        encoder = make_column_transformer(dummies, remainder="passthrough", sparse_threshold=1)

        def peer():
            model = make_pipeline(encoder, estimator).fit(x, data["y"])
            return (model.predict_proba(x)[:, 1] if classify else model.predict(x)).std()

        contenders = {"tidyboost": lambda: spread(spec, data), "scikit-learn": peer}
        return Comparison(contenders, [within("scikit-learn", 1.10)], tolerance=0.005, case=case)

    yield compare("lm", tb.linear_reg(), LinearRegression(), False)
    yield compare("glm", tb.logistic_reg(), LogisticRegression(C=np.inf, max_iter=1000), True)


@benchmark
def glmnet_many_levels(rows=100_000):
    """The whole path of a lasso with 2,000 levels. R builds a sparse model matrix."""
    import tidyboost as tb

    def compare(family, model):
        data = simulated_shops(rows, family == "binomial")
        return Comparison(
            {
                "tidyboost": lambda: spread(model(engine="glmnet", penalty=0.001), data),
                "R": R(
                    "x <- Matrix::sparse.model.matrix(y ~ ., d)[, -1];"
                    f'fit <- glmnet::glmnet(x, d$y, "{family}");'
                    'sd(predict(fit, x, s = 0.001, type = "response"))',
                    tables={"d": data},
                ),
            },
            [within("R", 1.10)],
            tolerance=0.002,
            case=family,
        )

    yield compare("gaussian", tb.linear_reg)
    yield compare("binomial", tb.logistic_reg)


@benchmark
def linear_quantiles(rows=50_000):
    """Three quantiles on 20 columns. statsmodels approximates them by reweighted least squares."""
    from statsmodels.regression.quantile_regression import QuantReg

    import tidyboost as tb

    generator, levels = np.random.default_rng(0), [0.05, 0.5, 0.95]
    x = pd.DataFrame(generator.normal(size=(rows, 20))).add_prefix("x")
    y = x.sum(axis=1) + (1 + x["x0"].abs()) * generator.normal(size=rows)
    spec = tb.linear_reg(engine="quantreg").set_mode("quantile regression", quantile_levels=levels)

    def peer():
        model = QuantReg(y, x.assign(one=1))
        return [model.fit(level).fittedvalues.mean() for level in levels]

    return Comparison(
        {"tidyboost": lambda: spec.fit_xy(x, y).predict(x).mean().tolist(), "statsmodels": peer},
        [within("statsmodels", 1.10)],
        tolerance=0.002,
    )
