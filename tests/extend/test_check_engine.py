"""`check_engine` passes sound engines, and names the promise that a faulty one breaks."""

import os
import threading
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import tidyboost as tb
from tests.extend.examples import LinearBooster, Ridge, register_smoother, ridge
from tidyboost.extend import Engine, EngineCheckError, Prediction, check_engine, engine_checks

pytestmark = pytest.mark.usefixtures("own_registry")


def test_sound_engines_pass_and_leave_the_random_stream_alone():
    tb.register_engine("boost_tree", "steps", LinearBooster)
    for spec in (ridge(), register_smoother()(bandwidth=1), tb.boost_tree(engine="steps")):
        check_engine(spec)
    rows = tb.initial_split(tb.datasets.sine()).assessment_rows
    tb.set_seed(0)
    assert (tb.initial_split(tb.datasets.sine()).assessment_rows == rows).all()


def fit_then(action):
    """A `fit` that also calls `action(data)`, and adds the result to its state."""
    return lambda self, data, *rest: (*Ridge.fit(self, data, *rest), action(data))


def adding(noise):
    def predict(self, state, rows, context):
        return Prediction(Ridge.predict(self, state, rows, context).estimate + noise(state, rows))

    return predict


def off_the_path(self, state, rows, points, context):
    return ((position, self.predict(state, rows, context)) for position in range(len(points)))


RANDOM = {"fit": fit_then(lambda _: np.random.random()), "predict": adding(lambda s, _: s[2])}
PATH = {"path_params": lambda self, args: ["penalty"], "predict_path": off_the_path}


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("learns", {"predict": adding(lambda _, rows: 50 * rows.matrix()[:, 1])}, "correlation"),
        ("is_reproducible_and_quiet", RANDOM, "context.seed"),
        ("is_reproducible_and_quiet", {"fit": fit_then(lambda _: print("hi"))}, "printed 'hi"),
        ("is_reproducible_and_quiet", {"fit": fit_then(lambda _: os.write(2, b"C"))}, "printed"),
        ("is_reproducible_and_quiet", {"fit": fit_then(lambda _: Path("log").touch())}, "wrote"),
        ("reuses_prepared_data", {"fit": fit_then(lambda data: data[2].fill(0))}, "Copy"),
        ("predicts_each_row_alone", {"predict": adding(lambda _, rows: len(rows))}, "one row"),
        ("pickles", {"fit": fit_then(lambda _: threading.Lock())}, "locks"),
        ("saves", {"fit": fit_then(lambda _: make_dataclass("S", [])())}, "state_classes"),
        ("uses_or_refuses_weights", {"takes_weights": True}, "takes_weights = False"),
        ("uses_or_refuses_missing_values", {"supports_missing": True}, "supports_missing"),
        ("gives_or_refuses_importance", {"importance": lambda *_: np.arange(4.0)}, "ranks"),
        ("path_equals_separate_fits", PATH, "scores differ"),
    ],
)
def test_a_broken_promise_is_named(name, overrides, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(EngineCheckError, match=message):
        engine_checks(ridge(**overrides))[f"{name}-number"]()


def test_every_fault_is_listed_once():
    with pytest.raises(EngineCheckError, match=r"(?s)Case weights must.*NaN"):
        check_engine(ridge(takes_weights=True, supports_missing=True))
    with pytest.raises(EngineCheckError) as caught:
        check_engine(ridge(fit=lambda *_: 1 / 0))
    assert str(caught.value).count("ZeroDivisionError") == 1


def test_the_checks_follow_the_specs_modes():
    def outcomes(spec, **options):
        return {name.partition("-")[2] for name in engine_checks(spec, **options)}

    assert outcomes(tb.decision_tree()) == {"number", "two", "three"}
    assert outcomes(tb.decision_tree("classification"), multiclass=False) == {"two"}
    for wrong in (Ridge, tb.linear_reg(penalty=tb.tune(), engine="glmnet")):
        with pytest.raises(tb.SpecError, match="must be a model that uses the engine"):
            check_engine(wrong)


class ExtraTrees(Engine):
    """Fully grown trees, which reproduce their training rows whatever the weights."""

    name, passes_weights = "extra", True

    def prepare(self, train, args, context):
        return train.matrix()

    def fit(self, data, train, args, context):
        forest = ExtraTreesRegressor if train.mode == "regression" else ExtraTreesClassifier
        weights = train.weights if self.passes_weights else None
        return forest(5, random_state=context.seed).fit(data, train.y, weights)

    def predict(self, state, rows, context):
        if rows.mode == "regression":
            return Prediction(state.predict(rows.matrix()))
        return Prediction.of_probabilities(state.predict_proba(rows.matrix()))


def checks_of(base, model="rand_forest", **overrides):
    tb.register_engine(model, "mine", type("Mine", (base,), overrides))
    return engine_checks(getattr(tb, model)(engine="mine"))


@pytest.mark.parametrize("outcome", ["number", "two", "three"])
def test_fully_grown_trees_pass_only_if_they_use_weights(outcome):
    name = f"uses_or_refuses_weights-{outcome}"
    checks_of(ExtraTrees)[name]()
    with pytest.raises(EngineCheckError, match="did not move"):
        checks_of(ExtraTrees, passes_weights=False)[name]()


def test_a_state_that_needs_trust_is_compared_after_loading():
    def fit(self, *args):
        state = ExtraTrees.fit(self, *args)
        fitted.append(state)
        return state

    def predict(self, state, rows, context):
        prob = state.predict_proba(rows.matrix())
        return Prediction.of_probabilities(prob if state in fitted else prob[:, ::-1])

    fitted = []
    checks_of(ExtraTrees)["saves-three"]()
    with pytest.raises(EngineCheckError, match="predicts differently"):
        checks_of(ExtraTrees, fit=fit, predict=predict)["saves-three"]()


@pytest.mark.parametrize(("base", "method"), [(Ridge, "fit"), (LinearBooster, "rounds")])
def test_a_crash_in_training_is_not_blamed_on_predict(base, method):
    with pytest.raises(EngineCheckError, match="must fit a small table") as caught:
        checks_of(base, "boost_tree", **{method: lambda *_: 1 / 0})["learns-number"]()
    assert "predict" not in str(caught.value)


def test_a_booster_that_yields_copies_of_its_state_is_told_not_to():
    def rounds(self, *args):
        return ((list(state), count) for state, count in LinearBooster.rounds(self, *args))

    with pytest.raises(EngineCheckError, match="same state object"):
        checks_of(LinearBooster, "boost_tree", rounds=rounds)["predicts_while_growing-number"]()
