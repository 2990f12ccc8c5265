"""What `to_onnx` writes, what it leaves out, and what it refuses."""

import ast
import re
import sys

import numpy as np
import onnx
import pandas as pd
import pytest

import tidyboost as tb
from tests.onnx.exported import NEW, QUANTILES, assert_exported, run, table
from tidyboost.errors import DataError, FitError, MissingExtraError, SavedFileError, SpecError
from tidyboost.onnx import numeric, steps

DATA = table(gaps=True).assign(day=pd.date_range("2024-01-01", periods=200))
LM, XGBOOST = tb.linear_reg(), tb.boost_tree("regression", trees=3)


def with_step(name, *columns, **args):
    recipe = getattr(tb.recipe("y ~ b + soil + day", DATA), f"step_{name}")(*columns, **args)
    return tb.workflow(recipe.step_rm("day"), XGBOOST)


def test_the_file_is_valid_and_takes_the_raw_columns_in_order(tmp_path):
    model = tb.boost_tree("classification").fit("two ~ wet + plot + soil + log(b)", DATA)
    content = onnx.load(assert_exported(model, tmp_path))
    onnx.checker.check_model(content, full_check=True)
    inputs = {each.name: each.type.tensor_type.elem_type for each in content.graph.input}
    assert list(inputs) == model.input_schema()["column"].tolist()
    assert [name for name in inputs if inputs[name] == onnx.TensorProto.STRING] == ["soil"]


@pytest.mark.parametrize("rows", [0, 1])
def test_a_batch_may_have_one_row_or_none(rows, tmp_path):
    model = XGBOOST.fit("y ~ a + soil", DATA)
    model.to_onnx(tmp_path / "m.onnx")
    pd.testing.assert_frame_equal(run(tmp_path / "m.onnx", DATA[:rows]), model.predict(DATA[:rows]))


def test_pooled_levels_and_removed_columns_are_left_out(tmp_path):
    data = DATA.assign(name=[f"secret {n}" if n % 2 else "nobody" for n in range(200)])
    recipe = tb.recipe("y ~ name + day + time + b", data).step_other("name").step_rm("day", "time")
    path = assert_exported(tb.workflow(recipe, LM).fit(data), tmp_path, data)
    assert [each.name for each in onnx.load(path).graph.input] == ["b", "name"]
    assert b"nobody" in path.read_bytes()
    assert b"secret" not in path.read_bytes()


def test_a_loaded_model_still_knows_the_levels_that_only_a_step_holds(tmp_path):
    data = DATA.assign(code=[f"c{n % 40}" for n in range(200)])
    recipe = tb.recipe("y ~ code + b", data).step_lencode_glm("code")
    tb.workflow(recipe, LM).fit(data).save(tmp_path / "model.zip")
    assert_exported(tb.load(tmp_path / "model.zip"), tmp_path, data)


def test_odd_names_and_levels_are_kept_apart(tmp_path):
    levels = ["", "None", "unseen", "007", "7", "é\n"]
    data = pd.DataFrame({"_0": DATA["b"], "a b": pd.Categorical(np.resize(levels, 200))})
    model = LM.fit("y ~ .", data.assign(y=DATA["y"]))
    assert_exported(model, tmp_path, data)
    new = pd.DataFrame({"_0": 1.0, "a b": ["nan"]})
    expected = model.predict(new.assign(**{"a b": None}))
    pd.testing.assert_frame_equal(run(tmp_path / "model.onnx", new), expected)


def test_auto_ml_matches_if_its_members_can_be_exported(tmp_path):
    spec = tb.auto_ml("classification", max_models=2, v=2)
    assert_exported(spec.fit("two ~ a + b", table()), tmp_path)


def test_a_refusal_names_auto_mls_member_and_the_candidates_to_leave_out(tmp_path):
    curve = tb.workflow(tb.recipe("y ~ b", DATA).step_ns("b"), LM)
    model = tb.auto_ml(max_models=1, v=2, candidates={"curve": curve}).fit("y ~ b", DATA)
    with pytest.raises(SpecError, match="member 'curve', because of step_ns") as caught:
        model.to_onnx(tmp_path / "model.onnx")
    advised = ast.literal_eval(re.findall("{.*}", str(caught.value))[0])
    assert set(tb.auto_ml(candidates=advised).removed) == set(advised)


def test_power_transformations_take_few_nodes_for_each_column(tmp_path):
    wide = pd.DataFrame(np.random.default_rng(0).lognormal(size=(60, 21))).add_prefix("x")
    wide = wide.assign(x1=-wide["x1"], x2=wide["x2"] - 1, x3=wide["x3"] > 1).astype(float)
    recipe = tb.recipe("x0 ~ .", wide).step_YeoJohnson(tb.all_predictors())
    path = assert_exported(tb.workflow(recipe, LM).fit(wide), tmp_path, pd.concat([wide, -wide]))
    assert len(onnx.load(path).graph.node) < 300


@pytest.mark.parametrize(
    "text",
    ["b %/% log(wet/2)", "cos(b * 1e15)", "sqrt(x = b)", "b + (1 %in% c(1, 2))", "b %in% c(2 * 3)"],
)
def test_unusual_expressions_match(text, tmp_path):
    assert_exported(LM.fit(f"y ~ I({text})", DATA), tmp_path, DATA)


REFUSED = {
    "long whole number": tb.workflow("y ~ I(b - 9007199254740993)", XGBOOST),
    "step_ns": with_step("ns", "b"),
    "step_dummy_hash": with_step("dummy_hash", "soil"),
    "step_date": with_step("date", "day"),
    "the function in step_mutate": with_step("mutate", c=lambda d: d["b"] * 2),
    "the dates in 'day'": with_step("mutate", c="day > '2024-03-01'"),
    r"toupper\(\)": tb.workflow("y ~ toupper(soil)", XGBOOST),
    "the order of levels": tb.workflow("y ~ I(size > 'small')", XGBOOST),
    "set_time": tb.workflow(tb.recipe("y ~ b + day", DATA).set_time("day").step_lag("y"), XGBOOST),
    "no predictors": tb.workflow("y ~ 1", LM),
    r"nearest_neighbor\(\) with the kknn": tb.workflow("y ~ b", tb.nearest_neighbor("regression")),
    "rpart's surrogate splits": tb.workflow("y ~ b + positive", tb.decision_tree("regression")),
    "CatBoost's categories, in 'soil'": tb.workflow("y ~ soil", XGBOOST.set_engine("catboost")),
    "gblinear": tb.workflow("y ~ b", XGBOOST.set_engine("xgboost", booster="gblinear")),
    "linear_tree": tb.workflow("y ~ b", XGBOOST.set_engine("lightgbm", linear_tree=True)),
    "quantile forest": tb.workflow("y ~ b", tb.rand_forest(trees=2).set_mode(**QUANTILES)),
    "censored regression": tb.workflow("Surv(positive, wet) ~ b", tb.survival_reg()),
    "svm_rbf": tb.workflow("y ~ b", tb.voting({"lm": LM, "svm": tb.svm_rbf("regression")})),
    "adjust_predictions_custom": tb.workflow("two ~ b", tb.logistic_reg()).add_tailor(
        tb.tailor().adjust_predictions_custom({".pred_low": ".pred_low / 2"})
    ),
}


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.filterwarnings("ignore:(?s).*gblinear` is deprecated")
def test_anything_else_is_refused_by_name_and_nothing_is_written(name, tmp_path):
    model = REFUSED[name].fit(DATA)
    with pytest.raises(SpecError, match=f"cannot export .*{name}"):
        model.to_onnx(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("check_data", [None, NEW])
def test_a_graph_that_differs_from_predict_replaces_no_file(check_data, tmp_path, monkeypatch):
    monkeypatch.setitem(numeric.INVERSE_LINKS, "identity", lambda x: x * 1.0001)
    (path := tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(FitError, match=r"differs from predict\(\) in \d+ rows"):
        LM.fit("y ~ b", DATA).to_onnx(path, check_data=check_data)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_the_made_up_rows_have_missing_values(tmp_path, monkeypatch):
    monkeypatch.setitem(steps.STEPS, "impute_mean", lambda _, x: x.items())
    with pytest.raises(FitError, match="is nan and should be"):
        with_step("impute_mean", "b").update_model(LM).fit(DATA.dropna()).to_onnx(tmp_path / "m")


def test_bad_arguments_are_explained(tmp_path):
    model, path = LM.fit("y ~ b", DATA), tmp_path / "model.onnx"
    with pytest.raises(DataError, match="no column 'b'"):
        model.to_onnx(path, check_data=DATA[["a"]])
    with pytest.raises(DataError, match="has no rows"):
        model.to_onnx(path, check_data=DATA[:0])
    with pytest.raises(DataError, match="no prediction for any of the rows"):
        model.to_onnx(path, check_data={"b": None})
    with pytest.raises(SavedFileError, match="folder that exists"):
        model.to_onnx(tmp_path / "absent" / "model.onnx")


def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch):
    for name in "tidyboost.onnx.export", "tidyboost.onnx.check":
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(MissingExtraError, match="pip install onnx onnxruntime"):
        LM.fit("y ~ b", DATA).to_onnx(tmp_path / "model.onnx")


def test_an_id_column_is_an_input_if_a_predictor_is_made_from_it(tmp_path):
    recipe = tb.recipe("y ~ b + soil + time", DATA).update_role("soil", "time", new_role="id")
    model = tb.workflow(recipe.step_mutate(clay="soil == 'clay'"), XGBOOST).fit(DATA)
    path = assert_exported(model, tmp_path)
    assert [each.name for each in onnx.load(path).graph.input] == ["b", "soil"]
