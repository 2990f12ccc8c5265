"""A step learns from the analysis rows alone."""

import pickle

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.recipes.cases import EVERY, MESSY, base

BOOSTER = tb.boost_tree("regression", trees=2)
FOLD = tb.vfold_cv(MESSY, v=4, seed=1)[0]


class Spy(tb.Step):
    def __init__(self):
        self.learned, self.applied = [], []

    def learn(self, x):
        self.learned.append(x["row"].tolist())

    def apply(self, x, state):
        self.applied.append(x["row"].tolist())
        return x


class CopyOutcome(tb.Step):
    def apply(self, x, state):
        return x.assign(a=x["y"].fillna(0))


def states(rec, table):
    """What the recipe learned in the first fold, as bytes."""
    fold = tb.vfold_cv(table, v=4, seed=1)[0]
    control = tb.control_resamples(extract=lambda model: model.extract_recipe().learned)
    results = tb.workflow(rec.step_rm(tb.all_date()), BOOSTER).fit_resamples(fold, control=control)
    learned = results.collect_extracts()[".extracts"].item()
    return pickle.dumps([repr(step.state) + repr(step.levels) for step in learned.steps])


@pytest.mark.filterwarnings("ignore::tidyboost.TidyboostWarning")
@pytest.mark.parametrize("case", EVERY)
def test_changing_the_assessment_rows_changes_no_state(case):
    changed, held = MESSY.copy(), FOLD.assessment_rows
    changed.loc[held, ["y", "a", "b", "near", "holed", "zeros", "rare", "flat"]] += 7
    changed.loc[held, ["kind", "pet"]] = "elsewhere"
    with np.printoptions(threshold=10**6, floatmode="unique"):
        assert states(EVERY[case], changed) == states(EVERY[case], MESSY)


def noise(rows=400, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    classes = pd.Categorical(random.choice(["yes", "no"], rows, p=[0.2, 0.8]), ["yes", "no"])
    return table.assign(y=classes, row=np.arange(rows))


@pytest.mark.parametrize(
    "step",
    [
        lambda rec: rec.step_rm("name").step_smote("y", neighbors=tb.tune(values=[1, 5])),
        lambda rec: rec.step_rm("name").step_upsample("y", over_ratio=tb.tune(values=[0.8, 1])),
        lambda rec: rec.step_lencode_glm("name"),
        lambda rec: rec.step_upsample("y").step_lencode_glm("name"),
    ],
)
def test_tuning_on_a_random_outcome_scores_at_chance(step):
    table = noise(1000).assign(name=lambda d: "n" + (d["row"] // 2).astype(str))
    spec = tb.boost_tree("classification", trees=15, tree_depth=tb.tune(values=[3, 8]))
    wf = tb.workflow(step(tb.recipe("y ~ .", table)), spec)
    results = wf.tune_grid(tb.vfold_cv(table, v=4, seed=1), grid=2, metrics=tb.roc_auc)
    assert results.collect_metrics()["mean"].between(0.42, 0.58).all()


@pytest.mark.parametrize("copies", [False, True])
def test_a_training_row_never_sees_its_own_outcome_in_its_encoding(copies):
    table = noise().assign(name=lambda d: "n" + d["row"].astype(str))
    rec = tb.recipe("y ~ name", table)
    encoded = (rec.step_upsample("y") if copies else rec).step_lencode_glm("name").prep().juice()
    assert encoded["name"].nunique() <= 5
    assert tb.roc_auc_vec(encoded["y"], encoded["name"]) == pytest.approx(0.5, abs=0.03)


def test_validation_and_scored_rows_are_neither_learned_from_nor_resampled():
    table, spy = noise(), Spy()
    split = tb.initial_split(table, seed=1)
    rec = tb.recipe("y ~ .", table).step_upsample("y").add_step(spy, "row")
    spec = tb.boost_tree("classification", trees=5, stop_iter=2).set_engine(
        "xgboost", validation=0.2
    )
    results = tb.workflow(rec, spec).last_fit(split)

    learned, validation, scored = spy.learned[-1], *spy.applied[-2:]
    assert len(learned) > len(set(learned)) == 240
    assert sorted([*set(learned), *validation]) == sorted(split.training()["row"])
    assert scored == split.testing()["row"].tolist()
    assert len(results.collect_predictions()) == 100


def test_a_recipe_is_prepared_once_for_each_fold_and_setting():
    table, spy = noise(), Spy()
    rec = tb.recipe("y ~ .", table).add_step(spy, "row").step_ns("a", deg_free=tb.tune())
    wf = tb.workflow(rec, tb.boost_tree("classification", trees=2, tree_depth=tb.tune()))
    grid = {"deg_free": [2, 3], "tree_depth": [1, 2, 3]}
    wf.tune_grid(tb.vfold_cv(table, v=4, seed=1), grid=grid)
    assert sum(len(rows) == 300 for rows in spy.learned) == 4 * 2


@pytest.mark.parametrize(
    "rec",
    [
        base.step_mutate(hint="y / a"),
        base.step_mutate(hint=lambda d: d["y"] * 2),
        base.step_mutate(a=lambda d: d.a + d.y),
        base.step_mutate(copy="y", role="id").step_mutate(hint="copy + 1"),
        base.add_step(CopyOutcome(), "a", "y"),
        base.step_interact("~ a:y"),
        base.step_pca("a", "y", keep_original_cols=True),
        base.step_ns("a", skip=True),
        base.step_impute_linear("holed", impute_with=tb.all_numeric()),
    ],
)
def test_a_predictor_that_new_data_cannot_have_is_refused(rec):
    with pytest.raises(tb.SpecError, match="would leak"):
        tb.workflow(rec.step_rm("when"), BOOSTER).fit(MESSY)
