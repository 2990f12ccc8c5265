"""`last_results` is never of a search before the one that stopped."""

import pytest

import tidyboost as tb

TABLE = tb.datasets.sine()
FOLDS = tb.vfold_cv(TABLE, v=4, seed=1)
NESTED = tb.nested_cv(TABLE, outside=FOLDS, inside=2)
TUNED = tb.boost_tree("regression", trees=tb.tune(range=(1, 3)))
SEARCHES = {
    "grid": lambda wf, **more: wf.tune_grid(FOLDS, **more),
    "race": lambda wf, **more: wf.tune_race_anova(FOLDS, **more),
    "optuna": lambda wf, **more: wf.tune_optuna(FOLDS, **more),
    "bayes": lambda wf, **more: wf.tune_bayes(FOLDS, **more),
    "rounds": lambda wf, **more: wf.tune_iterations(FOLDS, **more),
    "nested": lambda wf, **more: wf.tune_nested(NESTED, **more),
    "set": lambda wf, **more: tb.as_workflow_set(a=wf).workflow_map(resamples=FOLDS, **more),
}


@pytest.fixture(autouse=True)
def earlier():
    return tb.linear_reg().fit_resamples("Y ~ X", FOLDS)


@pytest.mark.parametrize("name", SEARCHES)
def test_after_an_interrupt_while_the_table_is_checked(name):
    armed = []

    def interrupt(frame):
        if armed:
            raise KeyboardInterrupt
        return frame["X"]

    workflow = tb.workflow(tb.recipe("Y ~ X", TABLE).step_mutate(z=interrupt), TUNED)
    armed.append(True)
    with pytest.raises(KeyboardInterrupt):
        SEARCHES[name](workflow)
    with pytest.raises(tb.SpecError):
        tb.last_results().collect_metrics()


@pytest.mark.parametrize("name", SEARCHES)
def test_after_a_refused_argument(name):
    with pytest.raises(tb.SpecError, match="`control` must"):
        SEARCHES[name](tb.workflow("Y ~ X", TUNED), control="quiet")
    with pytest.raises(tb.SpecError, match="had not begun"):
        tb.last_results()


def test_after_a_search_that_ran_inside_the_interrupted_one():
    def search_then_interrupt(model):
        tb.linear_reg().fit_resamples("Y ~ X", FOLDS)
        raise KeyboardInterrupt

    control = tb.control_grid(extract=search_then_interrupt, n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        TUNED.tune_grid("Y ~ X", FOLDS, control=control)
    assert tb.last_results().extract_spec_parsnip() is TUNED


def test_a_blend_is_not_a_search(earlier):
    tb.stacks().add_candidates(earlier).blend_predictions(times=2)
    assert tb.last_results().collect_metrics().equals(earlier.collect_metrics())
