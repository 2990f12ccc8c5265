"""Free text in models: searches, new documents and saved files."""

import gc
import zipfile

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tidyboost.recipes import tokenizers
from tidyboost.runtime import cache

LASSO = tb.logistic_reg(penalty=0.01, mixture=1).set_engine("glmnet")
BOOSTER = tb.boost_tree("classification", trees=3, min_n=1)


def reviews(rows=120, seed=0):
    """Each review has common words, a secret of its own and, if it is good, the word "tasty"."""
    random = np.random.default_rng(seed)
    y = random.choice(["good", "poor"], rows)
    common = (" ".join(f"word{n}" for n in random.integers(0, 9, 5)) for _ in y)
    text = [f"{c} secret{n} {'tasty' * (y[n] == 'good')}" for n, c in enumerate(common)]
    return pd.DataFrame({"text": text, "y": y})


REVIEWS = reviews()
NEW = pd.DataFrame({"text": ["Tasty, and word1!", "never seen", None, "", "007"]})


def tokenized(table=REVIEWS):
    return tb.recipe("y ~ .", table).step_tokenize("text")


def counted(rec, **arguments):
    return rec.step_tokenfilter("text", **{"max_tokens": 10} | arguments).step_tfidf("text")


def saved(model, path):
    """Save a model, check that it loads and predicts the same, and return the file's contents."""
    model.save(path)
    expected = model.predict(NEW, type="prob")
    pd.testing.assert_frame_equal(tb.load(path).predict(NEW, type="prob"), expected)
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize(
    "before",
    [
        lambda rec: rec,
        lambda rec: rec.step_text_normalization("text"),
        lambda rec: rec.step_mutate(copy="text").step_tokenize("copy").step_texthash("copy"),
        lambda rec: rec.step_mutate(text='gsub("@", "", tolower(text))'),
    ],
)
def test_a_search_splits_each_document_once(before, monkeypatch):
    calls, tokenize = [], tokenizers.tokenize

    def spy(documents, *arguments, **options):
        calls.extend(documents := list(documents))
        return tokenize(documents, *arguments, **options)

    monkeypatch.setattr(tokenizers, "tokenize", spy)
    rec = before(tb.recipe("y ~ .", REVIEWS)).step_tokenize("text").step_stem("text")
    workflow = tb.workflow(counted(rec, max_tokens=tb.tune()), BOOSTER)
    workflow.tune_grid(tb.vfold_cv(REVIEWS, v=3, seed=1), grid={"max_tokens": [5, 10]})
    assert sorted(filter(None, calls)) == sorted(REVIEWS["text"])


def test_a_fold_scores_as_a_model_that_never_saw_the_other_rows():
    rec = tokenized().step_ngram("text", num_tokens=2, min_num_tokens=1)
    workflow = tb.workflow(counted(rec, max_tokens=40), LASSO)
    folds = tb.vfold_cv(REVIEWS, v=2, seed=1)
    found = workflow.fit_resamples(folds).collect_predictions()
    alone = workflow.fit(folds[0].analysis()).predict(folds[0].assessment(), type="prob")
    np.testing.assert_allclose(found[".pred_good"][:60], alone[".pred_good"], atol=1e-6)


def test_noise_scores_at_chance():
    table = reviews(600).assign(y=np.random.default_rng(1).choice(["a", "b"], 600))
    workflow = tb.workflow(tokenized(table).step_tfidf("text"), LASSO)
    metrics = workflow.fit_resamples(tb.vfold_cv(table, v=3, seed=1)).collect_metrics()
    assert metrics.set_index(".metric")["mean"]["roc_auc"] == pytest.approx(0.5, abs=0.07)


def test_a_model_keeps_no_documents_alive():
    gc.collect()
    before = set(cache._BY_OWNER)
    model = tb.workflow(counted(tokenized().step_stem("text")), BOOSTER).fit(REVIEWS)
    assert model.predict(NEW)[".pred_class"].tolist()[:2] == ["good", "poor"]
    gc.collect()
    assert set(cache._BY_OWNER) <= before


@pytest.mark.parametrize("text", [["007", "1.0", "7", "1"], ["Good.", "good", " NA", "3/4/2024"]])
def test_documents_that_look_misread_stay_as_they_are(text):
    table = pd.DataFrame({"text": text * 5, "y": ["a", "b"] * 10})
    rec = tb.recipe("y ~ .", table).step_tokenize(tb.all_nominal_predictors())
    prepared = tb.workflow(rec.step_tf(tb.all_tokenized()), BOOSTER).fit(table).extract_recipe()
    baked = prepared.bake(pd.DataFrame({"text": text[:1]})).iloc[0]
    assert baked[baked > 0].index.tolist() == [f"tf_text_{text[0].lower().strip('.')}"]


def test_uncounted_tokens_are_refused_with_the_step_to_add():
    with pytest.raises(tb.SpecError, match=r"'text' still holds tokens.*step_tfidf\(\)"):
        tb.workflow(tokenized(), BOOSTER).fit(REVIEWS)


@pytest.mark.parametrize(
    "steps",
    [
        lambda rec: counted(rec.step_tokenize("text")),
        lambda rec: counted(rec.step_mutate(text="tolower(text)").step_tokenize("text")),
        lambda rec: counted(rec.step_tokenize("text").step_tokenfilter("text", max_tokens=500)),
        lambda rec: (
            rec.step_tokenize("text").step_tokenfilter("text").step_tf("text", vocabulary=["tasty"])
        ),
        lambda rec: (
            rec.step_tokenize("text")
            .step_tokenfilter("text")
            .step_tf("text")
            .step_nzv(tb.all_predictors(), freq_cut=10, unique_cut=50)
        ),
        lambda rec: rec.step_tokenize("text").step_texthash("text", num_terms=8),
        lambda rec: rec.step_text_normalization("text").step_textfeature("text"),
    ],
)
@pytest.mark.parametrize("table", [REVIEWS, REVIEWS.head(16).astype({"text": "category"})])
def test_a_file_holds_no_document_and_no_unused_token(steps, table, tmp_path):
    model = tb.workflow(steps(tb.recipe("y ~ .", table)), BOOSTER).fit(table)
    assert b"secret" not in saved(model, tmp_path / "model.zip")


@pytest.mark.parametrize("table", [REVIEWS, REVIEWS.head(16).astype({"text": "category"})])
def test_nor_does_an_ensembles_file(table, tmp_path):
    table = table.copy()
    member = tb.workflow(counted(tokenized(table), max_tokens=5), BOOSTER)
    model = tb.voting({"a": member, "b": member.update_model(LASSO)}).fit("y ~ .", table)
    assert b"secret" not in saved(model, tmp_path / "model.zip")


def test_a_prepared_recipes_file_holds_no_document(tmp_path):
    prepared = counted(tokenized(REVIEWS.head(16)), max_tokens=5).prep()
    prepared.save(tmp_path / "recipe.zip")
    pd.testing.assert_frame_equal(tb.load(tmp_path / "recipe.zip").bake(NEW), prepared.bake(NEW))
    with zipfile.ZipFile(tmp_path / "recipe.zip") as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
