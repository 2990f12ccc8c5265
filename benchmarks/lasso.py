"""The lasso on text against scikit-learn's pipeline, and on wide tables against R's glmnet."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.frame import Comparison, R, Script, benchmark, faster, within
from tests.tables import read

MAX_TOKENS, PENALTIES = [500, 2000, 8000], np.logspace(-3, -1.5, 5)


def lasso_workflow(data, max_tokens, penalty):
    import tidyboost as tb

    recipe = (
        tb.recipe("score ~ review", data)
        .step_tokenize("review")
        .step_tokenfilter("review", max_tokens=max_tokens)
        .step_tfidf("review")
    )
    return tb.workflow(recipe, tb.logistic_reg(engine="glmnet", penalty=penalty))


def lasso_pipeline(max_tokens=None, cost=1):
    """The same model, but for a penalty on the intercept. Scaling cancels any IDF weights."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    words = r"\w+(?:['.]\w+)*"
    return make_pipeline(
        TfidfVectorizer(token_pattern=words, max_features=max_tokens, norm="l1", use_idf=False),
        StandardScaler(with_mean=False),
        LogisticRegression(C=cost, l1_ratio=1, solver="liblinear"),
    )


@benchmark
def text_lasso_grid():
    """Three sizes of vocabulary and five penalties, on five folds of 5,000 reviews."""
    from sklearn.model_selection import GridSearchCV

    import tidyboost as tb

    foods = read("fine_foods")
    folds = tb.vfold_cv(foods, v=5, seed=1)

    def ours():
        grid = pd.MultiIndex.from_product([PENALTIES, MAX_TOKENS], names=["penalty", "max_tokens"])
        workflow = lasso_workflow(foods, tb.tune(), tb.tune())
        results = workflow.tune_grid(folds, grid=grid.to_frame(index=False), metrics=tb.roc_auc)
        return results.collect_metrics().sort_values(grid.names)["mean"].to_numpy()

    def peer():
        rows = [(split.analysis_rows, split.assessment_rows) for split in folds]
        grid = {
            "logisticregression__C": 1 / (PENALTIES * len(rows[0][0])),
            "tfidfvectorizer__max_features": MAX_TOKENS,
        }
        search = GridSearchCV(lasso_pipeline(), grid, scoring="roc_auc", cv=rows, refit=False)
        return search.fit(foods["review"], foods["score"]).cv_results_["mean_test_score"]

    return Comparison(
        {"tidyboost": ours, "GridSearchCV": peer}, [faster("GridSearchCV", 3)], tolerance=0.01
    )


def simulated_reviews(documents, length=60, vocabulary=100_000):
    """Documents whose words follow Zipf's law. One word in fifty bears on the score."""
    generator = np.random.default_rng(0)
    shares = 1 / np.arange(1, vocabulary + 1)
    ids = generator.choice(vocabulary, (documents, length), p=shares / shares.sum())
    effects = generator.normal(size=vocabulary) * (generator.random(vocabulary) < 0.02)
    great = effects[ids].sum(axis=1) > generator.logistic(size=documents)
    words = np.array([f"w{i}" for i in range(vocabulary)], dtype=object)
    reviews = [" ".join(row) for row in words[ids]]
    return pd.DataFrame({"review": reviews, "score": np.where(great, "great", "other")})


def fit_reviews(path, library, penalty=0.002):
    """Fit 50,000 tokens. The score is the spread of the first rows' probabilities."""
    data, start = pd.read_csv(path), time.process_time()
    if library == "tidyboost":
        model = lasso_workflow(data, 50_000, penalty).fit(data)
        probabilities = model.predict(data[:5000], "prob").to_numpy()
    else:
        model = lasso_pipeline(50_000, 1 / (penalty * len(data))).fit(data["review"], data["score"])
        probabilities = model.predict_proba(data["review"][:5000])
    return {"seconds": time.process_time() - start, "score": probabilities[:, 0].std()}


@benchmark
def text_lasso_memory():
    """200,000 documents and 50,000 tokens. tidyboost fits every penalty, and scikit-learn one."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "reviews.csv")
        simulated_reviews(200_000).to_csv(path, index=False)
        code = "from benchmarks.lasso import fit_reviews; score = fit_reviews({!r}, {!r})"
        yield Comparison(
            {name: Script(code.format(str(path), name)) for name in ("tidyboost", "scikit-learn")},
            [within("scikit-learn", 1.5, of="MB")],
            tolerance=0.005,
            repeats=1,
            warm=False,
        )


@benchmark
def text_lasso_one_row():
    """The class of one new document, from the TF-IDF of 50,000 tokens."""
    data = simulated_reviews(8000)
    ours, row = lasso_workflow(data, 50_000, 0.01).fit(data), data.head(1)
    theirs = lasso_pipeline(50_000, 1 / (0.01 * len(data))).fit(data["review"], data["score"])
    return Comparison(
        {
            "tidyboost": lambda: ours.predict(row)[".pred_class"] == "great",
            "scikit-learn": lambda: theirs.predict(row["review"]) == "great",
        },
        tolerance=None,
        repeats=20,
    )


def against_glmnet(case, x, y, family, setup, tables):
    import tidyboost as tb

    model = tb.linear_reg if family == "gaussian" else tb.multinom_reg
    spec, kind = model(engine="glmnet", penalty=0.02), "numeric" if y.dtype == float else "prob"
    return Comparison(
        {
            "tidyboost": lambda: spec.fit_xy(x, y).predict(x, kind).iloc[:, -1].std(),
            "R": R(
                f'fit <- glmnet::glmnet(x, d$y, "{family}");'
                'sd(tail(c(predict(fit, x, s = 0.02, type = "response")), nrow(x)))',
                setup=setup,
                tables={"d": pd.DataFrame({"y": y}), **tables},
            ),
        },
        [within("R", 1.10)],
        tolerance=0.002,
        case=f"{case}, {family}",
    )


@benchmark
def glmnet_wide():
    """The whole path of penalties and one prediction, with more columns than rows."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    from benchmarks.engines import simulated

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x")  # as text, so many cells would take a minute to reach R
        setup = f'x <- matrix(readBin("{path.as_posix()}", "double", 1e7), 1000, byrow = TRUE)'
        for family, classes in {"gaussian": 0, "binomial": 2, "multinomial": 3}.items():
            x, y = simulated(1000, 10_000, classes)
            path.write_bytes(x.to_numpy().tobytes())
            yield against_glmnet("dense", x, y, family, setup, {})
    foods = read("fine_foods")
    x = TfidfVectorizer(ngram_range=(1, 2), min_df=2).fit_transform(foods["review"]).tocoo()
    cells = pd.DataFrame({"i": x.row + 1, "j": x.col + 1, "x": x.data})
    setup = "x <- Matrix::sparseMatrix(cells$i, cells$j, x = cells$x)"
    great = (foods["score"] == "great").to_numpy()
    three = great * (1 + foods["review"].str.len().gt(300).to_numpy())
    for family, y in {"gaussian": 1.0 * great, "binomial": 1 * great, "multinomial": three}.items():
        yield against_glmnet("sparse", x.tocsc(), y, family, setup, {"cells": cells})
