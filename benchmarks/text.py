"""Free text: one large fit and one prediction, beside scikit-learn's pipeline."""

import time

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import tidyboost as tb
from benchmarks.frame import Comparison, Script, benchmark, within

DOCUMENTS, TOKENS = 200_000, 50_000


def documents(rows=DOCUMENTS, length=50, words=80_000):
    """Texts of made-up words with Zipf's frequencies. The outcome is whether one word occurs."""
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    spelled = ["".join(rng.choice(letters, size)) for size in rng.integers(3, 9, words)]
    vocabulary, shares = np.array(spelled, dtype=object), np.cumsum(1 / np.arange(1, words + 1))
    parts = []
    for _ in range(rows // 1000):  # in parts, so that making the table does not set the peak
        ids = np.searchsorted(shares / shares[-1], rng.random((1000, length)))
        text = [" ".join(vocabulary[row]) + "." for row in ids]
        parts.append(pd.DataFrame({"text": text, "y": np.where((ids == 20).any(axis=1), "a", "b")}))
    return pd.concat(parts, ignore_index=True)


def workflow(data, tokens):
    rec = tb.recipe("y ~ text", data).step_tokenize("text")
    rec = rec.step_tokenfilter("text", max_tokens=tokens).step_tfidf("text", norm="l2")
    return tb.workflow(rec, tb.svm_linear("classification"))


def pipeline(tokens):
    return make_pipeline(TfidfVectorizer(max_features=tokens), LinearSVC())


def fit(name):
    data = documents()
    start = time.process_time()
    if name == "tidyboost":
        workflow(data, TOKENS).fit(data)
    else:
        pipeline(TOKENS).fit(data["text"], data["y"])
    return {"seconds": time.process_time() - start}


@benchmark
def text_large_fit():
    """200,000 documents of 50 words; TF-IDF of 50,000 tokens; a linear SVM. CPU time."""
    names = ("tidyboost", "scikit-learn")
    return Comparison(
        {
            name: Script(f"from benchmarks import text; score = text.fit({name!r})")
            for name in names
        },
        [within("scikit-learn", 1), within("scikit-learn", 1.5, of="MB")],
        tolerance=None,
        repeats=1,
        warm=False,
    )


@benchmark
def text_one_row():
    """The class of one new document, from the TF-IDF of 1,000 tokens and a linear SVM."""
    data = documents(5000)
    ours, theirs = workflow(data, 1000).fit(data), pipeline(1000).fit(data["text"], data["y"])
    row = data.head(1)
    return Comparison(
        {
            "tidyboost": lambda: ours.predict(row),
            "scikit-learn": lambda: theirs.predict(row["text"]),
        },
        tolerance=None,
        repeats=20,
    )
