"""Partial least squares, independent components, spatial signs, normal scores and ROSE."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression

import tidyboost as tb
from tests.tables import from_r, read

R = from_r("reductions")
NEW = pd.DataFrame(R["new"])
MEASURES = list(NEW)
TRAIN = read("cells")[[*MEASURES, "class", "length_ch_1", "width_ch_1"]][:300]
TRAIN = TRAIN.assign(
    size=pd.cut(TRAIN["length_ch_1"], [0, 22, 32, np.inf], labels=["short", "medium", "long"])
)
base = tb.recipe("class ~ .", TRAIN).update_role("length_ch_1", "width_ch_1", "size", new_role="id")
plain = tb.recipe("~ .", TRAIN[MEASURES])
ALL = tb.all_predictors()
PLS = {
    "pls_number": {"outcome": "length_ch_1"},
    "pls_numbers": {"outcome": ["length_ch_1", "width_ch_1"]},
    "pls_two_classes": {},
    "pls_three_classes": {"outcome": "size"},
    "pls_sparse_number": {"outcome": "length_ch_1", "predictor_prop": 0.5},
    "pls_sparse_classes": {"outcome": "size", "predictor_prop": 0.3},
}


@pytest.mark.parametrize("case", PLS)
def test_partial_least_squares_are_rs(case):
    found = base.step_pls(ALL, num_comp=3, **PLS[case]).prep().bake(NEW)
    expected = pd.DataFrame(R["baked"][case])
    if not case.endswith("number"):  # R's signs are then those that its SVD happens to give
        found *= np.sign((found * expected).sum())
    pd.testing.assert_frame_equal(found, expected, atol=1e-7)


def test_the_coefficients_of_partial_least_squares_are_rs():
    found = base.step_pls(ALL, num_comp=3, outcome="length_ch_1").prep().tidy(1).drop(columns="id")
    expected = pd.DataFrame(R["pls_tidy"]).replace("PLS ", "PLS", regex=True)
    pd.testing.assert_frame_equal(found, expected)


def test_unscaled_partial_least_squares_are_those_of_scikit_learn():
    rec = base.step_pls(ALL, outcome="width_ch_1", options={"scale": False})
    expected = PLSRegression(2, scale=False).fit(TRAIN[MEASURES], TRAIN["width_ch_1"])
    np.testing.assert_allclose(rec.prep().bake(NEW).abs(), np.abs(expected.transform(NEW)))


def test_partial_least_squares_count_frequencies_and_skip_missing_outcomes():
    table = TRAIN[[*MEASURES, "width_ch_1"]].assign(n=np.arange(300) % 3 + 1)
    rec = tb.recipe("width_ch_1 ~ .", table).step_pls(MEASURES)
    model = tb.linear_reg().fit(rec, table, case_weights=tb.frequency_weights("n"))
    repeated = pd.concat([table.loc[table.index.repeat(table["n"])], NEW.assign(n=1)])
    pd.testing.assert_frame_equal(model.extract_recipe().tidy(1), rec.prep(repeated).tidy(1))


@pytest.mark.parametrize("step", ["step_pls", "step_ica"])
def test_a_component_past_the_rank_is_zero(step):
    a = TRAIN["area_ch_1"]
    table = pd.DataFrame({"a": a, "twice": 2 * a, "flat": 0.1, "y": TRAIN["width_ch_1"]})
    made = getattr(tb.recipe("y ~ .", table), step)(ALL, num_comp=9).prep().bake(table, ALL)
    assert abs(made.iloc[:, 0].corr(a)) == pytest.approx(1)
    assert made.iloc[:, 1:].eq(0).all().tolist() == [True, True]


def test_sparse_partial_least_squares_keep_columns_that_tie():
    table = TRAIN[["area_ch_1", "angle_ch_1", "width_ch_1"]].assign(copy=TRAIN["area_ch_1"])
    rec = tb.recipe("width_ch_1 ~ .", table).step_pls(ALL, num_comp=1, predictor_prop=0)
    assert rec.prep().tidy(1)["value"].tolist() == pytest.approx([0.5**0.5, 0, 0.5**0.5])


@pytest.mark.parametrize("seed", [1, 2])
def test_independent_components_are_rs_in_some_order_and_sign(seed):
    options = {"tol": 1e-10, "maxit": 2000}
    ready = plain.step_normalize(ALL).step_ica(ALL, num_comp=3, options=options, seed=seed).prep()
    found, expected = ready.bake(NEW).abs(), pd.DataFrame(R["ica"]).abs()
    np.testing.assert_allclose(np.sort(found), np.sort(expected), atol=2e-3)
    assert ready.tidy(2)[["terms", "component"]].to_dict("list") == R["ica_tidy"]


def test_independent_components_say_when_they_did_not_converge():
    with pytest.warns(tb.TidyboostWarning, match="raise `maxit`"):
        plain.step_ica(ALL, options={"maxit": 1}).prep()


@pytest.mark.parametrize("step", ["spatialsign", "orderNorm"])
def test_a_transformation_is_rs_inside_and_beyond_the_training_range(step):
    found = getattr(plain, f"step_{step}")(ALL).prep().bake(NEW)
    pd.testing.assert_frame_equal(found, pd.DataFrame(R["baked"][step]), atol=1e-6)


def test_spatial_signs_of_awkward_rows():
    table = pd.DataFrame({"a": [0, 3e200, -3e-200, None], "b": [0, 4e200, 4e-200, -2]})
    for na_rm, last in (True, -1), (False, np.nan):
        found = tb.recipe("~ .", table).step_spatialsign(ALL, na_rm=na_rm).prep().juice()
        np.testing.assert_allclose(found, [[0, 0], [0.6, 0.8], [-0.6, 0.8], [np.nan, last]])


@pytest.mark.parametrize("seed", range(5))
def test_normal_scores_follow_the_ranks_and_keep_any_order(seed):
    random = np.random.default_rng(seed)
    x = pd.Series(random.standard_cauchy(12_000 if seed else 9) ** 3).round(seed + 1)
    table = pd.DataFrame({"x": x.mask(x.index % 7 == 0), "few": x.index % 4.0})
    ready = tb.recipe("~ .", table).step_orderNorm(ALL).prep()
    expected = table.assign(x=stats.norm.ppf((table["x"].rank() - 0.5) / table["x"].count()))
    pd.testing.assert_frame_equal(ready.juice(), expected)
    far = ready.bake(pd.DataFrame({"x": [-1e30, -1e20, 0, 1e20, 1e30], "few": 1}))["x"]
    assert np.isfinite(far).all() and (np.diff(far) > 0).all()


def test_rose_draws_from_rs_distribution():
    expected, columns = from_r("rose"), ["area_ch_1", "avg_inten_ch_2", "fiber_width_ch_1"]
    rec = tb.recipe("class ~ .", TRAIN[[*columns, "class"]]).step_rose(
        "class", over_ratio=200, minority_prop=0.3, minority_smoothness=2, majority_smoothness=0.5
    )
    made = rec.prep(seed=1).juice()
    assert len(made) == sum(expected["rows"].values())
    for level, rows in made.groupby("class")[columns]:
        assert len(rows) == pytest.approx(expected["rows"][level], rel=0.03)
        assert rows.mean().tolist() == pytest.approx(expected["mean"][level], rel=0.03)
        assert rows.std().tolist() == pytest.approx(expected["sd"][level], rel=0.03)


def test_rose_copies_what_it_cannot_smooth():
    table = TRAIN.assign(area_ch_1=TRAIN["area_ch_1"].mask(TRAIN.index % 9 == 0))
    table.loc[:4, "class"] = None
    made = base.step_rose("class").prep(table).juice()
    origins, copied = table.loc[made.index], ["class", "size", "width_ch_1"]
    pd.testing.assert_frame_equal(made[copied], origins[copied], check_dtype=False)
    assert made["area_ch_1"].isna().equals(origins["area_ch_1"].isna())
    assert made["angle_ch_1"].eq(origins["angle_ch_1"]).equals(made["class"].isna())


def test_rs_ways_to_name_sources_and_to_excuse_an_id_work():
    table = TRAIN.assign(area_ch_1=TRAIN["area_ch_1"].mask(TRAIN.index < 5))
    sources = ["angle_ch_1", tb.starts_with("avg")]
    listed = base.step_impute_knn("area_ch_1", impute_with=sources)
    as_r = base.update_role_requirements("id", bake=False)
    as_r = as_r.step_impute_knn("area_ch_1", impute_with=tb.imp_vars(*sources))
    new = table[MEASURES]
    pd.testing.assert_frame_equal(as_r.prep(table).bake(new), listed.prep(table).bake(new))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: plain.step_pls(ALL), "needs one `outcome`"),
        (lambda: base.step_pls(tb.all_numeric(), outcome="width_ch_1"), "would leak"),
        (lambda: base.step_pls(ALL, outcome=["size", "width_ch_1"]), "only if all are numeric"),
        (lambda: base.step_pls(ALL, predictor_prop=2), "`predictor_prop` must be"),
        (lambda: base.step_ica(ALL, options={"fun": "cube"}), "`fun` must be one of"),
        (lambda: tb.recipe("area_ch_1 ~ .", NEW).step_spatialsign(MEASURES), "would leak"),
        (lambda: base.step_rose("size"), "needs two classes"),
        (lambda: base.step_rose("class", over_ratio=1e30), "Lower `over_ratio`"),
        (lambda: base.update_role_requirements("key", bake=False), "`role` must be one of"),
        (lambda: base.update_role_requirements("predictor", bake=False), "is fixed"),
        (lambda: base.update_role_requirements("id", bake=True), "cannot be kept"),
        (lambda: tb.imp_vars(), "needs columns"),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises(tb.TidyboostError, match=message):
        make().prep()
