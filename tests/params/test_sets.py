import numpy as np
import pytest

import tidyboost as tb
from tidyboost.params.placeholders import find_tunables

RANGES = tb.parameters(tb.mtry(), rate=tb.learn_rate())


def test_parameters_come_singly_in_lists_in_dicts_and_from_other_sets():
    assert tb.parameters([tb.mtry()], {"rate": tb.learn_rate()}) == RANGES
    assert tb.parameters(RANGES, tb.tune("c", range=(1, 2))).ids == ("mtry", "rate", "c")
    assert tb.extract_parameter_dials(RANGES, "rate") == tb.learn_rate()
    assert (len(RANGES), "rate" in RANGES, "learn_rate" in RANGES) == (2, True, False)


def test_update_and_finalize_return_new_sets_in_both_forms():
    expected = tb.parameters(tb.mtry((1, 6)), rate=tb.learn_rate())
    predictors = np.zeros((2, 6))
    assert RANGES.update(mtry=tb.mtry((1, 6))) == expected
    assert tb.update(RANGES, {"mtry": tb.tune(range=(1.0, 6.0))}) == expected
    assert RANGES.finalize(predictors) == tb.finalize(RANGES, x=predictors) == expected
    assert RANGES.needs_columns and not expected.needs_columns


def test_param_info_overrides_only_the_ranges_that_it_has():
    expected = RANGES.update(mtry=tb.mtry((2, 3)))
    for given in (tb.parameters(tb.mtry((2, 3))), {"mtry": tb.mtry((2, 3))}, [tb.mtry((2, 3))]):
        assert RANGES.overridden_by(given) == expected
    assert RANGES.overridden_by(None) == RANGES


def test_two_placeholders_with_one_id_are_refused_with_the_remedy():
    placeholders = [
        *find_tunables({"neighbors": tb.tune()}, {}, "recipe", "step_smote"),
        *find_tunables({"neighbors": tb.tune()}, {}, "model_spec", "nearest_neighbor"),
    ]
    with pytest.raises(tb.SpecError, match=r'step_smote.*nearest_neighbor.*tune\("other"\)'):
        tb.ParameterSet.of(placeholders)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: RANGES.update(mtyr=tb.mtry()), "Did you mean 'mtry'"),
        (lambda: RANGES.update(mtry=(1, 5)), "must be a parameter"),
        (lambda: RANGES.update(tb.mtry((1, 5))), "Name each range"),
        (lambda: RANGES.overridden_by([tb.trees()]), "No parameter called 'trees'"),
        (lambda: tb.parameters(tb.trees), r"Call it: trees\(\)"),
        (lambda: tb.parameters(tb.trees(), tb.trees()), "Two parameters"),
        (lambda: tb.parameters(tb.tune(range=(1, 2))), "needs an id"),
        (lambda: tb.update({}, a=1), "changes a parameter set"),
        (lambda: tb.finalize("mtry", np.zeros((1, 1))), "finalize_workflow"),
    ],
)
def test_misuse_of_a_set_says_what_to_do(call, message):
    with pytest.raises(tb.SpecError, match=message):
        call()
