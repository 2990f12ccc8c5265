import copy
import pickle
import re
import traceback

import pytest

import tidyboost as tb
from tests.tables import TESTS
from tidyboost.r_names import MISSING, RETIRED

PAGE = (TESTS.parent / "docs" / "porting.md").read_text(encoding="utf-8")
ADVICE = RETIRED | {name: advice for names, advice in MISSING.items() for name in names.split()}
SINE = tb.datasets.sine()
RECIPE = tb.recipe("Y ~ X", SINE)
WORKFLOW = tb.workflow(RECIPE, tb.linear_reg())
OWNERS = [tb, RECIPE, WORKFLOW, WORKFLOW.fit(SINE), tb.as_workflow_set(line=WORKFLOW)]


def rows_under(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^\| (`.*`) \| (.*) \|$", section, re.MULTILINE)


def test_the_porting_page_lists_the_same_names_with_the_same_advice():
    assert {old.strip("`"): new.strip("`") for old, new in rows_under("Retired names")} == RETIRED
    listed = {re.sub("[`,]", "", names): advice for names, advice in rows_under("What is missing")}
    assert listed == MISSING


@pytest.mark.parametrize("owner", OWNERS, ids=lambda owner: type(owner).__name__)
def test_each_listed_name_raises_with_its_alternative(owner):
    for name, advice in ADVICE.items():
        with pytest.raises(tb.TidyboostError, match=re.escape(advice)) as caught:
            getattr(owner, name)
        assert isinstance(caught.value, AttributeError)
        assert "Did you mean" not in traceback.format_exception(caught.value)[-1]


def test_the_replacement_of_each_retired_name_exists():
    assert all(hasattr(tb, new) or hasattr(tb.Recipe, new) for new in RETIRED.values())


@pytest.mark.parametrize("name", ["step_dummy", "update_role"])
def test_a_verb_with_no_function_form_points_to_the_method(name):
    with pytest.raises(tb.AbsentNameError, match=rf"write x\.{name}\("):
        getattr(tb, name)


@pytest.mark.parametrize("owner", OWNERS, ids=lambda owner: type(owner).__name__)
def test_a_typo_is_pythons_own_error(owner):
    with pytest.raises(AttributeError, match="has no attribute 'step_dumy'") as caught:
        _ = owner.step_dumy
    assert type(caught.value) is AttributeError


def test_objects_that_advise_still_copy_and_pickle():
    for owner in OWNERS[1:]:
        assert repr(pickle.loads(pickle.dumps(copy.deepcopy(owner)))) == repr(owner)


def test_a_recipe_explains_strings_as_factors():
    with pytest.raises(tb.SpecError, match="Text becomes levels"):
        tb.recipe("Y ~ X", SINE, strings_as_factors=False)
