import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.tables import read

PENGUINS = read("penguins").set_axis([f"bird {n // 2}" for n in range(344)])
FOREST = tb.rand_forest("classification", trees=40)


def test_a_row_is_predicted_only_by_trees_that_never_saw_it():
    data = pd.DataFrame({"x": np.arange(200), "y": np.arange(200.0)})
    spec = tb.rand_forest("regression", trees=1, min_n=1)
    model = spec.fit("y ~ x", data)
    fitted, unseen = model.predict(data)[".pred"], model.oob_predictions()[".pred"]
    assert 50 < unseen.count() < 100
    assert unseen.equals(fitted.where(fitted != data["y"]))


def test_predictions_have_the_rows_index_and_metrics_score_them():
    model = FOREST.set_args(trees=4).fit("species ~ .", PENGUINS)
    rows = tb.oob_predictions(model)
    assert rows.index.equals(PENGUINS.index)
    assert rows[".row"].tolist() == list(range(344))
    assert rows["species"].tolist() == PENGUINS["species"].tolist()
    assert rows[".pred_class"].isna().any()
    expected = tb.accuracy(rows, "species", ".pred_class")
    pd.testing.assert_frame_equal(model.oob_metrics(tb.accuracy), expected)


def test_scores_are_about_the_event_that_the_engine_was_given():
    data = PENGUINS.assign(y=pd.Categorical(PENGUINS["island"] == "Dream"))
    model = FOREST.set_args(event_level=True).fit("y ~ bill_depth_mm", data)
    expected = tb.sens(model.oob_predictions(), "y", ".pred_class", event_level=True)
    pd.testing.assert_frame_equal(model.oob_metrics(tb.sens), expected)


def test_a_last_fit_has_the_out_of_bag_predictions_of_a_fit_on_its_training_rows():
    split = tb.initial_split(PENGUINS)
    last = FOREST.last_fit("species ~ .", split).extract_workflow()
    alone = FOREST.fit("species ~ .", split.training())
    pd.testing.assert_frame_equal(last.oob_predictions(), alone.oob_predictions())


def test_a_class_with_no_rows_keeps_its_column():
    levels = ["Emperor", "Gentoo", "Chinstrap", "Adelie"]
    data = PENGUINS.assign(species=pd.Categorical(PENGUINS["species"], levels))
    rows = FOREST.fit("species ~ .", data).oob_predictions()
    assert rows["species"].tolist() == data["species"].tolist()
    assert (rows[".pred_class"] == rows["species"]).mean() > 0.95


def test_a_row_that_a_step_dropped_is_missing():
    recipe = tb.recipe("species ~ .", PENGUINS).step_naomit("sex")
    rows = FOREST.fit(recipe, PENGUINS).oob_predictions()
    assert rows[".pred_class"].isna().tolist() == PENGUINS["sex"].isna().tolist()


@pytest.mark.parametrize("step", ["step_upsample", "step_smote"])
@pytest.mark.parametrize("verb", [tb.oob_predictions, tb.oob_metrics])
def test_both_verbs_are_refused_after_a_step_that_adds_rows(step, verb):
    data = PENGUINS.dropna()
    recipe = getattr(tb.recipe("species ~ bill_length_mm + body_mass_g", data), step)("species")
    with pytest.raises(tb.SpecError, match="copies of others"):
        verb(FOREST.fit(recipe, data))


@pytest.mark.parametrize("related", [{"group": "island"}, {"ordered": True}])
def test_rows_with_groups_or_an_order_are_not_scored_out_of_bag(related):
    with pytest.raises(tb.SpecError, match="groups or a time order"):
        FOREST.fit("species ~ .", PENGUINS, **related).oob_metrics()


def test_a_model_with_no_rows_out_of_bag_says_so():
    with pytest.raises(tb.SpecError, match="rpart engine records no out-of-bag"):
        tb.decision_tree("classification").fit("species ~ .", PENGUINS).oob_metrics()
    whole = FOREST.set_args(replace=False, sample_fraction=1).fit("species ~ .", PENGUINS)
    with pytest.raises(tb.DataError, match="Every row was in every bag"):
        whole.oob_metrics()
