"""New rows are treated as the training rows were, or the recipe is refused."""

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.recipes.cases import NEW, TRAIN, base


class Does(tb.Step):
    def __init__(self, work):
        self.work = work

    def apply(self, x, state):
        return self.work(x)


@pytest.mark.parametrize(
    "function",
    [
        lambda d: d["a"] / d["a"].max(),
        lambda d: (d["a"] - d["a"].mean()) * 1e-12,
        lambda d: d["a"] - d["a"].min() + 1e9,
        lambda d: d["a"].rank(),
        lambda d: d["a"].shift(),
        lambda d: d["a"] > d["a"].median(),
        lambda d: d["a"].clip(upper=d["a"].quantile(0.99)),
        lambda d: d["holed"].fillna(d["holed"].median()),
        lambda d: d["a"].fillna(d["a"].mean()),
        lambda d: d.groupby("pet")["a"].transform("mean"),
        lambda d: d["pet"].astype("category").cat.codes,
        lambda d: d["pet"].where(d["pet"].map(d["pet"].value_counts()) > 2, "rare"),
        lambda d: pd.qcut(d["a"], 4, labels=False),
        lambda d: pd.cut(d["a"], 3),
        lambda d: (d["when"] - d["when"].min()).dt.days,
        lambda d: np.arange(len(d)),
        lambda d: np.random.default_rng().random(len(d)),
    ],
)
def test_a_function_of_the_batch_is_refused(function):
    with pytest.raises(tb.SpecError, match="'made' depends on the other rows"):
        base.step_mutate(fine="a + 1", made=function).prep()


@pytest.mark.parametrize(
    "rec",
    [
        base.add_step(Does(lambda x: x - x.mean()), "a"),
        base.add_step(Does(pd.get_dummies), "pet"),
        base.step_num2factor("a", levels=["low", "high"], transform=lambda x: 1 + (x > x.mean())),
        base.step_mutate(y=lambda d: d["y"] / d["y"].std(), skip=True),
    ],
)
def test_other_code_that_looks_at_the_batch_is_refused(rec):
    with pytest.raises(tb.SpecError, match=r"depends on the other rows|Decide the columns"):
        rec.prep()


@pytest.mark.parametrize(
    "function",
    [
        lambda d: d["a"] - TRAIN["a"].mean(),
        lambda d: d[["a", "b", "holed"]].mean(axis=1),
        lambda d: d[["a", "b", "near"]].to_numpy("float32") @ np.float32([0.1, 0.7, 0.3]),
        lambda d: d["count"].astype(int).astype(str),
        lambda d: d["pet"].astype("category"),
        lambda d: d["size"].cat.codes,
        lambda d: d["pet"].str.split("f", expand=True)[1],
        lambda d: pd.cut(d["a"], [0, 1, 100]),
        lambda d: d["when"] + pd.Timedelta(days=1),
        lambda d: np.log(d["zeros"].replace(0, np.inf)),
        lambda d: 1,
    ],
)
def test_a_function_of_the_row_is_accepted(function):
    assert len(base.step_mutate(made=function).prep().juice()["made"]) == len(TRAIN)


@pytest.mark.parametrize(
    "rec",
    [
        base.step_log("a", skip=True),
        base.step_normalize(tb.all_numeric(), skip=True),
        base.step_mutate(a="a * 2", skip=True).step_pca("a", "b"),
        base.add_step(Does(np.exp), "a", skip=True),
    ],
)
def test_a_skipped_step_may_not_change_a_predictor(rec):
    workflow = tb.workflow(rec.step_rm("when"), tb.boost_tree("regression"))
    for work in (rec.prep, lambda: workflow.fit(TRAIN)):
        with pytest.raises(tb.SpecError, match="is skipped for new rows"):
            work()


def test_a_skipped_step_may_help_to_choose_training_rows():
    rec = tb.recipe("y ~ a + b", TRAIN).step_mutate(rank=lambda d: d["a"].rank(), skip=True)
    rec = rec.step_filter("rank > 8").step_center(tb.all_predictors()).step_rm("rank")
    model = tb.workflow(rec, tb.linear_reg()).fit(TRAIN)
    plain = tb.linear_reg().fit("y ~ a + b", TRAIN[TRAIN["a"].rank() > 8])
    pd.testing.assert_frame_equal(model.predict(NEW), plain.predict(NEW))


@pytest.mark.parametrize(
    "before",
    [base, base.step_unknown("pet"), base.step_impute_knn("holed", impute_with=["a", "pet"])],
)
@pytest.mark.parametrize(
    "step",
    [
        lambda rec: rec.step_mutate(pet=lambda d: (d["pet"] + "!").str.len()),
        lambda rec: rec.add_step(Does(lambda x: (x + "!").map(len)), "pet"),
    ],
)
def test_a_users_code_is_given_new_text(before, step):
    baked = step(before).prep().bake(NEW.head(2).assign(pet=["axolotl", "cat"]))
    assert baked["pet"].tolist() == [8, 4]


@pytest.mark.filterwarnings("ignore:Levels not seen")
def test_a_function_leaves_the_text_that_it_does_not_read_to_other_steps():
    rec = base.step_unknown("pet").step_mutate(n=lambda d: d["kind"].str.len())
    assert rec.prep().bake(NEW.head(1).assign(pet="axolotl"))["pet"].item() == "unknown"


@pytest.mark.parametrize("step", ["step_date", "step_time", "step_holiday"])
def test_iso_text_bakes_as_dates_do(step, tmp_path):
    written, new = (t.assign(when=t["when"].dt.strftime("%Y-%m-%dT%H:%M:%S")) for t in (TRAIN, NEW))
    rec = getattr(base, step)("when")
    expected = rec.prep().bake(NEW)
    rec.prep(written).save(tmp_path / "recipe.zip")
    for ready in (rec.prep(written), tb.load(tmp_path / "recipe.zip")):
        for rows in (new, NEW):
            pd.testing.assert_frame_equal(ready.bake(rows), expected, check_dtype=False)


def test_iso_text_that_a_selector_finds_is_not_taken_for_levels():
    table = TRAIN.assign(when=TRAIN["when"].dt.strftime("%Y-%m-%d"))
    rec, spec = tb.recipe("y ~ a + when", table), tb.boost_tree("regression", trees=2)
    tb.workflow(rec.step_date(tb.starts_with("wh"), keep_original_cols=False), spec).fit(table)
    with pytest.raises(tb.DataError, match="holds dates or times"):
        tb.workflow(rec.step_date("when"), spec).fit(table)
    with pytest.raises(tb.DataError, match=r"Put step_date\(\) first"):
        rec.step_novel("when").step_date("when").prep()


def test_ambiguous_dates_are_refused_by_name():
    table = pd.DataFrame({"born": ["03/04/2024"], "died": ["4.3.24"]})
    with pytest.raises(tb.DataError, match=r"(?s)'born'.*'03/04/2024'.*'died'"):
        tb.recipe("~ .", table).step_date("born", "died").prep()


def test_a_recipe_tells_whether_it_changes_the_outcomes_distribution():
    changing = [base.step_downsample("pet"), base.step_filter("y > 1")]
    assert all(rec.changes_class_rates for rec in changing)
    assert not base.step_filter("a > 1").step_naomit().changes_class_rates


@pytest.mark.parametrize(
    "function",
    [
        lambda f: f["g"].where(f["g"].map(f["g"].value_counts(normalize=True)) > 0.02, "rare"),
        lambda f: f["g"].fillna(f["g"].mode()[0]),
        lambda f: (f["a"] - f["a"].mean()).abs() > 3 * f["a"].std(),
        lambda f: f["a"].fillna(f.groupby("g")["a"].transform("mean")),
    ],
    ids=["rare levels", "mode", "outliers", "group mean"],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_dependence_that_shows_in_few_rows_or_none_is_refused(function, seed):
    rng = np.random.default_rng(seed)
    levels = rng.choice(list("pqrt"), 3000, p=[0.5, 0.3, 0.19, 0.01])
    table = pd.DataFrame({"g": levels, "a": rng.normal(size=3000), "y": 1.0})
    with pytest.raises(tb.SpecError, match="depends on the other rows"):
        tb.recipe("y ~ .", table).step_mutate(made=function).prep()


def test_tuning_a_step_that_is_no_dataclass_says_to_make_it_one():
    class Plain(tb.Step):
        def __init__(self, k):
            self.k = k

        def learn(self, x):
            return None

        def apply(self, x, state):
            return x * self.k

    recipe = tb.recipe("Y ~ X", tb.datasets.sine()).add_step(Plain(tb.tune()), "X")
    with pytest.raises(tb.SpecError, match="make it a dataclass"):
        recipe.prep()
