"""A model from `register_model` works wherever a built-in one does."""

import inspect

import joblib
import pytest
from pandas.testing import assert_frame_equal

import tidyboost as tb
from tests.extend.examples import Gaussian, Memory, register_smoother
from tidyboost.engines.registry import ENGINES
from tidyboost.extend import register_model

SINE = tb.datasets.sine()
FOLDS = tb.vfold_cv(SINE, v=3, seed=1)


@pytest.fixture
def smoother(own_registry):
    return register_smoother()


def test_its_function_has_a_true_signature(smoother):
    signature = "(mode=None, *, engine='gaussian', bandwidth=None, penalty=None)"
    assert str(inspect.signature(smoother)).startswith(signature)
    assert "bandwidth: A value" in smoother.__doc__
    assert repr(smoother(bandwidth=2)) == "smoother(bandwidth=2).set_engine('gaussian')"
    with pytest.raises(TypeError, match=r"smoother\(\).*'bandwith'"):
        smoother(bandwith=2)
    with pytest.raises(tb.SpecError, match="`penalty` must be a number"):
        smoother(penalty=-1)


def test_its_modes_limit_its_engines(smoother):
    assert tb.show_engines("smoother")["mode"].tolist() == ["classification", "regression"]
    again = register_model("smoother", {}, default_engine="gaussian", modes=["regression"])
    assert tb.show_engines("smoother")["mode"].tolist() == ["regression"] == [again().mode]


def test_it_tunes_over_its_range_on_threads_and_processes(smoother):
    spec = smoother("regression", bandwidth=tb.tune())
    grid = spec.extract_parameter_set_dials().grid_regular(levels=3)
    assert grid["bandwidth"].tolist() == pytest.approx([0.1, 1, 10])
    expected = spec.tune_grid("Y ~ X", FOLDS, grid=3).collect_metrics()
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert_frame_equal(spec.tune_grid("Y ~ X", FOLDS, grid=3).collect_metrics(), expected)
        final = smoother("regression").last_fit("Y ~ X", FOLDS[0]).extract_workflow()
    assert type(final.extract_fit_engine()) is Memory


def test_it_goes_in_ensembles_and_workflow_sets(smoother, tmp_path):
    specs = {"smooth": smoother("regression"), "line": tb.linear_reg()}
    for spec in (tb.bagging(specs["smooth"], times=2), tb.voting(specs), tb.stacking(specs, v=2)):
        model = spec.fit("Y ~ X", SINE)
        model.save(tmp_path / "model.zip")
        assert_frame_equal(tb.load(tmp_path / "model.zip").predict(SINE), model.predict(SINE))
    scored = tb.workflow_set({"x": "Y ~ X"}, specs).workflow_map("fit_resamples", resamples=FOLDS)
    assert scored.rank_results()["model"][0] == "smoother"


def test_it_loads_once_it_is_registered(smoother, tmp_path):
    model = smoother("regression").fit("Y ~ X", SINE)
    model.save(path := tmp_path / "model.zip")
    del ENGINES["smoother"]
    with pytest.raises(tb.SavedFileError, match=r"register_model\('smoother'"):
        tb.load(path)
    register_smoother()
    assert_frame_equal(tb.load(path).predict(SINE), model.predict(SINE), check_exact=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "my model"}, "name for a function"),
        ({"name": "boost_tree"}, "already has boost_tree"),
        ({"name": "voting"}, "already has voting"),
        ({"args": ["size"]}, "must be a dict"),
        ({"args": {"mode": None}}, "cannot be called 'mode'"),
        ({"args": {"lambda": None}}, "cannot be called 'lambda'"),
        ({"args": {"size": (1, 9)}}, r"tune\(range="),
        ({"default_engine": Gaussian}, "name of an engine"),
        ({"modes": "regression"}, "must be a tuple"),
    ],
)
def test_a_faulty_definition_is_refused(change, message, own_registry):
    with pytest.raises(tb.SpecError, match=message):
        register_model(**{"name": "mine", "args": {}, "default_engine": "own"} | change)
    assert "mine" not in ENGINES
