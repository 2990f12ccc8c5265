"""What a port of an R script meets: an error that says what to write instead."""

import pytest

import tidyboost as tb
from tests.tables import TESTS
from tidyboost.r_names import LEFT_OUT, MISSING, RETIRED

SINE = tb.datasets.sine()
RECIPE = tb.recipe("Y ~ X", SINE)
SPEC = tb.linear_reg()
FOLDS = tb.vfold_cv(SINE, v=2, seed=1)


def test_no_name_that_is_called_missing_exists():
    names = {*RETIRED, *" ".join(MISSING).split()}
    assert not names & {*tb.__all__, *vars(tb.Recipe), *vars(tb.Tailor)}


def test_the_porting_page_has_each_argument_that_is_left_out():
    page = (TESTS.parent / "docs" / "porting.md").read_text(encoding="utf-8").replace(".", "_")
    tables = [table for owners, table in LEFT_OUT.items() if "perf_mod" not in owners]
    names = " ".join(names for table in tables for names in table).replace(".", "_").split()
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    "call",
    [
        lambda: tb.fit(SPEC, "Y ~ X", SINE, epochs=3),
        lambda: tb.workflow(RECIPE, SPEC).fit(SINE, control=None),
        lambda: tb.tune_bayes(SPEC, RECIPE, FOLDS, objective=None),
        lambda: SPEC.fit_resamples(RECIPE, FOLDS).select_best(maximize=False),
        lambda: RECIPE.prep(fresh=True),
        lambda: RECIPE.step_tokenize("X", engine="spacyr"),
        lambda: RECIPE.step_umap("X", options={}),
        lambda: RECIPE.step_normalize("X", na_rm=True),
    ],
)
def test_an_argument_that_only_r_has_is_explained(call):
    with pytest.raises(tb.SpecError, match="Leave R's"):
        call()


def test_a_verbs_subject_cannot_be_named():
    with pytest.raises(tb.SpecError, match="first argument by position"):
        tb.tune_grid(object=SPEC, preprocessor=RECIPE, resamples=FOLDS)


def test_a_setting_that_belongs_in_options_says_so():
    with pytest.raises(tb.SpecError, match="usually in `options`"):
        RECIPE.step_ica("X", fun="exp")


def test_prepared_recipes_and_results_give_alternatives():
    with pytest.raises(tb.AbsentNameError, match=r"step_pca\(\) on the recipe that it came from"):
        RECIPE.prep().step_pca("X")
    with pytest.raises(tb.AbsentNameError, match="collect_notes"):
        SPEC.fit_resamples(RECIPE, FOLDS).show_notes()
