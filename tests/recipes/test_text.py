"""The text steps: their tokens against R's, and their numbers against the slow way."""

import hashlib
import math
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

import tidyboost as tb
from tests.tables import TESTS, from_r
from tidyboost.recipes.word_lists import stop_words

R = from_r("text")
DOCUMENTS, STOP_WORDS = R["texts"]
SMALL = ["b a a c", "a d", None, "", "c c c a e", "b a a c"]
COUNTS = np.array([[(text or "").split().count(t) for t in "abcde"] for text in SMALL], float)
TEXTS = st.lists(st.none() | st.text("ab. ", max_size=12), min_size=1, max_size=6)


def start(documents, **columns):
    return tb.recipe("~ .", pd.DataFrame({"x": pd.array(documents, dtype="str"), **columns}))


def tokenized(documents=SMALL, **arguments):
    return start(documents).step_tokenize("x", **arguments)


def tokens(rec):
    return rec.show_tokens("x", n=100)


def matrix(rec):
    return rec.prep().bake(None, composition="matrix")


def over(counts, divisors):
    return counts / np.where(divisors == 0, 1, divisors)[:, None]


@pytest.mark.parametrize(
    ("case", "token", "options"),
    [
        ("words", "words", None),
        ("cased", "words", {"lowercase": False}),
        ("punctuation", "words", {"strip_punct": False}),
        ("no_numbers", "words", {"strip_numeric": True}),
        ("characters", "characters", None),
        ("all_characters", "characters", {"strip_non_alphanum": False}),
        ("ngrams", "ngrams", {"n_min": 2, "stopwords": ["the", "and"]}),
        ("shingles", "character_shingles", None),
    ],
)
def test_tokens_equal_rs(case, token, options):
    assert tokens(tokenized(DOCUMENTS, token=token, options=options)) == R[case]


@pytest.mark.parametrize("language", ["porter", "russian"])
def test_stems_equal_rs(language):
    assert (
        tokens(tokenized(DOCUMENTS).step_stem("x", options={"language": language})) == R[language]
    )


def test_the_tokens_and_stems_of_5000_reviews_have_rs_checksums():
    rec = tokenized(pd.read_csv(TESTS / "data" / "fine_foods.csv.gz")["review"])
    for each, expected in zip([rec, rec.step_stem("x")], R["fine_foods"][0], strict=True):
        lines = "".join(" ".join(row) + "\n" for row in each.show_tokens("x", n=5000))
        assert hashlib.md5(lines.encode()).hexdigest() == expected


def test_stop_words_equal_rs():
    assert stop_words("en", "snowball") == set(STOP_WORDS)
    rec = tokenized(["Le thé is the best"])
    assert tokens(rec.step_stopwords("x")) == [["le", "thé", "best"]]
    assert tokens(rec.step_stopwords("x", keep=True)) == [["is", "the"]]
    assert tokens(rec.step_stopwords("x", language="fr"))[0][0] == "thé"
    assert tokens(rec.step_stopwords("x", custom_stopword_source={"le", "is"}))[0][1] == "the"


@settings(max_examples=40)
@given(TEXTS, st.integers(1, 3), st.integers(0, 2), st.sampled_from(["_", ""]))
def test_ngrams_equal_the_slow_way(texts, shortest, extra, delim):
    rec, sizes = tokenized(texts), range(shortest, shortest + extra + 1)
    expected = [
        [delim.join(row[at : at + n]) for n in sizes for at in range(len(row) - n + 1)]
        for row in tokens(rec)
    ]
    rec = rec.step_ngram("x", num_tokens=sizes[-1], min_num_tokens=shortest, delim=delim)
    assert tokens(rec) == expected
    baked = rec.step_tf("x", prefix="n").prep().juice()
    found = [{n[4:]: v for n, v in row.items() if v} for _, row in baked.iterrows()]
    assert found == [Counter(row) for row in expected]


def test_merged_columns_keep_each_rows_tokens_in_order():
    rec = start(["a b", None, "c"], z=["c", "b d", ""]).step_tokenize("x", "z")
    merged = rec.step_tokenmerge(tb.all_tokenized_predictors(), prefix="both")
    assert merged.show_tokens("both") == [["a", "b", "c"], ["b", "d"], ["c"]]


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ({"max_tokens": 2}, "ac"),
        ({"max_tokens": 4}, "abcd"),
        ({"max_tokens": 0}, ""),
        ({"min_times": 2, "max_tokens": math.inf}, "abc"),
        ({"max_times": 5, "max_tokens": 2}, "bc"),
        ({"min_times": 0.1, "max_times": 0.35, "percentage": True}, "bc"),
    ],
)
def test_the_filter_keeps_the_most_frequent_tokens_within_its_limits(arguments, kept):
    rec = tokenized().step_tokenfilter("x", **arguments)
    assert tokens(rec) == [[t for t in (text or "").split() if t in kept] for text in SMALL]
    assert rec.prep().tidy(2)["value"].tolist() == [len(kept)]


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("raw count", COUNTS),
        ("binary", COUNTS > 0),
        ("term frequency", over(COUNTS, COUNTS.sum(1))),
        ("log normalization", np.log1p(COUNTS)),
        ("double normalization", (1 + over(COUNTS, COUNTS.max(1))) * COUNTS.any(1)[:, None] / 2),
    ],
)
def test_term_frequencies_follow_their_formulas(scheme, expected):
    np.testing.assert_allclose(matrix(tokenized().step_tf("x", weight_scheme=scheme)), expected)


@pytest.mark.parametrize("norm", ["l1", "l2", "none"])
@pytest.mark.parametrize("plain", [False, True])
def test_tfidf_follows_its_formula(norm, plain):
    rec = tokenized().step_tfidf("x", norm=norm, smooth_idf=plain, sublinear_tf=not plain)
    tf = COUNTS if plain else np.log(np.maximum(COUNTS, 1)) + (COUNTS > 0)
    sizes = np.ones(6) if norm == "none" else np.linalg.norm(tf, int(norm[1]), axis=1)
    idf = np.log(plain + 6 / (COUNTS > 0).sum(0))
    np.testing.assert_allclose(matrix(rec), over(tf, sizes) * idf)
    table = rec.prep().tidy(2)
    assert table["token"].tolist() == list("abcde")
    np.testing.assert_allclose(table["weight"], idf)


def test_a_given_vocabulary_may_have_tokens_that_training_lacks():
    prepared = tokenized().step_tfidf("x", vocabulary=["z", "d"]).prep()
    baked = prepared.bake(pd.DataFrame({"x": ["z d a"]}))
    assert baked.iloc[0].to_dict() == {"tfidf_x_d": pytest.approx(np.log(7) / 2), "tfidf_x_z": 0}


@pytest.mark.parametrize("signed", [False, True])
def test_hashes_equal_scikit_learns(signed):
    hasher = HashingVectorizer(analyzer=list, n_features=16, alternate_sign=signed, norm=None)
    rec = tokenized(DOCUMENTS).step_texthash("x", signed=signed, num_terms=16)
    np.testing.assert_array_equal(matrix(rec), hasher.transform(R["words"]).toarray())


def test_frequency_weights_count_as_copies_of_a_row():
    table = pd.DataFrame({"x": SMALL, "y": np.arange(6.0), "n": [1, 9, 2, 1, 0, 1]})
    rec = tb.recipe("y ~ x", table).step_tokenize("x").step_tokenfilter("x", max_tokens=3)
    workflow = tb.workflow(rec.step_tfidf("x"), tb.boost_tree("regression", trees=1))
    weighted = workflow.add_case_weights(tb.frequency_weights("n")).fit(table)
    copied = workflow.fit(table.loc[table.index.repeat(table["n"])])
    pd.testing.assert_frame_equal(
        weighted.extract_recipe().tidy(3), copied.extract_recipe().tidy(3)
    )


def test_text_features_count_what_their_names_say():
    text = "We LOVE it, we do!  See http://a.b #tea #tea @me (é 42)."
    baked = start([text, None, ""]).step_textfeature("x").prep().juice()
    found = {name.removeprefix("textfeature_x_"): n for name, n in baked.iloc[0].items() if n}
    assert found == {
        "n_words": 13,
        "n_uq_words": 12,
        "n_charS": 44,
        "n_uq_charS": 29,
        "n_digits": 2,
        "n_hashtags": 2,
        "n_uq_hashtags": 1,
        "n_mentions": 1,
        "n_uq_mentions": 1,
        "n_commas": 1,
        "n_periods": 2,
        "n_exclaims": 1,
        "n_extraspaces": 1,
        "n_caps": 6,
        "n_lowers": 24,
        "n_urls": 1,
        "n_uq_urls": 1,
        "n_nonasciis": 1,
        "n_puncts": 8,
        "first_person": 1,
        "first_personp": 2,
        "second_personp": 1,
    }
    assert baked.shape == (3, 26)
    assert not baked.iloc[1:].any(axis=None)


def test_a_users_functions_take_the_place_of_ours():
    rec = tokenized(["Ab-cd", None], custom_token=lambda text: text.split("-"))
    assert tokens(rec.step_stem("x", custom_stemmer=lambda word: word[0])) == [["A", "c"], []]
    rec = start(["abc", None]).step_textfeature("x", extract_functions={"size": len})
    assert rec.prep().juice()["textfeature_x_size"].tolist() == [3, 0]


def test_a_function_may_run_between_the_steps_on_tokens():
    rec = start(["a b", "c"], n=[1, 2]).step_tokenize("x").step_mutate(m=lambda d: d["n"] + 1)
    assert rec.step_tf("x").prep().bake(pd.DataFrame({"x": ["c"], "n": [5]}))["m"].tolist() == [6]


def test_normalization_joins_spellings_that_training_never_saw():
    rec = start(["schön", "sch\u00adÖN", None])
    rec = rec.step_text_normalization("x", normalization_form="nfkc_casefold")
    prepared = rec.step_dummy("x", one_hot=True).prep()
    baked = prepared.bake(pd.DataFrame({"x": ["scho\u0308n"]}))
    assert baked.to_dict("list") == {"x_schön": [1]}


def test_cleaned_levels_stay_distinct():
    levels = ["New York", "new-york", "São Paulo", "5% off", "camelCase", "東京", "?"]
    prepared = start(levels).step_clean_levels("x").prep()
    expected = ["new_york", "new_york_2", "sao_paulo", "x5_percent_off", "camel_case", "東京", "x"]
    assert prepared.juice()["x"].tolist() == expected
    assert prepared.bake(pd.DataFrame({"x": ["new-york"]}))["x"].tolist() == ["new_york_2"]
    assert dict(prepared.tidy(1)[["original", "value"]].to_numpy())["5% off"] == "x5_percent_off"


@pytest.mark.parametrize("documents", [[None, None], ["", "?"], ["a\0b", "a\ud800b"]])
def test_strange_documents_pass_through_every_step(documents):
    frame = pd.DataFrame({"x": pd.Series([*documents, ""], dtype=object)})
    rec = tb.recipe("~ x", frame).step_textfeature("x", keep_original_cols=True).step_tokenize("x")
    rec = rec.step_stopwords("x").step_stem("x").step_ngram("x", min_num_tokens=1)
    for counted in (rec.step_tokenfilter("x").step_tfidf("x"), rec.step_texthash("x")):
        prepared = pickle.loads(pickle.dumps(counted.prep()))
        assert len(prepared.bake(frame.head(0))) == 0
        assert not prepared.bake(pd.DataFrame({"x": [np.nan]})).any(axis=None)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: start(SMALL).step_tf("x").prep(), "Add step_tokenize"),
        (lambda: start(SMALL, n=1).step_tokenize("n").prep(), "takes nominal columns"),
        (lambda: tokenized().step_normalize("x").prep(), "'x'.* tokens"),
        (lambda: tokenized(token="tweets"), "`token`"),
        (lambda: tokenized(options={"n": 2}), "`options` takes"),
        (lambda: tokenized(token="ngrams", options={"n": 2, "n_min": 3}), "at most `n`"),
        (lambda: tokenized(custom_token=str.lower).prep(), "must return a list"),
        (lambda: tokenized().step_ngram("x", num_tokens=2, min_num_tokens=3), "at most"),
        (lambda: tokenized().step_stopwords("x", language="english"), "no stop list"),
        (lambda: tokenized().step_stopwords("x", custom_stopword_source="the"), "list of tokens"),
        (lambda: tokenized().step_stem("x", options={"language": "frnch"}), "mean 'french'"),
        (lambda: tokenized().step_tokenfilter("x", min_times=5, percentage=True), "from 0 to 1"),
        (lambda: tokenized().step_tf("x").show_tokens("x"), "does not end with tokens"),
        (lambda: start(SMALL).step_textfeature("x", extract_functions="n_word"), "'n_words'"),
        (lambda: start(SMALL).step_novel("x").step_tokenize("x").prep(), "as a level"),
    ],
)
def test_a_mistake_gets_an_error_that_names_it(build, message):
    with pytest.raises(tb.TidyboostError, match=message):
        build()


def test_bake_selects_columns_of_tokens_by_their_type():
    table = pd.DataFrame({"x": SMALL, "g": list("uvuvuv")})
    prepared = tb.recipe("~ .", table).step_tokenize("x").prep()
    for data in (None, table, table.head(0)):
        assert list(prepared.bake(data, tb.all_tokenized())) == ["x"]
        assert list(prepared.bake(data, tb.all_nominal())) == ["g"]


def test_rewritten_text_has_only_the_levels_of_its_own_rows():
    table = pd.DataFrame({"x": pd.Categorical(["b", "B", None, "a"], ["z", "b", "B", "a"])})
    rec = tb.recipe("~ x", table).step_mutate(low="tolower(x)", long='paste(x, "!")')
    juiced = rec.prep().juice()
    assert juiced["low"].cat.categories.tolist() == ["a", "b"]
    assert juiced["low"].cat.codes.tolist() == [1, 1, -1, 0]
    assert juiced["long"].tolist() == ["b !", "B !", "NA !", "a !"]


def test_a_printed_step_counts_the_columns_that_it_has_no_room_for():
    table = pd.DataFrame(np.eye(57)).add_prefix("x")
    rec = tb.recipe("~ .", table).step_center(*table).step_scale(tb.any_of(list(table)))
    assert repr(rec).count("'x7' and 49 more)") == 2
    assert rec.code().count('"x56"') == 2
