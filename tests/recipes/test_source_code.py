"""The code that a recipe writes builds the same recipe."""

import datetime
import decimal
import inspect

import numpy as np
import pandas as pd
import pytest

import tidyboost as tb
from tests.recipes.cases import EVERY, TRAIN, base

AWKWARD = ['say "hi"', "it's", "a\nb", "back`tick\\", "\"); 1 / 0; (\"", "'''", "{0}", "class",
           "ﬁ", "é", "\u202e", ".", "1", "TRUE", "a b ", "x~y", "in", "__debug__"]  # fmt: skip


def assert_rebuilt(rec, data=TRAIN):
    scope = {"data": data}
    exec(rec.code(), scope)
    assert scope["rec"] == rec
    assert list(scope["rec"].roles) == list(rec.roles)
    assert scope["rec"].code() == rec.code() or rec.data is None


@pytest.mark.parametrize(
    "case", [c for c, rec in EVERY.items() if not rec.steps[-1].runs_code and c != "select_vip"]
)
def test_the_code_of_every_step_builds_it(case):
    assert_rebuilt(EVERY[case], EVERY[case].data)


def test_every_step_at_its_defaults_is_written_with_none():
    for name in (name for name in dir(base) if name.startswith("step_")):
        parameters = inspect.signature(getattr(base, name)).parameters.values()
        required = [p.kind for p in parameters if p.default is p.empty]
        if required == [inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD]:
            assert f'.{name}("a")\n' in getattr(base, name)("a").code()


def test_it_is_written_as_a_person_would():
    rec = (
        tb.recipe("y ~ . - near", TRAIN)
        .update_role("count", new_role="id")
        .step_holiday("when", holidays=["Easter"])
        .step_mutate(ratio="a / b", pet="ifelse(pet == 'cat', 'cat', NA)")
        .step_impute_knn("holed", neighbors=tb.tune("k", range=(1, 5)), impute_with=["a", "b"])
        .step_lencode_mixed(tb.all_nominal_predictors(), -tb.all_of("size"), id="effects")
        .step_pca(tb.starts_with("a") | "b", num_comp=5, options={"center": True, "scale": False})
    )
    expected = """
        import tidyboost as tb

        rec = (
            tb.recipe("y ~ . - near", train)
            .update_role("count", new_role="id")
            .step_holiday("when", holidays=["Easter"])
            .step_mutate(ratio="a / b", pet="ifelse(pet == 'cat', 'cat', NA)")
            .step_impute_knn(
                "holed", neighbors=tb.tune("k", range=(1, 5)), impute_with=["a", "b"],
            )
            .step_lencode_mixed(tb.all_nominal_predictors(), -tb.all_of("size"), id="effects")
            .step_pca(tb.starts_with("a") | "b", options={"center": True})
        )"""
    assert rec.code(data="train") == inspect.cleandoc(expected)


@pytest.mark.parametrize(
    "rec",
    [
        tb.recipe(data=TRAIN),
        tb.recipe(data=TRAIN).update_role("y", new_role="outcome").update_role("b", "a"),
        tb.recipe("~ .", TRAIN).update_role("y", "a", new_role="outcome"),
        tb.recipe("y ~ 1", TRAIN),
        tb.recipe("a ~ pet + b", TRAIN).update_role("a").add_role("b", "a", new_role="size"),
        base.add_role("a", "y", new_role="x").update_role("a", new_role="z", old_role="predictor"),
        tb.workflow(base.step_zv("a"), tb.linear_reg()).extract_preprocessor(),
        base.step_log("y", skip=True, id="log_2").step_log("a").step_ns("b", role="spline"),
        base.step_other("kind", threshold=tb.tune(range=(0.01, 0.2), log=True)),
        base.step_ns("a", deg_free=tb.tune("df", values=np.arange(1, 30))),
        base.step_ns("a", deg_free=tb.tune()).finalize_recipe({"deg_free": np.int64(3)}),
        base.step_holiday("when", holidays={"fair": [datetime.date(2024, 3, 1), "2025-03-02"]}),
        base.step_regex("pet", pattern="a.\\", options={"fixed": True}),
        base.step_filter("a > 1", "b * a %% 2 == 0").step_upsample("pet", seed=3),
        base.step_num2factor("count", levels=["a", "b"], transform="x + 1"),
    ],
)
def test_roles_options_and_placeholders_are_kept(rec):
    assert_rebuilt(rec)


@pytest.mark.parametrize(
    "level",
    [
        *(True, 2**70, 0.1 + 0.2, -np.inf, np.float32(0.5), decimal.Decimal("0.1")),
        *(pd.Timestamp("2024-03-11"), pd.Timestamp("2024-10-27 01:30Z").tz_convert("Europe/Paris")),
        *(datetime.date(2024, 3, 11), datetime.time(9), pd.Timedelta(hours=36)),
        *(pd.Period("2024Q1"), pd.Interval(0, 1.5)),
    ],
    ids=str,
)
def test_a_level_of_any_type_is_kept(level):
    assert_rebuilt(base.step_relevel("kind", ref_level=level))


@pytest.mark.parametrize("name", AWKWARD)
def test_any_name_stays_text(name):
    table = pd.DataFrame(1.0, [0], AWKWARD)
    quoted = "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
    for formula in (f"{quoted} ~ .", f"~ {quoted}", f"~ . - {quoted}"):
        assert_rebuilt(tb.recipe(formula, table), table)
    rec = tb.recipe("~ .", table).add_role(name, new_role=name).step_rm(tb.contains(name), id=name)
    assert_rebuilt(rec.step_mutate(first="1", **{name: quoted}, last="2"), table)


def test_any_combination_of_selectors_is_kept():
    random = np.random.default_rng(0)
    leaves = [
        *(tb.all_numeric(), tb.all_predictors(), tb.all_date_predictors(), tb.everything()),
        *(tb.all_tokenized(), tb.all_tokenized_predictors()),
        *(tb.has_role("id"), tb.all_outcomes(), tb.any_of("a", "b"), tb.all_of([])),
        *(tb.matches(r"\d$", ignore_case=False), tb.ends_with(["a", "b"])),
    ]

    def selector(depth):
        if not depth:
            return leaves[random.integers(len(leaves))]
        a, b = selector(depth - 1), selector(random.integers(depth))
        return [-a, a & b, a | b, a | "x", a & [b, "x"]][random.integers(5)]

    for _ in range(60):
        assert_rebuilt(base.step_rm(selector(3), "a"))


class Clip(tb.Step):
    def apply(self, x, state):
        return x.clip(0)


def halved(frame):
    return frame["a"] / 2


@pytest.mark.parametrize(
    ("rec", "message"),
    [
        (base.step_zv("a").add_step(Clip(), "a"), "step 2.*Clip is your own class"),
        (base.step_mutate(half=halved), "step_mutate.*your function 'halved'"),
        (base.step_filter(lambda d: d["a"] > 0), "step_filter.*your function '<lambda>'"),
    ],
)
def test_a_users_code_is_refused_by_name(rec, message):
    with pytest.raises(tb.SpecError, match=message):
        rec.code()


@pytest.mark.parametrize("data", ["frames[0]", "tb", TRAIN])
def test_data_must_name_a_variable(data):
    with pytest.raises(tb.SpecError, match="`data` must be"):
        base.code(data=data)
