"""Any scikit-learn estimator works as a spec, and gives what it gives by itself."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeRegressor

import tidyboost as tb
from tests.tables import read

PENGUINS = read("penguins").dropna(ignore_index=True)
X, SEX = PENGUINS[["bill_length_mm", "bill_depth_mm"]], PENGUINS["sex"]
FORMULA = "sex ~ bill_length_mm + bill_depth_mm"


def test_a_search_scores_as_grid_search_cv_does():
    pipeline, folds = make_pipeline(StandardScaler(), SVC()), tb.vfold_cv(PENGUINS, v=3)
    spec = tb.from_sklearn(pipeline, svc__C=tb.tune(range=(0.1, 10), log=True))
    results = spec.tune_grid(FORMULA, folds, grid=3)
    scores = results.collect_metrics().query("`.metric` == 'accuracy'")

    rows = [(split.analysis_rows, split.assessment_rows) for split in folds]
    direct = GridSearchCV(pipeline, {"svc__C": list(scores["svc__C"])}, cv=rows).fit(X, SEX)
    np.testing.assert_allclose(scores["mean"], direct.cv_results_["mean_test_score"])
    best = results.fit_best(metric="accuracy").extract_fit_engine()
    assert best.get_params()["svc__C"] == direct.best_params_["svc__C"]
    assert not hasattr(pipeline[-1], "support_")


def test_a_pipeline_with_its_own_encoder_gets_columns_by_name():
    columns = make_column_transformer(
        (OneHotEncoder(), ["island"]), (StandardScaler(), ["bill_depth_mm"])
    )
    pipeline, weights = make_pipeline(columns, Ridge()), 1.0 + PENGUINS.index % 3
    x, y = PENGUINS[["island", "bill_depth_mm"]], PENGUINS["body_mass_g"]
    model = tb.from_sklearn(pipeline).fit_xy(x, y, case_weights=weights)
    direct = pipeline.fit(x, y, ridge__sample_weight=weights)
    np.testing.assert_allclose(model.predict(x)[".pred"], direct.predict(x))


def test_classes_keep_their_labels_their_order_and_the_estimators_own_rule():
    data = PENGUINS.assign(sex=SEX.astype("category").cat.reorder_categories(["male", "female"]))
    inner = LogisticRegression(class_weight={"male": 3})
    estimator = FixedThresholdClassifier(inner, threshold=0.9)
    predicted = tb.from_sklearn(estimator).fit(FORMULA, data).augment(data)
    estimator.fit(X, SEX)
    np.testing.assert_allclose(
        predicted[[".pred_female", ".pred_male"]], estimator.predict_proba(X)
    )
    assert list(predicted[".pred_class"]) == list(estimator.predict(X))


def test_parameters_are_the_estimators_own_even_under_our_names():
    model = tb.from_sklearn(LinearSVC(), penalty="l1", C=0.001).fit(FORMULA, PENGUINS)
    assert model.extract_fit_engine().penalty == "l1"
    spec = tb.from_sklearn(BaggingRegressor(DecisionTreeRegressor(max_depth=1), 2))
    model = spec.set_args(estimator__max_depth=None).fit("body_mass_g ~ .", PENGUINS)
    assert model.extract_fit_engine().estimators_[0].get_depth() > 1


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: tb.from_sklearn(SVC), "such as SVC"),
        (lambda: tb.from_sklearn(KMeans()), "classifier, regressor"),
        (lambda: tb.from_sklearn(SVC(), c=1), "Did you mean 'C'"),
        (lambda: tb.from_sklearn(SVC()).set_mode("regression"), "classification"),
        (lambda: tb.from_sklearn(SVC(), C=-1).fit(FORMULA, PENGUINS), "'C' parameter"),
        (lambda: tb.from_sklearn(SVC()).fit(FORMULA, PENGUINS).predict(X, "prob"), "no probabil"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(tb.TidyboostError, match=message):
        attempt()


def test_a_mark_inside_the_estimator_is_refused_with_the_way_to_give_it():
    pipeline = make_pipeline(StandardScaler(), SVC(C=tb.tune(range=(1, 2))))
    with pytest.raises(tb.SpecError, match=r"from_sklearn\(estimator, svc__C=tune\(range"):
        tb.from_sklearn(pipeline)


def test_values_with_no_order_cannot_say_which_model_is_simplest():
    spec = tb.from_sklearn(SVR(), gamma=tb.tune(values=["scale", 0.1]))
    results = spec.tune_grid("Y ~ X", tb.vfold_cv(tb.datasets.sine(), v=2, seed=1), grid=2)
    with pytest.raises(tb.SpecError, match="'gamma' have no order"):
        results.select_by_pct_loss("gamma", limit=1e6)
