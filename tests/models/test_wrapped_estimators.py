"""Estimators that wrap others, read text or come from the boosting libraries."""

import re

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import config_context
from sklearn import ensemble as en
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFECV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import tidyboost as tb

RNG, N = np.random.default_rng(3), 120
X = pd.DataFrame({"a": RNG.normal(size=N), "b": RNG.normal(size=N)})
SIZE = pd.Series(RNG.choice(["<5", "5-9", "10+"], N, p=[0.6, 0.3, 0.1]))
Y = X.a - X.b + 2 * (SIZE == "10+") + RNG.normal(size=N)
CLASS = pd.Series(pd.Categorical(np.where(Y > 0, "up", "down"), ["up", "down"]))
WEIGHTS = RNG.integers(1, 9, N).astype(float)
MOODS = [f"Parcel {i} came {'early' if up else 'late'}" for i, up in enumerate(Y > 0)]
TEXT = X.assign(note=[*MOODS[:-1], MOODS[0].upper()], y=CLASS)


def reloaded(model, path):
    model.save(path / "model.zip")
    with pytest.raises(tb.SavedFileError) as refusal:
        tb.load(path / "model.zip")
    listed = str(refusal.value).partition("trusted=")[2]
    return tb.load(path / "model.zip", trusted=re.findall("'(.+?)'", listed))


def scaled(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: en.VotingRegressor([("one", inner), ("none", "drop")]),
        lambda inner: TransformedTargetRegressor(inner),
        lambda inner: make_pipeline(make_pipeline(TransformedTargetRegressor(inner))),
        lambda inner: GridSearchCV(inner, {}, scoring="neg_mean_absolute_error", cv=2),
        lambda inner: MultiOutputRegressor(inner),
    ],
)
def test_weights_reach_the_wrapped_model_and_no_transformer(wrap, tmp_path):
    alone = (
        Ridge(300).fit(X, Y, WEIGHTS),
        scaled(Ridge(300)).fit(X, Y, ridge__sample_weight=WEIGHTS),
    )
    for direct in alone:
        model = tb.from_sklearn(wrap(clone(direct))).fit_xy(X, Y, case_weights=WEIGHTS)
        np.testing.assert_allclose(model.predict(X)[".pred"], direct.predict(X))
    assert reloaded(model, tmp_path).predict(X).equals(model.predict(X))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: en.StackingClassifier([("one", inner)], cv=2),
        lambda inner: en.VotingClassifier([("one", inner)], voting="soft"),
        lambda inner: CalibratedClassifierCV(inner, cv=2),
        lambda inner: GridSearchCV(en.StackingClassifier([("one", inner)], cv=2), {}, cv=2),
        lambda inner: en.VotingClassifier(
            [("one", inner), ("ada", en.AdaBoostClassifier(n_estimators=2, random_state=1))],
            voting="soft",
        ),
        lambda inner: en.BaggingClassifier(inner, 2, random_state=1),
    ],
)
def test_a_wrapped_pipeline_is_weighted_as_its_bare_classifier_is(wrap):
    direct = wrap(LogisticRegression()).fit(X, CLASS, sample_weight=WEIGHTS)
    spec = tb.from_sklearn(wrap(make_pipeline(LogisticRegression())))
    predicted = spec.fit_xy(X, CLASS, case_weights=WEIGHTS).predict(X, "prob")
    np.testing.assert_allclose(predicted[".pred_up"], direct.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "estimator",
    [OneVsRestClassifier(LogisticRegression()), RFECV(LogisticRegression(), cv=2)],
    ids=["one against the rest", "elimination"],
)
@pytest.mark.parametrize("routing", [False, True])
def test_weights_go_where_only_routing_takes_them(estimator, routing):
    with config_context(enable_metadata_routing=routing):
        model = tb.from_sklearn(estimator).fit_xy(X, CLASS, case_weights=WEIGHTS)
    direct = LogisticRegression().fit(X, CLASS, WEIGHTS).predict_proba(X)[:, 1]
    np.testing.assert_allclose(model.predict(X, "prob")[".pred_up"], direct, atol=1e-6)


def test_weights_are_refused_by_the_name_of_the_part_that_takes_none():
    stack = en.StackingRegressor([("line", RidgeCV()), ("near", scaled(KNeighborsRegressor()))])
    for spec in (tb.from_sklearn(stack), tb.bagging(tb.from_sklearn(stack))):
        with pytest.raises(tb.SpecError, match="KNeighborsRegressor cannot use case weights"):
            spec.fit_xy(X, Y, case_weights=WEIGHTS)


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(enable_categorical=False, n_estimators=3, random_state=1),
        LGBMClassifier(n_estimators=3, verbose=-1, random_state=1),
        CatBoostClassifier(3, verbose=0, random_seed=1, allow_writing_files=False),
    ],
    ids=type,
)
def test_a_boosting_librarys_classifier_gives_what_it_gives_alone(estimator, tmp_path):
    x = X.assign(size=SIZE)
    model = tb.from_sklearn(estimator).fit_xy(x, CLASS, case_weights=WEIGHTS)
    levels = model.engine_fit.input_pipeline.encoder.levels["size"]
    matrix = np.column_stack([X, *(level == SIZE for level in levels)])
    direct = clone(estimator).fit(matrix, (CLASS == "up") * 1, sample_weight=WEIGHTS)
    predicted, up = model.augment(x), direct.predict_proba(matrix)[:, 1]
    np.testing.assert_allclose(predicted[".pred_up"], up, atol=1e-6)
    assert list(predicted[".pred_class"] == "up") == list(up > 0.5)
    assert len(model.vi()) == 5
    assert reloaded(model, tmp_path).augment(x).equals(predicted)


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize("y", [CLASS, Y > 0, (Y > 0) + 1], ids=["text", "logical", "numbers"])
def test_catboost_takes_its_own_parameters_and_levels(y, tmp_path):
    spec = tb.from_sklearn(CatBoostClassifier(cat_features=["size"]), iterations=5, verbose=0)
    model, new = spec.fit_xy(X.assign(size=SIZE), y), X.assign(size=["new", None] * (N // 2))
    assert (model.predict(new)[".pred_class"].astype(str) == y.astype(str)).mean() > 0.7
    assert reloaded(model, tmp_path).augment(new).equals(model.augment(new))


def test_text_is_read_as_it_is_in_a_fit_a_search_an_ensemble_and_a_loaded_model(tmp_path):
    columns = make_column_transformer((TfidfVectorizer(), "note"), remainder="passthrough")
    pipeline = make_pipeline(columns, LogisticRegression())
    spec, new = tb.from_sklearn(pipeline), X[:3].assign(note=["so early", "late again", None])
    direct = pipeline.fit(TEXT.drop(columns="y"), CLASS).predict_proba(new.fillna(""))[:, 1]
    vote = tb.voting({"text": spec})
    recipe = tb.recipe("y ~ .", TEXT).step_center("a").step_mutate(a=f"a + {X.a.mean()}")
    for model in (spec.fit("y ~ .", TEXT), vote.fit("y ~ .", TEXT), spec.fit(recipe, TEXT)):
        for each in (model, reloaded(model, tmp_path)):
            np.testing.assert_allclose(each.predict(new, "prob")[".pred_up"], direct, atol=1e-6)
    stack = tb.stacking({"bag": tb.bagging(spec, times=2)}, v=2)
    results = stack.fit_resamples("y ~ note", tb.vfold_cv(TEXT, v=2, seed=1), metrics=tb.accuracy)
    assert results.collect_metrics()["mean"].item() > 0.95


def test_a_leading_vectorizer_gets_the_one_column_of_text():
    spec = tb.from_sklearn(make_pipeline(TfidfVectorizer(), LogisticRegression()))
    predicted = spec.fit("y ~ note", TEXT).predict({"note": ["early", "late"]})
    assert list(predicted[".pred_class"]) == ["up", "down"]
    with pytest.raises(tb.SpecError, match="one column of text"):
        spec.fit("y ~ .", TEXT)


def test_only_the_text_that_it_reads_is_spared_the_check_for_misreading():
    lengths = FunctionTransformer(lambda text: text.fillna("").str.len().to_frame())
    columns = make_column_transformer((lengths, "code"), (OneHotEncoder(), ["price"]))
    spec = tb.from_sklearn(make_pipeline(columns, LinearRegression()))
    data = pd.DataFrame({"code": ["1,5", "22,5", "333,5"] * 2, "price": "low", "y": [3, 4, 5] * 2})
    model = spec.fit("y ~ .", data)
    assert model.predict({"code": "4444,5", "price": "low"})[".pred"].item() == pytest.approx(6)
    with pytest.raises(tb.DataError, match=r"^Column 'price' is text"):
        spec.fit("y ~ .", data.assign(price=data.code))


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()], ids=type)
def test_a_level_that_an_encoder_refuses_is_the_average_training_row(encoder):
    x = X.assign(size=SIZE, side=np.where(X.a > 1, "far", "near"))
    columns = make_column_transformer((encoder, ["size", "side"]), remainder="passthrough")
    pipeline = make_pipeline(columns, LinearRegression())
    model, row = tb.from_sklearn(pipeline).fit_xy(x, Y), x.assign(a=0.0, b=0.0)
    new = row[:3].assign(size=["new", None, "10+"], side=["near", "odd", "near"])
    pipeline.fit(x, Y)
    expected = [row.assign(side="near"), row, row.assign(size="10+", side="near")]
    with pytest.warns(tb.TidyboostWarning, match="average training row: 'new'.*'odd'"):
        predicted = model.predict(new)[".pred"]
    np.testing.assert_allclose(predicted, [pipeline.predict(each).mean() for each in expected])


@pytest.mark.filterwarnings("ignore:Levels not seen")
@pytest.mark.parametrize(
    ("steps", "given"),
    [
        ([OneHotEncoder(handle_unknown="ignore"), LogisticRegression()], "new"),
        ([SimpleImputer(strategy="most_frequent"), OneHotEncoder(), LogisticRegression()], "<5"),
        ([en.HistGradientBoostingClassifier(max_iter=2)], "new"),
    ],
)
def test_an_estimator_keeps_its_own_way_with_unseen_levels(steps, given):
    x, pipeline = SIZE.astype("category").to_frame("size"), make_pipeline(*steps)
    predicted = tb.from_sklearn(pipeline).fit_xy(x, CLASS).predict({"size": "new"}, "prob")
    direct = pipeline.fit(x, CLASS).predict_proba(pd.DataFrame({"size": [given]}, dtype="category"))
    assert predicted[".pred_up"].item() == pytest.approx(direct[0, 1])


@pytest.mark.parametrize("kind", [object, "category", "string"])
def test_a_selector_finds_labels_whatever_type_it_asks_for(kind):
    columns = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include=kind)),
        ("passthrough", make_column_selector(dtype_include="number")),
    )
    x, spec = X.assign(size=SIZE), tb.from_sklearn(make_pipeline(columns, LinearRegression()))
    expected = tb.linear_reg().fit_xy(x, Y).predict(x)
    np.testing.assert_allclose(spec.fit_xy(x, Y).predict(x), expected, atol=1e-8)


def test_levels_are_one_hot_unless_every_member_takes_categoricals():
    members = [("boost", en.HistGradientBoostingRegressor(max_iter=2)), ("line", Ridge())]
    vote, x = en.VotingRegressor(members), X.assign(size=SIZE)
    dummies = pd.get_dummies(x, dtype=float)
    predicted = tb.from_sklearn(vote).fit_xy(x, Y).predict(x)[".pred"]
    np.testing.assert_allclose(predicted, vote.fit(dummies, Y).predict(dummies))


def test_only_trees_are_given_other_units():
    tree = DecisionTreeRegressor(max_depth=4, random_state=1)
    seconds = pd.DataFrame({"t": np.arange(N) + 1.7e9})
    y, since = np.sin(np.arange(N) / 9), seconds - 1.7e9
    for estimator in (tree, GridSearchCV(make_pipeline(tree), {}), scaled(tree)):
        predicted = tb.from_sklearn(estimator).fit_xy(seconds, y).predict(seconds)[".pred"]
        np.testing.assert_allclose(predicted, clone(tree).fit(since, y).predict(since))
    mixed = en.VotingRegressor([("tree", tree), ("line", Ridge(1e-14))])
    predicted = tb.from_sklearn(mixed).fit_xy(X * 1e-8, Y).predict(X * 1e-8)[".pred"]
    np.testing.assert_allclose(predicted, mixed.fit(X * 1e-8, Y).predict(X * 1e-8))


@pytest.mark.parametrize(("shift", "scale"), [(1e7, 1), (0, 2.0**-14)])
def test_a_plain_booster_is_the_same_in_any_units_of_the_outcome(shift, scale):
    spec = tb.from_sklearn(XGBRegressor(n_estimators=5, max_depth=2))
    moved = spec.fit_xy(X, Y * scale + shift).predict(X)
    np.testing.assert_allclose((moved - shift) / scale, spec.fit_xy(X, Y).predict(X), atol=1e-3)
