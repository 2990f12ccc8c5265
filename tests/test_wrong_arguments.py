"""An argument of the wrong type gives one of tidyboost's errors, or does no harm."""

import inspect
from contextlib import suppress

import numpy as np
import pytest

import tidyboost as tb
from tests.samples import garden

D = garden(20)
MODEL = tb.linear_reg().fit("y ~ a", D)
RECIPE = tb.recipe("y ~ .", D)
WRONG = [None, "zz", -1, np.nan, [1, "a"], {"q": []}, object(), D, np.ones((1, 2)), 10**400, len]

CALLS = [
    *((f, [], {"match": "a"}) for f in (tb.starts_with, tb.contains, tb.matches, tb.has_role)),
    *((f, [], {"data": D}) for f in (tb.initial_split, tb.vfold_cv, tb.sliding_window)),
    *((f, [], {}) for f in (tb.boost_tree, tb.control_bayes, tb.tune)),
    *((f, [], {"members": {"a": tb.linear_reg()}}) for f in (tb.voting, tb.stacking)),
    *((f, ["a"], {}) for f in (RECIPE.step_log, RECIPE.step_range, RECIPE.update_role)),
    (tb.linear_reg().translate, [], {}),
    (tb.workflow(RECIPE).extract_recipe, [], {}),
    (tb.workflow(RECIPE).extract_parameter_dials, [], {"parameter": "a"}),
    (tb.ranking_metric, [], {"direction": "maximize"}),
    (MODEL.predict, [], {"new_data": D}),
]


@pytest.mark.parametrize(("verb", "first", "named"), CALLS, ids=[c[0].__name__ for c in CALLS])
def test_only_our_own_errors_come_out(verb, first, named):
    for parameter in inspect.signature(verb).parameters.values():
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            for wrong in WRONG:
                with suppress(tb.TidyboostError):
                    repr(verb(*first, **named | {parameter.name: wrong}))
