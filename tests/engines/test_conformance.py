"""What every engine promises. A newly registered engine is tested without being listed here."""

import pickle
import threading
from contextlib import nullcontext
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

import tidyboost as tb
from tidyboost.engines.registry import ENGINES
from tidyboost.fitting.training import native_data
from tidyboost.protocols.booster import Booster
from tidyboost.runtime.context import CancelledError, FitContext

QUICK = {"trees": 12, "learn_rate": 0.3, "penalty": 0.01}
PATH_VALUES = {
    "trees": [1, 4, 12],
    "times": [1, 3, 5],
    "neighbors": [1, 4, 9],
    "penalty": [0.0, 0.003, 0.1, 50.0],
    "min_n": [3, 20],
    "tree_depth": [1, 4],
    "cost_complexity": [0.0, 0.05],
}


def registered():
    for model, engines in ENGINES.items():
        for engine in engines:
            spec = getattr(tb, model)(engine=engine)
            known = spec.load_engine().native_names
            quick = {name: value for name, value in QUICK.items() if name in known}
            yield f"{model}-{engine}", spec.set_args(**quick)


SPECS = {
    **dict(registered()),
    "bag_tree-rpart": tb.bag_tree(min_n=20),  # weights cannot move a leaf of one row
    "bagging-forest": tb.bagging(
        tb.rand_forest(trees=3).set_engine("ranger", importance="impurity"),
        times=4,
        sample_size=0.9,
        mtry=3,
    ),
    "voting-soft": tb.voting({"tree": tb.decision_tree(), "near": tb.nearest_neighbor()}),
    "stacking-default": tb.stacking({"tree": tb.decision_tree(), "plane": tb.svm_linear()}, v=3),
    "from_sklearn-tree": tb.from_sklearn(ExtraTreeRegressor(min_samples_leaf=3)),
    "from_sklearn-pipeline": tb.from_sklearn(make_pipeline(SimpleImputer(), LogisticRegression())),
}
OUTCOMES = {"number": "regression", "two": "classification", "three": "classification"}
CASES = {
    f"{name}-{outcome}": (spec.set_mode(mode), outcome)
    for name, spec in SPECS.items()
    for outcome, mode in OUTCOMES.items()
    if mode in spec.modes and mode in spec.load_engine().modes
    if (spec.model, outcome) != ("logistic_reg", "three")
}


def cases(keep=lambda spec, outcome: True):
    return pytest.mark.parametrize("case", [name for name, case in CASES.items() if keep(*case)])


every_case = cases()
# What does not depend on the outcome is tried with one: the last that the engine takes.
_LAST = {name.rpartition("-")[0]: name for name in CASES}
every_engine = pytest.mark.parametrize("case", _LAST.values())
every_booster = cases(lambda spec, _: isinstance(spec.load_engine(), Booster))


def table(outcome, rows=150, seed=0):
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(rows, 2)).round(3), columns=["signal", "noise"])
    x["kind"] = generator.choice(["low", "mid", "top"], rows)
    score = 2 * x["signal"] + (x["kind"] == "top") + generator.normal(size=rows)
    labels = {"two": ["no", "yes"], "three": ["a", "b", "c"]}.get(outcome)
    return x.assign(y=pd.qcut(score, len(labels), labels).astype(str) if labels else score)


def answers(model, new):
    """Every column that the model predicts."""
    predicted = model.augment(new.drop(columns="y", errors="ignore"))
    return predicted[[name for name in predicted if str(name).startswith(".pred")]]


@cache
def fitted(case):
    spec, outcome = CASES[case]
    model, new = spec.fit("y ~ .", table(outcome), seed=0), table(outcome, 60, seed=1)
    return model, new, answers(model, new)


@pytest.fixture(scope="module", autouse=True)
def free_the_models():
    yield
    fitted.cache_clear()


@every_case
def test_it_learns_and_leaves_no_output_or_file(case, capfd, tmp_path, monkeypatch):
    (spec, outcome), (model, new, predicted) = CASES[case], fitted(case)
    monkeypatch.chdir(tmp_path)
    capfd.readouterr()
    again = spec.fit("y ~ .", table(outcome), seed=0)

    assert_frame_equal(answers(again, new), predicted, check_exact=True)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    if outcome == "number":
        assert np.corrcoef(predicted[".pred"], new["y"])[0, 1] > 0.6
        return
    assert (predicted[".pred_class"] == new["y"]).mean() > 1.4 / new["y"].nunique()
    assert_frame_equal(model.predict(new), predicted[[".pred_class"]])
    if spec.load_engine().gives_probabilities(spec.engine_args()):
        chances = model.predict(new, type="prob")
        np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-6)
        assert (chances >= 0).all(axis=None)
        assert (chances.idxmax(axis=1) == ".pred_" + new["y"]).mean() > 1.4 / new["y"].nunique()


@every_case
def test_a_row_is_predicted_alike_however_it_arrives(case):
    model, new, predicted = fitted(case)
    reordered = new.iloc[::-1, ::-1].assign(extra=1)
    reordered["kind"] = pd.Categorical(reordered["kind"], ["top", "other", "low", "mid"])

    assert_frame_equal(answers(model, reordered), predicted[::-1])
    assert_frame_equal(answers(model, new[7:8]), predicted[7:8])
    assert_frame_equal(answers(model, new[:0]), predicted[:0])
    assert_frame_equal(answers(pickle.loads(pickle.dumps(model)), new), predicted)


@every_case
def test_weights_reach_the_fit_or_are_refused(case):
    (spec, outcome), (_, new, predicted) = CASES[case], fitted(case)
    data = table(outcome)
    favoured = data["y"] > 1 if outcome == "number" else data["y"] == data["y"].min()
    data["w"], weights = np.where(favoured, 8.0, 1.0), tb.importance_weights("w")
    if not spec.load_engine().takes_weights:
        with pytest.raises(tb.SpecError, match="cannot use case weights"):
            spec.fit("y ~ .", data, case_weights=weights)
        return
    weighted = answers(spec.fit("y ~ .", data, case_weights=weights, seed=0), new)

    def leaning(frame):
        column = frame.get(".pred", frame.get(f".pred_{data['y'].min()}"))
        return (frame[".pred_class"] == data["y"].min() if column is None else column).mean()

    assert leaning(weighted) > leaning(predicted)


@cases(lambda spec, outcome: outcome == "three" and spec.load_engine().takes_weights)
def test_a_class_with_no_weight_is_never_predicted(case):
    spec, data = CASES[case][0], table("three")
    model = spec.fit_xy(data.drop(columns="y"), data["y"], case_weights=1.0 * (data["y"] != "b"))
    predicted = model.predict(data)[".pred_class"]

    assert "b" not in set(predicted)
    assert (predicted == data["y"])[data["y"] != "b"].mean() > 0.8


@every_engine
def test_missing_values_are_used_or_refused_by_name(case):
    (spec, outcome), (model, new, predicted) = CASES[case], fitted(case)
    supports_missing = spec.load_engine().supports_missing

    def holed(data):
        return data.assign(
            signal=data["signal"].mask(data.index % 9 == 0),
            kind=data["kind"].mask(data.index % 11 == 0),
        )

    whole, got = holed(new).notna().all(axis=1), answers(model, holed(new))
    assert_frame_equal(got[whole], predicted[whole])
    assert (got.notna().all(axis=1) == (supports_missing or holed(new)["signal"].notna())).all()
    with (
        nullcontext()
        if supports_missing
        else pytest.raises(tb.DataError, match=r"'signal'.*missing")
    ):
        assert answers(spec.fit("y ~ .", holed(table(outcome))), holed(new)).notna().all(axis=None)


@cases(lambda _, outcome: outcome == "two")
def test_either_class_can_be_the_event(case):
    _, new, predicted = fitted(case)
    model = CASES[case][0].set_args(event_level="yes").fit("y ~ .", table("two"), seed=0)
    assert (model.predict(new)[".pred_class"] == predicted[".pred_class"]).mean() > 0.9


@every_engine
def test_an_unseen_level_is_missing_with_one_warning(case):
    model, new, _ = fitted(case)
    strange = new.index < 5
    with pytest.warns(tb.TidyboostWarning, match="'odd'") as caught:
        got = answers(model, new.assign(kind=new["kind"].mask(strange, "odd")))

    assert len(caught) == 1
    assert_frame_equal(got, answers(model, new.assign(kind=new["kind"].mask(strange))))


@every_engine
def test_odd_names_and_categoricals_change_nothing(case):
    (spec, outcome), (_, new, predicted) = CASES[case], fitted(case)
    names = {"signal": 'a [b] <{"c": 1}, $', "noise": "a_z\n", "kind": "é z"}
    data = table(outcome).astype({"kind": "category"}).rename(columns=names)
    model = spec.fit("y ~ .", data, seed=0)

    assert_frame_equal(answers(model, new.rename(columns=names)), predicted)
    assert model.extract_fit_engine() is not None


@cases(lambda _, outcome: outcome == "three")
def test_a_class_absent_from_a_fold_keeps_its_column(case):
    spec, _ = CASES[case]
    data = table("three").sort_values("y", key=lambda y: y == "b", ignore_index=True)
    split = tb.initial_time_split(data, prop=0.6)
    predicted = spec.last_fit("y ~ .", split, metrics=tb.accuracy).extract_workflow().augment(data)

    assert list(predicted[".pred_class"].cat.categories) == ["a", "b", "c"]
    assert (predicted[".pred_class"] == data["y"])[data["y"] != "b"].mean() > 0.8
    assert (predicted.get(".pred_b", np.zeros(1)) == 0).all()


@every_engine
def test_importance_finds_the_signal_or_is_refused(case):
    model, *_ = fitted(case)
    try:
        importance = model.vi()
    except tb.SpecError as error:
        assert "importance" in str(error)
        return
    assert importance["Variable"][0] == "signal"


@cases(lambda spec, _: spec.load_engine().path_params(spec.engine_args()))
def test_scores_along_a_path_equal_separate_fits_on_any_number_of_workers(case):
    spec, outcome = CASES[case]
    folds = tb.vfold_cv(table(outcome), v=2)
    grid = {name: PATH_VALUES[name] for name in spec.load_engine().path_params(spec.engine_args())}
    marked = spec.set_args(**dict.fromkeys(grid, tb.tune()))
    metric = tb.rmse if outcome == "number" else tb.brier_class

    def scores(**options):
        control = tb.control_grid(**options)
        results = marked.tune_grid("y ~ .", folds, grid=grid, metrics=metric, control=control)
        return results.collect_metrics(summarize=False)

    # With `extract`, each candidate has a fit of its own.
    assert_frame_equal(scores(n_jobs=2), scores(n_jobs=1, extract=bool), rtol=1e-6)


@every_booster
def test_early_stopping_keeps_the_best_round(case, capfd):
    spec, outcome = CASES[case]
    data, watching = table(outcome), spec.set_args(learn_rate=0.6, validation=0.3)
    model = watching.set_args(trees=150, stop_iter=4).fit("y ~ .", data)
    losses = model.validation_log["loss"]
    shorter = watching.set_args(trees=model.best_iteration).fit("y ~ .", data)

    assert capfd.readouterr().out == ""
    assert len(losses) == model.best_iteration + 4
    assert losses.argmin() + 1 == model.best_iteration
    assert_frame_equal(answers(model, data), answers(shorter, data), atol=1e-6)


@every_booster
def test_a_growing_model_can_be_followed_and_cancelled(case, monkeypatch):
    spec, outcome = CASES[case]
    engine, seen = spec.load_engine(), []

    def spy(*given):
        seen.extend(given)
        return native_data(*given)

    monkeypatch.setattr("tidyboost.fitting.training.native_data", spy)
    model = spec.set_args(trees=100).fit("y ~ .", table(outcome, 80))
    _, stage, args, run = seen
    data, predict, early = engine.prepare(stage.train, args, run), None, {}
    for state, grown in engine.rounds(data, stage.train, args, run):
        predict = predict or engine.staged_predictor(state, stage.train, run)
        early[grown] = predict(grown)

    assert max(early) == 100
    for count in (min(early), 100):
        whole = engine.predict(engine.cut(model.engine_fit.state, count), stage.train, FitContext())
        np.testing.assert_allclose(early[count].estimate, whole.estimate, atol=1e-6)
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        engine.fit(data, stage.train, {**args, "trees": 100_000}, replace(run, cancel=cancel))


@pytest.mark.parametrize("name", dict(registered()))
def test_arguments_have_ranges_and_misspelt_ones_are_refused(name):
    spec = SPECS[name]
    usable = [main for main in spec.args if main in spec.load_engine().native_names]
    marked = spec.set_args(**dict.fromkeys(usable, tb.tune()))

    assert all(tunable.parameter for tunable in marked.tunables())
    assert spec.engine in set(tb.show_engines(spec.model)["engine"])
    with pytest.raises(tb.SpecError, match="no argument 'num_treees'"):
        spec.set_args(num_treees=3)
