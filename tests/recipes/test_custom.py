"""A user's own step: learning from the outcome and the case weights, and saving."""

import zipfile
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression

import tidyboost as tb
from tidyboost.recipes.custom import register_step
from tidyboost.saving import registry

NUMBERS = tb.all_numeric_predictors()


@dataclass(frozen=True)
class MeanEncode(tb.Step):
    prior: float = 0.0
    cross_fit = True

    def learn(self, x, y):
        groups = {name: y.groupby(x[name]) for name in x}
        return {name: each.sum() / (each.count() + self.prior) for name, each in groups.items()}

    def apply(self, x, means):
        return pd.DataFrame({name: x[name].map(means[name]).fillna(0.0) for name in x})


class Pls(tb.Step):
    cross_fit = False

    def learn(self, x, y):
        return PLSRegression(2).fit(x, y)

    def apply(self, x, pls):
        return pd.DataFrame(pls.transform(x), x.index, ["PLS1", "PLS2"])


class KeepBest(tb.Step):
    cross_fit = False

    def learn(self, x, y):
        return x.columns[np.argsort(-np.abs((y - y.mean()).to_numpy() @ x.to_numpy()))[:10]]

    def apply(self, x, kept):
        return x[kept]


class Spy(tb.Step):
    def __init__(self, cross_fit):
        self.cross_fit, self.calls = cross_fit, []

    def learn(self, x, y, weights):
        self.calls.append((x, y, weights))
        return set(x["row"])

    def apply(self, x, rows):
        assert list(x) == ["row"]
        return x.assign(seen=x["row"].isin(rows).astype(float))


def noise(rows=300, columns=150):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    return table.assign(y=random.normal(size=rows), name=[f"n{row // 2}" for row in range(rows)])


NOISE = noise()
RECIPES = {
    "encode": tb.recipe("y ~ x0 + name", NOISE).add_step(MeanEncode(), "name"),
    "pls": tb.recipe("y ~ . - name", NOISE).add_step(Pls(), NUMBERS),
    "select": tb.recipe("y ~ . - name", NOISE).add_step(KeepBest(), NUMBERS),
}
ROWS = pd.DataFrame({"row": np.arange(40.0), "y": np.arange(40.0) * 2, "w": np.arange(1, 41)})
CHANCE = 0.93 * NOISE["y"].std()
STOPPING = tb.boost_tree("regression", trees=30, stop_iter=30).set_engine("xgboost", validation=0.3)


def rmse(workflow):
    results = workflow.fit_resamples(tb.vfold_cv(NOISE, v=3, seed=1), metrics=tb.rmse)
    return results.collect_metrics()["mean"].item()


@pytest.mark.parametrize("step", RECIPES)
def test_a_noise_outcome_scores_at_chance(step):
    assert rmse(tb.workflow(RECIPES[step], tb.linear_reg())) > CHANCE


@pytest.mark.parametrize("step", RECIPES)
def test_early_stopping_finds_nothing_in_a_noise_outcome(step):
    model = tb.workflow(RECIPES[step], STOPPING).fit(NOISE)
    assert model.validation_log.iloc[:, -1].min() > 0.85 * NOISE["y"].std()


@pytest.mark.parametrize("step", RECIPES)
def test_calibration_finds_nothing_in_a_noise_outcome(step):
    plain = tb.workflow(RECIPES[step], tb.linear_reg())
    calibrated = plain.add_tailor(tb.tailor().adjust_numeric_calibration()).fit(NOISE)
    assert calibrated.predict(NOISE)[".pred"].std() < 0.3


@pytest.mark.parametrize("step", RECIPES)
def test_a_stack_finds_nothing_in_a_member_with_the_step(step):
    members = {
        "a": tb.workflow(RECIPES[step], tb.linear_reg()),
        "b": tb.workflow("y ~ x1", STOPPING),
    }
    assert tb.stacking(members).fit("y ~ .", NOISE).predict(NOISE)[".pred"].std() < 0.3


@pytest.mark.parametrize("step", RECIPES)
def test_a_bag_of_workflows_scores_at_chance_out_of_bag(step):
    bag = tb.bagging(tb.workflow(RECIPES[step], tb.linear_reg()), times=6).fit("y ~ .", NOISE)
    assert bag.oob_metrics(tb.rmse)[".estimate"].item() > CHANCE


def test_rows_held_out_after_a_cross_fitted_step_score_at_chance():
    forest = tb.workflow(RECIPES["encode"], tb.rand_forest("regression", trees=50)).fit(NOISE)
    assert forest.oob_metrics(tb.rmse)[".estimate"].item() > CHANCE
    stack = tb.stacking({"line": tb.linear_reg(), "tree": tb.decision_tree("regression")})
    assert tb.workflow(RECIPES["encode"], stack).fit(NOISE).predict(NOISE)[".pred"].std() < 0.3


@pytest.mark.parametrize("step", ["pls", "select"])
def test_holding_rows_out_after_a_step_that_saw_their_outcome_is_refused(step):
    forest = tb.workflow(RECIPES[step], tb.rand_forest("regression", trees=5)).fit(NOISE)
    for scores in (forest.oob_metrics, forest.oob_predictions):
        with pytest.raises(tb.SpecError, match="cross_fit = False"):
            scores()
    members = {"line": tb.linear_reg(), "trees": STOPPING}
    for ensemble in (tb.stacking(members), tb.voting(members)):
        with pytest.raises(tb.SpecError, match="would leak"):
            tb.workflow(RECIPES[step], ensemble).fit(NOISE)


def test_new_data_is_transformed_as_scikit_learn_does_and_needs_no_outcome():
    x = NOISE.drop(columns=["y", "name"])
    expected = PLSRegression(2).fit(x, NOISE["y"]).transform(x)
    prepared = RECIPES["pls"].prep()
    np.testing.assert_allclose(prepared.bake(x), expected, atol=1e-9)
    np.testing.assert_allclose(prepared.juice(NUMBERS), expected, atol=1e-9)


@pytest.mark.parametrize("copies", [False, True])
def test_cross_fitting_keeps_a_row_and_its_copies_out_of_their_own_state(copies):
    table = ROWS.assign(y=["a"] * 30 + ["b"] * 10)
    rec = tb.recipe("y ~ row", table)
    prepared = (rec.step_upsample("y") if copies else rec).add_step(Spy(True), "row").prep()
    assert not prepared.juice()["seen"].any()
    assert prepared.juice()["row"].tolist()[:40] == table["row"].tolist()
    assert prepared.bake(table)["seen"].all()


def test_with_a_time_order_the_earliest_rows_are_cross_fitted_too():
    spy, after = Spy(True), []

    class Record(tb.Step):
        def learn(self, x):
            after.append(x)

        def apply(self, x, state):
            return x

    rec = tb.recipe("y ~ row", ROWS).add_step(spy, "row").add_step(Record(), "seen")
    workflow = tb.workflow(rec, tb.decision_tree("regression"))
    workflow.last_fit(tb.initial_time_split(ROWS), metrics=tb.rmse)
    assert len(after[-1]) == 30
    assert not after[-1]["seen"].any()


@pytest.mark.parametrize("weights", [tb.frequency_weights, tb.importance_weights, None])
def test_learn_gets_the_outcome_and_weights_of_the_rows_that_have_an_outcome(weights):
    table, spy = ROWS.assign(y=ROWS["y"].mask(ROWS["row"] == 3)), Spy(False)
    rec = tb.recipe("y ~ row", table).add_step(spy, "row").step_naomit("y")
    workflow = tb.workflow(rec, tb.decision_tree("regression"))
    (workflow.add_case_weights(weights("w")) if weights else workflow).fit(table)
    x, y, given = spy.calls[-1]
    assert (len(x), y.name) == (39, "y")
    assert y.equals(x["row"] * 2)
    assert given is None if weights is None else np.allclose(given / given[0], x["row"] + 1)


def test_a_supervised_step_is_tuned_on_worker_processes():
    rec = tb.recipe("y ~ name", NOISE).add_step(MeanEncode(tb.tune(values=[0.0, 5.0])), "name")
    workflow, folds = tb.workflow(rec, tb.linear_reg()), tb.vfold_cv(NOISE, v=2, seed=1)
    expected = workflow.tune_grid(folds).collect_metrics()
    with joblib.parallel_config(backend="loky", n_jobs=2):
        pd.testing.assert_frame_equal(workflow.tune_grid(folds).collect_metrics(), expected)


class Undecided(Pls):
    cross_fit = None


class Misnamed(Pls):
    def learn(self, x, outcome):
        return None


class CrossFittedSelection(KeepBest):
    cross_fit = True


@pytest.mark.parametrize(
    ("formula", "step", "columns", "message"),
    [
        ("y ~ . - name", Undecided(), NUMBERS, "must set `cross_fit`"),
        ("y ~ . - name", Misnamed(), NUMBERS, r"learn\(self, x, y\)"),
        ("y ~ . - name", CrossFittedSelection(), NUMBERS, "Set `cross_fit = False`"),
        ("y ~ . - name", Pls(), tb.all_numeric(), "must not include it"),
        ("~ x0 + x1", Pls(), NUMBERS, "learns from one outcome"),
    ],
)
def test_a_mistake_in_a_supervised_step_says_what_to_write(formula, step, columns, message):
    with pytest.raises(tb.SpecError, match=message):
        tb.recipe(formula, NOISE).add_step(step, columns).prep()


@pytest.fixture
def forget_steps(monkeypatch):
    """Start with no registered step, and give a function that returns to that."""

    def forget():
        monkeypatch.setattr(registry, "_EXTERNAL", {})
        monkeypatch.setattr(registry, "_EXTERNAL_NAMES", {})

    forget()
    return forget


@pytest.mark.parametrize(("name", "cls"), [("encode", MeanEncode), ("select", KeepBest)])
def test_a_step_is_saved_once_it_is_registered(name, cls, forget_steps, tmp_path):
    path, new = tmp_path / "model.zip", NOISE.drop(columns="y").assign(name=["n1", "other"] * 150)
    model = tb.workflow(RECIPES[name], tb.linear_reg()).fit(NOISE)
    with pytest.raises(tb.SpecError, match="register_step"):
        model.save(path)
    register_step(name, cls)
    model.save(path)
    with zipfile.ZipFile(path) as file:
        assert not any(b"test_custom" in file.read(member) for member in file.namelist())
    forget_steps()
    with pytest.raises(tb.SavedFileError, match=f"'{name}'.*register_step"):
        tb.load(path)
    register_step(name, cls)
    assert tb.load(path).predict(new).equals(model.predict(new))


def test_a_saved_recipe_keeps_the_fields_of_its_step(forget_steps, tmp_path):
    register_step("encode", MeanEncode)
    prepared = tb.recipe("y ~ name", NOISE).add_step(MeanEncode(2.0), "name").prep()
    prepared.save(tmp_path / "recipe.zip")
    loaded = tb.load(tmp_path / "recipe.zip")
    assert "MeanEncode(prior=2.0)" in repr(loaded)
    assert loaded.bake(NOISE).equals(prepared.bake(NOISE))


def test_a_local_step_that_was_fitted_on_worker_processes_is_saved(forget_steps, tmp_path):
    class Local(MeanEncode):
        """Workers cannot import it, as with a class in a notebook."""

    register_step("local", Local)
    rec = tb.recipe("y ~ name", NOISE).add_step(Local(), "name")
    control = tb.control_resamples(extract=lambda model: model)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        results = tb.workflow(rec, tb.linear_reg()).fit_resamples(
            tb.vfold_cv(NOISE, v=2, seed=1), control=control
        )
    model = results.collect_extracts()[".extracts"].iloc[0]
    model.save(tmp_path / "model.zip")
    assert tb.load(tmp_path / "model.zip").predict(NOISE).equals(model.predict(NOISE))


@pytest.mark.parametrize("arguments", [(Pls, "pls"), ("pls", Pls()), ("", Pls), ("pls", dict)])
def test_register_step_takes_a_name_and_a_class(arguments):
    with pytest.raises(tb.SpecError, match="takes a name and a Step subclass"):
        register_step(*arguments)
