"""The steps that reduce many levels or many sparse columns to a few, beside scikit-learn's."""

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark, within


def encoding_case(rows, levels, classes):
    random = np.random.default_rng(0)
    codes = random.integers(levels, size=(3, rows))
    y = random.normal(size=levels)[codes[0]] + random.normal(size=rows)
    y = pd.qcut(y, classes, labels=list("abcde")[:classes]) if classes else y
    x = pd.DataFrame({f"x{n}": [f"level{code}" for code in each] for n, each in enumerate(codes)})
    rec = tb.recipe("y ~ .", x.assign(y=y)).step_lencode_mixed(tb.all_predictors())
    return Comparison(
        {
            "tidyboost": lambda: len(rec.prep().juice()),
            "scikit-learn": lambda: len(TargetEncoder().fit_transform(x, y)),
        },
        [within("scikit-learn", 1.1)],
        case=f"{rows:,} rows, 3 columns of {levels:,} levels, {classes or 'no'} classes",
    )


@benchmark
def shrunken_target_encoding():
    """Learn `step_lencode_mixed`, with out-of-fold values for the training rows."""
    for rows, levels in ((2000, 100), (200_000, 3000)):
        for classes in (0, 2, 5):
            yield encoding_case(rows, levels, classes)


@benchmark
def truncated_pca():
    """From 5,000 documents with 5,000 tokens to 100 exact components of their TF-IDF."""
    shares = 1 / np.arange(1, 5001)
    words = np.random.default_rng(0).choice(5000, (5000, 60), p=shares / shares.sum())
    table = pd.DataFrame({"text": [" ".join(f"w{word}" for word in row) for row in words]})
    rec = tb.recipe("~ text", table).step_tokenize("text").step_tfidf("text")
    rec = rec.step_pca_truncated(tb.all_predictors(), num_comp=100)
    peer = make_pipeline(TfidfVectorizer(), TruncatedSVD(100, algorithm="arpack"))
    yield Comparison(
        {
            "tidyboost": lambda: rec.prep().juice().size,
            "scikit-learn": lambda: peer.fit_transform(table["text"]).size,
        },
        [within("scikit-learn", 1.1)],
    )
