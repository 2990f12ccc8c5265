"""The gbm, ranger, randomForest and rpart engines, through the public API."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.metrics import log_loss

import tidyboost as tb
from tests.tables import read
from tidyboost.grower.forest import ForestParams, grow_forest
from tidyboost.grower.table import Table, Targets
from tidyboost.grower.workspace import TreeParams
from tidyboost.runtime.context import FitContext

CREDIT, CONCRETE = read("credit_data").iloc[::5], read("concrete")
PROBLEMS = {
    "regression": ("compressive_strength ~ .", CONCRETE.iloc[::3], "regression"),
    "two classes": ("Status ~ . - Home - Job - Marital", CREDIT, "classification"),
    "three classes": ("species ~ .", read("penguins"), "classification"),
}
GBM, FOREST = tb.boost_tree(engine="gbm"), tb.rand_forest(trees=20)
PATHS = {
    "rpart": (
        tb.decision_tree(min_n=4),
        {"cost_complexity": [0, 0.004, 0.05], "tree_depth": [2, 9]},
    ),
    "ranger": (FOREST, {"trees": [1, 30, 70], "min_n": [2, 25]}),
    "extratrees": (FOREST.set_engine("ranger", splitrule="extratrees"), {"min_n": [1, 9, 90]}),
    "randomForest": (FOREST.set_engine("randomForest"), {"trees": [3, 9], "min_n": [1, 12]}),
    "gbm": (GBM.set_args(tree_depth=2), {"trees": [1, 17, 50]}),
}


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("engine", PATHS)
def test_predictions_along_a_path_are_exactly_those_of_separate_fits(engine, problem):
    (spec, grid), (formula, data, mode) = PATHS[engine], PROBLEMS[problem]
    spec, folds = spec.set_mode(mode), tb.mc_cv(data, times=1)
    control = tb.control_grid(save_pred=True)
    tuned = spec.set_args(**dict.fromkeys(grid, tb.tune()))
    shared = tuned.tune_grid(formula, folds, grid=grid, control=control).collect_predictions()
    for point, rows in shared.groupby(list(grid)):
        alone = spec.set_args(**dict(zip(grid, point, strict=True)))
        expected = alone.fit_resamples(formula, folds, control=control).collect_predictions()
        assert (
            rows.filter(like=".pred").to_numpy().tolist()
            == expected.filter(like=".pred").to_numpy().tolist()
        )


def test_a_forest_is_the_same_on_any_number_of_threads():
    x, y = CONCRETE.to_numpy()[:, :-1], CONCRETE["compressive_strength"]
    table, answers = Table.of(x, [0] * 8), []
    for run in (FitContext(threads=1), FitContext(threads=3)):
        bagging = ForestParams(140, out_of_bag=True, permute=True)
        forest = grow_forest(
            table, Targets.of(table, y), TreeParams(mtry=2, min_split=30), bagging, run
        )
        answers.append(
            [*forest.predict_path(x, [(140, 0)], run), forest.out_of_bag, forest.permutation]
        )
    np.testing.assert_equal(*answers)


@pytest.mark.parametrize("spec", [GBM, FOREST], ids=["gbm", "ranger"])
def test_an_engines_own_seed_overrides_the_fits(spec):
    def predictions(own, seed):
        model = spec.set_mode("regression").set_args(seed=own).fit("age ~ .", CONCRETE, seed=seed)
        return pickle.loads(pickle.dumps(model)).predict(CONCRETE)

    assert predictions(-1, 1).equals(predictions(-1, 2))
    assert not predictions(-1, 1).equals(predictions(7, 1))
    assert not predictions(None, 1).equals(predictions(None, 2))


def test_the_iris_tree_has_the_textbook_probabilities():
    x, y = load_iris(return_X_y=True)
    model = tb.decision_tree("classification", tree_depth=2).fit_xy(x[:, 2:], y)
    prob = model.predict(np.array([[4.0, 1.0]]), type="prob")
    assert prob.iloc[0].tolist() == pytest.approx([0, 49 / 54, 5 / 54])


def test_a_shallow_forest_on_the_moons_has_the_textbook_out_of_bag_accuracy():
    spec = tb.rand_forest("classification").set_engine("ranger", max_depth=5)
    scores = spec.fit_xy(*make_moons(600, noise=0.25, random_state=0)).oob_metrics(tb.accuracy)
    assert scores[".estimate"].item() == pytest.approx(0.92, abs=0.015)


def test_case_weights_are_a_forests_probabilities_of_drawing_a_row():
    data = pd.DataFrame(
        {"x": 1.0, "y": np.repeat([0.0, 1, 50], 100), "w": np.repeat([1, 3, 0], 100)}
    )
    model = tb.rand_forest("regression").fit("y ~ x", data, case_weights=tb.frequency_weights("w"))
    assert model.predict({"x": 1})[".pred"].item() == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("distribution", ["gaussian", "bernoulli", "adaboost", "multinomial"])
def test_gbm_evaluates_the_loss_that_it_minimises(distribution, monkeypatch):
    formula, data, mode = PROBLEMS[
        {"g": "regression", "m": "three classes"}.get(distribution[0], "two classes")
    ]
    spec = tb.boost_tree(mode, trees=3000, stop_iter=25, learn_rate=0.5, tree_depth=3)
    spec, watched = spec.set_engine("gbm", distribution=distribution, validation=0.3), []
    engine = spec.load_engine()
    watch = engine.validation_loss
    monkeypatch.setattr(
        engine, "validation_loss", lambda *args: watched.append(args[1]) or watch(*args)
    )
    model = spec.fit(formula, data)
    (rows,), losses = watched, model.validation_log["loss"]

    assert losses.argmin() + 1 == model.best_iteration == len(losses) - 25
    assert len(model.extract_fit_engine()) == model.best_iteration
    prediction = engine.predict(model.engine_fit.state, rows, FitContext())
    if distribution == "gaussian":
        expected = np.mean((prediction.estimate - rows.y) ** 2)
    elif distribution == "adaboost":
        expected = np.mean(np.sqrt(1 / prediction.prob[np.arange(len(rows)), rows.y] - 1))
    else:
        expected = log_loss(rows.y, prediction.prob)
    assert losses.min() == pytest.approx(expected)


@pytest.mark.parametrize("distribution", ["bernoulli", "adaboost", "multinomial"])
def test_gbm_stays_finite_long_after_a_perfect_fit(distribution):
    data = pd.DataFrame({"x": np.arange(60), "y": np.repeat(["a", "b"], 30)})
    spec = tb.boost_tree("classification", trees=3000, learn_rate=1, min_n=2, sample_size=1)
    model = spec.set_engine("gbm", distribution=distribution).fit("y ~ x", data)
    assert model.predict(data, "prob")[".pred_a"].tolist() == pytest.approx([1] * 30 + [0] * 30)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (GBM.set_args(distribution="bernoulli"), "does not suit 'age'.*Use 'gaussian'"),
        (GBM.set_args(distribution="gausian"), "Did you mean 'gaussian'"),
        (GBM.set_args(min_n=400), "515 rows, too few.*Lower `min_n`"),
        (GBM.set_args(tree_depth=0), "`tree_depth` must be a whole number of at least 1"),
        (GBM.set_args(learn_rate=1e30), "diverged.*Lower `learn_rate`"),
        (FOREST.set_args(mtry=0.5), "`mtry` must be a whole number"),
        (FOREST.set_args(importance="permute"), "Did you mean 'permutation'"),
        (FOREST.set_args(sample_fraction=2), "`sample_fraction` must be a proportion"),
        (FOREST.set_args(num_random_splits=3), "needs splitrule='extratrees'"),
        (FOREST.set_args(replace="no"), "`replace` must be True or False"),
        (tb.decision_tree(tree_depth=31), "from 1 to 30"),
        (tb.decision_tree(min_n=2.5), "`min_n` must be a whole number"),
    ],
)
def test_a_bad_argument_is_refused_by_name(spec, message):
    with pytest.raises(tb.TidyboostError, match=message):
        spec.set_mode("regression").fit("age ~ .", CONCRETE)


def test_mtry_beyond_the_columns_tries_them_all_with_a_warning():
    spec = FOREST.set_mode("regression")
    with pytest.warns(tb.TidyboostWarning, match="`mtry` is 99"):
        model = spec.set_args(mtry=99).fit("age ~ .", CONCRETE)
    assert model.vi().equals(spec.set_args(mtry=8).fit("age ~ .", CONCRETE).vi())
