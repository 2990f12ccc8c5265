"""Writing a recipe, looking into it, and adding a step of one's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.recipes.cases import EVERY, MESSY, NEW, TRAIN, base


@dataclass(frozen=True)
class Winsorize(tb.Step):
    tail: float = 0.01

    def learn(self, x):
        return x.quantile([self.tail, 1 - self.tail]).set_axis(["lower", "upper"])

    def apply(self, x, bounds):
        return x.clip(bounds.loc["lower"], bounds.loc["upper"], axis="columns")


class Does(tb.Step):
    def __init__(self, work):
        self.work = work

    def apply(self, x, state):
        return self.work(x)


def test_a_recipe_can_be_started_in_each_of_rs_ways():
    expected = tb.recipe("y ~ a + b", TRAIN)
    assert (
        TRAIN.pipe(tb.recipe, "y ~ a + b") == tb.recipe(formula="y ~ a + b", data=TRAIN) == expected
    )
    by_role = tb.recipe(TRAIN[["a", "b", "y"]]).update_role("a", "b")
    assert by_role.update_role("y", new_role="outcome") == expected


def test_a_selector_is_resolved_when_its_step_learns():
    rec = tb.recipe("y ~ a + pet", TRAIN).add_role("a", new_role="size").step_dummy("pet")
    ready = rec.step_center(tb.all_numeric_predictors(), -tb.has_role("size")).prep()
    assert ready.tidy(2)["terms"].tolist() == ["pet_Catfish", "pet_dog"]
    assert tb.summary(ready).to_numpy().tolist() == [
        ["a", "numeric", "predictor", "original"],
        ["a", "numeric", "size", "original"],
        ["y", "numeric", "outcome", "original"],
        ["pet_Catfish", "numeric", "predictor", "derived"],
        ["pet_dog", "numeric", "predictor", "derived"],
    ]


def test_tidy_lists_the_steps_and_what_one_learned():
    rec = base.step_zv("flat").step_normalize("a", id="standard")
    assert tb.tidy(rec)[["number", "type", "id"]].to_numpy().tolist() == [
        [1, "zv", "zv_1"],
        [2, "normalize", "standard"],
    ]
    assert tb.prep(rec).tidy(1)["terms"].tolist() == ["flat"]
    learned = tb.tidy(rec.prep(), id="standard")
    assert learned["statistic"].tolist() == ["mean", "sd"]
    assert learned["value"].tolist() == pytest.approx([TRAIN["a"].mean(), TRAIN["a"].std()])


@pytest.mark.parametrize("case", EVERY)
def test_every_step_prints_and_tidies(case):
    rec = EVERY[case]
    for each in (rec, rec.prep()):
        assert f"step_{rec.steps[-1].name}(" in repr(each)
        assert {"terms", "id"} <= set(each.tidy(len(rec.steps)))
        assert "y" in each.summary()["variable"].tolist()


@pytest.mark.parametrize(
    "case",
    [
        "dummy",
        "normalize",
        "pca",
        "corr",
        "lincomb",
        "impute_knn",
        "impute_linear",
        "ns",
        "date",
        "lencode_glm",
    ],
)
def test_a_step_that_selects_nothing_does_nothing(case):
    ready = getattr(base, f"step_{case}")(tb.starts_with("absent")).prep()
    assert ready.bake(NEW).equals(base.prep().bake(NEW))
    assert ready.tidy(1).empty


def test_tuned_arguments_have_rs_ranges():
    rec = base.step_other("kind", threshold=tb.tune()).step_pca("a", "b", num_comp=tb.tune("k"))
    grid = tb.grid_regular(tb.extract_parameter_set_dials(rec), levels=2)
    assert grid.to_dict("list") == {"threshold": [0, 0.1, 0, 0.1], "k": [1, 1, 4, 4]}


def test_a_users_step_learns_applies_and_tunes():
    rec = base.step_rm("when").add_step(Winsorize(tb.tune(values=[0.1, 0.4])), tb.all_numeric())
    ready = rec.finalize_recipe({"tail": 0.1}).prep()
    expected = NEW["b"].clip(*TRAIN["b"].quantile([0.1, 0.9]))
    assert ready.bake(NEW.drop(columns="y"))["b"].equals(expected)
    assert ready.bake(NEW.iloc[:0]).dtypes.equals(ready.juice().dtypes)

    wf = tb.workflow(rec, tb.boost_tree("regression", trees=2))
    folds = tb.vfold_cv(MESSY, v=2, seed=1)
    with pytest.raises(tb.SpecError, match="changes the outcome"):  # the most clipped would win
        wf.tune_grid(folds, metrics=tb.rmse)
    rec = base.step_rm("when").add_step(Winsorize(tb.tune(values=[0.1, 0.4])), "a", "b")
    results = wf.update_recipe(rec).tune_grid(folds, metrics=tb.rmse)
    assert results.collect_metrics()["mean"].nunique() == 2


def test_a_users_step_can_replace_its_columns():
    rec = tb.recipe("y ~ a + b + pet", TRAIN).add_step(
        Does(lambda x: x.sum(axis=1).to_frame("sum")), "a", "b"
    )
    baked = rec.prep().bake(NEW)
    assert list(baked) == ["pet", "y", "sum"]
    np.testing.assert_allclose(baked["sum"], NEW["a"] + NEW["b"])


ERRORS = {
    "only lists columns": lambda: tb.recipe("log(y) ~ a", TRAIN),
    "computes with them": lambda: tb.recipe("y ~ a * b", TRAIN),
    "must be a data frame": lambda: tb.recipe("y ~ ."),
    "needs columns": lambda: base.step_dummy(),
    "Did you mean 'one_hot'": lambda: base.step_dummy("pet", onehot=True),
    "`threshold` must be a number of at least 0": lambda: base.step_other("pet", threshold=-1),
    "`deg_free` must be a whole": lambda: base.step_ns("a", deg_free=tb.tune()).finalize_recipe(
        {"deg_free": 0}
    ),
    "`options` takes 'raw'": lambda: base.step_poly("a", options={"simple": True}),
    "training rows only": lambda: base.step_downsample("pet", skip=False),
    "Two steps have the id": lambda: base.step_zv("a", id="z").step_nzv("a", id="z"),
    "Did you mean 'month'": lambda: base.step_date("when", features="months"),
    "Did you mean 'Easter'": lambda: base.step_holiday("when", holidays="easter"),
    "is not available": lambda: base.step_mutate(x="__import__('os')"),
    "`id` names the step": lambda: base.step_mutate(id="factor(id)", b="a"),
    "has no product": lambda: base.step_interact("~ a + b"),
    "Cannot use log": lambda: base.step_interact("~ log(a):b"),
    "not a regular expression": lambda: base.step_regex("pet", pattern="("),
    "placeholder for 'num_comp'": lambda: base.step_pca("a", num_comp=tb.tune()).prep(),
    "Leave R's `verbose` out of prep": lambda: tb.prep(base, verbose=True),
    "Leave R's `strings_as_factors` out": lambda: base.prep(strings_as_factors=False),
    "Leave R's `naming` out of step_dummy": lambda: base.step_dummy("pet", naming=str),
    "call prep": lambda: tb.bake(base, NEW),
    "did not keep": lambda: base.prep(retain=False).juice(),
    "no rows to train on": lambda: base.prep(TRAIN.iloc[:0]),
    "leaves no rows": lambda: base.step_filter("a < 0").prep(),
    "must be True or False": lambda: base.step_filter("a").prep(),
    "no column 'a', which the recipe": lambda: base.prep().bake(NEW.drop(columns="a")),
    "In step_log.*Did you mean 'near'": lambda: base.step_log("neer").prep(),
    "takes numeric columns, but 'kind' is nominal": lambda: base.step_scale(tb.everything()).prep(),
    "'zeros' has infinite values": lambda: base.step_log("zeros").step_center("zeros").prep(),
    "'holed' has missing": lambda: base.step_pca("a", "holed").prep(),
    "already has the level 'dog'": lambda: base.step_novel("pet", new_level="dog").prep(),
    "holds 'Catfish'": lambda: base.step_string2factor("pet", levels=["cat", "dog"]).prep(),
    "the numbers 1 to 2": lambda: base.step_num2factor("rare", levels=["no", "yes"]).prep(),
    "more than 2 distinct": lambda: base.step_poly("rare").prep(),
    "two distinct values": lambda: base.step_ns("flat").prep(),
    "measured quantity": lambda: base.step_upsample("y").prep(),
    "needs numeric predictors": lambda: base.step_smote("pet").prep(),
    "more rows of class 1": lambda: tb.recipe("rare ~ a", TRAIN).step_smote("rare").prep(),
    "limit is 10,000": lambda: (
        tb.recipe("~ k", pd.DataFrame({"k": pd.Categorical(range(10_001))})).step_dummy("k").prep()
    ),
    "step_mutate.x=. failed: KeyError": lambda: base.step_mutate(x=lambda d: d["zz"]).prep(),
    "gave 3 values for 80 rows": lambda: base.step_mutate(x=lambda d: d["a"].head(3)).prep(),
    "some other table": lambda: base.step_mutate(x=lambda _: MESSY["a"].tail(80)).prep(),
    "of the 80 rows": lambda: base.add_step(Does(lambda x: x.dropna()), "holed").prep(),
    "'b', which exists": lambda: base.add_step(Does(lambda x: x.assign(b=1)), "a").prep(),
    "an instance": lambda: base.add_step(Winsorize, "a"),
    "Choose one with `old_role`": lambda: base.add_role("a", new_role="x").update_role("a"),
    "No step has the id": lambda: base.step_zv("a").tidy(id="nzv"),
    "A matrix holds numbers": lambda: base.prep().bake(NEW, composition="matrix"),
}


@pytest.mark.parametrize("message", ERRORS)
def test_a_mistake_is_refused_with_its_cause(message):
    with pytest.raises(tb.TidyboostError, match=message):
        ERRORS[message]()
