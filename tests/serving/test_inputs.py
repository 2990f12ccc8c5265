"""A model lists the columns that it needs, and gives all of its predictions at once."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.serving.shop import SHOP, predictors, shop_model
from tidyboost.serving.predictions import predict_all
from tidyboost.serving.predictors import require_predictor

KINDS = ["tree", "lm", "tailor", "stack", "split", "cv"]


def test_the_schema_has_each_needed_column_with_its_type():
    schema = shop_model().input_schema().set_index("column")
    assert schema["type"].to_dict() == {
        "weight": "numeric",
        "count": "numeric",
        "color": "nominal",
        "note": "text",
        "member": "logical",
        "day": "date",
        "moment": "date",
    }
    assert schema["levels"]["color"] == ("red", "blue")
    assert schema["time_zone"].dropna().to_dict() == {"moment": "Europe/Paris"}


def test_the_schema_has_the_sources_of_terms_and_offsets():
    model = tb.poisson_reg().fit("count ~ I(y * 2) + offset(log(weight))", SHOP)
    assert model.input_schema()["column"].tolist() == ["weight", "y"]


def test_an_id_is_in_the_schema_only_if_a_predictor_is_made_from_it():
    recipe = tb.recipe("y ~ id + count + weight", SHOP).update_role("id", "count", new_role="id")
    recipe = recipe.step_normalize("count").step_mutate(first="id == 'secret1'")
    model = tb.workflow(recipe, tb.linear_reg()).fit(SHOP)
    assert model.input_schema()["column"].tolist() == ["id", "weight"]
    assert model.predict(SHOP[["id", "weight"]]).equals(model.predict(SHOP))


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_of_any_kind_predicts_from_its_schema_alone(kind, tmp_path):
    model = predictors()[kind]
    model.save(tmp_path / "model.zip")
    loaded = tb.load(tmp_path / "model.zip")
    assert loaded.input_schema()["column"].tolist() == ["weight", "color"]
    expected = model.predict(SHOP)
    if kind in ("lm", "tailor"):
        expected = expected.join(model.predict(SHOP, type="pred_int"))
    pd.testing.assert_frame_equal(predict_all(loaded, SHOP[["weight", "color"]]), expected)


def test_classes_come_with_their_probabilities():
    model = tb.logistic_reg().fit("color ~ y", SHOP)
    expected = model.predict(SHOP).join(model.predict(SHOP, type="prob"))
    pd.testing.assert_frame_equal(predict_all(model, SHOP), expected)


def test_each_evaluation_time_is_a_column():
    model = tb.survival_reg().fit("Surv(y, member) ~ weight", SHOP)
    wide = predict_all(model, SHOP, eval_time=[4, 6.5])
    long = model.predict(SHOP, type="survival", eval_time=[4, 6.5])[".pred_survival"]
    np.testing.assert_allclose(
        wide[[".pred_survival_4", ".pred_survival_6.5"]].to_numpy().ravel(), long
    )


@pytest.mark.parametrize("kind", ["tree", "stack"])
@pytest.mark.parametrize("argument", [{"level": 0.8}, {"eval_time": 3}])
def test_an_argument_that_would_do_nothing_is_refused_before_serving(kind, argument):
    with pytest.raises(tb.SpecError):
        predictors()[kind].as_app(**argument)


def test_a_recipe_cannot_be_served():
    with pytest.raises(tb.SpecError, match="PreparedRecipe cannot predict"):
        require_predictor(tb.recipe("y ~ weight", SHOP).prep())
