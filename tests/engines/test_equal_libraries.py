"""Engines that wrap a library give what the library gives when it is called directly."""

import subprocess
import sys

import catboost as cb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree

import tidyboost as tb
from tests.tables import read

CREDIT = read("credit_data")[:600]
LEVELS = ["Home", "Marital", "Records", "Job"]
NUMBERS = ["Seniority", "Time", "Age", "Expenses", "Amount"]
OUTCOMES = {"Price": "regression", "Status": "classification", "Job": "classification"}

every_outcome = pytest.mark.parametrize("outcome", OUTCOMES)


def problem(outcome, columns):
    """Rows, their predictors with levels as codes, and the outcome as engines code it."""
    data = CREDIT[[*dict.fromkeys([*columns, outcome])]].dropna(subset=outcome)
    coded = data.copy()
    for name in data.select_dtypes(exclude="number"):
        coded[name] = pd.Categorical(data[name]).codes
    return data, coded.drop(columns=outcome), coded[outcome]


def ours(model, data):
    kind = "prob" if model.outcome.levels else "numeric"
    return model.predict(data, kind).to_numpy().squeeze()


def theirs(library, x):
    return library.predict_proba(x) if hasattr(library, "predict_proba") else library.predict(x)


def event_as_one(y):
    """With two classes, a booster's 1 is the first level, so its columns come back reversed."""
    return (1 - y, lambda p: p[:, ::-1]) if y.nunique() == 2 else (y, np.asarray)


@every_outcome
def test_lightgbm_with_levels_missing_values_and_sampling(outcome):
    data, x, y = problem(outcome, [*NUMBERS, *LEVELS, "Income"])
    spec = tb.boost_tree(OUTCOMES[outcome], trees=20, min_n=9, mtry=3, sample_size=0.7)
    model = spec.set_engine("lightgbm", random_state=4, reg_lambda=2).fit(f"{outcome} ~ .", data)

    x, (y, order) = x.mask(x < 0), event_as_one(y)
    kind = lgb.LGBMRegressor if outcome == "Price" else lgb.LGBMClassifier
    direct = kind(
        n_estimators=20, min_child_samples=9, feature_fraction_bynode=3 / x.shape[1], n_jobs=1,
        subsample=0.7, subsample_freq=1, random_state=4, reg_lambda=2, verbose=-1,
    ).fit(x, y, categorical_feature=[name for name in LEVELS if name in x])  # fmt: skip
    np.testing.assert_allclose(ours(model, data), order(theirs(direct, x)), atol=1e-9)
    extracted = model.extract_fit_engine()
    assert extracted.feature_name() == list(x)
    np.testing.assert_allclose(extracted.predict(x), direct.booster_.predict(x))


@pytest.mark.parametrize(
    "native",
    [
        {"objective": "poisson"},
        {"boosting": "rf", "subsample": 0.6},
        {"min_gain_to_split": 1e7, "subsample": 0.5},  # some rounds find no split
    ],
)
def test_lightgbm_paths_with_other_links_and_stalled_rounds(native):
    data, *_ = problem("Price", NUMBERS)
    spec = tb.boost_tree("regression", trees=30).set_engine("lightgbm", **native)
    path = spec.fit("Price ~ .", data).multi_predict(data, trees=[3, 17, 30])
    for trees, rows in path.groupby("trees"):
        alone = spec.set_args(trees=trees).fit("Price ~ .", data)
        np.testing.assert_allclose(rows[".pred"], ours(alone, data))


def test_a_lightgbm_alias_is_the_setting_itself():
    with pytest.raises(tb.SpecError, match="same setting"):
        tb.boost_tree(min_n=5).set_engine("lightgbm", min_child_samples=9)
    spec = tb.boost_tree().set_engine("lightgbm", n_estimators=7, device="cuda")
    assert spec.translate() == {"num_iterations": 7, "device_type": "cuda"}


@every_outcome
def test_catboost_with_levels_and_missing_values(outcome):
    data, x, y = problem(outcome, [*NUMBERS, *LEVELS, "Income"])
    spec = tb.boost_tree(OUTCOMES[outcome], trees=15, tree_depth=3)
    model = spec.set_engine("catboost", random_seed=4).fit(f"{outcome} ~ .", data)

    kind = cb.CatBoostRegressor if outcome == "Price" else cb.CatBoostClassifier
    y, order = event_as_one(y)
    direct = kind(15, 0.03, 3, random_seed=4, verbose=False, allow_writing_files=False)
    direct.fit(x, y, cat_features=[name for name in LEVELS if name in x])
    np.testing.assert_allclose(ours(model, data), order(theirs(direct, x)))
    np.testing.assert_allclose(theirs(model.extract_fit_engine(), x), theirs(direct, x))


def test_catboost_scores_short_and_long_fits_as_it_would_alone():
    data, *_ = problem("Status", NUMBERS)
    spec = tb.boost_tree("classification", engine="catboost", tree_depth=2, trees=tb.tune())
    split, metric = tb.initial_split(data[:200]), tb.brier_class
    shared = spec.tune_grid(
        "Status ~ .", split, grid={"trees": [30, 199, 200, 210]}, metrics=metric
    )
    for trees, mean in shared.collect_metrics()[["trees", "mean"]].itertuples(index=False):
        alone = spec.set_args(trees=trees).fit_resamples("Status ~ .", split, metrics=metric)
        assert mean == pytest.approx(alone.collect_metrics()["mean"][0])


@pytest.mark.parametrize("argument", [{"min_n": 80}, {"sample_size": 0.4}, {"mtry": 1}])
def test_catboost_arguments_that_the_library_would_ignore_take_effect(argument):
    data, *_ = problem("Job", NUMBERS)
    spec = tb.boost_tree("classification", engine="catboost", trees=5)
    mild = {"min_n": 1, "sample_size": 1, "mtry": 5}
    one, other = (spec.set_args(**{k: v[k] for k in argument}) for v in (argument, mild))
    assert not np.allclose(*(ours(each.fit("Job ~ .", data), data) for each in (one, other)))


@pytest.mark.parametrize("weights", [None, 1.0 + np.arange(600) % 3])
@pytest.mark.parametrize(
    ("engine", "native"),
    [
        ("lightgbm", {"metric": "auc"}),
        ("catboost", {"eval_metric": "AUC"}),
        ("catboost", {"eval_metric": "Accuracy"}),
    ],
)
def test_early_stopping_uses_the_metric_that_is_named(engine, native, weights):
    data, x, _ = problem("Status", NUMBERS)
    spec = tb.boost_tree("classification", trees=100, stop_iter=3).set_engine(engine, **native)
    weighted = data.assign(w=1.0 if weights is None else weights)
    kind = None if weights is None else tb.frequency_weights("w")
    model = spec.fit(f"Status ~ {' + '.join(x)}", weighted, case_weights=kind)
    losses = model.validation_log["loss"]
    assert losses.between(-1, -0.3).all()
    assert len(losses) == model.best_iteration + 3


def test_translate_shows_what_catboost_is_given():
    spec = tb.boost_tree("regression", trees=3, min_n=5).set_engine("catboost", device="cpu")
    given = spec.fit("Y ~ X", tb.datasets.sine()).extract_fit_engine().get_params()
    assert spec.translate().items() <= given.items()
    assert spec.translate()["grow_policy"] == "Depthwise"
    assert spec.set_args(device="cuda").translate()["task_type"] == "GPU"


@pytest.mark.parametrize("x", [np.nan, 1.0, "a"])
def test_catboost_says_when_it_has_nothing_to_split_and_so_no_round_to_stop_at(x):
    spec = tb.boost_tree("regression", engine="catboost", trees=10, stop_iter=3)
    with pytest.raises(tb.DataError, match="constant or missing"):
        spec.fit("Y ~ X", tb.datasets.sine().assign(X=x))


def test_catboost_constraints_name_columns():
    data, *_ = problem("Price", ["Amount", "Age"])
    spec = tb.boost_tree("regression", engine="catboost", trees=10)
    model = spec.set_args(monotone_constraints={"Amount": -1}).fit("Price ~ .", data)
    assert (np.diff(ours(model, data.assign(Age=30).sort_values("Amount"))) <= 1e-9).all()


@pytest.mark.parametrize("library", ["lightgbm", "catboost"])
def test_a_missing_library_is_an_error_with_the_install_command(library):
    script = (
        f"import sys; sys.modules[{library!r}] = None; import tidyboost as tb\n"
        f"tb.boost_tree().set_engine({library!r})"
    )
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "MissingExtraError" in errors
    assert f"pip install {library}" in errors


def assert_same_model(spec, direct, outcome, columns=NUMBERS, *, boosted=False):
    data, x, y = problem(outcome, columns)
    y, order = event_as_one(y) if boosted else (y, np.asarray)
    weights = 1.0 + np.arange(len(y)) % 3
    model = spec.set_mode(OUTCOMES[outcome]).set_args(random_state=4)
    model = model.fit_xy(
        data.drop(columns=outcome)[:400], data[outcome][:400], case_weights=weights[:400]
    )
    direct.set_params(random_state=4).fit(x[:400], y[:400], weights[:400])

    np.testing.assert_allclose(ours(model, data), order(theirs(direct, x)), atol=1e-12)
    np.testing.assert_allclose(theirs(model.extract_fit_engine(), x), theirs(direct, x), atol=1e-12)
    importance = model.vi().set_index("Variable")["Importance"][list(x)]
    np.testing.assert_allclose(importance, direct.feature_importances_, atol=1e-9)


def kind_for(outcome, module, stem):
    return getattr(module, stem + ("Regressor" if outcome == "Price" else "Classifier"))


@pytest.mark.parametrize(
    ("outcome", "native"), [*((name, {}) for name in OUTCOMES), ("Status", {"loss": "exponential"})]
)
def test_gradient_boosting(outcome, native):
    spec = tb.boost_tree(trees=25, tree_depth=2, min_n=4, mtry=3, sample_size=0.7)
    direct = kind_for(outcome, ensemble, "GradientBoosting")(
        n_estimators=25, max_depth=2, min_samples_leaf=4, max_features=3, subsample=0.7, **native
    )
    assert_same_model(spec.set_engine("sklearn", **native), direct, outcome, boosted=True)


@every_outcome
def test_adaboost(outcome):
    spec = tb.boost_tree(engine="adaboost", trees=20, tree_depth=2, learn_rate=0.7)
    member = kind_for(outcome, tree, "DecisionTree")(max_depth=2)
    direct = kind_for(outcome, ensemble, "AdaBoost")(member, n_estimators=20, learning_rate=0.7)
    assert_same_model(spec, direct, outcome)


def test_adaboost_stops_at_a_perfect_tree():
    data = pd.DataFrame({"x": range(20), "y": ["a"] * 10 + ["b"] * 10})
    model = tb.boost_tree("classification", engine="adaboost").fit("y ~ x", data)
    assert len(model.extract_fit_engine()) == 1
    assert list(model.multi_predict(data[9:11], trees=[1, 50])[".pred_class"]) == list("aabb")


@pytest.mark.parametrize("engine", ["adaboost", "sklearn"])
def test_the_extracted_booster_is_cut_at_the_best_round(engine):
    data, x, _ = problem("Price", NUMBERS)
    spec = tb.boost_tree("regression", engine=engine, learn_rate=0.8, stop_iter=3)
    model = spec.fit("Price ~ .", data)
    assert len(model.extract_fit_engine()) == model.best_iteration
    np.testing.assert_allclose(model.extract_fit_engine().predict(x), ours(model, data))


@every_outcome
@pytest.mark.parametrize("stem", ["RandomForest", "ExtraTrees"])
def test_forests_with_missing_values(outcome, stem):
    rule = "extratrees" if stem == "ExtraTrees" else None
    spec = tb.rand_forest(trees=8, min_n=6).set_engine("sklearn", splitrule=rule)
    direct = kind_for(outcome, ensemble, stem)(
        8, max_features=2, min_samples_split=7, bootstrap=True
    )
    assert_same_model(spec, direct, outcome, [*NUMBERS, "Income"])


def test_a_tree_is_pruned_relative_to_its_root():
    _, _, y = problem("Price", NUMBERS)
    variance = np.cov(y[:400], aweights=1 + np.arange(400) % 3, ddof=0)
    direct = tree.DecisionTreeRegressor(
        min_samples_split=20, min_samples_leaf=7, ccp_alpha=0.01 * float(variance)
    )
    assert_same_model(tb.decision_tree(engine="sklearn"), direct, "Price")
