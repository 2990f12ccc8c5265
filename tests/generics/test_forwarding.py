"""Function forms and spec forms show their method's help, and explain R's older calls."""

import inspect
import re
from pathlib import Path

import pytest

import tidyboost as tb

SINE = tb.datasets.sine()
RECIPE, SPEC, FOLDS = tb.recipe("Y ~ X", SINE), tb.linear_reg(), tb.vfold_cv(SINE, v=2, seed=1)
SEARCHES = [n for n in tb.generics.__all__ if re.fullmatch("tune_.*|fit_resamples|last_fit", n)]


def parameters(function):
    return list(inspect.signature(function).parameters)


def test_a_shared_verb_shows_its_main_class_and_names_the_others():
    assert parameters(tb.fit) == ["x", "data", "group", "ordered", "seed"]
    assert "`ModelSpec.fit`" in tb.fit.__doc__
    assert parameters(tb.predict)[1:3] == ["new_data", "type"]
    assert "`FittedStack.predict`" in tb.predict.__doc__


def test_the_stub_types_exactly_the_verbs_that_checkers_do_not_see():
    folder = Path(tb.generics.__file__).parent
    stub, code = ((folder / name).read_text("utf-8") for name in ("shared.pyi", "verbs.py"))
    typed = re.findall(r"^(?:def )?([a-z]\w+)(?:\(| =)", stub, re.MULTILINE)
    assert set(typed) == set(re.findall(r"^    (\w+) = function_form", code, re.MULTILINE))


@pytest.mark.parametrize("name", SEARCHES)
def test_a_specs_search_takes_a_preprocessor_and_then_a_workflows_arguments(name):
    method = getattr(SPEC, name)
    assert parameters(method) == ["preprocessor", *parameters(getattr(tb.workflow(), name))]
    assert method.__name__ == name
    assert method.__doc__.splitlines()[0] == getattr(tb, name).__doc__.splitlines()[0]


@pytest.mark.parametrize("name", SEARCHES)
def test_rs_older_argument_orders_say_what_to_write(name):
    with pytest.raises(tb.SpecError, match=rf"Write {name}\(spec, recipe, "):
        getattr(tb, name)(RECIPE, model=SPEC, resamples=FOLDS)
    with pytest.raises(tb.SpecError, match=rf"Write {name}\(spec, 'Y ~ X', "):
        getattr(tb, name)("Y ~ X", SPEC, FOLDS)


@pytest.mark.parametrize(
    "call",
    [
        lambda: tb.add_recipe(tb.workflow(), RECIPE, blueprint=None),
        lambda: tb.workflow().add_formula("Y ~ X", blueprint=None),
        lambda: tb.workflow().add_variables("Y", "X", blueprint=None),
        lambda: tb.workflow().add_model(SPEC, formula="Y ~ X"),
        lambda: SPEC.set_engine("glmnet", thresh=1e-7),
        lambda: tb.logistic_reg().set_engine("glmnet", family="binomial"),
        lambda: tb.rand_forest().set_engine("ranger", **{"keep.inbag": True}),
        lambda: tb.decision_tree().set_engine("rpart", model=True),
    ],
)
def test_an_argument_that_only_r_needs_is_explained(call):
    with pytest.raises(tb.SpecError, match="Leave R's"):
        call()
