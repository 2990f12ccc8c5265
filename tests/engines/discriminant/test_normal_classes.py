import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import tidyboost as tb
from tests.tables import from_r, read
from tidyboost.engines.discriminant.moments import Moments
from tidyboost.engines.discriminant.quadratic import QuadraticDiscriminant, _identity_path

TABLES = {name: read(name).dropna() for name in ("penguins", "credit_data", "cells")}
TABLES["cells"] = TABLES["cells"].drop(columns="case")
PENGUINS = TABLES["penguins"][["species", "bill_length_mm", "bill_depth_mm", "body_mass_g"]]
SPECS = [
    tb.discrim_linear(),
    tb.discrim_linear(engine="mda", penalty=0),
    tb.discrim_quad(),
    tb.discrim_regularized(frac_common_cov=0.4, frac_identity=0),
]


def probabilities(spec, data=PENGUINS, new=None, **options):
    model = spec.fit("species ~ .", data, **options)
    return model.predict(data if new is None else new, type="prob").to_numpy()


@pytest.mark.parametrize(
    "case", from_r("discriminant"), ids=lambda case: "{table}-{model}-{args}".format(**case)
)
def test_probabilities_equal_r(case):
    data = TABLES[case["table"]]
    held = np.arange(1, len(data) + 1) % 4 == 0
    spec = getattr(tb, case["model"])(engine=case["engine"]).set_args(**case["args"])
    prob = spec.fit(case["formula"], data[~held]).predict(data[held], type="prob").to_numpy()
    assert prob[:5] == pytest.approx(np.array(case["first"]), abs=1e-6)
    assert np.arange(1, len(prob) + 1) @ prob / len(prob) == pytest.approx(case["digest"], rel=1e-6)


@pytest.mark.parametrize("spec", SPECS, ids=repr)
def test_units_and_redundant_columns_change_nothing(spec):
    awkward = PENGUINS.assign(
        bill_length_mm=PENGUINS["bill_length_mm"] * 1e-12,
        body_mass_g=PENGUINS["body_mass_g"] + 1e10,
        constant=0.1,
        twice=2 * PENGUINS["bill_depth_mm"],
    )
    assert probabilities(spec, awkward) == pytest.approx(probabilities(spec), abs=1e-7)


@pytest.mark.parametrize("spec", SPECS, ids=repr)
def test_frequencies_repeat_rows_and_importance_is_relative(spec):
    counts = np.random.default_rng(0).integers(0, 4, len(PENGUINS))

    def weighted(kind, weights):
        return probabilities(spec, PENGUINS.assign(w=weights), case_weights=kind("w"))

    repeated = probabilities(spec, PENGUINS.loc[PENGUINS.index.repeat(counts)], PENGUINS)
    assert weighted(tb.frequency_weights, counts) == pytest.approx(repeated)
    large, small = (weighted(tb.importance_weights, counts * unit) for unit in (1e6, 1e-6))
    assert large == pytest.approx(small)
    assert large == pytest.approx(repeated, abs=0.02)


def test_tidy_gives_the_log_odds_against_the_first_class():
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(PENGUINS.iloc[:, 1:], PENGUINS["species"])
    scores = np.column_stack([peer.intercept_, peer.coef_])
    table = SPECS[1].fit("species ~ .", PENGUINS).tidy()
    assert table["estimate"].to_numpy() == pytest.approx((scores[1:] - scores[0]).ravel())
    assert table.iloc[5, :2].tolist() == ["Gentoo", "bill_length_mm"]


def test_fractions_that_are_left_out_suit_the_classes():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], 150)
    x = rng.normal(size=(300, 2))
    x[:, 1] = x[:, 0] * (2 * y - 1) + x[:, 1] / 5  # only the correlations differ
    chosen = tb.discrim_regularized().fit_xy(x, y.astype(str), seed=0).glance()
    assert chosen.iloc[0].max() < 0.3
    wide = rng.normal(size=(30, 40)) + y[::10, None] / 2
    chosen = tb.discrim_regularized(frac_common_cov=0).fit_xy(wide, y[::10].astype(str)).glance()
    assert chosen["frac_common_cov"].item() == 0
    assert chosen["frac_identity"].item() >= 0.4


def test_more_columns_than_rows_need_a_penalty():
    x, y = np.random.default_rng(0).normal(size=(20, 40)), np.repeat(["a", "b"], 10)
    with pytest.warns(tb.TidyboostWarning, match="collinear within the classes"):
        tb.discrim_linear().fit_xy(x, y)
    assert (tb.discrim_linear(engine="mda").fit_xy(x, y).predict(x)[".pred_class"] == y).all()
    with pytest.raises(tb.DataError, match="class 'a' has no inverse, because it has 10 rows for"):
        tb.discrim_quad().fit_xy(x, y)


def test_a_column_with_no_variance_in_a_class_is_named():
    with pytest.raises(tb.DataError, match=r"'Chinstrap'.* no variance in 'islandDream'"):
        tb.discrim_quad().fit("species ~ island + body_mass_g", TABLES["penguins"])
    leaky = PENGUINS.assign(code=pd.factorize(PENGUINS["species"])[0] / 10)
    with pytest.raises(tb.DataError, match="No class has any variance in 'code'"):
        tb.discrim_linear().fit("species ~ .", leaky)


@pytest.mark.parametrize("prior", [[0.5, 0.5], [0.5, 0.4, 0.4], [1.5, -0.25, -0.25], "equal"])
def test_a_prior_must_be_a_probability_for_each_class(prior):
    with pytest.raises(tb.SpecError, match="`prior` must"):
        tb.discrim_linear().set_engine("MASS", prior=prior).fit("species ~ .", PENGUINS)


def test_a_prior_by_class_survives_a_class_with_no_rows(tmp_path):
    names = ["Gentoo", "Emperor", "Adelie", "Chinstrap"]
    data = PENGUINS.assign(species=pd.Categorical(PENGUINS["species"], names))
    spec = tb.discrim_quad().set_args(prior=dict(zip(names, [0.1, 0.5, 0.15, 0.25], strict=True)))
    spec.fit("species ~ .", data).save(tmp_path / "model.tb")
    found = tb.load(tmp_path / "model.tb").predict(data, type="prob").to_numpy()
    listed = tb.discrim_quad().set_args(prior=[0.3, 0.5, 0.2])
    assert found[:, [2, 3, 0]] == pytest.approx(probabilities(listed))
    for prior, cause in [({"Adelie": 1}, "give 'Gentoo'"), ({"Adelia": 1}, "unknown class")]:
        with pytest.raises(tb.SpecError, match=cause):
            spec.set_args(prior=prior).fit("species ~ .", data)


def test_cross_validation_scores_the_models_that_a_fit_would_give():
    x, y = PENGUINS.iloc[:, 1:].to_numpy(float), pd.factorize(PENGUINS["species"])[0]
    own, prior = [x[y == k] for k in range(3)], np.array([0.2, 0.5, 0.3])
    scatters = np.array([np.cov(rows.T) * (len(rows) - 1) for rows in own])
    moments = Moments(np.bincount(y), np.array([r.mean(0) for r in own]), scatters, "abc", "abc")
    path = _identity_path(moments, prior, 0.25, (1, 0.01, 0), x)
    for fraction in (1, 0.01, 0):
        alone = QuadraticDiscriminant.of(moments, prior, 0.25, fraction)
        assert path[fraction] == pytest.approx(alone.predict(x))


def test_variances_whose_product_overflows_change_nothing():
    x, y = np.random.default_rng(0).normal(size=(90, 60)), np.repeat(["a", "b"], 45)
    spec = tb.discrim_regularized(frac_common_cov=0.5, frac_identity=0.5)
    small, large = (spec.fit_xy(x * k, y).predict(x * k, type="prob") for k in (1, 1e4))
    assert large.to_numpy() == pytest.approx(small.to_numpy())
