"""Steps that sample or have no counterpart in R's reference, and the edges of the others."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.decomposition import PCA
from sklearn.feature_extraction import FeatureHasher

import tidyboost as tb
from tests.recipes.cases import NEW, TRAIN, base


def lopsided():
    random = np.random.default_rng(0)
    classes = pd.Categorical(["a"] * 50 + ["b"] * 20 + ["c"] * 10, ["none", "c", "b", "a"])
    table = pd.DataFrame({"u": random.normal(size=80), "v": random.normal(size=80), "y": classes})
    return table.set_axis([f"r{n}" for n in range(80)])


def counts(rec):
    return rec.prep().juice()["y"].value_counts().loc[["a", "b", "c", "none"]].tolist()


def test_sampling_reaches_its_ratio_and_ignores_levels_with_no_rows():
    rec = tb.recipe("y ~ .", lopsided())
    assert counts(rec.step_downsample("y")) == [10, 10, 10, 0]
    assert counts(rec.step_downsample("y", under_ratio=2.5)) == [25, 20, 10, 0]
    assert counts(rec.step_upsample("y")) == counts(rec.step_smote("y")) == [50, 50, 50, 0]
    assert counts(rec.step_smote("y", over_ratio=0.3)) == [50, 20, 15, 0]


def test_sampled_rows_are_the_users_own_under_their_own_index():
    table = lopsided()
    rec = tb.recipe("y ~ .", table)
    down, up = (each.prep().juice() for each in (rec.step_downsample("y"), rec.step_upsample("y")))
    for sampled in (down, up):
        pd.testing.assert_frame_equal(sampled, table.loc[sampled.index])
    assert down.index.is_unique
    assert set(up.index) == set(table.index)


def test_a_synthetic_row_lies_between_its_parent_and_a_near_row_of_its_class():
    table = lopsided()
    made = tb.recipe("y ~ .", table).step_smote("y", neighbors=3).prep().juice().iloc[80:]
    for parent, (u, v, y) in made.iterrows():
        start = table.loc[parent, ["u", "v"]].to_numpy(float)
        others = table.loc[table["y"] == y, ["u", "v"]].drop(parent).to_numpy() - start
        shares = ([u, v] - start) / others[np.argsort(np.hypot(*others.T))[:3]]
        assert any(np.isclose(s, t) and 0 <= s <= 1 for s, t in shares)


@pytest.mark.parametrize("name", ["step_downsample", "step_upsample", "step_smote"])
def test_sampling_follows_the_seed_and_leaves_the_stream_alone(name):
    def drawn(stream, **own):
        tb.set_seed(stream)
        return getattr(tb.recipe("y ~ .", lopsided()), name)("y", **own).prep().juice()

    assert drawn(1).equals(drawn(1))
    assert not drawn(1).equals(drawn(2))
    assert drawn(1, seed=9).equals(drawn(2, seed=9))
    after = tb.initial_split(TRAIN).training()
    assert after.equals(tb.initial_split(TRAIN, seed=2).training())


def test_a_recipe_says_whether_it_synthesizes_rows():
    recipes = base.step_downsample("pet"), base.step_upsample("pet"), base.step_smote("pet")
    assert [rec.synthesizes_rows for rec in recipes] == [False, False, True]


@pytest.mark.parametrize("binary", [False, True])
def test_level_effects_are_a_glms_coefficients(binary):
    y = (TRAIN["y"] > 10) * 1.0 if binary else TRAIN["y"]
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    expected = sm.GLM(y, pd.get_dummies(TRAIN["pet"], dtype=float), family).fit().params
    table = TRAIN.assign(
        y=pd.Categorical.from_codes(1 - y.astype(int), ["hi", "lo"]) if binary else y
    )
    ready = tb.recipe("y ~ pet", table).step_lencode_glm("pet", outcome="y").prep()
    baked = ready.bake(pd.DataFrame({"pet": [*expected.index, "emu", None]}))
    (overall,) = sm.GLM(y, np.ones(len(y)), family).fit().params
    np.testing.assert_allclose(baked["pet"], [*expected, overall, overall])


def test_a_level_of_one_class_has_a_finite_effect_on_the_right_side():
    table = pd.DataFrame(
        {"g": ["mixed"] * 40 + ["no", "yes"], "y": [True] * 2 + [False] * 39 + [True]}
    )
    effects = tb.recipe("y ~ g", table).step_lencode_glm("g").prep().tidy(1).set_index("level")
    assert -5 < effects["value"]["no"] < effects["value"]["mixed"] < effects["value"]["yes"] < 5


@pytest.mark.parametrize("signed", [True, False])
def test_hashes_are_those_of_scikit_learn(signed):
    words = ["cat", "dog", "émeu", "never seen"]
    ready = base.step_dummy_hash("pet", num_terms=16, signed=signed).prep()
    baked = ready.bake(NEW.iloc[:4].assign(pet=words), tb.starts_with("dummyhash_pet_"))
    hasher = FeatureHasher(16, input_type="string", alternate_sign=signed)
    np.testing.assert_array_equal(baked, hasher.transform([[word] for word in words]).toarray())


def test_bagged_trees_recover_numbers_levels_and_booleans():
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    whole = pd.DataFrame(
        {"x": x, "curve": 1e9 + np.abs(x), "side": np.where(x > 0, "right", "left")}
    )
    whole["far"] = pd.array(np.abs(x) > 1, "boolean")
    holes = (random.random(whole.shape) < 0.1) & [False, True, True, True]
    filled = tb.recipe("~ .", whole.mask(holes)).step_impute_bag(tb.everything()).prep().juice()
    assert (filled["curve"] - whole["curve"])[holes[:, 1]].abs().mean() < 0.12
    assert (filled["side"] == whole["side"]).mean() > 0.99
    assert (filled["far"] == whole["far"]).mean() > 0.99


def test_neighbors_are_those_that_a_loop_over_gowers_distance_finds():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(150, 4)) * [1, 10, 100, 1], columns=list("abct"))
    table["g"] = random.choice(list("xyz"), 150)
    table = table.mask((random.random(table.shape) < 0.2) & [False, True, True, True, True])
    filled = tb.recipe("~ .", table).step_impute_knn("t", neighbors=4).prep().juice()
    numbers, known = table[list("abc")], table.dropna(subset="t")
    for at, row in table[table["t"].isna()].iterrows():
        parts = (known[list("abc")] - numbers.loc[at]).abs() / (numbers.max() - numbers.min())
        parts["g"] = (
            (known["g"] != row["g"]).astype(float).where(known["g"].notna() & pd.notna(row["g"]))
        )
        nearest = parts.mean(axis=1).nsmallest(4).index
        assert filled["t"][at] == pytest.approx(known["t"][nearest].mean())


@pytest.mark.parametrize("shape", [(600, 210), (300, 510), (250, 520)])
def test_components_of_a_large_table_are_those_of_scikit_learn(shape):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape).cumsum(axis=1) + 50)
    rec = tb.recipe("~ .", table).step_pca(tb.everything(), num_comp=12, options={"center": True})
    baked = rec.prep().juice()
    assert list(baked)[::11] == ["PC01", "PC12"]
    np.testing.assert_allclose(baked, PCA(12, svd_solver="full").fit_transform(table), atol=1e-7)


def test_no_components_leaves_the_columns():
    assert base.step_pca("a", "b", num_comp=0).prep().juice().equals(base.prep().juice())


@pytest.mark.parametrize("name", ["step_normalize", "step_scale", "step_range"])
def test_a_spread_of_rounding_error_counts_as_one(name):
    table = pd.DataFrame({"dose": [37.3] * 60, "sum": [0.1 + 0.2, 0.3] * 30, "none": 0.0})
    ready = getattr(tb.recipe("~ .", table), name)(tb.everything()).prep()
    np.testing.assert_allclose(ready.bake(table + 0.5) - ready.bake(table), 0.5)


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_normalizing_works_at_any_magnitude(size):
    rec = tb.recipe("~ a", TRAIN).step_normalize("a")
    np.testing.assert_allclose(rec.prep(TRAIN[["a"]] * size).juice(), rec.prep().juice())


def test_a_power_at_its_limit_leaves_the_column_alone():
    table = pd.DataFrame({"x": 1000 - np.random.default_rng(0).exponential(size=99)})
    rec = tb.recipe("~ x", table)
    for each in (rec.step_YeoJohnson("x"), rec.step_BoxCox("x")):
        assert each.prep().juice().equals(table)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("name", ["step_ns", "step_bs", "step_spline_natural"])
def test_splines_are_continuous_at_an_end_where_values_pile_up(name, sign):
    table = pd.DataFrame({"x": sign * TRAIN["zeros"]})
    ready = getattr(tb.recipe("~ x", table), name)("x", deg_free=6).prep()
    basis = ready.bake(pd.DataFrame({"x": [-1e-9, 0, 1e-9]}), composition="matrix")
    np.testing.assert_allclose(basis, basis[[1, 1, 1]], atol=1e-5)


def test_a_made_column_never_takes_a_name_that_is_in_use():
    table = pd.DataFrame({"a": ["b_c", "d e"], "a_b": ["c", "d"], "a_d e": [7, 8], "a_b_d": [1, 2]})
    rec = tb.recipe("~ .", table).update_role("a_b_d", new_role="id")
    baked = rec.step_dummy("a", "a_b", one_hot=True).prep().bake(table)
    assert list(baked) == ["a_d e", "a_b_d", "a_b_c", "a_d e_", "a_b_c_", "a_b_d_"]
    assert baked["a_d e"].tolist() == [7, 8]


def test_interactions_take_any_column_name():
    table = pd.DataFrame({"x `1`": [2.0], "x {2}": [3.0], "x\\": [5.0], "none": [7.0]})
    rec = tb.recipe("~ .", table).step_interact("~ starts_with('x'):none + matches('^z'):none")
    assert rec.prep().juice().iloc[0, 4:].tolist() == [14, 21, 35]


def test_holidays_can_be_the_users_own():
    table = pd.DataFrame({"day": pd.to_datetime(["2024-03-09 10:00", "2024-03-10 10:00", None])})
    rec = tb.recipe("~ day", table).step_holiday("day", holidays={"fair": ["2024-03-09"]})
    np.testing.assert_array_equal(rec.prep().juice()["day_fair"], [1, 0, np.nan])


@pytest.mark.parametrize(
    ("rec", "message"),
    [
        (base.step_log("b"), "negative values of 'b'"),
        (base.step_BoxCox("b"), "leaves 'b' alone"),
        (base.step_discretize("count"), "leaves 'count' alone"),
        (
            base.step_impute_linear("holed", impute_with="kind"),
            "leaves .* missing values? in 'holed'",
        ),
    ],
)
def test_a_step_that_cannot_do_its_job_says_so(rec, message):
    with pytest.warns(tb.TidyboostWarning, match=message):
        rec.prep(TRAIN.assign(holed=TRAIN["holed"].mask(TRAIN["kind"].isna())))


def with_levels(count):
    random = np.random.default_rng(count)
    codes, a = random.integers(count, size=900), random.normal(size=900)
    table = pd.DataFrame({"k": [f"k{code:03}" for code in codes], "a": a + 1e4, "flat": 2.5})
    return table.assign(h=np.where(random.random(900) < 0.1, np.nan, a + 3 * np.sin(codes)))


@pytest.mark.parametrize("count", [1, 6, 400])
def test_a_linear_imputation_is_least_squares_for_any_number_of_levels(count):
    table = with_levels(count)
    known = table["h"].notna()
    x = pd.get_dummies(table[["k", "a"]].assign(a=table["a"] - 1e4), dtype=float)
    expected = x @ np.linalg.lstsq(x[known], table["h"][known])[0]
    rec = tb.recipe("~ .", table if count > 1 else table[["a", "h"]]).step_impute_linear("h")
    asked = ~known & table["k"].isin(table["k"][known])
    assert rec.prep().juice()["h"][asked].tolist() == pytest.approx(expected[asked], abs=1e-8)


def test_a_linear_imputation_tells_apart_columns_that_nearly_coincide():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    table = pd.DataFrame({"a": a, "close": a + 1e-7 * b, "h": [np.nan, *b[1:]]})
    filled = tb.recipe("~ .", table).step_impute_linear("h").prep().juice()
    assert filled["h"][0] == pytest.approx(b[0], abs=1e-6)


def test_bagged_trees_on_many_levels_are_those_on_their_indicators():
    rec = tb.recipe("~ .", with_levels(250)[["a", "k", "h"]])
    spelled = rec.step_dummy("k", one_hot=True)
    one, two = (r.step_impute_bag("h", trees=2, seed=1).prep().juice() for r in (rec, spelled))
    assert one["h"].tolist() == pytest.approx(two["h"].tolist())


@pytest.mark.parametrize("shape", [(40, 12), (7, 12)])
@pytest.mark.parametrize("seed", range(4))
def test_dependent_columns_are_those_that_add_no_rank(seed, shape):
    random = np.random.default_rng(seed)
    x = random.normal(size=shape)
    for at in random.choice(12, seed, replace=False):
        x[:, at] = x[:, :at] @ random.normal(size=at)
    ranks = [0, *(np.linalg.matrix_rank(x[:, : end + 1]) for end in range(12))]
    kept = tb.recipe("~ .", pd.DataFrame(x)).step_lincomb(tb.everything()).prep().juice()
    assert list(map(int, kept)) == np.flatnonzero(np.diff(ranks)).tolist()


def test_a_default_id_is_never_one_that_is_taken():
    rec = base.step_log("a", id="sqrt_2").step_sqrt("a")
    assert rec.tidy()["id"].tolist() == ["sqrt_2", "sqrt_2_"]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda: base.step_relevel("kind", ref_level=["w"]), "`ref_level` must be one value"),
        (lambda: base.step_upsample("pet", over_ratio=1e30), "Lower `over_ratio`"),
        (lambda: base.step_impute_bag("holed", trees=1e30), "`trees` must be"),
    ],
)
def test_an_impossible_argument_is_refused_by_name(add, message):
    with pytest.raises(tb.SpecError, match=message):
        add().prep()


def test_more_neighbors_than_rows_gives_the_mean():
    filled = base.step_impute_knn("holed", neighbors=1e30).prep().juice()["holed"]
    assert filled.tolist() == pytest.approx(TRAIN["holed"].fillna(TRAIN["holed"].mean()).tolist())


WIDE = pd.DataFrame(np.tile([[-1.0], [1.0], [2.0]], 27)).add_prefix("x")


@pytest.mark.parametrize(
    "step",
    [
        lambda rec, columns: rec.step_log(columns),
        lambda rec, columns: rec.step_sqrt(columns),
        lambda rec, columns: rec.step_BoxCox(columns),
        lambda rec, columns: rec.step_discretize(columns),
        lambda rec, columns: rec.step_cut(columns, breaks=0),
        lambda rec, columns: rec.step_num2factor(columns, levels=["one", "two"], transform=np.abs),
    ],
)
def test_a_step_warns_once_for_all_its_columns(step):
    with pytest.warns(tb.TidyboostWarning, match="'x0', 'x1'.* and 19 more") as caught:
        step(tb.recipe("~ .", WIDE), tb.everything()).prep().bake(WIDE * 9)
    assert len(caught) <= 2  # one for each table


@pytest.mark.parametrize(
    "step",
    [
        lambda rec: rec.step_log(tb.starts_with("x")),
        lambda rec: rec.step_sqrt(tb.starts_with("x")),
        lambda rec: rec.step_BoxCox(tb.starts_with("x")),
        lambda rec: rec.step_discretize(tb.starts_with("x")),
        lambda rec: rec.step_mutate(
            **{name: f"ifelse(y2 < 2, empty, {name})" for name in [*WIDE, "y2"]}
        ).step_impute_linear(tb.starts_with("x"), impute_with="y2"),
    ],
)
def test_fitting_a_workflow_gives_a_steps_warning_once(step):
    table = WIDE.assign(y=range(len(WIDE)), y2=range(len(WIDE)), empty=np.nan)
    rec = step(tb.recipe("y ~ .", table)).step_rm("empty")
    with pytest.warns(tb.TidyboostWarning, match="and 19 more") as caught:
        tb.workflow(rec, tb.boost_tree("regression", trees=1)).fit(table)
    assert len(caught) == 1


@pytest.mark.parametrize(
    "step",
    [
        lambda rec, columns: rec.step_dummy(columns),
        lambda rec, columns: rec.step_poly(columns, degree=3),
        lambda rec, columns: rec.step_num2factor(columns, levels=["one", "two"]),
        lambda rec, columns: rec.step_log(columns, offset=1).step_center(columns),
    ],
)
def test_one_error_names_every_column_that_a_step_refuses(step):
    with pytest.raises(tb.DataError) as caught:
        step(tb.recipe("~ .", WIDE), tb.everything()).prep()
    assert all(repr(name) in str(caught.value) for name in WIDE)
