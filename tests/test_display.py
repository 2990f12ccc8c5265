from xml.etree import ElementTree

import pytest

import tidyboost as tb
from tests.samples import classifier, two_classes

NAME = '<script>alert("x")</script> & co'
D = two_classes().rename(columns={"a": NAME}).replace({"high": NAME})
SPEC = classifier(trees=tb.tune(NAME))
RECIPE = tb.recipe("y ~ .", D).step_normalize(NAME)
TAILOR = tb.tailor().adjust_probability_threshold(tb.tune(NAME))


@pytest.mark.parametrize(
    "make",
    [
        lambda: SPEC,
        lambda: RECIPE,
        lambda: RECIPE.prep(),
        lambda: TAILOR,
        lambda: tb.workflow(RECIPE, SPEC).add_tailor(TAILOR),
        lambda: tb.parameters(SPEC),
        lambda: tb.workflow_set({NAME: RECIPE}, {"booster": SPEC}),
        lambda: tb.manual_rset([tb.initial_split(D)], [NAME]),
        lambda: classifier().fit("y ~ .", D),
    ],
)
def test_a_notebook_shows_all_of_the_repr_with_users_text_escaped(make):
    shown = make()
    root = ElementTree.fromstring(shown._repr_html_())
    assert {node.tag for node in root.iter()} <= {"div", "b", "table", "tr", "th", "td"}
    text = " ".join(root.itertext())
    assert NAME in text
    assert text.replace(":", "").split() == repr(shown).replace(":", "").split()
