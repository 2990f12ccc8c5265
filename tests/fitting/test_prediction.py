import pickle

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.samples import classifier, garden, regressor, two_classes
from tidyboost.data.prediction import Prediction

D, C = garden().set_axis(range(240, 0, -2)), two_classes()


def test_augment_adds_predictions_and_residuals_where_it_can():
    model = regressor().fit("y ~ .", D)
    augmented = model.augment(D)
    assert list(augmented) == [".pred", ".resid", *D]
    pd.testing.assert_frame_equal(augmented[D.columns], D)
    np.testing.assert_allclose(augmented[".resid"], D["y"] - model.predict(D)[".pred"])
    assert list(model.augment(D.drop(columns="y"))) == [".pred", "a", "b", "soil"]


def test_augment_takes_new_classes_and_missing_outcomes():
    new = C.head(3).assign(y=["mid", None, "low"])
    augmented = classifier().fit("y ~ .", C).augment(new)
    assert list(augmented)[:3] == [".pred_class", ".pred_high", ".pred_low"]
    pd.testing.assert_frame_equal(augmented[new.columns], new)


def test_augment_never_overwrites_a_column():
    with pytest.raises(tb.DataError, match=r"already has a column '\.resid'"):
        regressor().fit("y ~ .", D).augment(D.assign(**{".resid": 0}))


def test_a_type_that_the_mode_lacks_is_refused():
    with pytest.raises(tb.SpecError, match="'numeric', not 'prob'"):
        regressor().fit("y ~ .", D).predict(D, type="prob")


def test_fit_xy_takes_frames_and_arrays():
    x = D[["a", "b"]]
    expected = regressor().fit("y ~ a + b", D).predict(D).to_numpy()
    for given, y in [(x, D["y"]), (x, D[["y"]]), (x.to_numpy(), D["y"].tolist())]:
        model = regressor().fit_xy(given, y)
        np.testing.assert_array_equal(model.predict(given), expected)
        np.testing.assert_array_equal(model.predict(x.to_numpy()), expected)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (D[["a"]], D["y"][:5], "one value for each of the 120 rows"),
        (D[["a"]], D["y"].sort_index(), "another order"),
        (D, D["y"], "among the predictors"),
        (D["a"].to_numpy(), D["y"], "rows and columns"),
    ],
)
def test_fit_xy_refuses_what_does_not_line_up(x, y, message):
    with pytest.raises(tb.DataError, match=message):
        regressor().fit_xy(x, y)


def test_multi_predict_equals_separate_fits():
    path = classifier(trees=9).fit("y ~ .", C).multi_predict(C[5:9], "prob", trees=[9, 1, 4])
    assert list(path) == [".row", "trees", ".pred_high", ".pred_low"]
    assert path[".row"].tolist() == np.repeat(range(4), 3).tolist()
    for trees, part in path.groupby("trees"):
        alone = classifier(trees=trees).fit("y ~ .", C).predict(C[5:9], "prob")
        pd.testing.assert_frame_equal(part[alone.columns], alone)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"trees": [6]}, "fitted with trees=5"),
        ({"trees": [0]}, "`trees` must be a whole number"),
        ({"trees": []}, "no values"),
        ({"tree": [1]}, "Did you mean 'trees'"),
    ],
)
def test_multi_predict_refuses_what_the_fit_cannot_tell(values, message):
    with pytest.raises(tb.SpecError, match=message):
        regressor().fit("y ~ .", D).multi_predict(D, **values)


def test_a_fitted_model_pickles():
    model = classifier(trees=50, stop_iter=3).fit("y ~ log(b + 1) + soil * a", C)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.best_iteration == model.best_iteration
    pd.testing.assert_frame_equal(copy.augment(C), model.augment(C))


def test_sampling_follows_the_last_seed_and_leaves_the_stream_alone():
    def predictions(**seed):
        return regressor(sample_size=0.5).fit("y ~ .", D, **seed).predict(D)

    tb.set_seed(4)
    first, again, rows = predictions(), predictions(), tb.initial_split(D).analysis_rows
    assert first.equals(again)
    assert rows.tolist() == tb.initial_split(D, seed=4).analysis_rows.tolist()
    tb.set_seed(5)
    assert not first.equals(predictions())
    assert first.equals(predictions(seed=4))


@pytest.mark.parametrize("levels", [3, 40, 300])
def test_a_long_table_is_predicted_in_runs_as_the_library_predicts_it_whole(levels, monkeypatch):
    monkeypatch.setattr("tidyboost.data.design_matrix._PART_CELLS", 1)
    monkeypatch.setattr("tidyboost.data.design_matrix._CHUNK_CELLS", 1)
    rng = np.random.default_rng(0)
    codes, a = rng.integers(levels, size=9001), rng.normal(size=9001)
    table = pd.DataFrame({"g": pd.Categorical(codes), "a": a, "y": (a + codes % 2).round() % 3})
    model = tb.boost_tree("classification", trees=3).fit("y ~ .", table[:4000])
    expected = model.extract_fit_engine().inplace_predict(np.c_[np.eye(levels)[codes], a])
    assert np.array_equal(model.predict(table, type="prob"), expected)
    assert np.array_equal(model.predict(table)[".pred_class"], expected.argmax(axis=1))


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda n: Prediction(np.zeros(n, int)), r"no `prob`.*gives_probabilities"),
        (lambda n: Prediction.of_event(np.full(n, 3.2), 0), "outside 0 to 1"),
        (lambda n: Prediction.of_probabilities(np.full(n, 0.5)), "of_event"),
    ],
)
def test_missing_or_impossible_probabilities_are_refused(predict, message, monkeypatch):
    table = two_classes()
    model = tb.logistic_reg().fit("y ~ a", table)
    engine = type(model.engine_fit.engine)
    monkeypatch.setattr(engine, "predict", lambda self, state, rows, context: predict(len(rows)))
    with pytest.raises(tb.FitError, match=message):
        model.predict(table, type="prob")
