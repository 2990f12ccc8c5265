"""Models and searches are logged to a local MLflow store, and come back the same."""

import doctest
import importlib
import json
import os
import pickle
import sys
from importlib.metadata import PathDistribution
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

import mlflow
import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement
from sklearn.linear_model import Ridge

import tidyboost as tb
from tests.serving.shop import SHOP, predictors, shop_model
from tidyboost.mlflow import flavor, load_model, log_model, log_results
from tidyboost.serving.predictions import predict_all

# MLflow itself calls codecs.open, which Python 3.14 deprecates.
pytestmark = pytest.mark.filterwarnings("ignore:codecs.open:DeprecationWarning")

FOLDS = tb.vfold_cv(SHOP, v=4, seed=1)
TREE = tb.decision_tree("regression", tree_depth=tb.tune())


@pytest.fixture(scope="module", autouse=True)
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        yield folder


def children(parent):
    query = f"tags.mlflow.parentRunId = '{parent}'"
    return {run.info.run_name: run for run in mlflow.MlflowClient().search_runs(["0"], query)}


def test_pyfunc_predicts_the_training_table_with_no_pickle(monkeypatch):
    info = log_model(shop_model(), registered_model_name="shop")
    assert info.signature.inputs.input_names() == shop_model().input_schema()["column"].tolist()
    assert info.signature.outputs.to_dict() == [
        {"name": ".pred", "type": "double", "required": True}
    ]
    folder = Path(mlflow.artifacts.download_artifacts(info.model_uri))
    assert {file.suffix for file in folder.rglob("*")} == {"", ".yaml", ".txt", ".zip"}
    for module in (pickle, importlib.import_module("cloudpickle")):
        for name in ("load", "loads", "Unpickler"):
            monkeypatch.setattr(module, name, None, raising=False)
    rows = SHOP.drop(columns=["id", "y"]).astype({"member": "boolean", "count": "Int64"})
    rows.iloc[3] = None
    loaded = mlflow.pyfunc.load_model("models:/shop/1")
    for table in (SHOP, rows):
        pd.testing.assert_frame_equal(loaded.predict(table), shop_model().predict(table))
    assert load_model(info.model_uri).predict(SHOP).equals(shop_model().predict(SHOP))


def test_classes_intervals_and_times_come_back_as_they_were_logged():
    for model, options in [
        (tb.logistic_reg().fit("member ~ y", SHOP), {}),
        (predictors()["split"], {"level": np.float64(0.8)}),
        (tb.survival_reg().fit("Surv(y, member) ~ weight", SHOP), {"eval_time": np.arange(4, 6)}),
    ]:
        info, expected = log_model(model, **options), predict_all(model, SHOP, **options)
        assert info.signature.outputs.input_names() == list(expected)
        pd.testing.assert_frame_equal(
            mlflow.pyfunc.load_model(info.model_uri).predict(SHOP), expected
        )


def test_levels_that_spell_one_number_are_typed_as_strings():
    codes = pd.Categorical(["007", "7", "012"] * 40)
    model = tb.linear_reg().fit("y ~ code + color", SHOP.assign(code=codes))
    types = {each["name"]: each["type"] for each in log_model(model).signature.inputs.to_dict()}
    assert types == {"color": "any", "code": "string"}


def test_a_scikit_learn_estimator_must_be_trusted():
    model = tb.from_sklearn(Ridge()).fit("y ~ weight", SHOP)
    with pytest.raises(tb.SavedFileError, match=r"trusted=\[\]"):
        log_model(model)
    uri = log_model(model, trusted=[]).model_uri
    assert mlflow.pyfunc.load_model(uri).predict(SHOP).equals(model.predict(SHOP))
    with pytest.raises(tb.SavedFileError, match=r"trusted=\[\]"):
        load_model(uri)


def test_tidyboost_is_required_only_from_where_it_was_installed(tmp_path, monkeypatch):
    found = {"tidyboost": [PathDistribution(tmp_path)]}
    monkeypatch.setattr(flavor, "distributions", lambda name: found.get(name, []))

    def requirements():
        uri = log_model(predictors()["tree"], extra_pip_requirements=["tqdm"]).model_uri
        return Path(mlflow.pyfunc.get_model_dependencies(uri)).read_text()

    assert "tidyboost" not in requirements()
    origin = {"url": "file:///code/tidyboost", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    wanted = ["tidyboost @ git+file:///code/tidyboost@abc", "tqdm"]
    assert [*map(Requirement, requirements().splitlines()[-2:])] == [*map(Requirement, wanted)]


def test_each_candidate_is_a_child_of_the_active_run_with_its_scores():
    tree = tb.decision_tree("regression", tree_depth=tb.tune("a/../depth (#)"))
    results = tree.tune_grid("y ~ weight", FOLDS, grid={"a/../depth (#)": [1, 2]})
    with mlflow.start_run() as run:
        assert log_results(results) == run.info.run_id == mlflow.active_run().info.run_id
    runs = children(run.info.run_id)
    assert len(runs) == 2
    for depth, metric, _, mean, n, error, config in results.collect_metrics().to_numpy():
        data = runs[config].data
        assert data.params == {"a_.._depth ___": str(depth)}
        logged = [data.metrics[metric + suffix] for suffix in ("", "_n", "_std_err")]
        assert logged == pytest.approx([mean, n, error])


def test_a_race_logs_the_candidates_that_it_dropped():
    results = TREE.tune_race_anova(
        "Y ~ X", tb.vfold_cv(tb.datasets.sine()), grid={"tree_depth": [1, 6]}, metrics=tb.rmse
    )
    runs = children(log_results(results)).values()
    tags = {run.data.params["tree_depth"]: run.data.tags.get("eliminated") for run in runs}
    assert tags == {"1": "True", "6": None} and mlflow.active_run() is None


def test_a_workflow_set_and_a_last_fit_are_logged():
    specs = {"lm": tb.linear_reg(), "null": tb.null_model("regression")}
    searched = tb.workflow_set({"w": "y ~ weight"}, specs).workflow_map(
        resamples=FOLDS, metrics=tb.mae
    )
    runs = children(log_results(searched)).values()
    expected = searched.collect_metrics().set_index("wflow_id")["mean"].to_dict()
    assert {run.data.params["wflow_id"]: run.data.metrics["mae"] for run in runs} == expected
    last = tb.linear_reg().last_fit("y ~ weight", tb.initial_split(SHOP), metrics=tb.mae)
    (run,) = children(log_results(last)).values()
    assert run.data.metrics == {"mae": last.collect_metrics()[".estimate"].item()}


def test_an_automatic_model_logs_its_ranking():
    model = tb.auto_ml("regression", max_models=1).fit("y ~ weight", SHOP)
    runs, ranking = children(log_results(model)), model.rank_results()
    assert [runs[id].data.metrics["rmse"] for id in ranking["wflow_id"]] == ranking["mean"].tolist()


def test_the_wrong_object_is_refused_before_a_run_starts():
    for log in (log_model, log_results):
        with pytest.raises(tb.SpecError, match="ModelSpec"):
            log(TREE)
    assert mlflow.active_run() is None


@pytest.mark.parametrize("function", [log_model, load_model, log_results])
def test_the_examples_run(function):
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    example = parser.get_doctest(function.__doc__, {"tb": tb, "mlflow": mlflow}, "", "", 0)
    assert runner.run(example).failed == 0


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    monkeypatch.delitem(sys.modules, "tidyboost.mlflow")
    with pytest.raises(tb.MissingExtraError, match="pip install mlflow"):
        importlib.import_module("tidyboost.mlflow")
