"""Predict from an ONNX file, beside the model's own `predict`."""

import tempfile
from functools import partial

import onnxruntime

import tidyboost as tb
from benchmarks.frame import Comparison, benchmark


@benchmark
def onnx_predictions():
    """Score customers one at a time, and all together, with a recipe and each kind of model."""
    data = tb.datasets.churn()
    recipe = tb.recipe("churn ~ .", data).step_other("payment_method", threshold=0.22)
    recipe = recipe.step_dummy(tb.all_nominal_predictors()).step_normalize(tb.all_predictors())
    specs = {
        "glm": tb.logistic_reg(),
        "xgboost": tb.boost_tree("classification", trees=200, tree_depth=4),
        "ranger": tb.rand_forest("classification", trees=100),
    }
    for name, spec in specs.items():
        model = tb.workflow(recipe, spec).fit(data)
        with tempfile.TemporaryDirectory() as folder:
            model.to_onnx(f"{folder}/model.onnx")
            session = onnxruntime.InferenceSession(f"{folder}/model.onnx")
        cases = {"100 single rows": [data[n : n + 1] for n in range(100)], "7,043 rows": [data]}
        for case, batches in cases.items():
            feeds = [_feed(session, batch) for batch in batches]
            contenders = {
                "onnxruntime": partial(_run, session, feeds),
                "predict": partial(_predict, model, batches),
            }
            yield Comparison(contenders, [], case=f"{name}, {case}", tolerance=1e-5)


def _feed(session, rows):
    types = {each.name: object if "string" in each.type else float for each in session.get_inputs()}
    return {name: rows[name].to_numpy(dtype) for name, dtype in types.items()}


def _run(session, feeds):
    return sum(session.run([".pred_1"], feed)[0].mean() for feed in feeds)


def _predict(model, batches):
    return sum(model.predict(batch, type="prob")[".pred_1"].mean() for batch in batches)
