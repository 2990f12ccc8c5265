"""Workflows with one recipe share its fitted steps, and get the results that each would alone."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import read
from tidyboost.recipes import learning
from tidyboost.runtime import cache

pytestmark = pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")

# The first wants an unseen level to be the most frequent one, and the others the average row.
MODELS = {
    "xgb": tb.boost_tree("regression", trees=3),
    "lm": tb.linear_reg(),
    "ridge": tb.linear_reg(penalty=0.1, mixture=0).set_engine("glmnet"),
}


@pytest.fixture(scope="module")
def table():
    rows = read("concrete").iloc[::8, -4:].rename(columns={"compressive_strength": "y"})
    kinds = ["rare", *np.resize(["a", "a", "b", "c"], len(rows) - 1)]
    return rows.assign(kind=kinds).reset_index(drop=True)


@pytest.fixture
def fits(monkeypatch):
    """A weak reference to the training rows that each fit of a recipe ends with."""
    found, fit = [], learning._fit_in_order

    def recorded(*args):
        fitted = fit(*args)
        found.append(weakref.ref(fitted.end))
        return fitted

    monkeypatch.setattr(learning, "_fit_in_order", recorded)
    return found


def dummies(table):
    return tb.recipe("y ~ .", table).step_dummy("kind").step_normalize(tb.all_predictors())


def assert_as_if_alone(searched, **options):
    for id, member in searched.members.items():
        alone = tb.as_workflow_set(**{id: member.workflow}).workflow_map(
            **member.options, **options
        )
        for verb in (tb.collect_predictions, tb.collect_notes):
            shared = verb(searched.extract_workflow_set_result(id))
            pd.testing.assert_frame_equal(shared, verb(alone.extract_workflow_set_result(id)))


def test_a_recipe_is_fitted_once_for_each_fold_and_once_to_check_the_table(table, fits):
    folds = tb.vfold_cv(table, 3, seed=1)
    searched = tb.workflow_set([dummies(table)], MODELS).workflow_map(resamples=folds)
    assert len(fits) == 3 + 1
    gc.collect()
    assert [fit() for fit in fits] == [None] * 4
    assert_as_if_alone(searched, resamples=folds)


def test_each_value_of_a_tuned_step_is_fitted_once(table, fits):
    recipe = dummies(table).step_pca(tb.all_predictors(), num_comp=tb.tune())
    options = {"resamples": tb.vfold_cv(table, 2, seed=1), "grid": {"num_comp": [1, 3]}}
    searched = tb.workflow_set([recipe], MODELS).workflow_map(**options)
    assert len(fits) <= 2 * (2 + 1)
    assert_as_if_alone(searched, **options)


def test_every_workflow_gets_the_warnings_of_a_shared_step(table):
    folds = tb.vfold_cv(table.assign(age=-table["age"]), 2, seed=1)
    searched = tb.workflow_set([dummies(table).step_BoxCox("age")], MODELS).workflow_map(
        resamples=folds
    )
    notes = searched.collect_notes()
    assert set(notes["wflow_id"][notes["note"].str.contains("'age'")]) == set(searched)


def test_other_tables_seeds_weights_and_held_out_rows_are_not_confused(table):
    table = table.assign(w=np.resize([1, 5], len(table)))
    recipe = tb.recipe("y ~ age + fine_aggregate", table).step_normalize(tb.all_predictors())
    plain = tb.workflow(recipe.step_ica(tb.all_predictors(), num_comp=2), MODELS["xgb"])
    models = tb.as_workflow_set(
        plain=plain,
        table=plain,
        seed=plain,
        weights=plain.add_case_weights(tb.frequency_weights("w")),
        stops=plain.update_model(MODELS["xgb"].set_args(stop_iter=2)),
    )
    other = tb.vfold_cv(table.assign(age=table["age"].to_numpy()[::-1]), 2, seed=1)
    models = models.option_add(resamples=tb.vfold_cv(table, 2, seed=1))
    models = models.option_add(id="table", resamples=other)
    models = models.option_add(id="seed", control=tb.control_resamples(seed=9))
    assert_as_if_alone(models.workflow_map())


def test_lags_are_shared(table, fits):
    table = table.drop(columns="kind").assign(day=pd.date_range("2020-01-01", periods=len(table)))
    recipe = tb.recipe("y ~ day", table).set_time("day").step_lag("y", lag=[1, 2])
    recipe, folds = recipe.step_naomit(), tb.rolling_origin(table, initial=120, assess=4, skip=3)
    searched = tb.workflow_set([recipe], MODELS).workflow_map(resamples=folds)
    assert len(fits) == len(folds) + 1
    assert_as_if_alone(searched, resamples=folds)


def test_past_the_limit_on_memory_steps_are_fitted_again(table, fits, monkeypatch):
    monkeypatch.setattr(cache, "CACHE_BYTES", 0)
    models = tb.workflow_set([dummies(table)], MODELS)
    models.workflow_map(resamples=tb.vfold_cv(table, 3), control=tb.control_resamples(n_jobs=1))
    assert len(fits) == 2 + 2 * len(MODELS)  # the first is exempt, and the second passes the limit
