"""Exposure weights may be fractions, keep their units, and weigh the fit and the scores."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(size=60), "e": rng.uniform(0.05, 0.5, 60)})
DATA["y"] = rng.poisson(DATA["e"] * np.exp(2 + DATA["x"] / 2))
DATA["rate"] = DATA["y"] / DATA["e"]
WEIGHTS = tb.exposure_weights("e")


def test_a_weighted_rate_has_the_estimates_and_errors_of_a_count_with_an_offset():
    rate = tb.poisson_reg().fit("rate ~ x", DATA, case_weights=WEIGHTS).tidy()
    count = tb.poisson_reg().fit("y ~ x + offset(log(e))", DATA).tidy()
    pd.testing.assert_frame_equal(rate, count, rtol=1e-3)


def test_scores_are_weighted():
    workflow = tb.workflow("rate ~ x", tb.linear_reg()).add_case_weights(WEIGHTS)
    split = tb.initial_split(DATA, seed=1)
    test = workflow.fit(split.training()).augment(split.testing())
    score = workflow.last_fit(split, metrics=tb.mae).collect_metrics()[".estimate"].item()
    assert score == pytest.approx(np.average(test[".resid"].abs(), weights=test["e"]))


def test_steps_count_each_row_once():
    recipe = tb.recipe("rate ~ x", DATA).step_impute_median("x").step_normalize("x")
    model = tb.linear_reg().fit(recipe, DATA, case_weights=WEIGHTS)
    pd.testing.assert_frame_equal(model.extract_recipe().bake(DATA), recipe.prep().bake(DATA))


def test_an_exposure_cannot_count_twice():
    with pytest.raises(tb.SpecError, match="count twice"):
        tb.poisson_reg().fit("y ~ x + offset(log(e))", DATA, case_weights=WEIGHTS)
