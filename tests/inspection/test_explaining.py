import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit, softmax
from sklearn import inspection
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.inspection import perturbation

D = garden(200).astype({"b": float}).assign(b=lambda d: d["b"].mask(d.index % 17 == 0))
CLASSES = two_classes(200).assign(y=lambda d: d["y"] == "high")
THREE = garden(200).assign(y=lambda d: pd.qcut(d["y"], 3, ["x", "y", "z"]))
MODEL = regressor().fit("y ~ .", D)


class Regressor(RegressorMixin, BaseEstimator):
    """Shows a fitted model to scikit-learn through `predict` alone."""

    def __init__(self, model):
        self.model, self.fitted_ = model, True

    def fit(self, x, y):
        return self

    def predict(self, x):
        return self.model.predict(x)[".pred"].to_numpy()


class Classifier(ClassifierMixin, BaseEstimator):
    __init__, fit, classes_ = Regressor.__init__, Regressor.fit, np.array([False, True])

    def predict(self, x):
        return self.model.predict(x)[".pred_class"].to_numpy(bool)

    def predict_proba(self, x):
        return self.model.predict(x, type="prob").to_numpy()


def recipe_model():
    recipe = tb.recipe("y ~ .", D).step_impute_mean("b").step_dummy("soil")
    return tb.workflow(recipe.step_pca(tb.all_predictors(), num_comp=3), tb.linear_reg()).fit(D)


def thresholded():
    tailor = tb.tailor().adjust_probability_threshold(0.2)
    return tb.workflow("y ~ .", classifier()).add_tailor(tailor).fit(CLASSES)


@pytest.fixture(params=[2**20, 1300, 1])
def _any_blocks(request, monkeypatch):
    monkeypatch.setattr(perturbation, "_MAX_CELLS", request.param)


@pytest.mark.usefixtures("_any_blocks")
@pytest.mark.parametrize(
    ("make", "data", "metric", "scoring"),
    [
        (lambda: MODEL, D, None, "neg_root_mean_squared_error"),
        (recipe_model, D, "mae", "neg_mean_absolute_error"),
        (
            lambda: tb.logistic_reg().fit("y ~ I(a^2) + a * b + soil", CLASSES),
            CLASSES,
            None,
            "roc_auc",
        ),
        (thresholded, CLASSES, tb.f_meas, "f1"),
    ],
)
def test_permutation_importance_equals_scikit_learns(make, data, metric, scoring):
    model, x = make(), data.drop(columns="y")
    estimator = (Regressor if data is D else Classifier)(model)
    peer = inspection.permutation_importance(
        estimator, x, data["y"], scoring=scoring, n_repeats=3, random_state=7
    )
    table = model.vi(method="permute", train=data, metric=metric, nsim=3, seed=7)
    assert table["Importance"].is_monotonic_decreasing
    table = table.set_index("Variable").loc[x.columns]
    assert table["Importance"].to_numpy() == pytest.approx(peer.importances_mean)
    assert table["StDev"].to_numpy() == pytest.approx(peer.importances.std(axis=1, ddof=1))


def test_frequency_weights_weigh_importance_and_dependence():
    data, x = D.assign(n=D.index % 3), D.drop(columns="y")
    model = tb.workflow("y ~ .", regressor()).add_case_weights(tb.frequency_weights("n")).fit(data)
    options = {"sample_weight": data["n"].to_numpy()}
    peer = inspection.permutation_importance(
        Regressor(model), x, D["y"], scoring="r2", n_repeats=1, random_state=0, **options
    )
    found = model.vi(method="permute", train=data, metric=tb.rsq_trad, sort=False)
    assert found["Importance"].to_numpy() == pytest.approx(peer.importances_mean)
    expected = np.average(model.predict(D.assign(a=1))[".pred"], weights=data["n"])
    assert model.partial_dependence(data, "a", grid=[1])[".yhat"].item() == pytest.approx(expected)


def test_the_table_can_be_ranked_scaled_and_cut():
    options = {"method": "permute", "train": D}
    full = MODEL.vi(**options)
    assert full["Variable"].tolist() == ["a", "soil", "b"]
    assert MODEL.vi(**options, rank=True, sort=False)["Importance"].tolist() == [1, 3, 2]
    assert MODEL.vi(**options, scale=True)["Importance"][0] == pytest.approx(100)
    assert_frame_equal(MODEL.vi(**options, num_features=2), full[:2])
    assert_frame_equal(MODEL.vi(**options, feature_names=["soil", "a"]), full[:2])
    assert_frame_equal(
        MODEL.vi(method="permute", train=D.rename(columns={"y": "z"}), target="z"), full
    )
    assert not MODEL.vi(**options, sample_size=50).equals(full)
    tb.set_seed(1)
    assert not MODEL.vi(**options).equals(full)


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost"])
@pytest.mark.parametrize("data", [D, CLASSES, THREE], ids=["numbers", "two", "three"])
def test_shap_values_sum_to_the_margin(engine, data):
    spec = (regressor if data is D else classifier)(trees=12, stop_iter=2, learn_rate=0.9)
    model = spec.set_engine(engine).fit("y ~ .", data)
    values = tb.shap_values(model, data[::-1])
    margin = values.sum(axis=1, numeric_only=True).to_numpy()
    expected = model.predict(data[::-1], type=None if data is D else "prob")
    if data is CLASSES:
        assert values[".level"].astype(bool).all()
        margin, expected = expit(margin), expected[".pred_True"]
    elif data is THREE:
        assert values[".level"][:3].tolist() == ["x", "y", "z"]
        margin = softmax(margin.reshape(-1, 3), axis=1)
    assert margin.ravel() == pytest.approx(np.ravel(expected), abs=1e-5)
    assert values.index.unique().equals(data.index[::-1])
    table = model.vi(method="shap", train=data).set_index("Variable")["Importance"]
    assert table.to_dict() == pytest.approx(values[table.index].abs().mean().to_dict())


@pytest.mark.usefixtures("_any_blocks")
@pytest.mark.parametrize("column", ["a", "b", "soil"])
@pytest.mark.parametrize(("make", "data"), [(recipe_model, D), (thresholded, CLASSES)])
def test_partial_dependence_equals_scikit_learns(make, data, column):
    model, x = make(), data.drop(columns="y").astype({"b": float, "soil": object})
    found = tb.partial_dependence(model, data, column, grid_resolution=9)
    values = {column: np.asarray(found[column])}
    estimator = (Regressor if data is D else Classifier)(model)
    peer = inspection.partial_dependence(estimator, x, [column], custom_values=values)
    assert found[".yhat"].to_numpy() == pytest.approx(peer["average"][0])
    grids = {"a": np.linspace(*data["a"].quantile([0.05, 0.95]), 9), "b": range(9)}
    assert found[column].tolist() == list(grids.get(column, ["clay", "Loam", "sand"]))


@pytest.mark.parametrize("formula", ["y ~ soil + b + a", "y ~ a + I(a^2)", "y ~ a * b"])
def test_partial_dependence_on_a_fine_grid_is_the_mean_prediction(formula):
    model = regressor(trees=20).fit(formula, D)
    grid = np.unique(np.r_[D["a"], np.linspace(-3, 3, 400)])
    found = model.partial_dependence(D, "a", grid=grid)
    every = D.drop(columns="a").merge(pd.DataFrame({"a": grid}), how="cross")
    expected = model.predict(every)[".pred"].groupby(every["a"]).mean()
    assert found[".yhat"].to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-12)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ plot + a:plot + b + idle + soil"])
@pytest.mark.parametrize("largest", [5, np.inf])
def test_permutation_copes_with_repeated_missing_and_infinite_values(formula, largest):
    data = D.assign(plot=[f"p{row % 30}" for row in range(200)], idle=np.arange(200.0) % 2)
    data["y"] += 9 * (data["plot"] == "p7")
    model = regressor(trees=4, tree_depth=3).fit(formula, data)
    data.loc[:5, "plot"], data.loc[3:9, "idle"], data.loc[11, "idle"] = None, np.nan, largest
    x = data.drop(columns="y")

    def score(model, x, y):
        return -np.nanmean(abs(model.predict(x) - y))

    peer = inspection.permutation_importance(
        Regressor(model), x, data["y"], scoring=score, n_repeats=2, random_state=3
    )
    table = model.vi(method="permute", train=data, metric="mae", nsim=2, seed=3)
    found = table.set_index("Variable")["Importance"][x.columns].to_numpy()
    assert found == pytest.approx(peer.importances_mean, abs=1e-12)
    found = model.partial_dependence(data, "plot")
    expected = [model.predict(data.assign(plot=each))[".pred"].mean() for each in found["plot"]]
    assert found[".yhat"].to_numpy() == pytest.approx(expected, rel=1e-12)


def test_dependence_at_earlier_rounds_equals_that_of_separate_fits():
    found = classifier(trees=9).fit("y ~ .", THREE).partial_dependence(THREE, "b", trees=[9, 2])
    assert found.columns.tolist() == ["b", "trees", ".level", ".yhat"]
    for trees, rows in found.groupby("trees"):
        alone = classifier(trees=trees).fit("y ~ .", THREE).partial_dependence(THREE, "b")
        assert_frame_equal(rows.drop(columns="trees").reset_index(drop=True), alone)


def test_dependence_takes_dates_logicals_missing_values_and_models_without_probabilities():
    data = CLASSES.assign(day=pd.date_range("2020-01-01", periods=200), wet=CLASSES["b"] > 4)
    recipe = tb.recipe("y ~ a + day + wet", data).step_mutate(a="a * ifelse(wet, 1, 2)")
    recipe = recipe.step_date("day", features="doy").step_rm("day")
    model = tb.workflow(recipe, tb.svm_linear("classification")).fit(data)
    data.loc[:9, "a"] = np.nan
    for column in ("day", "wet"):
        found = model.partial_dependence(data, column, grid_resolution=3)
        for value, share in zip(found[column], found[".yhat"], strict=True):
            classes = model.predict(data.assign(**{column: value}))[".pred_class"].dropna()
            assert share == pytest.approx(classes.astype(bool).mean())


def test_plots_draw_any_names():
    names = {"a": "$\\frac{ cost $ of " + "a very long name " * 4, "soil": "__import__('os')"}
    data = THREE.rename(columns=names)
    model = classifier().fit("y ~ .", data)
    shuffled = {"method": "permute", "train": data, "nsim": 4, "all_permutations": True}
    plots = [
        model.vip(geom="boxplot", aesthetics={"colour": "black"}, **shuffled),
        tb.autoplot(model.partial_dependence(data, names["a"], trees=[1, 5])),
        tb.autoplot(model.partial_dependence(data, names["soil"])),
    ]
    for plot in plots:
        plot.draw()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: MODEL.vi(method="permute"), "Give train=data"),
        (lambda: MODEL.vi(train=D), "no use with method='model'"),
        (lambda: MODEL.vi(method="permute", train=D, nsims=2), "Did you mean 'nsim'"),
        (lambda: MODEL.vi(method="permute", train=D.drop(columns="y")), "no outcome 'y'"),
        (lambda: MODEL.vi(method="permute", train=D.drop(columns="a")), "'a'"),
        (lambda: MODEL.vi(method="permute", train=D[:0]), "no rows"),
        (lambda: MODEL.vi(method="permute", train=D, metric="roc_auc"), "for classification"),
        (lambda: MODEL.vi(method="permute", train=D, metric=[tb.mae, tb.rmse]), "one metric"),
        (lambda: MODEL.vi(feature_names=["soil"]), "Did you mean 'soil"),
        (lambda: recipe_model().vi(method="shap", train=D), "works for any model"),
        (lambda: MODEL.vip(geom="violin"), "several shuffles"),
        (lambda: MODEL.vip(aesthetics={"fil": "red"}), "have no 'fil'"),
        (lambda: MODEL.partial_dependence(D, "soils"), "Did you mean 'soil'"),
        (lambda: MODEL.partial_dependence(D, "a", grid=5), "grid_resolution"),
        (lambda: MODEL.partial_dependence(D, "soil", grid=["peat"]), "did not hold"),
        (lambda: MODEL.partial_dependence(D.assign(a=np.nan), "a"), "has no values"),
        (lambda: MODEL.partial_dependence(D, "a", trees=[6]), "fitted with trees=5"),
    ],
)
def test_mistakes_are_refused_with_a_remedy(action, message):
    with pytest.raises(tb.TidyboostError, match=message):
        action()


@pytest.mark.parametrize(
    ("verb", "argument"), [("vi", "pred_wrapper"), ("vip", "pred_wrapper"), ("augment", "type")]
)
def test_an_argument_that_only_r_needs_is_explained(verb, argument):
    rows = [D] if verb == "augment" else []
    with pytest.raises(tb.SpecError, match=f"Leave R's `{argument}` out of {verb}"):
        getattr(MODEL, verb)(*rows, **{argument: "prob"})
    with pytest.raises(tb.SpecError, match=f"Leave R's `{argument}` out of {verb}"):
        getattr(tb, verb)(MODEL, *rows, **{argument: "prob"})
