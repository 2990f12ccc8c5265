import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.engines.xgboost.engine import XGBoost

D, C = garden(), two_classes()
X = D.drop(columns="y")


def cannot_apply(estimator):
    reason = "float32 and iterative fits agree with repeated rows to 1e-4, not to the check's 1e-7"
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    return dict.fromkeys(checks, reason) if is_classifier(estimator) else {}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        tb.workflow("y ~ .", regressor(trees=15)).as_sklearn(),
        tb.workflow("y ~ .", classifier(min_n=0)).as_sklearn(),
        tb.workflow("y ~ .", tb.linear_reg()).as_sklearn(),
        tb.workflow("y ~ .", tb.svm_linear("classification")).as_sklearn(),
    ],
    expected_failed_checks=cannot_apply,
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_cross_val_score_on_a_plan_equals_fit_resamples():
    wf, folds = tb.workflow("y ~ .", classifier()), tb.vfold_cv(C, v=3, strata="y")
    theirs = cross_val_score(wf.as_sklearn(), X, C["y"], cv=folds.as_sklearn(), scoring="roc_auc")
    ours = wf.fit_resamples(folds, metrics=tb.roc_auc).collect_metrics(summarize=False)
    np.testing.assert_allclose(theirs, ours[".estimate"])


def test_grid_search_sets_marks_and_main_arguments():
    rec = tb.recipe("y ~ .", D).step_other("soil", threshold=tb.tune()).step_dummy("soil")
    folds, grid = tb.vfold_cv(D, v=3), {"tree_depth": [1, 4], "threshold": [0.01, 0.9]}
    estimator = tb.workflow(rec, regressor()).as_sklearn()
    search = GridSearchCV(estimator, grid, cv=folds.as_sklearn(), scoring="neg_mean_absolute_error")
    search.fit(X, D["y"])
    results = tb.workflow(rec, regressor(tree_depth=tb.tune())).tune_grid(
        folds, grid=grid, metrics=tb.mae
    )
    assert -search.best_score_ == pytest.approx(results.show_best()["mean"][0])
    with pytest.raises(tb.SpecError, match="Did you mean 'tree_depth'"):
        estimator.set_params(tree_dept=1)


@pytest.mark.filterwarnings("ignore::FutureWarning")  # scikit-learn 1.10 renames `C`
@pytest.mark.parametrize(
    "y",
    [
        C["y"].replace("low", "Low"),
        pd.Series(pd.Categorical(C["y"], ["low", "unused", "high"])),
        C["y"] == "low",
        np.where(C["y"] == "low", 7, -1),
    ],
)
def test_classes_and_probabilities_are_in_the_order_of_np_unique(y):
    x, model = X[["a", "b"]], tb.multinom_reg() if hasattr(y, "cat") else tb.logistic_reg()
    ours = tb.workflow("y ~ .", model).as_sklearn().fit(x, y)
    theirs = LogisticRegression(C=1e9, tol=1e-9).fit(x, y)
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(x), theirs.predict(x))


@pytest.mark.parametrize("spec", [classifier(), tb.svm_linear("classification")])
def test_it_works_in_a_pipeline_and_under_calibration(spec):
    pipeline = make_pipeline(StandardScaler(), tb.workflow("y ~ .", spec).as_sklearn())
    calibrated = CalibratedClassifierCV(pipeline, cv=3).fit(X[["a", "b"]], C["y"])
    assert calibrated.score(X[["a", "b"]], C["y"]) > 0.7


def test_a_polars_table_is_matched_by_name():
    estimator = tb.workflow("y ~ .", regressor()).as_sklearn().fit(pl.from_pandas(X), D["y"])
    expected = regressor().fit("y ~ .", D).predict(D)[".pred"]
    np.testing.assert_array_equal(
        estimator.predict(pl.from_pandas(X[["soil", "b", "a"]])), expected
    )


def test_a_transformed_outcome_is_refused_as_scorers_would_mix_scales():
    y = np.exp(D["y"])
    for preprocessor in ("log(y) ~ .", tb.recipe("y ~ a", D).step_log("y")):
        with pytest.raises(tb.SpecError, match="TransformedTargetRegressor"):
            tb.workflow(preprocessor, regressor()).as_sklearn().fit(X, y)
    plain = tb.workflow("y ~ .", regressor()).as_sklearn()
    wrapped = TransformedTargetRegressor(plain, func=np.log, inverse_func=np.exp).fit(X, y)
    np.testing.assert_allclose(
        np.log(wrapped.predict(X)), plain.fit(X, D["y"]).predict(X), atol=1e-5
    )


def test_a_predictor_with_the_outcomes_name_is_not_overwritten():
    with pytest.raises(tb.DataError, match="column 'y'"):
        tb.workflow("y ~ .", regressor()).as_sklearn().fit(X.assign(y=1.0), D["y"])


def test_a_recipe_is_a_transformer():
    rec = tb.recipe("y ~ .", D).step_dummy("soil").step_poly("a", degree=tb.tune())
    pipeline = make_pipeline(rec.as_sklearn(), LinearRegression())
    pipeline.set_params(recipetransformer__degree=3).fit(X[:90], D["y"][:90])
    expected = tb.workflow(rec, tb.linear_reg()).finalize_workflow({"degree": 3}).fit(D[:90])
    np.testing.assert_allclose(pipeline.predict(X[90:]), expected.predict(D[90:])[".pred"])
    assert list(pipeline[0].get_feature_names_out()) == list(pipeline[0].transform(X))


def test_a_transformer_takes_arrays_and_needs_no_outcome():
    x = X[["a", "b"]].to_numpy()
    ours = tb.recipe("y ~ a + b", D).step_center("a", "b").as_sklearn().fit(x).transform(x)
    np.testing.assert_allclose(ours, StandardScaler(with_std=False).fit_transform(x))


def test_a_transformer_gives_training_rows_out_of_fold_encodings():
    table = D.assign(id=[f"k{i}" for i in range(len(D))])
    encoder = tb.recipe("y ~ id", table).step_lencode_glm("id", outcome="y").as_sklearn()
    assert abs(encoder.fit_transform(table[["id"]], D["y"])["id"].corr(D["y"])) < 0.3


def test_a_transformer_refuses_steps_that_change_the_rows():
    with pytest.raises(tb.SpecError, match="step_downsample"):
        tb.recipe("y ~ .", C).step_downsample("y").as_sklearn().fit(X, C["y"])


@pytest.mark.parametrize("x", [X[:50], X[::-1]])
def test_a_splitter_refuses_other_rows(x):
    with pytest.raises(tb.DataError, match=r"plan\.data"):
        tb.vfold_cv(D).as_sklearn().split(x)


@pytest.mark.parametrize(
    ("own", "workers", "threads"), [(None, 1, 8), (None, 2, 1), (3, 2, 3), (-1, 1, 8), (-2, 1, 7)]
)
def test_a_fit_leaves_the_other_workers_their_cores(monkeypatch, own, workers, threads):
    seen, prepare = set(), XGBoost.prepare
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.setattr(XGBoost, "prepare", lambda *a: seen.add(a[-1].threads) or prepare(*a))
    estimator = tb.workflow("y ~ .", regressor()).as_sklearn().set_params(n_jobs=own)
    with joblib.parallel_config(backend="threading"):
        cross_val_score(estimator, X.select_dtypes("number"), D["y"], cv=2, n_jobs=workers)
    assert seen == {threads}


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_count_of_threads_that_is_not_one_is_refused(n_jobs):
    with pytest.raises(tb.SpecError, match="`n_jobs`"):
        tb.workflow("y ~ .", regressor()).as_sklearn().set_params(n_jobs=n_jobs).fit(X, D["y"])
