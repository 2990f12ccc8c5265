"""What is saved and loaded, or pickled, gives exactly what it gave before."""

import datetime as dt
import io
import pickle
import zipfile
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

import tidyboost as tb
from tests.engines.test_conformance import CASES, answers, fitted, table
from tests.recipes.cases import EVERY, NEW
from tests.saving import fixtures

TREE = "sklearn.tree._tree.Tree"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


@pytest.fixture
def reloaded(path):
    def reload(x):
        tb.save(x, path)
        return tb.load(path, trusted=[TREE, "numpy.dtype"])

    return reload


def copies(x, reloaded):
    dumped = io.BytesIO()
    joblib.dump(x, dumped)
    return reloaded(x), pickle.loads(pickle.dumps(x)), joblib.load(io.BytesIO(dumped.getvalue()))


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("case", CASES)
def test_every_engine_predicts_exactly_as_before(case, reloaded):
    model, new, expected = fitted(case)
    for copy in copies(model, reloaded):
        assert_frame_equal(answers(copy, new), expected, check_exact=True)
        assert repr(copy) == repr(model)


@pytest.mark.parametrize("case", [case for case in CASES if case.endswith("-number")])
def test_a_loaded_model_explains_itself_as_before(case, reloaded):
    model = fitted(case)[0]
    copy = reloaded(reloaded(model))
    for verb in (tb.vi, tb.tidy, tb.glance):
        try:
            expected = verb(model)
        except tb.SpecError:
            continue
        assert_frame_equal(verb(copy), expected)


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
@pytest.mark.parametrize("step", [name for name in EVERY if name != "function"])
def test_every_step_bakes_exactly_as_before(step, reloaded):
    prepared = EVERY[step].prep()
    for copy in copies(prepared, reloaded):
        assert_frame_equal(copy.bake(NEW), prepared.bake(NEW), check_exact=True)
        assert_frame_equal(copy.tidy(1), prepared.tidy(1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("engine", "native"),
    [
        ("xgboost", {"rate_drop": 0.3, "booster": "dart"}),
        ("xgboost", {"booster": "gblinear"}),
        ("xgboost", {"tree_method": "exact", "gamma": 3}),
        ("xgboost", {"tree_method": "approx", "grow_policy": "lossguide", "max_leaves": 5}),
        ("xgboost", {"multi_strategy": "multi_output_tree"}),
        ("xgboost", {"num_parallel_tree": 3, "subsample": 0.5, "nthread": 1}),
        ("xgboost", {"missing": 0, "event_level": "first"}),
        ("lightgbm", {"linear_tree": True}),
        ("lightgbm", {"boosting": "rf", "bagging_fraction": 0.5}),
        ("lightgbm", {"boosting": "dart", "min_data_per_group": 2, "cat_smooth": 1}),
        ("lightgbm", {"min_data_in_leaf": 1000}),
        ("lightgbm", {"objective": "multiclassova", "interaction_constraints": [[0, 1], [2]]}),
        ("lightgbm", {"event_level": "first"}),
        ("catboost", {"grow_policy": "Lossguide"}),
    ],
)
def test_unusual_boosters_pass_the_checks_on_loading(engine, native, reloaded):
    data = table("three")
    spec = tb.boost_tree("classification", trees=6).set_engine(engine, **native)
    model = spec.fit("y ~ .", data)
    assert_frame_equal(answers(reloaded(model), data), answers(model, data), check_exact=True)


@pytest.mark.parametrize("engine", ["xgboost", "lightgbm", "catboost", "gbm", "sklearn"])
def test_a_loaded_model_still_stops_at_its_best_round(engine, reloaded):
    data = table("number")
    spec = tb.boost_tree("regression", engine=engine, trees=100, learn_rate=0.9, stop_iter=3)
    model = spec.fit("y ~ .", data)
    copy = reloaded(model)
    assert copy.best_iteration == model.best_iteration < 90
    assert_frame_equal(copy.validation_log, model.validation_log)
    assert_frame_equal(copy.predict(data), model.predict(data))
    assert_frame_equal(copy.multi_predict(data, trees=[1]), model.multi_predict(data, trees=[1]))


@pytest.mark.parametrize(
    "levels",
    [
        [True, False],
        [0.5, np.inf],
        [2**70, -1],
        ["\n \\", "{'type': 'é'}"],
        [b"a", b"\xff"],
        [(1, "a"), (2, "b")],
        [Decimal("1.10"), Decimal(2)],
        [dt.date(2024, 1, 1), dt.date(2024, 6, 1)],
        [dt.time(9), dt.time(17, 30)],
        pd.to_datetime(["2024-01-01", "2024-06-01"]),
        pd.to_datetime(["2024-01-01", "2024-06-01"]).tz_localize("Europe/Oslo"),
        pd.to_timedelta([1, 2], "D"),
        pd.period_range("2024-01", periods=2, freq="M"),
        pd.interval_range(0.0, 1.0, 2),
    ],
    ids=lambda levels: type(levels[0]).__name__,
)
def test_levels_of_any_type_come_back_as_they_were(levels, reloaded):
    levels = pd.Index(list(levels), tupleize_cols=False)
    x = pd.Categorical.from_codes([0, 1, 1, 0, 1], levels)
    data = pd.DataFrame({"x": x, "y": pd.Categorical.from_codes([0, 1, 0, 1, 1], levels)})
    model = tb.logistic_reg().fit("y ~ x", data)
    assert_frame_equal(reloaded(model).augment(data), model.augment(data))


PEOPLE = table("number").assign(
    name=[f"secret {n}" if n % 3 else "common" for n in range(150)],
    w=np.arange(150) % 3 + 1,
).set_axis([f"secret row {n}" for n in range(150)])  # fmt: skip
BY_NAME = tb.recipe("y ~ signal + name", PEOPLE)


@pytest.mark.parametrize(
    "preprocessor",
    [
        "y ~ . - name",
        "y ~ signal + I(name == 'common')",
        BY_NAME.update_role("name", new_role="id"),
        BY_NAME.step_rm("name"),
        BY_NAME.step_other("name", threshold=0.1).step_dummy("name"),
        BY_NAME.step_dummy_hash("name", num_terms=4),
        BY_NAME.step_regex("name", pattern="7").step_rm("name"),
        BY_NAME.step_mutate(usual="name == 'common'").update_role("name", new_role="id"),
    ],
    ids=range(8),
)
def test_a_file_holds_no_ids_row_labels_or_outcomes(preprocessor, reloaded, path):
    workflow = tb.workflow(preprocessor, tb.rand_forest("regression", trees=3, min_n=100))
    model = workflow.add_case_weights(tb.frequency_weights("w")).fit(PEOPLE)
    assert_frame_equal(reloaded(model).predict(PEOPLE), model.predict(PEOPLE))
    assert b"secret" not in unpacked(path)
    assert not any(value.tobytes() in unpacked(path) for value in PEOPLE["y"].to_numpy()[:9])
    with pytest.raises(tb.SpecError, match="loaded from a file"):
        tb.load(path).oob_predictions()
    if not isinstance(preprocessor, str):
        prepared = preprocessor.prep()
        baked = [each.bake(PEOPLE, tb.all_predictors()) for each in (reloaded(prepared), prepared)]
        assert_frame_equal(*baked)
        assert b"secret" not in unpacked(path)


def test_an_ensembles_file_holds_no_ids_or_out_of_bag_rows(reloaded, path):
    pooled = tb.workflow(BY_NAME.step_other("name", threshold=0.1), tb.linear_reg())
    for spec in (tb.bagging(pooled, times=2, mtry=2), tb.stacking({"pooled": pooled}, v=2)):
        model = spec.fit("y ~ signal + name", PEOPLE)
        assert_frame_equal(reloaded(model).predict(PEOPLE), model.predict(PEOPLE))
        assert b"secret" not in unpacked(path)


def test_codes_that_pandas_reads_as_numbers_still_match_their_text(reloaded):
    data = table("number").assign(code=[f"{n:04}" for n in range(150)])
    prepared = tb.recipe("y ~ code", data).step_dummy_hash("code", num_terms=8).prep()
    assert_frame_equal(reloaded(prepared).bake(data.astype({"code": int})), prepared.bake(data))


@pytest.mark.parametrize("spec", [tb.linear_reg(), tb.linear_reg(engine="glm")])
def test_a_linear_models_file_does_not_grow_with_its_rows(spec, path):
    sizes = []
    for rows in (100, 5000):
        spec.fit("y ~ .", table("number", rows)).save(path)
        sizes.append(len(unpacked(path)))
    assert abs(sizes[1] - sizes[0]) < 50


class Clip(tb.Step):
    def apply(self, x, state):
        return x.clip(0, 1)


def test_python_code_is_refused_with_the_remedy_before_anything_is_written(path):
    data, recipe = table("number"), tb.recipe("y ~ signal", table("number"))
    objective = lambda scores, rows: (scores - rows.get_label(), np.ones(len(scores)))  # noqa: E731
    booster = tb.boost_tree("regression").set_engine("xgboost", objective=objective)
    piped = make_pipeline(FunctionTransformer(lambda x: x), LinearRegression())
    for x, message in [
        (EVERY["function"].prep(), "Python function in step_mutate.*Write it as text"),
        (booster.fit("y ~ .", data), "Python function in boost_tree"),
        (recipe.add_step(Clip(), "signal").prep(), r"add_step\(Clip.*pickle it instead"),
        (tb.from_sklearn(piped).fit("y ~ .", data), "at the top level of a module"),
        (recipe, r"not a Recipe\. Call fit\(\) or prep\(\)"),
        (booster, "not a ModelSpec"),
    ]:
        with pytest.raises(tb.SpecError, match=message):
            tb.save(x, path)
    assert not list(path.parent.iterdir())


def test_any_estimator_must_be_trusted(path):
    tb.from_sklearn(LinearRegression()).fit("y ~ .", table("number")).save(path)
    with pytest.raises(tb.SavedFileError, match=r"trusted=\[\]"):
        tb.load(path)


def test_a_parameter_that_an_estimator_has_gained_since_takes_its_default(reloaded):
    model = tb.from_sklearn(make_pipeline(LinearRegression())).fit("y ~ .", table("number"))
    del model.engine_fit.state[0].positive
    assert reloaded(model).extract_fit_engine()[0].positive is False


def test_an_estimators_types_must_be_trusted_by_name(path):
    tb.from_sklearn(DecisionTreeRegressor()).fit("y ~ .", table("number")).save(path)
    for trusted in (None, (), ["another.Type"]):
        with pytest.raises(tb.SavedFileError, match=rf"trusted=\['{TREE}'\]"):
            tb.load(path, trusted=trusted)
    for trusted in (True, TREE):
        with pytest.raises(tb.SpecError, match="list of types"):
            tb.load(path, trusted=trusted)


@pytest.mark.parametrize("kind", [fixtures.workflows, fixtures.tailors, fixtures.ensembles])
def test_workflows_tailors_and_ensembles_predict_exactly_as_before(kind, reloaded):
    for _, model in kind():
        for copy in copies(model, reloaded):
            assert fixtures.outputs(copy, fixtures.NEW) == fixtures.outputs(model, fixtures.NEW)
            assert repr(copy) == repr(model)


def test_a_tailor_is_saved_by_itself(reloaded):
    tailor = tb.tailor().adjust_numeric_range(lower_limit=0)
    assert reloaded(tailor) == tailor


def test_saving_twice_gives_the_same_bytes(path):
    model, _, _ = fitted("boost_tree-xgboost-two")
    model.save(path)
    first = path.read_bytes()
    tb.load(path).save(path)
    assert path.read_bytes() == first
