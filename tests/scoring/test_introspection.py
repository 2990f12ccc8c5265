import inspect
import pickle
import pydoc

import pytest
from sklearn.metrics import make_scorer

import tidyboost as tb

NAMES = [name for name in tb.scoring.__all__ if not inspect.isclass(getattr(tb, name))]


@pytest.mark.parametrize("name", NAMES)
def test_help_shows_the_name_the_signature_and_the_arguments(name):
    function = getattr(tb, name)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert f"\n{name}(" in shown
    assert all(f"{argument}: " in shown for argument in inspect.signature(function).parameters)


def test_a_signature_has_only_the_arguments_that_the_metric_accepts():
    common = ["truth", "estimate", "na_rm", "case_weights"]
    assert list(inspect.signature(tb.rmse_vec).parameters) == common
    assert list(inspect.signature(tb.kap_vec).parameters) == [*common, "event_level", "weighting"]
    tweaked = inspect.signature(tb.metric_tweak("f2", tb.f_meas, beta=2, estimator="micro"))
    assert [tweaked.parameters[name].default for name in ("beta", "estimator")] == [2, "micro"]


def test_a_users_metric_gets_the_same_help_with_or_without_a_docstring():
    @tb.numeric_metric(direction="minimize")
    def plain(y, fit, w, power=2, **rest):
        return abs(y - fit).max() ** power

    assert list(inspect.signature(plain.vec).parameters)[-1] == "power"
    assert "case_weights: " in plain.__doc__
    assert tb.Metric.__doc__.startswith("A measure")


def test_a_vector_form_pickles_and_serves_scikit_learn():
    assert pickle.loads(pickle.dumps(tb.mae_vec))([1, 2], [1, 4]) == 1
    assert "mae_vec" in repr(make_scorer(tb.mae_vec))
